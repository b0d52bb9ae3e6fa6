// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Syscalls are counted as they return: a second program on every syscall would double the cost. */
#include "bpf/abi/syscount.h"
#include "bpf/lib/in_flight.h"
#include "bpf/lib/process.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/stopwatch.h"
#include "bpf/lib/table.h"
#include "bpf/lib/task_syscall.h"

CONFIG(struct syscount_config);
TASK_STATE(in_execveat, u32)
TOTALS(struct common_counts)
TABLE_WITH_RESERVE(struct syscall_key, struct syscall_counts)

#define STREAK_SLOTS 256

/* Failures since the last success, by thread id. Threads that share a slot only shorten them. */
MAP(streaks, PERCPU_ARRAY, u32, u32, STREAK_SLOTS);

static __always_inline bool extends_streak(int error)
{
	u32 slot = (u32)bpf_get_current_pid_tgid() % STREAK_SLOTS;
	u32 *streak = bpf_map_lookup_elem(&streaks, &slot);

	if (!streak)
		return false;
	if (error && *streak == FAILURES_IN_A_ROW)
		return true;
	*streak = error ? *streak + 1 : 0;
	return false;
}

/* A flood of brief processes, each with its failed lookups, must not crowd these out. */
static __always_inline bool is_rare_error(const struct syscall *call, int error)
{
	if (error == EAGAIN)
		return (call->kind & ~SYSCALL_LISTED) == SYSCALL_FORK;
	return error_means_exhaustion(error);
}

static __always_inline u32 role_of(const struct syscall *call)
{
	return call->kind & ~SYSCALL_LISTED;
}

static __always_inline bool name_is_wanted(const struct syscall *call)
{
	return !config.by_name || call->kind & SYSCALL_LISTED;
}

static __always_inline bool task_is_wanted(struct task_struct *task)
{
	return scope_has_task(task) && (!config.by_ppid || parent_pid(task) == config.ppid);
}

static __always_inline void name_process(struct syscall_key *key, struct task_struct *task)
{
	struct task_struct *leader = KREAD(task, group_leader);

	/* One thread needs one shard, wherever it runs. */
	if (KREAD(task, pid) == KREAD(task, tgid))
		key->shard = 0;
	key->pid = task_pid(task);
	if (load_config.typed_tasks) {
		key->comm[0] = ((u64 *)leader->comm)[0];
		key->comm[1] = ((u64 *)leader->comm)[1];
	} else {
		task_comm(leader, (char *)key->comm);
	}
}

static __always_inline void count_in_table(const struct syscall *call, int error, u64 time,
					   bool looping)
{
	struct syscall_key key = { .shard = 1 + bpf_get_smp_processor_id() };
	struct syscall_counts *counts;

	if (config.per_process)
		name_process(&key, call->task);
	if (config.per_syscall) {
		key.number = call->number;
		key.abi = call->abi;
	}
	if (config.per_error)
		key.error = error;
	counts = table_entry_or_reserve(&key, looping || is_rare_error(call, error));
	if (!counts)
		return;
	add_to(&counts->count, 1);
	if (error)
		add_to(&counts->errors, 1);
	if (time)
		add_to(&counts->time, time);
	if (looping)
		add_to(&counts->looping, 1);
}

static __always_inline void count(const struct syscall *call, int error, u64 time, bool looping)
{
	struct common_counts *common;
	struct syscall_counts *counts;

	if (config.per_process || call->abi != ABI_NATIVE || call->number >= COMMON_SYSCALLS) {
		count_in_table(call, error, time, looping);
		return;
	}
	common = totals();
	if (!common)
		return;
	/* Each syscall is counted by one program, which never nests in itself on a CPU. */
	counts = &common->calls[at_most(call->number, COMMON_SYSCALLS - 1)];
	counts->count++;
	counts->errors += !!error;
	counts->time += time;
}

SEC("?tp_btf/sys_enter")
int BPF_PROG(entered, struct pt_regs *regs)
{
	struct syscall call;

	syscall_identify(&call, regs);
	syscall_set_kind(&call);
	if (name_is_wanted(&call) && task_is_wanted(call.task))
		stopwatch_start(call.task);
	return 0;
}

/* An exec renames its task shortly before it makes the registers say "execve". */
SEC("tp_btf/task_rename")
int BPF_PROG(renamed)
{
	struct syscall call;
	u32 *mark;

	if (!syscall_of_task(&call, current_task()) || role_of(&call) != SYSCALL_EXECVEAT)
		return 0;
	mark = in_execveat_try_create(call.task);
	if (mark)
		*mark = true;
	return 0;
}

SEC("?tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	struct syscall call;

	if (task_is_wanted(task) && syscall_of_task(&call, task) &&
	    role_of(&call) == SYSCALL_EXIT && name_is_wanted(&call))
		count(&call, 0, 0, false);
	return 0;
}

static __always_inline void rename_syscall(struct syscall *call, u32 native_number)
{
	call->abi = ABI_NATIVE;
	call->number = native_number;
	syscall_set_kind(call);
}

/* False for a return from a syscall that the task did not make. */
static __always_inline bool settle_success(struct syscall *call, long result)
{
	struct task_struct *task = call->task;
	u32 *mark;

	switch (role_of(call)) {
	case SYSCALL_FORK:
		return result;
	case SYSCALL_BPF:
		/* The one by which bpflight's child joins the scope, before it is the command. */
		return !load_config.scope.by_command || !(KREAD(task, flags) & PF_FORKNOEXEC) ||
		       parent_pid(task) != load_config.scope.skipped_pid;
	case SYSCALL_EXECVE:
	case SYSCALL_EXECVEAT:
		mark = in_execveat_find(task);
		if (mark && *mark) {
			*mark = false;
			rename_syscall(call, config.execveat);
		}
		return true;
	default:
		return true;
	}
}

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	bool is_sigreturn = syscall_is_sigreturn(regs, result), was_timed;
	int error = is_sigreturn ? 0 : syscall_error(result);
	bool looping = config.per_error && extends_streak(error);
	struct syscall call;
	u64 time = 0;

	was_timed = config.timed && stopwatch_stop(current_task(), &time);
	if ((config.only_failed && !error) || (config.error && error != config.error))
		return 0;
	syscall_identify(&call, regs);
	syscall_set_kind(&call);
	if (is_sigreturn)
		rename_syscall(&call, config.rt_sigreturn);
	else if (!error && !settle_success(&call, result))
		return 0;
	if (!name_is_wanted(&call) ||
	    !((was_timed && time != UNTIMED) || task_is_wanted(call.task)))
		return 0;
	if (time == UNTIMED)
		lose_for_task_state();
	else
		count(&call, error, time, looping);
	return 0;
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return stopwatch_since(task);
}

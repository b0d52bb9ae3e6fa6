// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Calls are counted as they return: a second program on every call would double the cost. */
#include "bpf/syscount.h"
#include "bpf/lib/process.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/stopwatch.h"
#include "bpf/lib/table.h"
#include "bpf/lib/task_syscall.h"

CONFIG(struct syscount_config);
TASK_STATE(in_execveat, u32)
TOTALS(struct common_counts)
TABLE_BY_KEY(struct call_key, struct call_counts)

static __always_inline u32 role_of(const struct syscall *call)
{
	return call->kind & ~CALL_LISTED;
}

static __always_inline bool name_is_wanted(const struct syscall *call)
{
	return !config.by_name || call->kind & CALL_LISTED;
}

static __always_inline bool task_is_wanted(struct task_struct *task)
{
	return scope_has_task(task) && (!config.by_ppid || parent_pid(task) == config.ppid);
}

static __always_inline void name_process(struct call_key *key, struct task_struct *task)
{
	struct task_struct *leader = KREAD(task, group_leader);

	/* One thread needs one shard, wherever it runs. */
	if (KREAD(task, pid) == KREAD(task, tgid))
		key->shard = 0;
	key->pid = task_pid(task);
	if (runtime.typed_tasks) {
		key->comm[0] = ((u64 *)leader->comm)[0];
		key->comm[1] = ((u64 *)leader->comm)[1];
	} else {
		task_comm(leader, (char *)key->comm);
	}
}

static __always_inline void count_in_table(const struct syscall *call, int error, u64 time)
{
	struct call_key key = { .shard = 1 + bpf_get_smp_processor_id() };
	struct call_counts *counts;

	if (config.per_process)
		name_process(&key, call->task);
	if (config.per_call) {
		key.number = call->number;
		key.abi = call->abi;
	}
	if (config.per_error)
		key.error = error;
	counts = table_entry(&key);
	if (!counts)
		return;
	add_to(&counts->count, 1);
	if (error)
		add_to(&counts->errors, 1);
	if (time)
		add_to(&counts->time, time);
}

static __always_inline void count(const struct syscall *call, int error, u64 time)
{
	struct common_counts *common;
	struct call_counts *counts;

	if (config.per_process || call->abi != ABI_NATIVE || call->number >= COMMON_CALLS) {
		count_in_table(call, error, time);
		return;
	}
	common = totals();
	if (!common)
		return;
	/* Each call is counted by one program, which never nests in itself on a CPU. */
	counts = &common->calls[at_most(call->number, COMMON_CALLS - 1)];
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

	if (!syscall_of_task(&call, current_task()) || role_of(&call) != CALL_EXECVEAT)
		return 0;
	mark = in_execveat_create(call.task);
	if (mark)
		*mark = true;
	return 0;
}

SEC("?tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	struct syscall call;

	if (task_is_wanted(task) && syscall_of_task(&call, task) && role_of(&call) == CALL_EXIT &&
	    name_is_wanted(&call))
		count(&call, 0, 0);
	return 0;
}

static __always_inline void rename_call(struct syscall *call, u32 native_number)
{
	call->abi = ABI_NATIVE;
	call->number = native_number;
	syscall_set_kind(call);
}

/* False for a return from a call that the task did not make. */
static __always_inline bool settle_success(struct syscall *call, long result)
{
	struct task_struct *task = call->task;
	u32 *mark;

	switch (role_of(call)) {
	case CALL_FORK:
		return result;
	case CALL_BPF:
		/* The one by which bpflight's child joins the scope, before it is the command. */
		return !runtime.scope.by_command || !(KREAD(task, flags) & PF_FORKNOEXEC) ||
		       parent_pid(task) != runtime.scope.skipped_pid;
	case CALL_EXECVE:
	case CALL_EXECVEAT:
		mark = in_execveat_find(task);
		if (mark && *mark) {
			*mark = false;
			rename_call(call, config.execveat);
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
	struct syscall call;
	u64 time = 0;

	was_timed = config.timed && stopwatch_stop(current_task(), &time);
	if ((config.only_failed && !error) || (config.error && error != config.error))
		return 0;
	syscall_identify(&call, regs);
	syscall_set_kind(&call);
	if (is_sigreturn)
		rename_call(&call, config.rt_sigreturn);
	else if (!error && !settle_success(&call, result))
		return 0;
	if (name_is_wanted(&call) && (was_timed || task_is_wanted(call.task)))
		count(&call, error, time);
	return 0;
}

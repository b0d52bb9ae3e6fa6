// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/syssnoop.h"

enum {
	SLOT_ENTER,
	SLOT_EXIT,
	CPU_SLOTS
};

#define EVENT_BUFFER_SLOTS CPU_SLOTS

#include "bpf/proc/syscall_fetch.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/task_syscall.h"

#define EARLY_SIZE 512
#define EARLY_PATH_LIMIT (EARLY_SIZE - NAME_SIZE - MARK_SIZE)

/*
 * Arguments are fetched as a syscall ends, when the filters have spoken and the kernel has paged
 * them in. One is also kept from its start: for close(), and for a syscall that outlasts the trace.
 */
struct running {
	u64 since; /* 0 between syscalls */
	struct syscall_record call;
	u32 room; /* for a socket address that the kernel writes */
	u32 early_size;
	bool began_earlier;
	char early[EARLY_SIZE];
};

CONFIG(struct syssnoop_config);
TASK_STATE(running, struct running)

static __always_inline bool select_syscall(struct syscall *call, struct pt_regs *regs)
{
	if (!syscall_select(call, regs)) {
		if (config.by_name)
			return false;
		syscall_identify(call, regs);
		call->kind = KIND_RAW;
	}
	return scope_has_task(call->task);
}

/* False if it stands for a syscall that is not wanted. */
static __always_inline bool read_syscall(struct running *running, struct syscall *call,
					 struct pt_regs *regs)
{
	syscall_read_args(call, regs);
	syscall_begin(&running->call, call);
	syscall_demultiplex(&running->call);
	running->room = running->early_size = 0;
	running->began_earlier = false;
	return running->call.kind;
}

static __always_inline void keep_early(struct running *running, struct task_struct *task)
{
	const volatile struct syscall_plan *plan = plan_of(&running->call);
	u32 slot = event_buffer_slot(SLOT_ENTER), size;
	u64 index = at_most(plan->early, SYSCALL_ARGS - 1);
	struct source source;
	struct event_buffer *buffer;

	if (plan->early == SYSCALL_ARGS || (config.only_failed && plan->quirk != QUIRK_CLOSE))
		return;
	source = syscall_source(&running->call, index, task, false);
	if (source.fetch == FETCH_BYTES)
		source.size = at_most(source.size, FETCHED_BYTES_MAX);
	if (plan->args[index].output) {
		running->room = source.size;
		return;
	}
	buffer = event_buffer_at(slot);
	if (!buffer)
		return;
	buffer->size = 0;
	size = syscall_fetch(slot, source.fetch, source.address,
			     source.fetch == FETCH_FILE ? EARLY_PATH_LIMIT : source.size);
	running->early_size = size > EARLY_SIZE ? EARLY_SIZE | FETCH_TRUNCATED : size;
	bpf_probe_read_kernel(running->early, at_most(size, EARLY_SIZE), buffer->bytes);
}

static __always_inline u32 add_early(u32 slot, const struct running *running)
{
	u64 size = at_most(running->early_size & ~FETCH_TRUNCATED, EARLY_SIZE);
	struct event_buffer *buffer = event_buffer_at(slot);

	if (!buffer || bpf_probe_read_kernel(event_buffer_end(buffer), size, running->early))
		return 0;
	buffer->size += size;
	return running->early_size;
}

/* The new stack has the arguments, then the environment, then the path. */
GLOBAL u32 add_from_new_image(u32 slot, u32 fetch, u64 mm_address)
{
	struct mm_struct___environment *with_environment = (void *)mm_address;
	struct mm_struct *mm = (void *)mm_address;
	u64 start = BPF_CORE_READ(mm, arg_start), whole = BPF_CORE_READ(mm, arg_end) - start;

	if (fetch == FETCH_STRING)
		return syscall_fetch(slot, fetch, BPF_CORE_READ(with_environment, env_end), 0);
	return syscall_fetch(slot, FETCH_BYTES, start, at_most(whole, PATH_SIZE)) |
	       (whole > PATH_SIZE ? FETCH_TRUNCATED : 0);
}

static __always_inline void send(u32 slot, struct task_struct *task, const struct running *running,
				 u64 since, u64 duration, bool ongoing)
{
	struct syssnoop_event *event = event_buffer_begin(slot, struct syssnoop_event);
	const volatile struct syscall_plan *plan = plan_of(&running->call);
	struct syscall_record *call;

	if (!event)
		return;
	event->base.header.time = since;
	event->base.header.pid = task_pid(task);
	event->base.header.tid = task_tid(task);
	task_comm(task, event->base.header.comm);
	event->duration = duration;
	event->ongoing = ongoing;
	event->began_earlier = running->began_earlier;
	call = &event->base.call;
	*call = running->call;
#pragma unroll
	for (u64 i = 0; i < SYSCALL_ARGS; i++) {
		u32 fetch = plan->args[i].fetch;

		if (!fetch)
			continue;
		if (i == plan->early && (ongoing || plan->quirk == QUIRK_CLOSE))
			syscall_set_size(call, i, add_early(slot, running));
		else if (plan->quirk == QUIRK_EXEC && !ongoing && !call->result &&
			 fetch != FETCH_FILE)
			syscall_set_size(
				call, i,
				add_from_new_image(slot, fetch, (u64)BPF_CORE_READ(task, mm)));
		else
			syscall_add_arg(slot, call, i, task, running->room, ongoing);
	}
	event_buffer_send(slot);
}

/* A failure can be shown without its start. So if only those count, the exit knows what is lost. */
static __always_inline bool exit_counts_losses(void)
{
	return (config.only_failed || config.error) && !config.min_duration;
}

static __always_inline struct running *begin_running(struct task_struct *task)
{
	return exit_counts_losses() ? running_try_create(task) : running_create(task);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(entered, struct pt_regs *regs)
{
	struct running *running;
	struct syscall call;

	if (!select_syscall(&call, regs))
		return 0;
	running = begin_running(call.task);
	if (!running)
		return 0;
	if (running->since && !running->began_earlier)
		lose(LOSS_UNMATCHED);
	running->since = 0;
	if (!read_syscall(running, &call, regs))
		return 0;
	if (plan_of(&running->call)->quirk != QUIRK_NO_RETURN) {
		keep_early(running, call.task);
		running->since = bpf_ktime_get_ns();
	} else if (!config.only_failed && !config.min_duration) {
		struct syssnoop_event event = { .base.call = running->call,
						.duration = NO_DURATION };

		event_begin(&event.base.header, call.task);
		event_send(&event.base.header, sizeof(event));
	}
	return 0;
}

static __always_inline bool error_is_wanted(int error)
{
	return (!config.only_failed || error) && (!config.error || error == config.error);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct task_struct *task = current_task();
	struct running *running = running_find(task);
	u64 since = running ? running->since : 0, duration = NO_DURATION;
	int error = syscall_error(result);
	struct syscall call;

	if (running && since) {
		running->since = 0;
		/* It had just ended when it was found. */
		if (running->began_earlier && running->call.number != syscall_number(regs))
			return 0;
		running->call.has_result = plan_of(&running->call)->quirk != QUIRK_NO_RESULT;
		if (!error_is_wanted(running->call.has_result ? error : 0))
			return 0;
		duration = bpf_ktime_get_ns() - since;
		if (duration < config.min_duration)
			return 0;
	} else {
		/* Its entry has counted it as lost. */
		if (!running && task_state_ran_out() && !exit_counts_losses())
			return 0;
		/* A syscall that seccomp refuses has no sys_enter. */
		if (!error || config.min_duration || syscall_is_sigreturn(regs, result) ||
		    !error_is_wanted(error) || !select_syscall(&call, regs))
			return 0;
		running = running_create(task);
		if (!running || !read_syscall(running, &call, regs))
			return 0;
		running->call.has_result = true;
		since = bpf_ktime_get_ns();
	}
	running->call.result = result;
	send(event_buffer_slot(SLOT_EXIT), task, running, since, duration, false);
	return 0;
}

/* Runs as the window opens. */
SEC("?iter/task")
int find_blocked(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct running *running;
	struct syscall call;

	if (!task || KREAD(task, flags) & PF_EXITING || task_on_cpu(task) ||
	    !scope_has_task(task) || !syscall_of_task(&call, task) ||
	    (config.by_name && !call.kind))
		return 0;
	running = begin_running(task);
	/* One that has a kind has started a syscall since. */
	if (!running || running->call.kind)
		return 0;
	call.kind = call.kind ?: KIND_RAW;
	syscall_begin(&running->call, &call);
	running->room = FETCHED_BYTES_MAX;
	running->began_earlier = true;
	running->since = bpf_ktime_get_ns();
	return 0;
}

/* Runs once it has closed. */
SEC("?iter/task")
int send_ongoing(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	struct running *running;
	u64 since, duration;
	char byte = 0;

	running = task ? running_find(task) : NULL;
	since = running ? running->since : 0;
	if (!task || !running || !since)
		return 0;
	running->since = 0;
	duration = bpf_ktime_get_ns() - since;
	if (duration < config.min_duration)
		return 0;
	send(ITERATOR_SLOT, task, running, since, duration, true);
	/* Every few bytes, user space gets a chance to empty the ring buffer. */
	bpf_seq_write(seq, &byte, 1);
	return 0;
}

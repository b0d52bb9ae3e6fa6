// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/exitsnoop.h"
#include "bpf/lib/event.h"
#include "bpf/lib/process.h"
#include "bpf/lib/scope.h"

struct process {
	u64 pid, start_time;
};

CONFIG(struct exitsnoop_config);
/* The thread that reports each process. An entry matters only for a moment. */
MAP(recent_exits, LRU_HASH, struct process, u32, 8192);

/* Threads that exit together can all see that none is left. */
static __always_inline bool ends_process(struct task_struct *task)
{
	struct process process = { KREAD(task, tgid), process_start_time(task) };
	u32 tid = KREAD(task, pid), *reporter;

	if (BPF_CORE_READ(as_process(task), signal, live.counter))
		return false;
	reporter = map_entry(&recent_exits, &process, &tid);
	return !reporter || *reporter == tid;
}

static __always_inline int exit_status(struct task_struct *task)
{
	struct signal_struct *signal = BPF_CORE_READ(as_process(task), signal);

	if (BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT)
		return BPF_CORE_READ(signal, group_exit_code);
	return BPF_CORE_READ(as_process(task), exit_code);
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	/* A process goes by its first thread, whichever is the last to leave. */
	struct task_struct *subject = config.threads ? task : KREAD(task, group_leader);
	struct exit_event event = {};

	if (!scope_has_task(subject) || (!config.threads && !ends_process(task)))
		return 0;
	event.status = exit_status(subject);
	if (config.only_failed && !event.status)
		return 0;
	event_begin(&event.header, subject);
	event.age = event.header.time - BPF_CORE_READ(as_process(subject), start_time);
	event.ppid = parent_pid(task);
	parent_comm(task, event.parent_comm);
	event.uid = task_uid(subject);
	event_send(&event.header, sizeof(event));
	return 0;
}

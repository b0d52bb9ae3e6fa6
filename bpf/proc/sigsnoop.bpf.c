// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/sigsnoop.h"
#include "bpf/lib/event.h"
#include "bpf/lib/interrupt.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/task_syscall.h"

#define SIGCHLD 17
#define SI_TIMER (-2)
#define SI_KERNEL 0x80

CONFIG(struct sigsnoop_config);

static __always_inline bool signal_is_wanted(u32 signal)
{
	if (!config.by_signal)
		return true;
	return signal ? signal <= 64 && config.signals >> (signal - 1) & 1 : config.signal_zero;
}

static __always_inline int signal_of(const struct syscall *call)
{
	return (int)(call->kind == SYSCALL_TGKILL ? call->args[2] : call->args[1]);
}

static __always_inline void set_syscall(struct signal_event *event, const struct syscall *call)
{
	event->kind = call->kind;
	event->abi = call->abi;
	event->number = call->number;
	event->target = (int)(call->kind == SYSCALL_TGKILL ? call->args[1] : call->args[0]);
}

/* Some signals say who raised them, which holds even if an interrupt's BPF program was skipped. */
static __always_inline enum interrupt_kind raised_by(int signal, struct kernel_siginfo *info)
{
	/* Where `info` is only a small constant, this reads as 0. */
	int code = BPF_CORE_READ(info, si_code);
	struct stack_owner unused;
	enum interrupt_kind kind;

	if (code == SI_TIMER)
		return BY_TIMER;
	if (signal == SIGCHLD && code > 0 && code < SI_KERNEL)
		return BY_TASK;
	kind = name_interrupt(&unused);
	return kind == BY_TASK && task_is_idle(current_task()) ? BY_UNKNOWN : kind;
}

SEC("tp_btf/signal_generate")
int BPF_PROG(generated, int signal, struct kernel_siginfo *info, struct task_struct *receiver,
	     int to_process, int outcome)
{
	struct signal_event event = { .signal = signal, .outcome = outcome };
	struct task_struct *sender = current_task();
	struct syscall call;

	if (!scope_has_task(sender) && !scope_has_task(receiver))
		return 0;
	if (!signal_is_wanted(signal) || (config.only_failed && outcome != SIGNAL_OVERFLOW))
		return 0;
	event.tpid = task_pid(receiver);
	event.ttid = task_tid(receiver);
	if (config.receiver && config.receiver != event.tpid && config.receiver != event.ttid)
		return 0;
	if (syscall_of_task(&call, sender) && call.kind && signal_of(&call) == signal)
		set_syscall(&event, &call);
	else if (config.only_syscalls)
		return 0;
	else
		event.interrupt = raised_by(signal, info);
	if (outcome == SIGNAL_OVERFLOW) {
		/* The call's own failure is on its way. */
		if (event.kind && !config.scope_on_receiver)
			return 0;
		event.error = EAGAIN;
	}
	if (!scope_has_task(config.scope_on_receiver || event.interrupt ? receiver : sender))
		return 0;
	if (event.interrupt)
		event.header.time = bpf_ktime_get_ns();
	else
		event_begin(&event.header, sender);
	if (to_process)
		event.ttid = 0;
	task_comm(receiver, event.tcomm);
	event_send(&event.header, sizeof(event));
	return 0;
}

static __always_inline bool shares_our_pids(struct task_struct *task)
{
	struct upid *own = task_own_upid(task);

	return load_config.pidns ? BPF_CORE_READ(own, ns, ns.inum) == load_config.pidns
				 : !BPF_CORE_READ(task, thread_pid, level);
}

/* A call that fails, or that has signal 0, generates nothing. */
SEC("?tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct syscall call;

	if (!syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);

	struct signal_event event = { .signal = signal_of(&call), .error = syscall_error(result) };

	if (!event.error && (event.signal || config.only_failed))
		return 0;
	if (!signal_is_wanted(event.signal))
		return 0;
	set_syscall(&event, &call);
	event.outcome = event.error ? SIGNAL_REFUSED : SIGNAL_CHECKED;
	if (call.kind != SYSCALL_PIDFD && event.target > 0 && shares_our_pids(call.task)) {
		event.tpid = call.kind == SYSCALL_TKILL ? 0 : call.args[0];
		event.ttid = call.kind == SYSCALL_KILL ? 0 : event.target;
	}
	if (config.receiver && config.receiver != event.tpid && config.receiver != event.ttid)
		return 0;
	event_begin(&event.header, call.task);
	event_send(&event.header, sizeof(event));
	return 0;
}

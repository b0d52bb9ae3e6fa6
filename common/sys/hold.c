// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/hold.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"

#define PATIENCE_NS (5 * NS_PER_SEC)
#define POLL_US 50
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define EXEC_STOP (SIGTRAP | PTRACE_EVENT_EXEC << 8)

/*
 * 0 if it has ended, which is left for its reaper to learn. Past the deadline it is made to
 * stop.
 */
static int next_stop(pid_t pid, u64 deadline)
{
	siginfo_t info = {};

	while (!waitid(P_PID, pid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT) && !info.si_pid) {
		if (monotonic_ns() >= deadline)
			ptrace(PTRACE_INTERRUPT, pid, 0, 0);
		usleep(POLL_US);
	}
	return info.si_pid && info.si_code == CLD_TRAPPED ? info.si_status : 0;
}

void hold_child(const struct hold *hold, pid_t pid, int gate)
{
	bool traced = !ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD);
	u64 deadline = monotonic_ns() + PATIENCE_NS;
	bool held = false;
	int stop = 0;

	if (!traced)
		hold->then(hold->context, false);
	close(gate);
	if (!traced)
		return;
	/* Any other stop, such as for a signal, ends the attempt. */
	while ((stop = next_stop(pid, deadline)) == EXEC_STOP || stop == SYSCALL_STOP) {
		held = hold->is_there(hold->context, pid);
		if (held || monotonic_ns() >= deadline)
			break;
		ptrace(PTRACE_SYSCALL, pid, 0, 0);
	}
	hold->then(hold->context, held);
	ptrace(PTRACE_DETACH, pid, 0, (long)(stop < NSIG ? stop : 0));
}

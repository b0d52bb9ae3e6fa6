// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Signals are blocked and read from a signalfd, and each process of --pid has a pidfd. So there is
 * no handler, and a trace ends only between two callbacks of the loop.
 */
#include "common/run/ending.h"

#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/run/run.h"
#include "common/sys/file.h"

struct watched_process {
	struct ending *ending;
	u32 pid;
	int fd;
};

static sigset_t ending_signals(const struct run *run)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	if (run->main_job->tool->user_signal)
		sigaddset(&set, SIGUSR1);
	return set;
}

void run_block_user_signal(struct run *run)
{
	sigset_t set;

	sigemptyset(&set);
	if (run->main_job->tool->user_signal)
		sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, &run->inheritance.blocked);
}

void run_block_signals(struct run *run)
{
	sigset_t set = ending_signals(run);

	sigaddset(&set, SIGCHLD);
	/* These become errors from write(). Unlike ignoring them, blocking is easy to undo. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* If our parent ignores it, the kernel would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
}

void ending_read_signals(struct ending *ending)
{
	struct run *run = ending->run;
	struct signalfd_siginfo info;

	while (read(ending->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1) {
			run->main_job->tool->user_signal(run->main_job);
			continue;
		}
		if (info.ssi_signo != SIGCHLD)
			ending->signal_number = (int)info.ssi_signo;
		else if (!run->launch.pid || !launch_reap(&run->launch, 0))
			continue;
		loop_stop(&run->loop);
	}
}

static int on_signal(void *ending, u32 events)
{
	ending_read_signals(ending);
	return 0;
}

void ending_check_processes(struct ending *ending)
{
	if (!ending->nr_processes || ending->nr_living)
		return;
	run_warn(ending->run, str_dup("the trace ended because every process of --pid has exited"));
	loop_stop(&ending->run->loop);
}

static int on_process_exit(void *self, u32 events)
{
	const struct watched_process *process = self;

	scope_forget_pid(&process->ending->run->scope, process->pid);
	process->ending->nr_living--;
	ending_check_processes(process->ending);
	return 0;
}

static int watch_process(struct ending *ending, u32 pid)
{
	struct watched_process *process = &ending->processes[ending->nr_processes++];

	*process = (struct watched_process){ ending, pid, (int)syscall(SYS_pidfd_open, pid, 0) };
	/* One that cannot be watched counts as living for ever. */
	ending->nr_living += process->fd >= 0 || errno != ESRCH;
	if (process->fd < 0)
		return 0;
	return loop_add_fd(&ending->run->loop, process->fd, EPOLLIN | EPOLLONESHOT, on_process_exit,
			   process);
}

int ending_watch(struct ending *ending, struct run *run)
{
	const u32_vec *pids = &run->scope.options.pids;
	sigset_t set = ending_signals(run);
	int err;

	sigaddset(&set, SIGCHLD);
	*ending = (struct ending){ run, signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK) };
	if (ending->signals < 0)
		return fail_errno("cannot wait for events");
	err = loop_add_fd(&run->loop, ending->signals, EPOLLIN, on_signal, ending);
	ending->processes = mem_zalloc(pids->len * sizeof(*ending->processes));
	for (size_t i = 0; !err && i < pids->len; i++)
		err = watch_process(ending, pids->at[i]);
	return err;
}

void ending_ignore_command(struct ending *ending)
{
	sigset_t set = ending_signals(ending->run);

	signalfd(ending->signals, &set, 0);
}

void ending_close(struct ending *ending)
{
	for (size_t i = 0; i < ending->nr_processes; i++)
		file_close_if_open(&ending->processes[i].fd);
	free(ending->processes);
	file_close_if_open(&ending->signals);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/writer.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"

#define WRITER_NICE 10
#define POLL_US 10000

static int run(int (*write)(void *context, struct writer_result *result), void *context,
	       struct writer_result *result, pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		return EXIT_FAILURE;
	/* Or it would keep BPF programs attached, and a reader of our output waiting. */
	closefrom(STDERR_FILENO + 1);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), WRITER_NICE));
	result->succeeded = !write(context, result);
	if (!result->succeeded)
		snprintf(result->words, sizeof(result->words), "%s", error_cause());
	return EXIT_SUCCESS;
}

int writer_start(struct writer *writer, int (*write)(void *context, struct writer_result *result),
		 void *context)
{
	struct writer_result *result = mmap(NULL, sizeof(*result), PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid(), pid = result == MAP_FAILED ? -1 : fork();
	int err = pid < 0 ? fail_errno("cannot start a process to write with") : 0;

	if (!pid)
		_exit(run(write, context, result, parent));
	if (!err)
		*writer = (struct writer){ pid, result, .progress_at = monotonic_ns() };
	else if (result != MAP_FAILED)
		munmap(result, sizeof(*result));
	return err;
}

bool writer_reap(struct writer *writer, u64 patience_ns, struct writer_result *result)
{
	u64 deadline = monotonic_ns() + patience_ns;
	int status = 0;

	while (!waitpid(writer->pid, &status, WNOHANG)) {
		if (monotonic_ns() >= deadline)
			return false;
		usleep(POLL_US);
	}
	*result = *writer->result;
	if (!result->succeeded && WIFSIGNALED(status))
		snprintf(result->words, sizeof(result->words), "its writer died: %s",
			 strsignal(WTERMSIG(status)));
	munmap(writer->result, sizeof(*result));
	*writer = (struct writer){};
	return true;
}

u64 writer_stalled_ns(struct writer *writer)
{
	struct timespec spent;
	clockid_t clock;

	if (!clock_getcpuclockid(writer->pid, &clock) && !clock_gettime(clock, &spent) &&
	    timespec_ns(spent) != writer->cpu_ns) {
		writer->cpu_ns = timespec_ns(spent);
		writer->progress_at = monotonic_ns();
	}
	return monotonic_ns() - writer->progress_at;
}

void writer_kill(const struct writer *writer)
{
	kill(writer->pid, SIGKILL);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * flight NAME [options]: the recorder's timeline, without the recorder. SIGUSR1 holds it and makes
 * the file "held". At the end a fork writes ./trace, and prints how many samples were kept.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/run/job_group.h"
#include "common/run/run.h"
#include "common/sys/host.h"
#include "tools/timeline/flight.h"

#define WINDOW_NS (30 * NS_PER_SEC)

static struct flight *flight;
static struct flight_mark trigger = { .text = "trigger" };

static int prepare(struct job *job)
{
	job_set_child_interval(job, NS_PER_SEC);
	flight = flight_add(job, WINDOW_NS);
	return 0;
}

static void hold(struct job *job)
{
	trigger.time = host_bpf_time();
	flight_hold(flight);
	close(creat("held", 0600));
}

static void count(void *samples, const struct view *view, const struct record *record)
{
	++*(u64 *)samples;
}

static int save(struct job *job)
{
	u64 samples = 0;
	int status = 0;
	pid_t child;

	if (!trigger.time)
		hold(job);
	flight_hold(flight);
	child = fork();
	if (!child) {
		int err = flight_write(flight, 0, ~0ULL, &trigger, 1, "trace");

		flight_replay(flight, flight_job(flight, "profile"), 0, ~0ULL,
			      &(struct consumer){ .record = count }, &samples);
		dprintf(STDOUT_FILENO, "%llu\n", samples);
		_exit(err ? error_report(err) : 0);
	}
	flight_release(flight);
	return waitpid(child, &status, 0) == child && !status ? 0 : fail(EIO, "the fork failed");
}

static const struct tool flight_tool = {
	.name = "flight",
	.shape = &(const struct shape){ .kind = RECORD_NONE },
	.stages = { .prepare = prepare, .emit_unfinished = save },
	.user_signal = hold,
};

int main(int argc, char **argv)
{
	return run_tool(&flight_tool, argc - 1, argv + 1);
}

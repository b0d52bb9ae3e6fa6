// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * two-sinks FILE TOOL [options]: the tool writes to the run's output as usual, and to a second
 * consumer, which keeps copies of the records until the run has been freed. FILE then gets a line
 * of JSON for each, with the intervals. A runqlat beside it has an interval of its own, 70 ms, and
 * a timer of 30 ms writes to a pipe that the loop reads.
 */
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/record/copy.h"
#include "common/run/job_group.h"
#include "common/run/run.h"
#include "tools/registry.h"

static FILE *file;
static VEC(struct record *) copies;
static int pipe_fds[2];
static bool has_begun;

static void keep(void *self, const struct view *view, const struct record *record)
{
	vec_push(&copies, record_copy(view, record));
}

static int write_interval(void *type, const struct interval *interval)
{
	u64 lost = 0;

	for (int reason = 0; reason < LOSS_REASONS; reason++)
		lost += interval->lost_by[reason];
	fprintf(file, "{\"type\":\"%s\",\"start\":%llu,\"span\":%llu,\"lost\":%llu,\"last\":%d}\n",
		(const char *)type, interval->start_ns, interval->span_ns, lost, interval->is_last);
	return 0;
}

static int on_timer(void *self)
{
	return write(pipe_fds[1], "", 1) == 1 ? 0 : fail_errno("cannot write");
}

static int on_pipe(void *self, u32 events)
{
	char byte;

	if (read(pipe_fds[0], &byte, 1) == 1)
		fputs("{\"type\":\"wakeup\"}\n", file);
	return 0;
}

static int join_loop(void *job, const struct interval *interval)
{
	if (has_begun || interval->is_last)
		return 0;
	has_begun = true;
	loop_add_timer(job_loop(job), 30 * NS_PER_MS, on_timer, NULL);
	return loop_add_fd(job_loop(job), pipe_fds[0], EPOLLIN, on_pipe, NULL);
}

static void write_copy(const struct record *copy, u64 began)
{
	const struct frames *user = copy->stack ? &copy->stack->task.user : NULL;

	fprintf(file, "{\"type\":\"copy\",\"time\":%lld,\"value\":%llu,\"leaf\":\"%s\"}\n",
		(s64)(copy->time - began), copy->stack ? copy->stack->value : 1,
		user && user->len ? user->at[user->len - 1]->name : "");
}

int main(int argc, char **argv)
{
	static const struct consumer keeper = { .record = keep, .interval = write_interval };
	static const struct consumer timekeeper = { .interval = write_interval };
	static const struct consumer joiner = { .interval = join_loop };
	struct job *job, *child;
	struct run run;
	u64 began;
	int status;

	if (argc < 3 || !tool_named(argv[2]) || pipe(pipe_fds) || !(file = fopen(argv[1], "we")))
		return 2;
	run_init(&run);
	job = run_add(&run, tool_named(argv[2]));
	job_subscribe(job, &keeper, "interval");
	status = run_parse(job, argc - 2, argv + 2);
	child = job_add_child(job, tool_named("runqlat"), (const char *[]){ NULL });
	child->interval = 70 * NS_PER_MS;
	job_subscribe(child, &timekeeper, "child");
	job_subscribe(child, &joiner, child);
	status = status ? error_report(status) : run_execute(&run);
	began = run.window_closed - run.summary.duration_ns;
	run_free(&run);
	vec_for_each(copy, &copies) {
		write_copy(*copy, began);
		free(*copy);
	}
	return fclose(file) ? 1 : status;
}

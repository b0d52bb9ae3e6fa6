// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/syssnoop.h"
#include "common/record/cell.h"
#include "common/run/tool.h"
#include "common/syscall/syscall_text.h"
#include "tools/proc/lib/syscall_options.h"
#include "tools/proc/lib/syscall_plans.h"

struct state {
	struct syssnoop_config config;
	struct syscall_filter wanted, skipped;
	bool clock;
	struct syscall_text text;
};

struct row {
	struct syssnoop_event event;
	const char *syscall, *abi, *line, *path, *socket;
	struct words args;
	struct cell result;
	s32 error;
	bool truncated;
};

BPF_IMAGE(syssnoop);

static const struct opt opts[] = {
	OPT_SYSCALLS('s', "syscall", struct state, wanted, "only these syscalls"),
	OPT_SYSCALLS(0, "exclude", struct state, skipped, "all but these syscalls"),
	OPT_FLAG('x', "failed", struct state, config.only_failed, "only syscalls that fail"),
	OPT_ERRNO(struct state, config.error),
	OPT_THRESHOLD('m', "min-duration", "MS", struct state, config.min_duration, "ms",
		      "only syscalls that take this long: 10, 250us, 2s"),
	OPT_FLAG('T', "time", struct state, clock, "add the time of day"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.base.header, SHOWN_IF(struct state, clock)),
	COLUMN(struct row, event.base.header.time, COL_ELAPSED, NULL, "TIME(s)", -9, .decimals = 6),
	COLUMN_COMM(struct row, event.base.header),
	COLUMN(struct row, event.base.header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN(struct row, syscall, COL_STRING, "syscall", NULL, 0, IN_NAME(" ")),
	COLUMN(struct row, abi, COL_STRING, "abi", NULL, 0),
	COLUMN(struct row, args, COL_WORDS, "args", NULL, 0),
	COLUMN(struct row, path, COL_STRING, "path", NULL, 0),
	COLUMN(struct row, socket, COL_STRING, "socket", NULL, 0),
	COLUMN(struct row, result, COL_CELL, "result", NULL, 0),
	COLUMNS_ERROR(struct row, error),
	COLUMN(struct row, event.duration, COL_UINT, "duration_ns", "LAT(ms)", 9,
	       SCALED(NS_PER_MS, 3), FROM_TIME),
	COLUMN(struct row, line, COL_STRING, NULL, "CALL", 0),
	COLUMN(struct row, event.ongoing, COL_BOOL, "ongoing", NULL, 0),
	COLUMN(struct row, event.began_earlier, COL_BOOL, "began_earlier", NULL, 0),
	COLUMN(struct row, truncated, COL_BOOL, "truncated", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "-- ls /", "every syscall of a command and its descendants" },
	{ "-p 812 --duration 1", "what a process does, or is stuck in" },
	{ "-m 10 --exclude futex,epoll_wait --unit nginx", "a service's slow syscalls" },
	{ "-x --count-by comm,syscall,error,path", "what fails most" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	state->config.only_failed |= state->config.error != 0;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	state->config.by_name =
		syscall_filter_any(&state->wanted) || syscall_filter_any(&state->skipped);
	object_enable(&job->object, PROG_find_blocked, true);
	object_enable(&job->object, PROG_send_ongoing, !state->config.only_failed);
	return object_plan_syscalls(&job->object, &state->wanted, &state->skipped)
		       ?: object_configure(&job->object, &state->config);
}

static void read_events(void *job)
{
	ring_drain(&((struct job *)job)->events);
}

static int begin(struct job *job)
{
	long size = object_iterate(&job->object, PROG_find_blocked, NULL, NULL);

	return (int)MIN(size, 0);
}

static int emit_unfinished(struct job *job)
{
	const struct state *state = job->state;
	long size = state->config.only_failed
			    ? 0
			    : object_iterate(&job->object, PROG_send_ongoing, read_events, job);

	read_events(job);
	return (int)MIN(size, 0);
}

static void event(struct job *job, const void *data, size_t size)
{
	struct syscall_text *text = &((struct state *)job->state)->text;
	const struct syssnoop_event *event = data;
	const struct syscall_record *call = &event->base.call;
	struct row row = { .event = *event, .abi = syscall_abi_name(call->abi) };

	syscall_decode(text, call, (const char *)(event + 1), size - sizeof(*event));
	if (event->ongoing)
		buf_puts(&text->line, " [ongoing]");
	if (event->began_earlier)
		buf_puts(&text->line, " [began earlier]");
	if (call->has_result)
		row.result = (struct cell){ CELL_INT, .sint = text->error ? -1 : call->result };
	row.syscall = text->name;
	row.line = buf_str(&text->line);
	row.args = (struct words){ text->args.data, text->args.len };
	row.path = text->path;
	row.socket = text->socket.len ? buf_str(&text->socket) : NULL;
	row.error = text->error;
	row.truncated = text->truncated;
	job_emit(job, &row);
}

static int release(struct job *job)
{
	syscall_text_free(&((struct state *)job->state)->text);
	return 0;
}

const struct tool syssnoop_tool = {
	.name = "syssnoop",
	.summary = "every system call, with its arguments, result and duration",
	.cost = "runs briefly at both ends of every system call on the host, and for about a microsecond for each that it shows.",
	.subject = "system calls",
	.if_empty = "a thread that only computes makes none, and a syscall must pass every filter",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &syssnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .begin = begin,
		    .emit_unfinished = emit_unfinished,
		    .release = release },
	.event = event,
	.buffer_size = 32 << 20,
};

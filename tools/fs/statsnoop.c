// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/statsnoop.h"
#include "common/base/path.h"
#include "common/run/tool.h"
#include "tools/fs/lib/unseen_io.h"
#include "tools/lib/async_io.h"
#include "tools/lib/syscalls.h"

struct state {
	struct statsnoop_config config;
	struct async_io async;
	struct unseen_io unseen;
	bool elapsed, syscall;
	struct buf full_path, shown;
};

struct row {
	struct stat_event event;
	s32 result;
	char syscall[16];
	struct path_texts path;
	const char *shown, *via;
};

BPF_IMAGE(statsnoop);

/* In the order of their kinds. Each goes by its first name. */
static const struct syscall_kind calls[] = {
	{ SYSCALL_STAT, "stat stat64 oldstat" },
	{ SYSCALL_LSTAT, "lstat lstat64 oldlstat" },
	{ SYSCALL_STATFS, "statfs statfs64" },
	{ SYSCALL_NEWFSTATAT, "newfstatat fstatat64" },
	{ SYSCALL_STATX, "statx" },
	{ SYSCALL_FSTAT, "fstat fstat64 oldfstat" },
	{ SYSCALL_FSTATFS, "fstatfs fstatfs64" },
	{},
};

static const struct opt opts[] = {
	OPT_FLAG('x', "failed", struct state, config.only_failures, "only failed calls"),
	OPT_FLAG('F', "full-path", struct state, config.full_paths,
		 "join each path to the directory that it starts from"),
	OPT_FLAG('s', "sysname", struct state, syscall, "add the system call"),
	OPT_FLAG('t', "timestamp", struct state, elapsed, "add the seconds since the start"),
	{},
};

static const struct column columns[] = {
	COLUMN_ELAPSED(struct row, event.header, SHOWN_IF(struct state, elapsed), .decimals = 6),
	COLUMN_PID(struct row, event.header),
	COLUMN_COMM(struct row, event.header),
	COLUMN(struct row, result, COL_INT, NULL, "FD", 4),
	COLUMN(struct row, event.error, COL_INT, "errno", "ERR", 3),
	COLUMN(struct row, event.error, COL_ERROR, "error", NULL, 0),
	COLUMN(struct row, syscall, COL_CHARS, "syscall", "SYSCALL", -10,
	       SHOWN_IF(struct state, syscall), IN_NAME(" ")),
	COLUMN(struct row, shown, COL_STRING, NULL, "PATH", 0),
	COLUMN(struct row, path.typed, COL_STRING, "path", NULL, 0, IN_NAME(" ")),
	COLUMN(struct row, path.full, COL_STRING, "full_path", NULL, 0),
	COLUMN(struct row, path.truncated, COL_BOOL, "truncated", NULL, 0),
	COLUMN_VIA(struct row, via),
	{},
};

static const struct example examples[] = {
	{ "", "every stat" },
	{ "-x -- python3 app.py", "the places where a program looks in vain" },
	{ "--count-by comm,full_path", "who polls which file" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err = object_select_syscalls(&job->object, calls);

	state->config.full_paths |= job_counts_by(job, "full_path");
	state->async.config.ops = ASYNC_STATX;
	state->async.config.only_failures = state->config.only_failures;
	/* Failures include seccomp's refusals. */
	if (!state->config.only_failures)
		job_hook_only_selected_syscalls(job);
	return err ?: object_configure(&job->object, &state->config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const char *text = (const char *)data + sizeof(struct stat_event);
	struct row row = { .event = *(const struct stat_event *)data };
	const char *names = calls[row.event.call - 1].names;
	struct state *state = job->state;

	row.result = row.event.error ? -1 : 0;
	memcpy(row.syscall, names, strcspn(names, " "));
	row.path = typed_path_read(&row.event.path, &text, &state->full_path);
	row.shown = path_for_people(&row.path, &state->shown);
	row.via = io_via_name(row.event.via);
	job_emit(job, &row);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	buf_free(&state->full_path);
	buf_free(&state->shown);
	return 0;
}

const struct tool statsnoop_tool = {
	.name = "statsnoop",
	.summary = "every stat of a file or filesystem",
	.cost = "runs at the end of each stat. Where it cannot use fentry, it also runs briefly after every other system call on the host.",
	.subject = "stats",
	.if_empty = "access() is not a stat",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &statsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(async_io, struct state, async), PART(unseen_io, struct state, unseen)),
	.stages = { .configure = configure, .release = release },
	.event = event,
	.buffer_size = 16 << 20,
};

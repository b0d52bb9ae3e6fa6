// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/syncsnoop.h"
#include "common/base/path.h"
#include "common/run/tool.h"
#include "tools/fs/lib/unseen_io.h"
#include "tools/lib/async_io.h"
#include "tools/lib/syscalls.h"

struct state {
	struct async_io async;
	struct unseen_io unseen;
	bool with_file;
	struct buf path;
};

struct row {
	struct sync_event event;
	const char *syscall, *path, *via;
};

BPF_IMAGE(syncsnoop);

/* In the order of their kinds. */
static const struct syscall_kind calls[] = {
	{ SYSCALL_SYNC, "sync" },
	{ SYSCALL_MSYNC, "msync" },
	{ SYSCALL_FSYNC, "fsync" },
	{ SYSCALL_FDATASYNC, "fdatasync" },
	{ SYSCALL_SYNC_FILE_RANGE, "sync_file_range" },
	{ SYSCALL_SYNCFS, "syncfs" },
	{ SYSCALL_IO_SUBMIT, "io_submit" },
	{},
};

static const struct opt opts[] = {
	OPT_FLAG('F', "full-path", struct state, with_file, "add the process id and the file"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, event.header.time, COL_UINT, NULL, "TIME(s)", -18,
	       SCALED(NS_PER_SEC, 9)),
	COLUMN_COMM(struct row, event.header),
	COLUMN(struct row, syscall, COL_STRING, "syscall", "CALL", -15, IN_NAME(" ")),
	COLUMN(struct row, event.header.pid, COL_UINT, NULL, "PID", -7,
	       SHOWN_IF(struct state, with_file)),
	COLUMN(struct row, path, COL_STRING, "path", "PATH", 0, SHOWN_IF(struct state, with_file),
	       IN_NAME(" ")),
	COLUMN_VIA(struct row, via),
	{},
};

static const struct example examples[] = {
	{ "-F", "every sync, with its file" },
	{ "--count-by comm,path -i 10", "who syncs what, every 10 seconds" },
	{},
};

static int configure(struct job *job)
{
	int err = object_select_syscalls(&job->object, calls);

	job_hook_only_selected_syscalls(job);
	return err;
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct sync_event *event = data;
	struct state *state = job->state;

	job_emit(job, &(struct row){
			      *event, calls[event->call - 1].names,
			      path_text(&state->path, (const char *)(event + 1), event->path_size),
			      io_via_name(event->via) });
}

static int release(struct job *job)
{
	struct state *state = job->state;

	buf_free(&state->path);
	return 0;
}

const struct tool syncsnoop_tool = {
	.name = "syncsnoop",
	.summary = "every call that forces data to disk",
	.cost = "runs at the start of each sync. Where it cannot use fentry, it also runs briefly before every other system call on the host.",
	.subject = "syncs",
	.if_empty = "writes with O_SYNC or O_DSYNC make no such call",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &syncsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .async.config.ops = ASYNC_FSYNC | ASYNC_FDATASYNC |
							 ASYNC_SYNC_FILE_RANGE },
	.parts = PARTS(PART(async_io, struct state, async), PART(unseen_io, struct state, unseen)),
	.stages = { .configure = configure, .release = release },
	.event = event,
};

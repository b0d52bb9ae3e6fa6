// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "bpf/abi/filetop.h"
#include "common/base/path.h"
#include "common/run/tool.h"
#include "common/sys/file.h"
#include "common/sys/mounts.h"
#include "tools/fs/lib/unseen_io.h"
#include "tools/lib/async_io.h"
#include "tools/lib/file_syscalls.h"

struct state {
	struct filetop_config config;
	struct async_io async;
	struct unseen_io unseen;
	const char *directory;
	char *path; /* of the directory, without symlinks */
	int directory_fd, watch_fd;
	u32 sort;
	bool full_paths;
};

struct row {
	struct filetop_key key;
	u64 calls[2], bytes[2];
	const char *type, *via;
	char letter[2];
	char path[sizeof(struct short_path)], name[NAME_MAX + 1];
};

BPF_IMAGE(filetop);

static const char *const orders[] = { "all", "reads", "writes", "rbytes", "wbytes", NULL };

static const struct opt opts[] = {
	OPT_CHOICE('s', "sort", "ORDER", struct state, sort, orders,
		   "by all (the bytes of both), reads, writes, rbytes or wbytes"),
	OPT_FLAG('a', "all-files", struct state, config.all_files,
		 "pipes, sockets and devices too"),
	OPT_TEXT('d', "directory", "DIR", struct state, directory,
		 "only files below this directory, on its filesystem"),
	OPT_FLAG(0, "read-only", struct state, config.only_reads, "only reads"),
	OPT_FLAG(0, "write-only", struct state, config.only_writes, "only writes"),
	OPT_FLAG('F', "full-path", struct state, full_paths, "the file's path, not only its name"),
	OPT_ALIAS(0, "all", "all-files"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.pid, COL_UINT, "pid", NULL, 0),
	COLUMN(struct row, key.tid, COL_UINT, "tid", "TID", -7),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "COMM", -16),
	COLUMN(struct row, calls[0], COL_UINT, "reads", "READS", -6, SUM),
	COLUMN(struct row, calls[1], COL_UINT, "writes", "WRITES", -6, SUM),
	COLUMN(struct row, bytes[0], COL_UINT, "read_bytes", "R_Kb", -7, SUM, SCALED(1024, 0)),
	COLUMN(struct row, bytes[1], COL_UINT, "write_bytes", "W_Kb", -7, SUM, SCALED(1024, 0)),
	COLUMN(struct row, letter, COL_CHARS, NULL, "T", -1),
	COLUMN(struct row, type, COL_STRING, "file_type", NULL, 0),
	COLUMN(struct row, key.inode, COL_UINT, "inode", NULL, 0),
	COLUMN(struct row, name, COL_CHARS, NULL, "FILE", 0, HIDDEN_IF(struct state, full_paths)),
	COLUMN(struct row, path, COL_CHARS, "path", "FILE", 0, SHOWN_IF(struct state, full_paths)),
	COLUMN_VIA(struct row, via),
	{},
};

static const struct example examples[] = {
	{ "", "the busiest files, each second" },
	{ "-CF -s wbytes 5", "by bytes written, with paths, scrolling" },
	{ "-d /var/log", "only below one directory" },
	{},
};

static int open_directory(struct state *state)
{
	struct stat status;

	state->path = realpath(state->directory, NULL);
	if (state->path)
		state->directory_fd = open(state->path, O_PATH | O_CLOEXEC);
	if (state->directory_fd < 0 || fstat(state->directory_fd, &status))
		return fail_errno("cannot find the directory %s", state->directory);
	if (!S_ISDIR(status.st_mode))
		return fail(ENOTDIR, "%s is not a directory", state->directory);
	state->config.in_directory = true;
	state->config.stat_device = KERNEL_DEVICE(major(status.st_dev), minor(status.st_dev));
	return 0;
}

static int prepare(struct job *job)
{
	struct state *state = job->state;

	if (state->config.only_reads && state->config.only_writes)
		return fail(EUSAGE, "--read-only and --write-only together leave nothing");
	return state->directory ? open_directory(state) : 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	job_skip_self(job);
	object_enable(&job->object, PROG_find_directory, state->directory);
	state->async.config.ops = ASYNC_SPLICE | (state->config.only_writes ? 0 : ASYNC_READ) |
				  (state->config.only_reads ? 0 : ASYNC_WRITE);
	state->async.takes_older = state->async.waits_are_idle = state->config.all_files;
	return object_select_file_syscalls(&job->object, FILE_READS | FILE_WRITES | FILE_INDIRECT)
		       ?: object_configure(&job->object, &state->config);
}

static void note_mounts_below(struct job *job, const char *path)
{
	struct mounts mounts = {};
	const struct mount *mount;

	mounts_read(&mounts);
	mount = mounts_first_below(&mounts, path);
	if (mount)
		job_note(job, "-d leaves out what is mounted below its directory, such as %s",
			 mount->path);
	mounts_free(&mounts);
}

static int attach(struct job *job)
{
	struct state *state = job->state;

	if (!state->directory)
		return 0;
	note_mounts_below(job, state->path);
	if (object_run_program(&job->object, PROG_find_directory, state->directory_fd)) {
		/*
		 * A watch holds the inode and, unlike a file descriptor, lets its filesystem be
		 * unmounted.
		 */
		state->watch_fd = inotify_init1(IN_CLOEXEC);
		if (inotify_add_watch(state->watch_fd, state->path, IN_DELETE_SELF) < 0)
			return 0;
	}
	file_close_if_open(&state->directory_fd);
	return 0;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	file_close_if_open(&state->directory_fd);
	file_close_if_open(&state->watch_fd);
	free(state->path);
	return 0;
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *described)
{
	const struct file_traffic *traffic = value;
	const u64 *calls = traffic->calls, *bytes = traffic->bytes;
	const u64 weights[] = { bytes[0] + bytes[1], calls[0], calls[1], bytes[0], bytes[1] };
	bool regular = S_ISREG(traffic->type), socket = S_ISSOCK(traffic->type);
	const struct state *state = job->state;
	struct row *row = described;
	struct buf path = {};

	*row = (struct row){ *(const struct filetop_key *)key,
			     { calls[0], calls[1] },
			     { bytes[0], bytes[1] },
			     regular  ? "regular"
			     : socket ? "socket"
				      : "other",
			     io_via_name(((const struct filetop_key *)key)->via),
			     { regular	? 'R'
			       : socket ? 'S'
					: 'O' } };
	path_join(&path, traffic->path.names, MIN(traffic->path.size, sizeof(traffic->path.names)));
	snprintf(row->path, sizeof(row->path), "%s", buf_str(&path));
	snprintf(row->name, sizeof(row->name), "%s", base_name(buf_str(&path)));
	buf_free(&path);
	return weights[state->sort];
}

const struct tool filetop_tool = {
	.name = "filetop",
	.summary = "the files that are read and written most, by thread",
	.cost = "runs at the end of every system call on the host, and counts each read and write.",
	.subject = "reads or writes of files",
	.if_empty = "pipes, sockets and devices need -a",
	.if_full = ASYNC_IO_IF_FULL,
	.examples = examples,
	.shape = &top_shape,
	.bpf = &filetop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .directory_fd = -1, .watch_fd = -1, .unseen.of_data = true },
	.parts = PARTS(PART(async_io, struct state, async), PART(unseen_io, struct state, unseen)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .release = release },
	.tabulate = tabulate,
	.key_size = sizeof(struct filetop_key),
	.row_size = sizeof(struct row),
};

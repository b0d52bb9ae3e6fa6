// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdio.h>

#include "bpf/abi/vfsstat.h"
#include "common/base/clock.h"
#include "common/loader/generation.h"
#include "common/record/cell.h"
#include "common/run/tool.h"
#include "tools/lib/file_syscalls.h"

struct row {
	char clock[16];
	struct vfs_counts counts, rates;
	u64 span;
};

BPF_IMAGE(vfsstat);

#define COUNT_AND_RATE(op, key, title)                                  \
	COLUMN(struct row, counts.of[op], COL_UINT, key, NULL, 0, SUM), \
		COLUMN(struct row, rates.of[op], COL_UINT, NULL, title, 8)

static const struct column columns[] = {
	COLUMN(struct row, clock, COL_CHARS, NULL, "TIME", -9),
	COUNT_AND_RATE(VFS_READ, "reads", "READ/s"),
	COUNT_AND_RATE(VFS_WRITE, "writes", "WRITE/s"),
	COUNT_AND_RATE(VFS_FSYNC, "fsyncs", "FSYNC/s"),
	COUNT_AND_RATE(VFS_OPEN, "opens", "OPEN/s"),
	COUNT_AND_RATE(VFS_CREATE, "creates", "CREATE/s"),
	COUNT_AND_RATE(VFS_UNLINK, "unlinks", "UNLINK/s"),
	COUNT_AND_RATE(VFS_MKDIR, "mkdirs", "MKDIR/s"),
	COUNT_AND_RATE(VFS_RMDIR, "rmdirs", "RMDIR/s"),
	COLUMN(struct row, span, COL_UINT, "duration_ns", NULL, 0, SUM),
	{},
};

static const struct example examples[] = {
	{ "", "the rates, each second" },
	{ "--unit nginx 10 6", "a service's, for a minute" },
	{},
};

static int prepare(struct job *job)
{
	job->view.running = true;
	job_default_interval(job, NS_PER_SEC);
	return 0;
}

static int configure(struct job *job)
{
	job_skip_self(job);
	return object_select_file_syscalls(&job->object, FILE_READS | FILE_WRITES | FILE_FSYNCS |
								 FILE_OPENS | FILE_UNLINKS |
								 FILE_DIRECTORIES);
}

static int report(struct job *job)
{
	struct row row = { .span = job->span_ns };
	int err = generation_take_totals(&job->object, job->generation, &row.counts);
	struct buf clock = {};
	u64 all = 0;

	cell_write_clock(&clock, clock_ns(CLOCK_REALTIME));
	snprintf(row.clock, sizeof(row.clock), "%s:", buf_str(&clock));
	buf_free(&clock);
	for (int op = 0; op < VFS_OPS; op++) {
		row.rates.of[op] =
			((unsigned __int128)row.counts.of[op] * NS_PER_SEC + row.span / 2) /
			MAX(row.span, 1);
		all += row.counts.of[op];
	}
	job_add_row(job, &row, all);
	return err;
}

const struct tool vfsstat_tool = {
	.name = "vfsstat",
	.summary = "the rates of reads, writes, opens and other file operations",
	.cost = "runs at the end of every system call on the host, and adds to a counter.",
	.subject = "file operations",
	.if_empty = FILE_SYSCALLS_MISS,
	.examples = examples,
	.shape = &table_shape,
	.bpf = &vfsstat_image,
	.columns = columns,
	.stages = { .prepare = prepare, .configure = configure, .report = report },
	.row_size = sizeof(struct row),
};

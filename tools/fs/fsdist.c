// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdio.h>

#include "tools/fs/lib/file_timer.h"

struct state {
	struct file_timer timer;
	bool letter_t, timestamp, no_timestamp, one_filesystem;
};

struct row {
	char filesystem[FS_NAME_SIZE];
	const char *op, *via;
	char shown[32];
};

BPF_IMAGE(fsdist);

static const struct opt opts[] = {
	FILE_TIMER_OPT_TYPE(struct state, timer),
	OPT_FLAG('T', NULL, struct state, letter_t,
		 "as in BCC: --timestamp for fsdist, and --notimestamp for ext4dist and the like"),
	OPT_FLAG(0, "notimestamp", struct state, no_timestamp,
		 "no time above each interval's report"),
	OPT_FLAG(0, "timestamp", struct state, timestamp, "print the time above each report"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, filesystem, COL_CHARS, "filesystem", "filesystem", 0,
	       HIDDEN_IF(struct state, one_filesystem)),
	COLUMN(struct row, op, COL_STRING, "op", NULL, 0),
	COLUMN(struct row, shown, COL_CHARS, NULL, "operation", 0),
	COLUMN_VIA(struct row, via),
	{},
};

static const struct example examples[] = {
	{ "", "each operation's latency, at Ctrl-C" },
	{ "-m -p 812 5", "one process's, in milliseconds, every 5 seconds" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	job->keyed = true;
	state->one_filesystem = state->timer.filesystem;
	if (streq(job->view.tool, job->tool->name))
		job->view.timestamp = state->letter_t;
	else
		job->view.timestamp = !state->letter_t && !state->no_timestamp;
	job->view.timestamp |= state->timestamp;
	return 0;
}

static void describe(struct job *job, const void *bpf_key, void *described)
{
	const struct file_op_key *key = bpf_key;
	struct row *row = described;

	memcpy(row->filesystem, key->filesystem, sizeof(row->filesystem));
	row->op = file_op_name(key->op);
	row->via = io_via_name(key->via);
	snprintf(row->shown, sizeof(row->shown), key->via == VIA_SYSCALL ? "%s" : "%s (%s)",
		 row->op, row->via);
}

const struct tool fsdist_tool = {
	.name = "fsdist",
	.aliases = FILE_TIMER_ALIASES("dist"),
	.summary = "how long reads, writes, opens and fsyncs take, by filesystem",
	.cost = FILE_TIMER_COST,
	.subject = "file operations",
	.if_empty = "pipes, sockets and devices are left out",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &fsdist_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .timer.calls = FILE_READS | FILE_WRITES | FILE_OPENS |
						    FILE_FSYNCS | FILE_GETATTRS },
	.parts = FILE_TIMER_PARTS(struct state, timer),
	.stages = { .prepare = prepare },
	.describe = describe,
	.key_size = sizeof(struct file_op_key),
	.row_size = sizeof(struct row),
};

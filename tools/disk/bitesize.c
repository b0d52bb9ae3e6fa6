// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/bitesize.h"
#include "tools/disk/lib/requests.h"

struct state {
	struct requests requests;
};

struct row {
	char comm[COMM_SIZE];
	bool writeback;
	const char *remark;
};

BPF_IMAGE(bitesize);

static const struct opt opts[] = {
	REQUESTS_OPT_DISK(struct state, requests),
	OPT_ALIAS('c', NULL, "comm"),
	OPT_REFUSED('m', "milliseconds", "its rows are sizes, in kilobytes"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, comm, COL_CHARS, "comm", "Process Name", 0),
	COLUMN(struct row, writeback, COL_BOOL, "writeback", NULL, 0),
	COLUMN(struct row, remark, COL_STRING, NULL, "", 0),
	{},
};

static const struct example examples[] = {
	{ "", "the sizes for each program, at Ctrl-C" },
	{ "-d sda -c mysqld 10", "one program's on one disk, every 10 seconds" },
	{},
};

static int prepare(struct job *job)
{
	job->keyed = true;
	return 0;
}

static void describe(struct job *job, const void *bpf_key, void *described)
{
	const struct bitesize_key *key = bpf_key;
	struct row *row = described;

	*row = (struct row){ .writeback = key->writeback,
			     .remark = key->writeback ? "(writeback)" : NULL };
	memcpy(row->comm, key->comm, COMM_SIZE);
	io_name_owner(row->comm, key->writeback);
}

const struct tool bitesize_tool = {
	.name = "bitesize",
	.summary = "the sizes of block requests, by program",
	.cost = "runs when each block request is made, issued and completed, and when a page is dirtied.",
	.subject = REQUESTS_SUBJECT,
	.if_empty = REQUESTS_IF_EMPTY,
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &bitesize_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_BYTES,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .requests.config = { .names_owners = true,
							  .without_cgroups = true } },
	.parts = PARTS(PART(requests, struct state, requests)),
	.stages = { .prepare = prepare },
	.describe = describe,
	.key_size = sizeof(struct bitesize_key),
	.row_size = sizeof(struct row),
};

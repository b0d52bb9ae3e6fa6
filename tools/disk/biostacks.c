// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biostacks.h"
#include "common/run/stacks.h"
#include "tools/disk/lib/requests.h"

struct state {
	struct requests requests;
	bool user;
};

struct row {
	struct biostacks_key key;
	bool writeback;
	const char *remark;
};

BPF_IMAGE(biostacks);

static const struct opt opts[] = {
	REQUESTS_OPT_DISK(struct state, requests),
	OPT_FLAG('U', "user-stack", struct state, user, "add the submitter's user frames"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.owner.comm, COL_CHARS, "comm", "", 0),
	COLUMN(struct row, key.owner.pid, COL_UINT, "pid", "", 0),
	COLUMN(struct row, key.disk, COL_CHARS, "disk", "", 0),
	COLUMN(struct row, writeback, COL_BOOL, "writeback", NULL, 0),
	COLUMN(struct row, remark, COL_STRING, NULL, "", 0),
	{},
};

static const struct example examples[] = {
	{ "10", "where ten seconds of I/O came from" },
	{ "-U -p 812 -o io.html", "a flame graph of one process's time in I/O" },
	{},
};

static int prepare(struct job *job)
{
	const struct state *state = job->state;

	job->keyed = true;
	job_take_stacks(job, state->user, true);
	return 0;
}

static void describe(struct job *job, const void *bpf_key, void *described)
{
	const struct biostacks_key *key = bpf_key;
	struct row *row = described;

	*row = (struct row){ *key, key->writeback, key->writeback ? "(writeback)" : NULL };
	io_name_owner(row->key.owner.comm, key->writeback);
}

const struct tool biostacks_tool = {
	.name = "biostacks",
	.summary = "block I/O latency by the stack that asked for it",
	.cost = "takes a stack for each block request, and runs when it is issued and completed.",
	.subject = REQUESTS_SUBJECT,
	.if_empty = REQUESTS_IF_EMPTY,
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &biostacks_image,
	.opts = opts,
	.positionals = duration_positionals,
	.columns = columns,
	.takes_stacks = true,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .requests.config.names_owners = true },
	.parts = PARTS(PART(requests, struct state, requests)),
	.stages = { .prepare = prepare },
	.describe = describe,
	.key_size = sizeof(struct biostacks_key),
	.row_size = sizeof(struct row),
};

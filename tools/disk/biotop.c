// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biotop.h"
#include "tools/disk/lib/requests.h"

struct state {
	struct requests requests;
	u32 sort;
};

struct row {
	struct biotop_key key;
	struct io_traffic traffic;
	u64 mean_ns;
	char letter[2], retried[IO_RETRIED_SIZE];
	const char *op, *cgroup, *writeback;
	struct block_error error;
};

BPF_IMAGE(biotop);

static const char *const orders[] = { "all", "io", "bytes", "time", NULL };

static const struct opt opts[] = {
	OPT_CHOICE('s', "sort", "ORDER", struct state, sort, orders,
		   "by io, time, or bytes, which all also means"),
	REQUESTS_OPT_DISK(struct state, requests),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.pid, COL_UINT, "pid", "PID", -7),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "COMM", -16),
	COLUMN(struct row, cgroup, COL_STRING, "cgroup", NULL, 0),
	COLUMN(struct row, letter, COL_CHARS, NULL, "D", -1),
	COLUMN(struct row, op, COL_STRING, "op", NULL, 0),
	COLUMN(struct row, traffic.major, COL_UINT, "major", "MAJ", -3),
	COLUMN(struct row, traffic.minor, COL_UINT, "minor", "MIN", -3),
	COLUMN(struct row, key.disk, COL_CHARS, "disk", "DISK", -8),
	COLUMN(struct row, traffic.count, COL_UINT, "count", "I/O", 5, SUM),
	COLUMN(struct row, traffic.bytes, COL_UINT, "bytes", "Kbytes", 7, SUM, SCALED(1024, 0)),
	COLUMN(struct row, mean_ns, COL_UINT, NULL, "AVGms", 6, LEVEL, SCALED(NS_PER_MS, 2)),
	COLUMN(struct row, traffic.total_ns, COL_UINT, "total_ns", NULL, 0, SUM),
	COLUMN(struct row, traffic.queue_ns, COL_UINT, "queue_ns", NULL, 0, SUM),
	COLUMN(struct row, error.remark, COL_STRING, NULL, "", 0),
	COLUMN(struct row, retried, COL_CHARS, NULL, "", 0, LEVEL),
	COLUMN(struct row, writeback, COL_STRING, NULL, "", 0),
	COLUMN(struct row, key.writeback, COL_BOOL, "writeback", NULL, 0),
	COLUMN(struct row, error.number, COL_ERROR, "error", NULL, 0),
	COLUMN(struct row, error.status, COL_STRING, "status", NULL, 0),
	COLUMN(struct row, traffic.retries, COL_UINT, "retries", NULL, 0, SUM),
	{},
};

static const struct example examples[] = {
	{ "", "who uses the disks, each second" },
	{ "-C -s time 5", "by time at the device, scrolling" },
	{},
};

static u64 tabulate(struct job *job, const void *bpf_key, const void *value, void *described)
{
	const struct io_traffic *traffic = value;
	const u64 weights[] = { traffic->bytes, traffic->count, traffic->bytes, traffic->total_ns };
	const struct biotop_key *key = bpf_key;
	const struct state *state = job->state;
	struct row *row = described;

	*row = (struct row){
		.key = *key,
		.traffic = *traffic,
		.mean_ns = traffic->total_ns / MAX(traffic->count, 1),
		.letter = { block_op_letter(&state->requests.names, key->op) },
		.op = block_op_name(&state->requests.names, key->op),
		.cgroup = job_cgroup_name(job, key->cgroup),
		.writeback = key->writeback ? "writeback" : NULL,
		.error = block_error(key->status),
	};
	io_name_owner(row->key.comm, key->writeback);
	io_say_retries(row->retried, traffic->retries);
	return weights[state->sort];
}

const struct tool biotop_tool = {
	.name = "biotop",
	.summary = "block I/O by process and disk",
	.cost = "runs when each block request is made, issued and completed, and when a page is dirtied.",
	.subject = REQUESTS_SUBJECT,
	.if_empty = REQUESTS_IF_EMPTY,
	.examples = examples,
	.shape = &top_shape,
	.bpf = &biotop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .requests.config.names_owners = true },
	.parts = PARTS(PART(requests, struct state, requests)),
	.tabulate = tabulate,
	.key_size = sizeof(struct biotop_key),
	.row_size = sizeof(struct row),
};

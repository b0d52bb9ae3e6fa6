// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <unistd.h>

#include "bpf/abi/swapin.h"
#include "common/run/tool.h"

struct state {
	bool no_time, by_bios;
};

struct row {
	struct process_key key;
	u64 pages, bytes;
};

BPF_IMAGE(swapin);

static const struct opt opts[] = {
	OPT_FLAG('T', "notime", struct state, no_time, "leave out the time above each report"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "COMM", -16),
	COLUMN(struct row, key.pid, COL_UINT, "pid", "PID", -7),
	COLUMN(struct row, key.uid, COL_UINT, "uid", NULL, 0),
	COLUMN(struct row, pages, COL_UINT, "count", "COUNT", 8, SUM),
	COLUMN(struct row, bytes, COL_UINT, "bytes", NULL, 0, SUM),
	{},
};

static const struct example examples[] = {
	{ "", "who waits for swap, each second" },
	{ "--unit postgresql 10", "a service's processes, every 10 seconds" },
	{},
};

static int prepare(struct job *job)
{
	job->view.timestamp = !((struct state *)job->state)->no_time;
	job_default_interval(job, NS_PER_SEC);
	return 0;
}

static int configure(struct job *job)
{
	static const char *const functions[] = { "swap_read_folio", "swap_readpage", NULL };
	struct swapin_config config = { kernel_tracepoint_arg(job_kernel(job), "block_bio_queue",
							      "bio") };
	struct state *state = job->state;

	state->by_bios = !object_enable_kprobe(&job->object, PROG_swap_read, functions);
	object_enable(&job->object, PROG_bio_queued, state->by_bios);
	return object_configure(&job->object, &config);
}

static int begin(struct job *job)
{
	if (((struct state *)job->state)->by_bios)
		job_note(
			job,
			"without a kprobe, only reads that reach a block device count: not those from zswap or NFS, nor on older kernels from zram");
	return 0;
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *row)
{
	u64 pages = *(const u64 *)value;

	*(struct row *)row =
		(struct row){ *(const struct process_key *)key, pages, pages * getpagesize() };
	return pages;
}

const struct tool swapin_tool = {
	.name = "swapin",
	.summary = "pages read back from swap, by process",
	.cost = "runs for each read from swap, or without kprobes for each block I/O.",
	.subject = "reads from swap",
	.if_empty = "memory that stays in swap, or is still in the swap cache, needs none",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &swapin_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure, .begin = begin },
	.tabulate = tabulate,
	.key_size = sizeof(struct process_key),
	.row_size = sizeof(struct row),
};

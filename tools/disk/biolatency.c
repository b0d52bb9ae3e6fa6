// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/biolatency.h"
#include "common/run/tool.h"
#include "common/sys/disk.h"
#include "common/sys/host.h"
#include "common/trace/block.h"
#include "common/trace/generation.h"

struct state {
	struct biolatency_config config;
	const char *only_disk;
	bool per_op, per_flags;
	bool has_disk, has_op;
	struct block_names names;
};

struct row {
	char disk[DISK_NAME_SIZE + 16];
	const char *op;
	char flags[128];
};

BPF_IMAGE(biolatency);

static const struct opt opts[] = {
	OPT_FLAG('D', "disks", struct state, config.per_disk, "one histogram for each disk"),
	OPT_FLAG(0, "partitions", struct state, config.per_partition, "one for each partition"),
	OPT_FLAG(0, "ops", struct state, per_op,
		 "one for each operation: read, write, flush, discard"),
	OPT_FLAG('F', "flags", struct state, per_flags, "one for each operation and set of flags"),
	OPT_FLAG('Q', "queued", struct state, config.with_queue_time,
		 "include time in the kernel's queue"),
	OPT_TEXT('d', "disk", "NAME", struct state, only_disk, "only this disk or partition"),
	OPT_ALIAS(0, "flag", "flags"),
	OPT_ALIAS('j', NULL, "json"),
	OPT_BCC_CGROUP,
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, disk, COL_CHARS, "disk", "disk", 0, SPLIT_IF(struct state, has_disk)),
	COLUMN(struct row, op, COL_STRING, "op", NULL, 0, SPLIT_IF(struct state, has_op)),
	COLUMN(struct row, op, COL_STRING, NULL, "op", 0, SPLIT_IF(struct state, per_op)),
	COLUMN(struct row, flags, COL_CHARS, "flags", "flags", 0,
	       SPLIT_IF(struct state, per_flags)),
	{},
};

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-D --ops 5", "by disk and operation, every 5 seconds" },
	{ "-Q -d nvme0n1p2", "one partition, with queue time" },
	{ "-m -- ./backup.sh", "the I/O that a command submits" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;
	struct biolatency_config *config = &state->config;
	struct disk disk = {};
	int err = state->only_disk ? disk_find(state->only_disk, &disk) : 0;

	memcpy(config->disk, disk.name, sizeof(config->disk));
	config->partition = disk.partition;
	config->per_disk |= config->per_partition;
	state->has_disk = config->per_disk || state->only_disk;
	state->has_op = state->per_op || state->per_flags;
	job->keyed = config->per_disk || state->has_op;
	return err;
}

static int configure(struct job *job)
{
	const struct kernel *kernel = job_kernel(job);
	struct state *state = job->state;
	struct biolatency_config *config = &state->config;
	bool follows_submitters = job_scope(job)->config.narrowed || config->with_queue_time;

	block_names_read(&state->names, kernel);
	config->flush_op = block_op(&state->names, "flush");
	config->flags_mask = state->per_flags ? block_named_bits(&state->names)
			     : state->per_op  ? BLOCK_OP_MASK
					      : 0;
	config->request_arg = kernel_tracepoint_arg(kernel, "block_rq_issue", "request");
	config->bio_arg = kernel_tracepoint_arg(kernel, "block_bio_queue", "bio");
	config->merged_bio_arg = kernel_tracepoint_arg(kernel, "block_bio_frontmerge", "bio");
	config->kept_flights = probe_capacity(&job->probe, "flights") / 4;
	probe_enable(&job->probe, "request_made", follows_submitters);
	probe_enable(&job->probe, "request_extended", follows_submitters);
	if (!follows_submitters)
		probe_resize(&job->probe, "submissions", 1);
	return probe_configure(&job->probe, config);
}

static void describe(struct job *job, const void *bpf_key, void *described)
{
	const struct biolatency_key *key = bpf_key;
	const struct state *state = job->state;
	const struct biolatency_config *config = &state->config;
	struct row *row = described;

	disk_partition_name(row->disk, sizeof(row->disk),
			    config->per_disk ? key->disk : config->disk,
			    config->per_partition ? key->partition : config->partition);
	row->op = block_op_name(&state->names, key->flags);
	block_flags_name(&state->names, key->flags, row->flags, sizeof(row->flags));
}

struct unfinished {
	u64 count, oldest;
};

static void count_unfinished(void *context, const void *address, const void *value)
{
	const struct flight *flight = value;
	struct unfinished *unfinished = context;

	if (flight->since && (!unfinished->count++ || flight->since < unfinished->oldest))
		unfinished->oldest = flight->since;
}

/* A disk that has hung completes nothing, and would otherwise look idle. */
static int conclude(struct job *job)
{
	const struct state *state = job->state;
	struct unfinished unfinished = {};
	int err = map_visit(&job->probe, "flights", count_unfinished, &unfinished);

	if (unfinished.count)
		job_note(
			job,
			"the histograms leave out %llu request%s not seen to complete, the oldest issued %.3f s ago",
			unfinished.count, plural(unfinished.count),
			(double)(host_bpf_time() - unfinished.oldest) / NS_PER_SEC);
	if (job->records && !state->has_disk && disks_are_stacked())
		job_note(
			job,
			"some devices are built on others, and an I/O counts at each layer: -D tells them apart");
	return err;
}

const struct tool biolatency_tool = {
	.name = "biolatency",
	.summary = "how long block I/O takes",
	.cost = "runs at the start and end of every block request, for under a microsecond.",
	.subject = "block requests",
	.if_empty =
		"the page cache serves most reads, and buffered writes reach the disk later, from a kernel worker",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &biolatency_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure, .conclude = conclude },
	.describe = describe,
	.key_size = sizeof(struct biolatency_key),
	.row_size = sizeof(struct row),
};

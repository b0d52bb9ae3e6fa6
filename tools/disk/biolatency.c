// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biolatency.h"
#include "common/loader/generation.h"
#include "common/sys/disk.h"
#include "tools/disk/lib/requests.h"

struct state {
	struct requests requests;
	struct biolatency_config config;
	bool per_op, per_flags;
	bool has_disk, has_op;
	VEC(struct io_row) slowest[2]; /* by generation, in order; each owns its path */
};

struct row {
	char disk[DISK_NAME_SIZE + 16];
	const char *op;
	char flags[BLOCK_FLAGS_SIZE];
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
	OPT_UINT(0, "slowest", "N", struct state, config.slowest, 1, SLOWEST_MAX,
		 "list the N slowest requests, with their owners"),
	REQUESTS_OPT_DISK(struct state, requests),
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

static const struct column slowest_columns[] = {
	COLUMN(struct io_row, event.latency, COL_UINT, NULL, "LAT(ms)", 8, SCALED(NS_PER_MS, 2)),
	COLUMN(struct io_row, event.queued, COL_UINT, NULL, "QUE(ms)", 8, SCALED(NS_PER_MS, 2)),
	COLUMN_CLOCK(struct io_row, event.header),
	COLUMN(struct io_row, event.header.time, COL_TIME, "completed", NULL, 0),
	COLUMN(struct io_row, event.header.comm, COL_CHARS, "comm", "COMM", -16),
	COLUMN(struct io_row, event.header.pid, COL_UINT, "pid", "PID", -7),
	COLUMN(struct io_row, event.header.tid, COL_UINT, "tid", NULL, 0),
	IO_ROW_POSITION,
	IO_ROW_REST,
	{},
};

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-D --ops 5", "by disk and operation, every 5 seconds" },
	{ "--slowest 10", "the outliers too, and whose they were" },
	{ "-Q -d nvme0n1p2", "one partition, with queue time" },
	{ "-m -- ./backup.sh", "the I/O that a command submits" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;
	struct biolatency_config *config = &state->config;
	struct request_config *requests = &state->requests.config;

	config->per_disk |= config->per_partition;
	requests->follows_owners = config->with_queue_time;
	requests->names_owners = requests->with_pattern = config->slowest;
	requests->with_partitions = config->per_partition || config->slowest;
	state->has_disk = config->per_disk || state->requests.only_disk;
	state->has_op = state->per_op || state->per_flags;
	job->keyed = config->per_disk || state->has_op;
	job->view.has_extra_table = config->slowest;
	if (!config->slowest)
		job->buffer_size = RING_BYTES_MIN;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	if (state->per_flags)
		state->config.flags_mask = block_named_bits(&state->requests.names);
	else if (state->per_op)
		state->config.flags_mask = BLOCK_OP_MASK;
	if (!state->config.slowest)
		object_resize(&job->object, MAP_event_buffer_scratch, 0);
	return object_configure(&job->object, &state->config);
}

static void describe(struct job *job, const void *bpf_key, void *described)
{
	const struct biolatency_key *key = bpf_key;
	const struct state *state = job->state;
	const struct requests *requests = &state->requests;
	struct row *row = described;

	disk_partition_name(row->disk, sizeof(row->disk),
			    state->config.per_disk ? key->disk : requests->config.disk,
			    state->config.per_partition ? key->partition
							: requests->config.partition);
	row->op = block_op_name(&requests->names, key->flags);
	block_flags_name(&requests->names, key->flags, row->flags);
}

static u64 time_taken(const struct state *state, const struct io_event *event)
{
	return event->latency +
	       (state->config.with_queue_time && event->queued != UNKNOWN ? event->queued : 0);
}

static void keep_if_slowest(struct job *job, const void *data, size_t size)
{
	const struct io_event *event = data;
	struct state *state = job->state;
	typeof(state->slowest[0]) *rows = &state->slowest[event->generation];
	struct io_row row;
	size_t at;

	io_row_read(job, event, &row);
	row.path = row.path ? str_dup(row.path) : NULL;
	vec_push(rows, row);
	for (at = rows->len - 1;
	     at && time_taken(state, &rows->at[at - 1].event) < time_taken(state, event); at--)
		rows->at[at] = rows->at[at - 1];
	rows->at[at] = row;
	if (rows->len > state->config.slowest)
		free((char *)rows->at[--rows->len].path);
}

static void forget_slowest(struct state *state, u32 generation)
{
	vec_for_each(row, &state->slowest[generation])
		free((char *)row->path);
	vec_free(&state->slowest[generation]);
}

static int extra_table(struct job *job)
{
	struct state *state = job->state;
	struct slowest sent = {};

	job_write_extra_table(job, slowest_columns, state->slowest[job->generation].at,
			      state->slowest[job->generation].len, sizeof(struct io_row));
	forget_slowest(state, job->generation);
	return generation_take_totals(&job->object, job->generation, &sent);
}

static int conclude(struct job *job)
{
	const struct state *state = job->state;

	if (job->records && !state->has_disk && disks_are_stacked())
		job_note(
			job,
			"some devices are built on others, and an I/O counts at each layer: -D tells them apart");
	return 0;
}

static int release(struct job *job)
{
	forget_slowest(job->state, 0);
	forget_slowest(job->state, 1);
	return 0;
}

const struct tool biolatency_tool = {
	.name = "biolatency",
	.summary = "how long block I/O takes",
	.cost = "runs at the start and end of every block request, for under a microsecond.",
	.subject = REQUESTS_SUBJECT,
	.if_empty = REQUESTS_IF_EMPTY,
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &biolatency_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(requests, struct state, requests)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .extra_table = extra_table,
		    .conclude = conclude,
		    .release = release },
	.event = keep_if_slowest,
	.buffer_size = 1 << 20,
	.describe = describe,
	.key_size = sizeof(struct biolatency_key),
	.row_size = sizeof(struct row),
};

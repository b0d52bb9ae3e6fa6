// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/requests.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/path.h"
#include "common/sys/disk.h"
#include "common/sys/host.h"
#include "common/trace/generation.h"

int requests_prepare(struct job *job)
{
	struct requests *requests = job->state;
	struct disk disk = {};
	int err = requests->only_disk ? disk_find(requests->only_disk, &disk) : 0;

	memcpy(requests->config.disk, disk.name, sizeof(requests->config.disk));
	requests->config.partition = disk.partition;
	return err;
}

static bool takes_only_requests(const char *disk)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/block/%.*s/mq", DISK_NAME_SIZE, disk);
	return *disk && !access(path, F_OK);
}

int requests_configure(struct job *job)
{
	const struct kernel *kernel = job_kernel(job);
	struct requests *requests = job->state;
	struct request_config *config = &requests->config;
	struct probe *probe = &job->probe;

	block_names_read(&requests->names, kernel);
	config->flush_op = block_op(&requests->names, "flush");
	config->write_op = block_op(&requests->names, "write");
	config->request_arg = kernel_tracepoint_arg(kernel, "block_rq_issue", "request");
	config->bio_arg = kernel_tracepoint_arg(kernel, "block_bio_queue", "bio");
	config->merged_bio_arg = kernel_tracepoint_arg(kernel, "block_bio_frontmerge", "bio");
	config->kept_flights = probe_capacity(probe, "flights") / 4;
	config->with_partitions |= config->partition;
	config->follows_owners |= config->names_owners || job_scope(job)->config.narrowed;
	config->hierarchy = job_name_cgroups(
		job, config->names_owners ? scope_hierarchy(job_scope(job), "blkio") : NULL);
	if (takes_only_requests(config->disk)) {
		probe_enable(probe, "bio_queued", false);
		probe_enable(probe, "bio_completed", false);
	}
	if (config->follows_owners) {
		probe_enable(probe, "request_made", true);
		probe_enable(probe, "request_extended", true);
		probe_enable_available(probe, "dirtied_", kernel);
	} else {
		probe_resize(probe, "submissions", 1);
		probe_resize(probe, "dirtiers", 1);
	}
	return probe_set_constants(probe, ".rodata.requests", config, sizeof(*config));
}

void io_name_owner(char comm[COMM_SIZE], bool writeback)
{
	if (!*comm)
		snprintf(comm, COMM_SIZE, writeback ? "[writeback]" : "[unknown]");
}

void io_row_read(struct job *job, const struct io_event *event, struct io_row *row)
{
	struct requests *requests = job->state;
	const char *inner =
		path_text(&requests->inner_path, (const char *)(event + 1), event->path_size);

	*row = (struct io_row){
		.event = *event,
		.letter = { block_op_letter(&requests->names, event->flags) },
		.pattern = { event->sequential ? 'S' : 'R' },
		.op = block_op_name(&requests->names, event->flags),
		.cgroup = job_cgroup_name(job, event->cgroup),
		.path = inner ? mounts_locate(&requests->mounts, event->file_device, inner,
					      &requests->path)
			      : NULL,
		.writeback = event->writeback ? "writeback" : NULL,
		.error = block_error(event->status),
	};
	io_name_owner(row->event.header.comm, event->writeback);
	disk_partition_name(row->partition, sizeof(row->partition), event->disk, event->partition);
	block_flags_name(&requests->names, event->flags, row->flags);
	if (!event->bytes)
		row->event.sector = UNKNOWN;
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

static void note_errors(void *job, const void *error_key, const void *value)
{
	const struct io_error_key *key = error_key;
	u64 count = *(const u64 *)value;

	job_note(job, "%llu request%s to %.*s failed: %s", count, plural(count), DISK_NAME_SIZE,
		 key->disk, block_error((int)key->status).remark);
}

static void count_entry(void *count, const void *key, const void *value)
{
	++*(u64 *)count;
}

int requests_conclude(struct job *job)
{
	const struct requests *requests = job->state;
	struct unfinished unfinished = {};
	struct probe *probe = &job->probe;
	u64 chunks = 0;
	int err = map_visit(probe, "flights", count_unfinished, &unfinished) ?: map_visit(probe, "io_errors", note_errors, job) ?: map_visit(probe, "dirtiers", count_entry, &chunks);

	/* A disk that has hung completes nothing, and would otherwise look idle. */
	if (unfinished.count)
		job_note(
			job,
			"the report leaves out %llu request%s not seen to complete, the oldest issued %.3f s ago",
			unfinished.count, plural(unfinished.count),
			(double)(host_bpf_time() - unfinished.oldest) / NS_PER_SEC);
	if (requests->config.follows_owners && chunks > probe_capacity(probe, "dirtiers") / 4 * 3)
		job_note(
			job,
			"so many files were written that the oldest writers may have been forgotten, which leaves their writeback without an owner: raise --map-size");
	return err;
}

int requests_release(struct job *job)
{
	struct requests *requests = job->state;

	mounts_free(&requests->mounts);
	buf_free(&requests->inner_path);
	buf_free(&requests->path);
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/disk/lib/requests.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/path.h"
#include "common/sys/counter_table.h"
#include "common/sys/disk.h"
#include "common/sys/host.h"

static int prepare(struct job *job)
{
	struct requests *requests = PART_STATE(job, requests);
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

/*
 * --map-size can raise these but not lower them. They forget or refuse entries that are no
 * requests, so what a small one cost could not be counted.
 */
static void keep_map_sizes(struct object *object)
{
	static const struct {
		struct map_name name;
		u32 entries;
	} maps[] = { { MAP_submissions, SUBMISSIONS_MAX }, { MAP_dirtiers, DIRTIERS_MAX },
		     { MAP_next_sectors, DISKS_MAX },	   { MAP_disk_troubles, TROUBLES_MAX },
		     { MAP_io_errors, TROUBLES_MAX },	   { MAP_ownerless, TROUBLES_MAX },
		     { MAP_landing, TROUBLES_MAX } };

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		object_resize(object, maps[i].name,
			      MAX(object_capacity(object, maps[i].name),
				  MIN(maps[i].entries, object->cap ?: ~0U)));
}

static int configure(struct job *job)
{
	const struct kernel *kernel = job_kernel(job);
	struct requests *requests = PART_STATE(job, requests);
	struct request_config *config = &requests->config;
	struct object *object = &job->object;

	block_names_read(&requests->names, kernel);
	config->flush_op = block_op(&requests->names, "flush");
	config->write_op = block_op(&requests->names, "write");
	config->request_arg = kernel_tracepoint_arg(kernel, "block_rq_issue", "request");
	config->bio_arg = kernel_tracepoint_arg(kernel, "block_bio_queue", "bio");
	config->merged_bio_arg = kernel_tracepoint_arg(kernel, "block_bio_frontmerge", "bio");
	config->kept_inflight = object_capacity(object, MAP_inflight_requests) / 4;
	config->with_partitions |= config->partition;
	config->follows_owners |= config->names_owners || job_scope(job)->config.narrowed;
	config->hierarchy = job_name_cgroups(
		job, config->names_owners ? scope_hierarchy(job_scope(job), "blkio") : NULL);
	config->follows_bios = !takes_only_requests(config->disk);
	object_enable(object, PROG_bio_queued, config->follows_bios);
	object_enable(object, PROG_bio_completed, config->follows_bios);
	keep_map_sizes(object);
	/* An I/O whose completion the kernel skips is counted already, as unmatched. */
	object->miss_exempt = "_completed";
	if (config->follows_owners) {
		object_enable(object, PROG_request_made, true);
		object_enable(object, PROG_request_extended, true);
		object_enable_available(object, PROGS_dirtied, kernel);
	} else {
		object_resize(object, MAP_submissions, 1);
		object_resize(object, MAP_dirtiers, 1);
	}
	disk_stats_read(&requests->first_stats);
	requests->began = host_bpf_time();
	return object_set_constants(object, RODATA_requests, config, sizeof(*config));
}

void io_name_owner(char comm[COMM_SIZE], bool writeback)
{
	if (!*comm)
		snprintf(comm, COMM_SIZE, writeback ? "[writeback]" : "[unknown]");
}

void io_say_retries(char remark[IO_RETRIED_SIZE], u64 retries)
{
	if (retries)
		snprintf(remark, IO_RETRIED_SIZE, "%llu %s", retries,
			 retries == 1 ? "retry" : "retries");
}

void io_row_read(struct job *job, const struct io_event *event, struct io_row *row)
{
	struct requests *requests = PART_STATE(job, requests);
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
	io_say_retries(row->retried, event->retries);
	disk_partition_name(row->partition, sizeof(row->partition), event->disk, event->partition);
	block_flags_name(&requests->names, event->flags, row->flags);
	if (!event->bytes)
		row->event.sector = UNKNOWN;
}

static int release(struct job *job)
{
	struct requests *requests = PART_STATE(job, requests);

	mounts_free(&requests->mounts);
	counter_table_free(&requests->first_stats);
	dict_free(&requests->troubled_disks);
	buf_free(&requests->inner_path);
	buf_free(&requests->path);
	return 0;
}

const struct part requests_part = {
	.before = { .configure = configure },
	.after = { .prepare = prepare,
		   .emit_unfinished = requests_emit_unfinished,
		   .conclude = requests_conclude,
		   .release = release },
};

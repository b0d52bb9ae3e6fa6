// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a disk tool says at the end: a disk that has hung completes nothing, and would look idle. */
#include "tools/disk/lib/requests.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/loader/generation.h"
#include "common/sys/counter_table.h"
#include "common/sys/disk.h"
#include "common/sys/host.h"

/* A healthy disk may well complete nothing for less than this. */
#define STUCK_NS NS_PER_SEC

static struct troubled_disk *troubled_disk(struct requests *requests, const char *name)
{
	size_t length = strnlen(name, DISK_NAME_SIZE - 1);
	struct troubled_disk *disk =
		dict_put(&requests->troubled_disks, name, length, sizeof(*disk));

	memcpy(disk->name, name, length);
	return disk;
}

static void count_in_flight(void *context, const void *address, const void *value)
{
	const struct inflight_request *inflight = value;
	struct job *job = context;

	if (!inflight->since)
		return;
	if (object_run_program(&job->object, PROG_count_in_flight, *(const u64 *)address))
		job_in_flight(job, inflight->since);
	else
		job_lose(job, LOSS_UNMATCHED, 1);
}

static void take_trouble(void *job, const void *name, const void *value)
{
	struct troubled_disk *disk = troubled_disk(PART_STATE(job, requests), name);
	const struct disk_trouble *trouble = value;

	disk->retries = trouble->retries;
	disk->in_flight = trouble->in_flight;
	disk->oldest_ns = trouble->in_flight ? host_bpf_time() - trouble->oldest : 0;
}

/* No tracepoint tells of a request that hung before the trace. */
static void find_stuck(struct requests *requests)
{
	u64 span = host_bpf_time() - requests->began;
	const struct counter_row *row;
	struct dict last_stats = {};

	if (span < STUCK_NS)
		return;
	disk_stats_read(&last_stats);
	dict_for_each(row, &requests->first_stats) {
		const char *name = dict_key(row);
		u64 stuck = disk_stuck_requests(&requests->first_stats, &last_stats, name);
		struct troubled_disk *disk;

		if (!stuck || (*requests->config.disk && !streq(requests->config.disk, name)))
			continue;
		disk = troubled_disk(requests, name);
		disk->stuck = stuck;
		disk->oldest_ns = span;
	}
	counter_table_free(&last_stats);
}

int requests_emit_unfinished(struct job *job)
{
	find_stuck(PART_STATE(job, requests));
	return map_visit(&job->object, MAP_inflight_requests, count_in_flight, job)
		       ?: map_visit(&job->object, MAP_disk_troubles, take_trouble, job);
}

static void note_trouble(struct job *job, const struct troubled_disk *disk)
{
	char retried[IO_RETRIED_SIZE];

	io_say_retries(retried, disk->retries);
	if (disk->retries)
		job_note(
			job,
			"%s on %s, after a timeout, an error or a failed path; latencies count from the first issue",
			retried, disk->name);
	if (disk->stuck)
		job_note(
			job,
			"%s has had %llu request%s in flight since before the trace, and has completed none",
			disk->name, disk->stuck, plural(disk->stuck));
	else if (disk->in_flight && disk->oldest_ns >= STUCK_NS)
		job_note(job, "%s has a request that has been in flight for %llu s", disk->name,
			 disk->oldest_ns / NS_PER_SEC);
}

static void note_errors(void *job, const void *error_key, const void *value)
{
	const struct io_error_key *key = error_key;
	u64 count = *(const u64 *)value;

	job_note(job, "%llu request%s to %.*s failed: %s", count, plural(count), DISK_NAME_SIZE,
		 key->disk, block_error((int)key->status).remark);
}

static bool is_below(const struct cgroup *cgroup, u64 ancestor)
{
	char *path = str_dup(cgroup->path), *slash;
	bool found = false;
	struct stat status;

	while (!found && strlen(path) > strlen(cgroup->mount->path) &&
	       (slash = strrchr(path, '/'))) {
		*slash = 0;
		found = !stat(path, &status) && status.st_ino == ancestor;
	}
	free(path);
	return found;
}

struct ownerless {
	const struct scope *scope;
	u64 count;
};

/* I/O is charged to the nearest cgroup that has the controller, which may be above the scope's. */
static void add_ownerless(void *context, const void *key, const void *value)
{
	struct ownerless *ownerless = context;
	const struct scope *scope = ownerless->scope;
	const struct scope_config *config = &scope->config;
	u64 cgroup = *(const u64 *)key;

	if (!cgroup || config->by_pid || config->by_tid || config->by_tree || config->by_command ||
	    config->by_uid || config->by_comm || is_below(&scope->cgroups[0], cgroup))
		ownerless->count += *(const u64 *)value;
}

static int note_ownerless(struct job *job)
{
	struct ownerless ownerless = { job_scope(job) };
	int err = map_visit(&job->object, MAP_ownerless, add_ownerless, &ownerless);

	if (ownerless.count)
		job_note(
			job,
			"left out %llu request%s of unknown processes, which kernel workers submitted after an I/O limit, dm-crypt or md held them: select the cgroup that they are charged to with --cgroup alone",
			ownerless.count, plural(ownerless.count));
	return err;
}

static void count_entry(void *count, const void *key, const void *value)
{
	++*(u64 *)count;
}

static int note_forgotten_writers(struct job *job)
{
	const struct requests *requests = PART_STATE(job, requests);
	u64 chunks = 0;
	int err = map_visit(&job->object, MAP_dirtiers, count_entry, &chunks);

	if (requests->config.follows_owners &&
	    chunks > object_capacity(&job->object, MAP_dirtiers) / 4 * 3)
		job_note(
			job,
			"so many files were written that the oldest writers may have been forgotten, which leaves their writeback without an owner: raise --map-size");
	return err;
}

int requests_conclude(struct job *job)
{
	const struct requests *requests = PART_STATE(job, requests);
	const struct request_config *config = &requests->config;
	const struct troubled_disk *disk;
	u64 retries = 0;

	dict_for_each(disk, &requests->troubled_disks) {
		note_trouble(job, disk);
		retries += disk->retries;
	}
	job_set_retries(job, retries);
	if (!job->records && config->follows_bios && *config->disk &&
	    disk_is_under_md(config->disk))
		job_note(
			job,
			"%s takes no requests, so what an older kernel's raid0 or linear array passes to it shows only on the array",
			config->disk);
	return map_visit(&job->object, MAP_io_errors, note_errors, job)
		       ?: note_ownerless(job) ?: note_forgotten_writers(job);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/biolatency.h"
#include "bpf/lib/block.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"

#define FLIGHTS_MAX 65536

/* A worker may issue a request, so the submitter leaves word under the bio's address. */
struct submission {
	u64 time;
	u64 sector; /* tells this bio from a later one at the same address */
};

CONFIG(struct biolatency_config);
HIST_BY_KEY(struct biolatency_key)
GROWING_MAP(flights, u64, struct flight, FLIGHTS_MAX);
MAP(submissions, LRU_HASH, u64, struct submission, FLIGHTS_MAX);

static u64 nr_flights;

static __always_inline void read_disk_name(char name[DISK_NAME_SIZE], struct gendisk *disk)
{
	bpf_core_read_str(name, DISK_NAME_SIZE, &disk->disk_name);
}

static __always_inline bool disk_is_wanted(struct gendisk *disk)
{
	const volatile u64 *wanted = (const volatile u64 *)config.disk;
	u64 name[DISK_NAME_SIZE / 8] = {};

	if (!config.disk[0])
		return disk;
	read_disk_name((char *)name, disk);
	return name[0] == wanted[0] && name[1] == wanted[1] && name[2] == wanted[2] &&
	       name[3] == wanted[3];
}

static __always_inline void take_off(u64 address, const struct flight *flight)
{
	struct flight *entry;

	if (config.partition && flight->partition != config.partition)
		return;
	entry = bpf_map_lookup_elem(&flights, &address);
	if (entry) {
		if (entry->since && !entry->requeued)
			lose(LOSS_UNMATCHED);
		*entry = *flight;
	} else if (map_store(&flights, &address, flight)) {
		__sync_fetch_and_add(&nr_flights, 1);
	}
}

static __always_inline int land(u64 address)
{
	struct flight *flight = bpf_map_lookup_elem(&flights, &address);
	struct biolatency_key key = {};
	u64 latency;

	if (!flight || !flight->since)
		return 0;
	latency = bpf_ktime_get_ns() - flight->since;
	flight->since = 0;
	if (config.per_disk)
		read_disk_name(key.disk, (struct gendisk *)flight->disk);
	if (config.per_partition)
		key.partition = flight->partition;
	key.flags = flight->flags & config.flags_mask;
	if (config.per_disk || config.flags_mask)
		hist_add_keyed(&key, latency);
	else
		hist_add(latency);

	/* Addresses recur, so an entry stays for the next I/O unless room is getting short. */
	if (nr_flights > config.kept_flights && !bpf_map_delete_elem(&flights, &address))
		__sync_fetch_and_add(&nr_flights, -1);
	return 0;
}

static __always_inline bool follows_submitters(void)
{
	return runtime.scope.narrowed || config.with_queue_time;
}

static __always_inline int note_submitter(struct bio *bio)
{
	struct submission submission = { .sector = KREAD(bio, bi_iter.bi_sector) };
	u64 address = (u64)bio;

	if (!scope_has_task(current_task())) {
		bpf_map_delete_elem(&submissions, &address);
		return 0;
	}
	submission.time = bpf_ktime_get_ns();
	map_store(&submissions, &address, &submission);
	/* A flush has no bio and serves all who wait for one, so it goes by its disk. */
	if (KREAD(bio, bi_opf) & REQ_FLAG(PREFLUSH)) {
		address = (u64)bio_target(bio).disk;
		submission.sector = 0;
		map_store(&submissions, &address, &submission);
	}
	return 0;
}

/* When a task in scope submitted the request, or 0 if none did. */
static __always_inline u64 submitted_at(struct request *request, struct gendisk *disk)
{
	bool is_flush = (KREAD(request, cmd_flags) & REQ_OP_MASK) == config.flush_op;
	u64 address = is_flush ? (u64)disk : (u64)BPF_CORE_READ(request, bio), time;
	struct submission *submission = bpf_map_lookup_elem(&submissions, &address);

	if (!submission ||
	    (!is_flush && submission->sector != KREAD(request, bio, bi_iter.bi_sector)))
		return 0;
	time = submission->time;
	bpf_map_delete_elem(&submissions, &address);
	return time;
}

SEC("?tp_btf/block_getrq")
int request_made(u64 *ctx)
{
	return note_submitter(tracepoint_arg(ctx, config.bio_arg));
}

/* A bio that merges at the front becomes the request's first. */
SEC("?tp_btf/block_bio_frontmerge")
int request_extended(u64 *ctx)
{
	return note_submitter(tracepoint_arg(ctx, config.merged_bio_arg));
}

SEC("tp_btf/block_rq_issue")
int request_issued(u64 *ctx)
{
	struct request *request = tracepoint_arg(ctx, config.request_arg);
	struct gendisk *disk = request_disk(request);
	struct flight flight = { .disk = (u64)disk, .flags = KREAD(request, cmd_flags) };
	u64 address = (u64)request, submitted = 0;

	if (!window.open || !disk_is_wanted(disk))
		return 0;
	if (follows_submitters()) {
		struct flight *earlier = bpf_map_lookup_elem(&flights, &address);

		submitted = submitted_at(request, disk);
		if (!submitted && earlier && earlier->requeued)
			submitted = earlier->since;
		if (!submitted && runtime.scope.narrowed) {
			/* Or this request's completion would pass for the one that we missed. */
			if (earlier && earlier->since) {
				earlier->since = 0;
				lose(LOSS_UNMATCHED);
			}
			return 0;
		}
	}
	if (config.per_partition || config.partition)
		flight.partition = request_partition(request);
	flight.since = config.with_queue_time && submitted ? submitted : bpf_ktime_get_ns();
	take_off(address, &flight);
	return 0;
}

/* The driver has handed it back, and it will be issued again. */
SEC("tp_btf/block_rq_requeue")
int request_requeued(u64 *ctx)
{
	u64 address = (u64)tracepoint_arg(ctx, config.request_arg);
	struct flight *flight = bpf_map_lookup_elem(&flights, &address);

	if (flight)
		flight->requeued = true;
	return 0;
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(request_completed, struct request *request, int error, unsigned int bytes)
{
	/* A request may complete in parts. */
	return bytes < request->__data_len ? 0 : land((u64)request);
}

SEC("tp_btf/block_bio_queue")
int bio_queued(u64 *ctx)
{
	struct bio *bio = tracepoint_arg(ctx, config.bio_arg);
	struct block_target target;

	if (!bio_stays_bio(bio) || !scope_has_task(current_task()))
		return 0;
	target = bio_target(bio);
	if (disk_is_wanted(target.disk))
		take_off((u64)bio, &(struct flight){ bpf_ktime_get_ns(), (u64)target.disk,
						     target.partition, KREAD(bio, bi_opf) });
	return 0;
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(bio_completed, struct request_queue *queue, struct bio *bio)
{
	return land((u64)bio);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows block I/O from its submitter to its completion. The tool defines io_completed(), and if
 * it sets IO_STACKS, io_take_stack(). A role tells the programs that call them apart, from 0.
 * IO_UNTIMED spares a tool that needs no times the reading of the clock.
 */
#pragma once

#include "bpf/lib/request_owner.h"

#define SECTOR_SHIFT 9

/* A worker may issue a request, so the submitter leaves word under the bio's address. */
struct submission {
	u64 time;
	u64 sector; /* tells this bio from a later one at the same address */
	struct io_owner owner;
};

GROWING_MAP(flights, u64, struct flight, 65536);
MAP(submissions, LRU_HASH, u64, struct submission, 32768);
MAP(next_sectors, HASH, u64, u64, 4096);
MAP(io_errors, HASH, struct io_error_key, u64, 256);

static u64 nr_flights;

static __always_inline void io_completed(const struct flight *flight, u64 now, u32 role);
#ifdef IO_STACKS
static __always_inline bool io_take_stack(void *ctx, struct io_owner *owner, u32 role);
#else
#define io_take_stack(ctx, owner, role) true
#endif

#ifdef IO_UNTIMED
#define io_clock() 1
#else
#define io_clock() bpf_ktime_get_ns()
#endif

static __always_inline void read_disk_name(char name[DISK_NAME_SIZE], u64 address)
{
	struct gendisk *disk = (void *)address;

	bpf_core_read_str(name, DISK_NAME_SIZE, &disk->disk_name);
}

static __always_inline bool disk_is_wanted(struct gendisk *disk)
{
	const volatile u64 *wanted = (const volatile u64 *)requests.disk;
	u64 name[DISK_NAME_SIZE / 8] = {};

	if (!requests.disk[0])
		return disk;
	read_disk_name((char *)name, (u64)disk);
	return name[0] == wanted[0] && name[1] == wanted[1] && name[2] == wanted[2] &&
	       name[3] == wanted[3];
}

/* The same for a typed pointer. Most names fit a word, which takes no helper to read. */
static __always_inline bool request_disk_is_wanted(struct gendisk *disk)
{
	u64 wanted = *(const volatile u64 *)requests.disk;

	if (runtime.typed_tasks && requests.disk[0] && !requests.disk[7])
		return disk && text_starts_as(*(u64 *)disk->disk_name, wanted);
	return disk_is_wanted(disk);
}

/* An entry whose last I/O was not seen to end must not pass for this one. */
static __always_inline struct flight *earlier_flight(u64 address)
{
	struct flight *flight = bpf_map_lookup_elem(&flights, &address);

	if (flight && flight->since && !flight->requeued) {
		flight->since = 0;
		lose(LOSS_UNMATCHED);
	}
	return flight;
}

static __always_inline struct flight *new_flight(u64 address)
{
	static const struct flight none;
	struct flight *flight = map_entry(&flights, &address, &none);

	if (flight)
		__sync_fetch_and_add(&nr_flights, 1);
	else
		lose(LOSS_MAP_FULL);
	return flight;
}

static __always_inline void take_off(struct flight *flight, u64 disk, u64 sector, u32 bytes,
				     u32 flags)
{
	u64 zero = 0,
	    *next = requests.with_pattern && bytes ? map_entry(&next_sectors, &disk, &zero) : NULL;

	flight->disk = disk;
	flight->sector = sector;
	flight->bytes = bytes;
	flight->flags = flags;
	flight->status = 0;
	flight->sequential = next && *next && *next == sector;
	if (next)
		*next = sector + (bytes >> SECTOR_SHIFT);
}

static __always_inline void count_error(const struct flight *flight)
{
	struct io_error_key key = { .status = flight->status };
	u64 zero = 0, *count;

	read_disk_name(key.disk, flight->disk);
	count = map_entry(&io_errors, &key, &zero);
	if (count)
		__sync_fetch_and_add(count, 1);
}

/* A request may complete in parts, and fails if any does. */
static __always_inline int land(u64 address, s16 status, bool whole, u32 role)
{
	struct flight *flight = bpf_map_lookup_elem(&flights, &address);

	if (!flight || !flight->since)
		return 0;
	if (status)
		flight->status = status;
	if (!whole)
		return 0;
	if (flight->status)
		count_error(flight);
	io_completed(flight, io_clock(), role);
	flight->since = 0;
	flight->requeued = false;
	/* Addresses recur, so an entry stays for the next I/O unless room is getting short. */
	if (nr_flights > requests.kept_flights && !bpf_map_delete_elem(&flights, &address))
		__sync_fetch_and_add(&nr_flights, -1);
	return 0;
}

static __always_inline int note_submitter(void *ctx, struct bio *bio, u32 role)
{
	struct submission submission = { .sector = KREAD(bio, bi_iter.bi_sector) };
	u64 address = (u64)bio;
	bool is_ours =
		find_owner(&submission.owner, bio) && io_take_stack(ctx, &submission.owner, role);
	/* Addresses recur, and writing an entry in place is far cheaper than replacing it. */
	struct submission *earlier = bpf_map_lookup_elem(&submissions, &address);

	if (!is_ours) {
		if (earlier)
			earlier->time = 0;
		return 0;
	}
	submission.time = io_clock();
	if (earlier)
		*earlier = submission;
	else
		map_store(&submissions, &address, &submission);
	/* A flush has no bio and serves all who wait for one, so it goes by its disk. */
	if (KREAD(bio, bi_opf) & REQ_FLAG(PREFLUSH)) {
		address = (u64)bio_target(bio).disk;
		submission.sector = 0;
		map_store(&submissions, &address, &submission);
	}
	return 0;
}

SEC("?tp_btf/block_getrq")
int request_made(u64 *ctx)
{
	return note_submitter(ctx, tracepoint_arg(ctx, requests.bio_arg), 0);
}

/* A bio that merges at the front becomes the request's first. */
SEC("?tp_btf/block_bio_frontmerge")
int request_extended(u64 *ctx)
{
	return note_submitter(ctx, tracepoint_arg(ctx, requests.merged_bio_arg), 1);
}

/* NULL if no task in scope submitted the request. */
static __always_inline struct submission *find_submission(struct request *request,
							  struct gendisk *disk)
{
	bool is_flush = (KREAD(request, cmd_flags) & REQ_OP_MASK) == requests.flush_op;
	u64 address = is_flush ? (u64)disk : (u64)KREAD(request, bio);
	struct submission *submission = bpf_map_lookup_elem(&submissions, &address);

	if (!submission || !submission->time ||
	    (!is_flush && submission->sector != KREAD(request, bio, bi_iter.bi_sector)))
		return NULL;
	return submission;
}

SEC("tp_btf/block_rq_issue")
int request_issued(u64 *ctx)
{
	struct request *request = tracepoint_arg(ctx, requests.request_arg);
	struct gendisk *disk = request_disk(request);
	struct submission *submission = NULL;
	u64 address = (u64)request;
	struct flight *flight;
	u32 partition = 0;

	if (!window.open || !request_disk_is_wanted(disk))
		return 0;
	flight = earlier_flight(address);
	if (flight && flight->since) {
		flight->requeued = false;
		flight->since = io_clock();
		return 0;
	}
	if (requests.follows_owners)
		submission = find_submission(request, disk);
	if (requests.with_partitions)
		partition = request_partition(request);
	if ((!submission && runtime.scope.narrowed) ||
	    (requests.partition && partition != requests.partition))
		return 0;
	flight = flight ?: new_flight(address);
	if (!flight)
		return 0;
	take_off(flight, (u64)disk, KREAD(request, __sector), KREAD(request, __data_len),
		 KREAD(request, cmd_flags));
	flight->partition = partition;
	flight->submitted = submission ? submission->time : 0;
	if (submission) {
		flight->owner = submission->owner;
		submission->time = 0;
	} else if (requests.follows_owners) {
		flight->owner = (struct io_owner){};
	}
	flight->since = io_clock();
	return 0;
}

/* The driver has handed it back, and it will be issued again. */
SEC("tp_btf/block_rq_requeue")
int request_requeued(u64 *ctx)
{
	u64 address = (u64)tracepoint_arg(ctx, requests.request_arg);
	struct flight *flight = bpf_map_lookup_elem(&flights, &address);

	if (flight && flight->since)
		flight->requeued = true;
	return 0;
}

SEC("tp_btf/block_rq_complete")
int BPF_PROG(request_completed, struct request *request, int status, unsigned int bytes)
{
	return land((u64)request, (s16)status, bytes >= KREAD(request, __data_len), 0);
}

SEC("tp_btf/block_bio_queue")
int bio_queued(u64 *ctx)
{
	struct bio *bio = tracepoint_arg(ctx, requests.bio_arg);
	struct io_owner owner = {};
	struct block_target target;
	struct flight *flight;

	if (!bio_stays_bio(bio))
		return 0;
	target = bio_target(bio);
	flight = earlier_flight((u64)bio);
	if (!disk_is_wanted(target.disk) ||
	    (requests.partition && target.partition != requests.partition) ||
	    !find_owner(&owner, bio) || !io_take_stack(ctx, &owner, 2))
		return 0;
	flight = flight ?: new_flight((u64)bio);
	if (!flight)
		return 0;
	take_off(flight, (u64)target.disk, KREAD(bio, bi_iter.bi_sector),
		 KREAD(bio, bi_iter.bi_size), KREAD(bio, bi_opf));
	flight->partition = target.partition;
	flight->submitted = 0;
	flight->owner = owner;
	flight->since = io_clock();
	return 0;
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(bio_completed, struct request_queue *queue, struct bio *bio)
{
	return land((u64)bio, KREAD(bio, bi_status), true, 1);
}

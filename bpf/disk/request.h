/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows block I/O from its submitter to its completion. The tool defines io_completed(), and if
 * it sets IO_STACKS, io_take_stack(). A scratch slot tells the programs that call them apart, from
 * 0. IO_UNTIMED spares a tool that needs no latency most readings of the clock.
 */
#pragma once

#include "bpf/disk/bio.h"

#define BLK_STS_TRANSPORT 4

/* A worker may issue a request, so the submitter leaves word under the bio's address. */
struct submission {
	u64 time;
	u64 sector; /* tells this bio from a later one at the same address */
	struct io_owner owner;
	bool lost; /* for lack of its stack, and counted */
};

MAP(submissions, LRU_HASH, u64, struct submission, SUBMISSIONS_MAX);

/* An I/O counts on its NVMe namespace, and not again on the path that it takes. */
static __always_inline bool is_counted_as_bio(struct gendisk *disk, u32 flags)
{
	return requests.follows_bios && is_on_nvme_path(disk, flags);
}

static __always_inline int note_submitter(void *ctx, struct bio *bio, u32 cpu_slot)
{
	struct submission submission = { .sector = KREAD(bio, bi_iter.bi_sector) }, *earlier;
	struct gendisk *disk = bio_disk(bio);
	u64 address = (u64)bio;
	bool is_ours;

	if (is_counted_as_bio(disk, KREAD(bio, bi_opf)))
		return 0;
	is_ours = find_owner(&submission.owner, bio);
	/* Addresses recur, and writing an entry in place is far cheaper than replacing it. */
	earlier = bpf_map_lookup_elem(&submissions, &address);
	if (!is_ours || !disk_is_wanted(disk) ||
	    (requests.partition && bio_partition(bio) != requests.partition)) {
		if (earlier)
			earlier->time = 0;
		if (!is_ours && !cpu_slot && is_kernel_thread(current_task()) &&
		    disk_is_wanted(disk))
			count_if_ownerless(&submission.owner, bio);
		return 0;
	}
	submission.lost = !io_take_stack(ctx, &submission.owner, cpu_slot);
	submission.time = io_clock();
	if (earlier)
		*earlier = submission;
	else
		map_store(&submissions, &address, &submission);
	/* A flush has no bio and serves all who wait for one, so it goes by its disk. */
	if (KREAD(bio, bi_opf) & REQ_FLAG(PREFLUSH)) {
		address = (u64)disk;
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

/* The clock starts at the first issue, and runs on through every requeue. */
SEC("tp_btf/block_rq_issue")
int request_issued(u64 *ctx)
{
	struct request *request = tracepoint_arg(ctx, requests.request_arg);
	struct gendisk *disk = request_disk(request);
	u32 flags = KREAD(request, cmd_flags), partition = 0;
	struct submission *submission = NULL;
	u64 address = (u64)request;
	struct inflight_request *inflight;

	if (!window.open)
		return 0;
	if (is_counted_as_bio(disk, flags)) {
		if (!request_was_issued(request))
			count_bio_attempts(request, false);
		return 0;
	}
	if (!disk_is_wanted(disk))
		return 0;
	inflight = bpf_map_lookup_elem(&inflight_requests, &address);
	if (request_was_issued(request)) {
		if (inflight)
			inflight->requeued = false;
		return 0;
	}
	drop_stale(inflight);
	if (requests.follows_owners)
		submission = find_submission(request, disk);
	if (requests.with_partitions)
		partition = request_partition(request);
	if ((submission ? submission->lost : load_config.scope.narrowed) ||
	    (requests.partition && partition != requests.partition))
		goto done;
	inflight = inflight ?: new_inflight(address);
	if (!inflight)
		goto done;
	take_off(inflight, (u64)disk, KREAD(request, __sector), KREAD(request, __data_len), flags);
	inflight->partition = partition;
	if (submission) {
		inflight->submitted = submission->time;
		inflight->owner = submission->owner;
	}
	inflight->since = bpf_ktime_get_ns();
done:
	if (submission)
		submission->time = 0;
	return 0;
}

/* The driver has handed it back, and it will be issued again. */
SEC("tp_btf/block_rq_requeue")
int request_requeued(u64 *ctx)
{
	struct request *request = tracepoint_arg(ctx, requests.request_arg);
	struct inflight_request *inflight =
		request_was_issued(request) ? inflight_at((u64)request) : NULL;
	struct gendisk *disk = request_disk(request);

	if (inflight)
		inflight->requeued = true;
	if (!window.open || !request_failed_or_timed_out(request))
		return 0;
	if (inflight ||
	    (!load_config.scope.narrowed && !requests.partition && disk_is_wanted(disk) &&
	     !is_counted_as_bio(disk, KREAD(request, cmd_flags))))
		count_retry(inflight, (u64)disk);
	count_bio_attempts(request, true);
	return 0;
}

/* A request may complete in parts, and fails if any does. */
SEC("tp_btf/block_rq_complete")
int BPF_PROG(request_completed, struct request *request, int status, unsigned int bytes)
{
	struct inflight_request *inflight = inflight_at((u64)request);
	bool whole = bytes >= KREAD(request, __data_len);

	if (inflight) {
		if ((s16)status)
			inflight->status = (s16)status;
		/* At a failover, NVMe takes the bios away and ends the request as a success. */
		else if (!bytes && whole && inflight->bytes && inflight->flags & REQ_FLAG(DRV))
			inflight->status = BLK_STS_TRANSPORT;
		if (whole)
			land(inflight, (u64)request, 0);
	}
	if (requests.follows_bios && bios_are_passed_down) {
		union request_end how = {
			.end = KREAD(request, __sector) + (bytes >> SECTOR_SHIFT),
			.status = (s16)status,
			.partial = !whole,
			.awaits_flush = BPF_CORE_READ(request, end_io),
		};

		finish_bios(request, how.word);
	}
	return 0;
}

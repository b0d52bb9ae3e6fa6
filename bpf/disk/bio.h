/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * I/O on disks that take no requests. block_bio_complete misses two kinds of bio. One that is
 * chained to another ends in silence, so it counts as part of that other. And one that NVMe
 * multipath or an older md passes down as it is ends with the requests that carry it, or its
 * pieces if it was split.
 */
#pragma once

#include "bpf/disk/inflight.h"

#define SPLIT_DEPTH_MAX 4
#define REQUEST_BIOS_MAX 4096

/* How a request has completed, in a word for a global function. */
union request_end {
	struct {
		u32 end; /* the low half of the sector that a partial one reached */
		s16 status;
		bool partial, awaits_flush;
	};
	u64 word;
};

MAP(landing, HASH, u64, bool, TROUBLES_MAX);

/* Until then, no request is worth searching. */
static bool bios_are_passed_down;

static __always_inline void start_bio(struct inflight_request *inflight, struct bio *bio,
				      struct gendisk *disk)
{
	inflight->is_bio = true;
	inflight->unfinished = inflight->unissued = KREAD(bio, bi_iter.bi_size);
	inflight->passed_down = disk_is_nvme(disk) || disk_is_md(disk);
	if (inflight->passed_down && !bios_are_passed_down)
		bios_are_passed_down = true;
}

/*
 * Moves an in-flight request to the bio that this one is chained to, if any. NVMe's all end in
 * requests.
 */
static __always_inline void follow_chain(struct inflight_request *inflight, struct bio *bio,
					 u64 address)
{
	struct gendisk *disk = (void *)inflight->disk;
	u64 parent = (u64)bio_chained_to(bio, disk);
	struct inflight_request *next;

	if (!parent || disk_is_nvme(disk))
		return;
	next = bpf_map_lookup_elem(&inflight_requests, &parent);
	drop_stale(next);
	next = next ?: new_inflight(parent);
	if (next) {
		*next = *inflight;
		next->chained = true;
	}
	forget_inflight(inflight, address);
}

SEC("tp_btf/block_bio_queue")
int bio_queued(u64 *ctx)
{
	struct bio *bio = tracepoint_arg(ctx, requests.bio_arg);
	u64 address = (u64)bio, sector = KREAD(bio, bi_iter.bi_sector);
	u32 bytes = KREAD(bio, bi_iter.bi_size), partition = 0;
	struct io_owner owner = {};
	struct gendisk *disk;
	struct inflight_request *inflight;

	if (!window.open || !bio_stays_bio(bio))
		return 0;
	disk = bio_disk(bio);
	inflight = bpf_map_lookup_elem(&inflight_requests, &address);
	if (inflight && inflight->since && inflight->chained && inflight->disk == (u64)disk) {
		inflight->chained = false;
		follow_pattern(inflight, sector, bytes);
		inflight->bytes += bytes;
		start_bio(inflight, bio, disk);
		follow_chain(inflight, bio, address);
		return 0;
	}
	drop_stale(inflight);
	if (!disk_is_wanted(disk))
		return 0;
	if (requests.with_partitions)
		partition = bio_partition(bio);
	if (requests.partition && partition != requests.partition)
		return 0;
	if (!find_owner(&owner, bio)) {
		count_if_ownerless(&owner, bio);
		return 0;
	}
	if (!io_take_stack(ctx, &owner, 2))
		return 0;
	inflight = inflight ?: new_inflight(address);
	if (!inflight)
		return 0;
	take_off(inflight, (u64)disk, sector, bytes, KREAD(bio, bi_opf));
	inflight->partition = partition;
	inflight->owner = owner;
	start_bio(inflight, bio, disk);
	inflight->since = bpf_ktime_get_ns();
	follow_chain(inflight, bio, address);
	return 0;
}

SEC("tp_btf/block_bio_complete")
int BPF_PROG(bio_completed, struct request_queue *queue, struct bio *bio)
{
	struct inflight_request *inflight = inflight_at((u64)bio);

	/* NVMe fires this itself, for a request's first bio alone and before it has a status. */
	if (!inflight || (inflight->passed_down && !bio_stays_bio(bio) &&
			  is_on_nvme_path(bio_target(bio).disk, KREAD(bio, bi_opf))))
		return 0;
	inflight->status = KREAD(bio, bi_status);
	land(inflight, (u64)bio, 1);
	return 0;
}

/* The address of the passed-down bio that this one is, or was split from; 0 if there is none. */
GLOBAL u64 bio_origin(u64 address)
{
#pragma nounroll
	for (int depth = 0; depth < SPLIT_DEPTH_MAX && address; depth++) {
		const struct inflight_request *inflight = inflight_at(address);
		struct bio *bio = (void *)address;

		if (inflight)
			return inflight->passed_down && !inflight->chained ? address : 0;
		/* A piece borrows the pages of the bio that it is chained to. */
		if (BPF_CORE_READ(bio, bi_max_vecs))
			break;
		address = (u64)BPF_CORE_READ(bio, bi_private);
	}
	return 0;
}

/* Defines name(request, argument), which calls step(bio, argument) for each bio of a request. */
#define DEFINE_BIO_LOOP(name, step)                                                             \
	GLOBAL u64 name##_batch(u64 bio, u64 argument)                                          \
	{                                                                                       \
		_Pragma("nounroll") for (int i = 0; i < 64 && bio; i++)                         \
		{                                                                               \
			step(bio, argument);                                                    \
			bio = (u64)BPF_CORE_READ((struct bio *)bio, bi_next);                   \
		}                                                                               \
		return bio;                                                                     \
	}                                                                                       \
	static __always_inline void name(struct request *request, u64 argument)                 \
	{                                                                                       \
		u64 bio;                                                                        \
                                                                                                \
		if (!requests.follows_bios || !bios_are_passed_down)                            \
			return;                                                                 \
		bio = (u64)BPF_CORE_READ(request, bio);                                         \
		_Pragma("nounroll") for (int i = 0; i < REQUEST_BIOS_MAX && bio; i += 64) bio = \
			name##_batch(bio, argument);                                            \
	}

/* Failover is no requeue: the bios leave their request, and are issued again in new ones. */
GLOBAL int count_bio_attempt(u64 address, u64 is_requeue)
{
	struct inflight_request *inflight = inflight_at(bio_origin(address));
	struct bio *bio = (void *)address;

	if (!inflight)
		return 0;
	if (!is_requeue && inflight->unissued > 0)
		__sync_fetch_and_add(&inflight->unissued,
				     -(s64)BPF_CORE_READ(bio, bi_iter.bi_size));
	else if (is_requeue || BPF_CORE_READ(bio, bi_iter.bi_size))
		count_retry(inflight, inflight->disk);
	return 0;
}

DEFINE_BIO_LOOP(count_bio_attempts, count_bio_attempt)

GLOBAL int finish_bio(u64 address, u64 completion)
{
	union request_end how = { .word = completion };
	u64 origin = bio_origin(address), bytes;
	struct inflight_request *inflight = inflight_at(origin);
	struct bio *bio = (void *)address;
	bool is_piece;

	if (!inflight)
		return 0;
	bytes = BPF_CORE_READ(bio, bi_iter.bi_size);
	if (how.partial) {
		s32 sectors = (s32)(how.end - (u32)BPF_CORE_READ(bio, bi_iter.bi_sector));

		if (sectors <= 0)
			return 0;
		bytes = at_most(bytes, (u64)sectors << SECTOR_SHIFT);
	}
	if (how.status)
		inflight->status = how.status;
	__sync_fetch_and_add(&inflight->unfinished, -bytes);
	if (*(volatile s64 *)&inflight->unfinished > 0 || how.awaits_flush)
		return 0;
	/* Two pieces may end at once on two CPUs, and 5.10 has no atomic with a result. */
	is_piece = bytes != inflight->bytes;
	if (is_piece && bpf_map_update_elem(&landing, &origin, &is_piece, BPF_NOEXIST))
		return 0;
	if (inflight->since && inflight->unfinished <= 0)
		land(inflight, origin, 0);
	if (is_piece)
		bpf_map_delete_elem(&landing, &origin);
	return 0;
}

DEFINE_BIO_LOOP(finish_bios, finish_bio)

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests and bios, across the kernel's rearrangements of where they keep their disk. */
#pragma once

#include "bpf/lib/base.h"

#define REQ_OP_MASK 0xff
#define REQ_FLAG(name) (1U << bpf_core_enum_value(enum req_flag_bits, __REQ_##name))

/* Where an I/O goes. */
struct block_target {
	struct gendisk *disk;
	u32 partition;
};

static __always_inline u32 bdev_partition(struct block_device *bdev)
{
	struct block_device___partno *old = (void *)bdev;
	struct block_device___flags *new = (void *)bdev;

	if (bpf_core_field_exists(old->bd_partno))
		return BPF_CORE_READ(old, bd_partno);
	return BPF_CORE_READ(new, __bd_flags.counter) & 0xff;
}

static __always_inline struct block_target bio_target(struct bio *bio)
{
	struct bio___bdev *new = (void *)bio;
	struct bio___disk *old = (void *)bio;

	if (bpf_core_field_exists(new->bi_bdev))
		return (struct block_target){ BPF_CORE_READ(new, bi_bdev, bd_disk),
					      bdev_partition(BPF_CORE_READ(new, bi_bdev)) };
	return (struct block_target){ BPF_CORE_READ(old, bi_disk), BPF_CORE_READ(old, bi_partno) };
}

/* The disk is NULL for a queue that has none, such as NVMe's admin queue. */
static __always_inline struct gendisk *request_disk(struct request *request)
{
	struct request___disk *old = (void *)request;
	struct request_queue___disk *queue = (void *)KREAD(request, q);

	return bpf_core_field_exists(old->rq_disk) ? KREAD(old, rq_disk) : KREAD(queue, disk);
}

static __always_inline u32 request_partition(struct request *request)
{
	struct request___disk *old = (void *)request;

	/* These kernels have wiped the bio's partition by now. */
	if (bpf_core_type_exists(struct hd_struct))
		return BPF_CORE_READ(old, part, partno);
	return bio_target(KREAD(request, bio)).partition;
}

/* True for dm, md, zram and the like, whose I/O never becomes a request. */
static __always_inline bool bio_stays_bio(struct bio *bio)
{
	struct bio___bdev *new = (void *)bio;
	struct bio___disk *old = (void *)bio;

	if (bpf_core_field_exists(new->bi_bdev))
		return !KREAD(new, bi_bdev, bd_disk, queue, mq_ops);
	return !BPF_CORE_READ(old, bi_disk, queue, mq_ops);
}

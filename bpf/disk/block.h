/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests and bios, across the kernel's rearrangements of where they keep their disk. */
#pragma once

#include "bpf/lib/base.h"

#define SECTOR_SHIFT 9
#define PARTITIONS_MAX 256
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

/* For a tracepoint's argument. The result is typed if that is. */
static __always_inline struct gendisk *bio_disk(struct bio *bio)
{
	struct bio___bdev *new = (void *)bio;

	if (bpf_core_field_exists(new->bi_bdev))
		return KREAD(new, bi_bdev, bd_disk);
	return bio_target(bio).disk;
}

GLOBAL u32 partition_at(u64 disk_address, u64 sector)
{
	struct gendisk___table *disk = (void *)disk_address;
	struct disk_part_tbl___table *table;

	if (!bpf_core_type_exists(struct hd_struct))
		return 0;
	table = BPF_CORE_READ(disk, part_tbl);
#pragma nounroll
	for (int i = 1; i < PARTITIONS_MAX && i < BPF_CORE_READ(table, len); i++) {
		struct hd_struct *part;

		bpf_probe_read_kernel(&part, sizeof(void *), (void **)&table->part + i);
		if (sector - BPF_CORE_READ(part, start_sect) < BPF_CORE_READ(part, nr_sects))
			return i;
	}
	return 0;
}

static __always_inline u32 bio_partition(struct bio *bio)
{
	/* These kernels wipe the bio's partition before any tracepoint that we use. */
	if (bpf_core_type_exists(struct hd_struct))
		return partition_at((u64)bio_target(bio).disk, KREAD(bio, bi_iter.bi_sector));
	return bio_target(bio).partition;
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

/* Issuing a request starts its timer, and only freeing it clears that. */
static __always_inline bool request_was_issued(struct request *request)
{
	return KREAD(request, deadline);
}

/* At a requeue: the device had taken the request, where a busy one refuses it at once. */
static __always_inline bool request_failed_or_timed_out(struct request *request)
{
	return KREAD(request, state) == bpf_core_enum_value(enum mq_rq_state, MQ_RQ_COMPLETE) ||
	       (request_was_issued(request) &&
		(s64)(bpf_jiffies64() - KREAD(request, deadline)) >= 0);
}

static __always_inline bool disk_name_starts(struct gendisk *disk, const char *prefix, u32 size)
{
	u32 name = 0;

	bpf_core_read(&name, size, &disk->disk_name);
	return !__builtin_memcmp(&name, prefix, size);
}

#define disk_is_nvme(disk) disk_name_starts(disk, "nvme", 4)
#define disk_is_md(disk) disk_name_starts(disk, "md", 2)

/* NVMe multipath has passed this I/O from a namespace's disk to the hidden disk of one path. */
static __always_inline bool is_on_nvme_path(struct gendisk *disk, u32 flags)
{
	return flags & REQ_FLAG(DRV) && disk_is_nvme(disk);
}

/*
 * The bio to which this one is chained, or NULL. The address of bio_chain_endio() would tell, but
 * is not at hand, so this asks whether bi_private is a bio for the same disk that waits for
 * another.
 */
static __always_inline struct bio *bio_chained_to(struct bio *bio, struct gendisk *disk)
{
	struct bio *parent = BPF_CORE_READ(bio, bi_private);
	struct gendisk *parent_disk;

	if (BPF_CORE_READ(parent, __bi_remaining.counter) != 2 ||
	    BPF_CORE_READ(parent, __bi_cnt.counter) != 1)
		return NULL;
	parent_disk = bio_target(parent).disk;
	/* Before 5.18 a bio is chained first, and given its disk later. */
	if (!parent_disk && !BPF_CORE_READ(parent, bi_opf) && !BPF_CORE_READ(parent, bi_private))
		return parent;
	return parent_disk == disk ? parent : NULL;
}

/* The cgroup that a bio is charged to. NULL once it has ended, and on kernels that charge none. */
static __always_inline struct cgroup *bio_cgroup(struct bio *bio)
{
	struct bio___group *charged = (void *)bio;

	if (!bpf_core_field_exists(charged->bi_blkg))
		return NULL;
	return BPF_CORE_READ(charged, bi_blkg, blkcg, css.cgroup);
}

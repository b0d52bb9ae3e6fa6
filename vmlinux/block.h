/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

struct gendisk {
	int major;
	int first_minor;
	char disk_name[32];
	struct request_queue *queue;
};

struct request_queue {
	const struct blk_mq_ops *mq_ops;
};

struct request_queue___disk { /* from 5.15 */
	struct gendisk *disk;
};

struct block_device {
	struct gendisk *bd_disk;
};

struct block_device___partno { /* before 6.10 */
	__u8 bd_partno;
};

struct block_device___flags { /* the low byte is the partition number */
	struct {
		int counter;
	} __bd_flags;
};

struct hd_struct { /* a partition, before 5.11 */
	int partno;
};

struct bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size;
	unsigned int bi_idx;
};

struct bio_vec {
	struct page *bv_page;
};

struct blkcg___group {
	struct cgroup_subsys_state css;
};

struct blkcg_gq___group {
	struct blkcg___group *blkcg;
};

struct bio {
	unsigned int bi_opf;
	__u8 bi_status;
	struct bvec_iter bi_iter;
	struct bio_vec *bi_io_vec;
};

struct bio___group {
	struct blkcg_gq___group *bi_blkg;
};

struct bio___bdev { /* from 5.12 */
	struct block_device *bi_bdev;
};

struct bio___disk {
	struct gendisk *bi_disk;
	__u8 bi_partno;
};

struct request {
	struct request_queue *q;
	unsigned int cmd_flags;
	unsigned int __data_len;
	__u64 __sector;
	struct bio *bio;
};

struct request___disk { /* before 5.17 */
	struct gendisk *rq_disk;
	struct hd_struct *part;
};

enum req_flag_bits {
	__REQ_PREFLUSH,
};

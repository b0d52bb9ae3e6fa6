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
	__u64 start_sect;
	__u64 nr_sects;
	int partno;
};

struct disk_part_tbl___table {
	int len;
	struct hd_struct *part[1];
};

struct gendisk___table { /* before 5.12 */
	struct disk_part_tbl___table *part_tbl;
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
	struct bio *bi_next;
	unsigned int bi_opf;
	__u8 bi_status;
	struct bvec_iter bi_iter;
	struct {
		int counter;
	} __bi_remaining;
	void *bi_private;
	unsigned short bi_max_vecs;
	struct {
		int counter;
	} __bi_cnt;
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

enum mq_rq_state {
	MQ_RQ_IDLE,
	MQ_RQ_COMPLETE,
};

struct request {
	struct request_queue *q;
	unsigned int cmd_flags;
	unsigned int __data_len;
	__u64 __sector;
	struct bio *bio;
	enum mq_rq_state state;
	unsigned long deadline;
	void *end_io;
};

struct request___disk { /* before 5.17 */
	struct gendisk *rq_disk;
	struct hd_struct *part;
};

enum req_flag_bits {
	__REQ_PREFLUSH,
	__REQ_DRV,
};

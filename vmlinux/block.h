/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

struct gendisk {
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
};

struct bio {
	unsigned int bi_opf;
	struct bvec_iter bi_iter;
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
	struct bio *bio;
};

struct request___disk { /* before 5.17 */
	struct gendisk *rq_disk;
	struct hd_struct *part;
};

enum req_flag_bits {
	__REQ_PREFLUSH,
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Of io_uring and AIO. Few objects need these, so vmlinux.h leaves them out. */
#pragma once

#include "vmlinux/vmlinux.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#define IORING_OP_READV 1
#define IORING_OP_WRITEV 2
#define IORING_OP_FSYNC 3
#define IORING_OP_READ_FIXED 4
#define IORING_OP_WRITE_FIXED 5
#define IORING_OP_SYNC_FILE_RANGE 8
#define IORING_OP_ACCEPT 13
#define IORING_OP_LINK_TIMEOUT 15
#define IORING_OP_OPENAT 18
#define IORING_OP_FILES_UPDATE 20
#define IORING_OP_STATX 21
#define IORING_OP_READ 22
#define IORING_OP_WRITE 23
#define IORING_OP_OPENAT2 28
#define IORING_OP_SPLICE 30
#define IORING_OP_SOCKET 45
#define IORING_OP_READ_MULTISHOT 49
#define IORING_OP_READV_FIXED 60
#define IORING_OP_WRITEV_FIXED 61

#define IORING_SETUP_IOPOLL 0x1
#define IORING_FSYNC_DATASYNC 0x1
#define IORING_CQE_F_MORE 0x2
#define IORING_FILE_INDEX_ALLOC (~0U)
#define SPLICE_F_FD_IN_FIXED (1U << 31)

#define REQ_F_FIXED_FILE 0x1
#define REQ_F_CQE_SKIP 0x40
#define REQ_F_FAIL 0x100

#define IOCB_CMD_PREAD 0
#define IOCB_CMD_PWRITE 1
#define IOCB_CMD_FSYNC 2
#define IOCB_CMD_FDSYNC 3
#define IOCB_CMD_PREADV 7
#define IOCB_CMD_PWRITEV 8

#if defined(__TARGET_ARCH_x86)
#define O_DIRECT 040000
#else
#define O_DIRECT 0200000
#endif

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	unsigned int flags; /* later 64 bits: read it as a bitfield */
	struct io_ring_ctx *ctx;
	struct io_kiocb *link;
};

struct io_kiocb___early { /* before 5.19 */
	__u64 user_data;
	struct hlist_node hash_node;
};

struct io_kiocb___cqe {
	struct {
		__u64 user_data;
		__s32 res;
		int fd;
	} cqe;
};

struct io_uring_cqe {
	__u64 user_data;
	__s32 res;
	__u32 flags;
};

struct io_ring_ctx {
	unsigned int flags;
	struct {
		struct {
			struct io_kiocb *head;
		} link;
	} submit_state;
};

struct io_ring_ctx___early {
	struct hlist_head *cancel_hash;
	unsigned int cancel_hash_bits;
};

struct io_ring_ctx___files { /* before 6.13 */
	unsigned int nr_user_files;
	struct {
		unsigned long *files;
	} file_table;
};

struct io_ring_ctx___nodes {
	struct {
		struct {
			unsigned int nr;
			struct io_rsrc_node___file **nodes;
		} data;
	} file_table;
};

struct io_rsrc_node___file {
	unsigned long file_ptr;
};

struct filename {
	const char *name;
};

/* A request starts with the struct of its operation. */
struct kiocb {
	struct file *ki_filp;
	long long ki_pos;
};

struct io_open {
	int dfd;
	struct {
		__u64 flags;
		__u64 mode;
	} how;
};

struct io_statx {
	int dfd;
};

struct io_open___name {
	void *filename;
};

struct io_statx___name { /* a struct filename, or before 5.18 the user's string */
	void *filename;
};

struct io_open___delayed {
	struct {
		struct filename *__incomplete_filename;
	} filename;
};

struct io_statx___delayed {
	struct {
		struct filename *__incomplete_filename;
	} filename;
};

struct io_open___direct { /* from 5.15 */
	__u32 file_slot;
};

struct io_accept___direct {
	__u32 file_slot;
};

struct io_sync {
	int flags;
};

struct io_splice {
	long long off_out;
	long long off_in;
	unsigned int flags;
};

struct io_splice___by_fd {
	int splice_fd_in;
};

struct kioctx {
	unsigned long user_id;
};

struct kioctx_table {
	unsigned int nr;
	struct kioctx *table[1];
};

struct mm_struct___aio {
	struct kioctx_table *ioctx_table;
};

struct aio_kiocb {
	struct kioctx *ki_ctx;
	struct {
		__u64 data;
		__u64 obj;
	} ki_res;
};

#pragma clang attribute pop

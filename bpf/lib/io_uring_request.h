/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads io_uring's requests and registered files. All pointers here are plain addresses. */
#pragma once

#include "bpf/abi/async_io.h"
#include "bpf/lib/file.h"
#include "vmlinux/async_io.h"

#define FIXED_FILE_FLAGS 7UL /* in the low bits of its address */
#define CHAIN_STEPS_MAX 32
#define BUCKET_STEPS_MAX 256
#define GOLDEN_RATIO_64 0x61c8864680b583ebULL

static __always_inline u32 uring_flags(struct io_kiocb *req)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	return BPF_CORE_READ_BITFIELD_PROBED(req, flags);
}

static __always_inline u64 uring_user_data(struct io_kiocb *req)
{
	struct io_kiocb___early *early = (void *)req;
	struct io_kiocb___cqe *later = (void *)req;

	if (bpf_core_field_exists(later->cqe))
		return BPF_CORE_READ(later, cqe.user_data);
	return BPF_CORE_READ(early, user_data);
}

/* Its enum async_op, or 0. */
static __always_inline u32 uring_op(struct io_kiocb *req)
{
	switch (BPF_CORE_READ(req, opcode)) {
	case IORING_OP_READ:
	case IORING_OP_READV:
	case IORING_OP_READ_FIXED:
	case IORING_OP_READV_FIXED:
	case IORING_OP_READ_MULTISHOT:
		return ASYNC_READ;
	case IORING_OP_WRITE:
	case IORING_OP_WRITEV:
	case IORING_OP_WRITE_FIXED:
	case IORING_OP_WRITEV_FIXED:
		return ASYNC_WRITE;
	case IORING_OP_SPLICE:
		return ASYNC_SPLICE;
	case IORING_OP_OPENAT:
	case IORING_OP_OPENAT2:
		return ASYNC_OPEN;
	case IORING_OP_STATX:
		return ASYNC_STATX;
	case IORING_OP_FSYNC:
		return BPF_CORE_READ((struct io_sync *)req, flags) & IORING_FSYNC_DATASYNC
			       ? ASYNC_FDATASYNC
			       : ASYNC_FSYNC;
	case IORING_OP_SYNC_FILE_RANGE:
		return ASYNC_SYNC_FILE_RANGE;
	case IORING_OP_ACCEPT:
		return ASYNC_ACCEPT;
	default:
		return 0;
	}
}

/* A registered file or direct descriptor, or else one of the task's. 0 if there is none. */
GLOBAL u64 uring_file(u64 ring, u64 task_address, u32 fd, u32 is_fixed)
{
	struct io_ring_ctx___nodes *by_node = (void *)ring;
	struct io_ring_ctx___files *by_file = (void *)ring;
	struct task_struct *task = (void *)task_address;
	struct io_rsrc_node___file *node = NULL;
	u64 file = 0;

	if (!is_fixed) {
		struct fdtable *table = BPF_CORE_READ(task, files, fdt);

		if (fd < BPF_CORE_READ(table, max_fds))
			bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	} else if (bpf_core_field_exists(by_node->file_table.data)) {
		if (fd < BPF_CORE_READ(by_node, file_table.data.nr))
			bpf_probe_read_kernel(&node, sizeof(void *),
					      BPF_CORE_READ(by_node, file_table.data.nodes) + fd);
		file = BPF_CORE_READ(node, file_ptr);
	} else if (bpf_core_field_exists(by_file->file_table.files) &&
		   fd < BPF_CORE_READ(by_file, nr_user_files)) {
		bpf_probe_read_kernel(&file, sizeof(file),
				      BPF_CORE_READ(by_file, file_table.files) + fd);
	}
	return file & ~FIXED_FILE_FLAGS;
}

/* Whether an earlier request of the chain that is being submitted may replace a descriptor. */
GLOBAL int uring_chain_makes_files(u64 ring)
{
	struct io_kiocb *req = BPF_CORE_READ((struct io_ring_ctx *)ring, submit_state.link.head);

#pragma nounroll
	for (int i = 0; i < CHAIN_STEPS_MAX && req; i++) {
		u64 opcode = BPF_CORE_READ(req, opcode);
		u64 makers = 1ULL << IORING_OP_OPENAT | 1ULL << IORING_OP_OPENAT2 |
			     1ULL << IORING_OP_ACCEPT | 1ULL << IORING_OP_SOCKET |
			     1ULL << IORING_OP_FILES_UPDATE;

		if (opcode < 64 && makers >> opcode & 1)
			return true;
		req = BPF_CORE_READ(req, link);
	}
	return !!req;
}

/* At submission. Later kernels look the file up only when the request runs. */
static __always_inline u64 uring_expected_file(const struct async_request *request,
					       struct io_kiocb *req)
{
	struct io_kiocb___cqe *later = (void *)req;

	if (!bpf_core_field_exists(later->cqe))
		return (u64)BPF_CORE_READ(req, file);
	if (uring_chain_makes_files(request->ring))
		return 0;
	return uring_file(request->ring, request->task, BPF_CORE_READ(later, cqe.fd),
			  uring_flags(req) & REQ_F_FIXED_FILE);
}

#define URING_FILENAME(req, type)                                                            \
	(bpf_core_field_exists(((struct type##___name *)(req))->filename)                    \
		 ? (struct filename *)BPF_CORE_READ((struct type##___name *)(req), filename) \
		 : BPF_CORE_READ((struct type##___delayed *)(req),                           \
				 filename.__incomplete_filename))

static __always_inline u64 uring_path(struct filename *filename)
{
	return (s64)filename < 0 ? (u64)BPF_CORE_READ(filename, name) : (u64)filename;
}

/* Fills in the arguments of an operation in `ops`, which is a constant. */
static __always_inline void uring_decode(struct async_request *request, struct io_kiocb *req,
					 u32 ops)
{
	struct io_accept___direct *accept = (void *)req;
	struct io_open___direct *direct = (void *)req;
	struct io_splice *splice = (void *)req;
	struct io_open *open = (void *)req;
	u32 op = request->op;

	if (ops & ASYNC_OPEN && op == ASYNC_OPEN) {
		request->fd = BPF_CORE_READ(open, dfd);
		request->path = uring_path(URING_FILENAME(req, io_open));
		request->open_flags = BPF_CORE_READ(open, how.flags);
		request->open_mode = BPF_CORE_READ(open, how.mode);
		if (bpf_core_field_exists(direct->file_slot))
			request->file_slot = BPF_CORE_READ(direct, file_slot);
	} else if (ops & ASYNC_STATX && op == ASYNC_STATX) {
		request->fd = BPF_CORE_READ((struct io_statx *)req, dfd);
		request->path = uring_path(URING_FILENAME(req, io_statx));
	} else if (op == ASYNC_ACCEPT) {
		if (bpf_core_field_exists(accept->file_slot))
			request->file_slot = BPF_CORE_READ(accept, file_slot);
	} else if (op == ASYNC_SPLICE) {
		request->offsets[0] = BPF_CORE_READ(splice, off_in);
		request->offsets[1] = BPF_CORE_READ(splice, off_out);
	} else {
		request->offsets[0] = BPF_CORE_READ((struct kiocb *)req, ki_pos);
		request->file = request->is_older ? 0 : uring_expected_file(request, req);
	}
}

/* The number of what an open or accept has made: a direct descriptor, if it has a file_slot. */
static __always_inline s32 uring_new_fd(const struct async_request *request, long result)
{
	if (result < 0 || !request->file_slot || request->file_slot == IORING_FILE_INDEX_ALLOC)
		return (s32)result;
	return (s32)request->file_slot - 1;
}

/* At completion, while the request still holds its file, and before the program has the result. */
static __always_inline void uring_find_files(struct async_request *request, long result)
{
	struct io_kiocb *req = (void *)request->key.address;
	struct io_splice___by_fd *splice = (void *)req;

	if (request->op & (ASYNC_OPEN | ASYNC_ACCEPT))
		request->file = uring_file(request->ring, request->task,
					   uring_new_fd(request, result), request->file_slot);
	else if (request->op == ASYNC_STATX)
		request->file = uring_file(request->ring, request->task, request->fd, false);
	else
		request->file = (u64)BPF_CORE_READ(req, file);
	if (request->op == ASYNC_SPLICE && bpf_core_field_exists(splice->splice_fd_in))
		request->input_file = uring_file(
			request->ring, request->task, BPF_CORE_READ(splice, splice_fd_in),
			BPF_CORE_READ((struct io_splice *)req, flags) & SPLICE_F_FD_IN_FIXED);
}

/* Before 5.18: a request that waits for its file to be ready, from the kernel's hash of those. */
GLOBAL u64 uring_find_polled(u64 ring_address, u64 user_data)
{
	struct io_ring_ctx___early *ring = (void *)ring_address;
	struct hlist_node *node;

	if (!bpf_core_field_exists(ring->cancel_hash))
		return 0;
	bpf_probe_read_kernel(&node, sizeof(void *),
			      (void **)BPF_CORE_READ(ring, cancel_hash) +
				      (user_data * GOLDEN_RATIO_64 >>
				       (64 - BPF_CORE_READ(ring, cancel_hash_bits))));
#pragma nounroll
	for (int i = 0; i < BUCKET_STEPS_MAX && node; i++) {
		struct io_kiocb___early *req = CONTAINER(node, struct io_kiocb___early, hash_node);

		if (BPF_CORE_READ(req, user_data) == user_data)
			return (u64)req;
		node = BPF_CORE_READ(node, next);
	}
	return 0;
}

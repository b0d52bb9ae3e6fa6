/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Requests to io_uring and Linux AIO, from submission to completion: see bpf/lib/async_io.h. */
#pragma once

#include "bpf/abi/types.h"

/* How an operation came. */
enum io_via {
	VIA_SYSCALL,
	VIA_IO_URING,
	VIA_AIO,
};

/* Kinds for syscall_select(), above any tool's own. */
enum indirect_syscall {
	SYSCALL_INDIRECT = 0x80,
	SYSCALL_IO_SUBMIT = SYSCALL_INDIRECT,
	SYSCALL_IO_GETEVENTS,
	SYSCALL_IO_DESTROY,
	SYSCALL_MMAP,
	SYSCALL_MMAP2,
};

enum async_op {
	ASYNC_READ = 1 << 0,
	ASYNC_WRITE = 1 << 1,
	ASYNC_SPLICE = 1 << 2,
	ASYNC_OPEN = 1 << 3,
	ASYNC_STATX = 1 << 4,
	ASYNC_FSYNC = 1 << 5,
	ASYNC_FDATASYNC = 1 << 6,
	ASYNC_SYNC_FILE_RANGE = 1 << 7,
	ASYNC_ACCEPT = 1 << 8,
};

/* The arguments of the tracepoint io_uring_complete. */
enum completion_form {
	COMPLETION_UNUSABLE,
	COMPLETION_USER_DATA, /* ring, user_data, result, flags */
	COMPLETION_REQUEST,   /* ring, request, user_data, result, flags */
	COMPLETION_CQE,	      /* ring, request, CQE */
};

struct async_config {
	u64 min_ns;	     /* what is known to be quicker is no loss */
	u32 ops;	     /* enum async_op */
	u32 completion_form; /* enum completion_form */
	u32 submitted_at;    /* the position of the request among a tracepoint's arguments */
	u32 woken_at;	     /* the same; unused with COMPLETION_USER_DATA */
	bool timed;	     /* the tool reports latencies, and sees system calls begin */
	bool only_failures;
};

struct async_key {
	u64 address; /* of io_uring's request, or of the user's iocb */
	u64 aio_context, aio_data;
};

struct async_request {
	struct async_key key;
	u64 since, ended; /* `ended` is 0 until it is known */
	u64 task;	  /* one that has the submitter's file descriptors */
	u64 ring;	  /* io_uring's, or the id of an AIO context */
	u64 user_data;
	u64 file;	/* 0 while it is not known */
	u64 inode;	/* of that file, for AIO */
	u64 path;	/* of an open or statx; valid only at submission, unless it is the user's */
	s64 offsets[2]; /* -1 for the file's position; a splice's input comes first */
	u64 input_file; /* of a splice, at completion; `file` is its output */
	u32 pid, tid;
	char comm[COMM_SIZE];
	s32 fd;	       /* for an open or statx, the directory's */
	u32 file_slot; /* 1 + the direct descriptor that an open or accept is to make, or 0 */
	u32 open_flags, open_mode;
	u16 op, parked_size;
	u8 via;
	bool skips_success; /* the kernel reports its completion only if it fails */
	bool shares_user_data;
	bool is_reported;    /* so it is followed only to tell whether it is in flight */
	bool is_older;	     /* than the trace, and its owner is not known yet */
	bool is_upper_bound; /* it may have ended before `ended` */
};

/* Finds the request for a completion that has only its user_data. */
struct user_data_key {
	u64 ring, user_data;
};

struct aio_context_key {
	u64 id, pid;
};

struct aio_context {
	u64 address;
	u32 head; /* of its ring of events, at the last look */
	bool calls_getevents, reaps_itself;
};

/* An event that waits for its request to complete is kept in parts. */
#define PARKED_PART_SIZE 256

struct parked_key {
	u64 request, part;
};

/* What has happened in the scope that calls for a note. */
enum async_note {
	NOTE_SKIPPED,
	NOTE_SAME_USER_DATA,
	NOTE_IOPOLL,
	NOTE_OLD_IO_URING,
	NOTE_REAPED_UNSEEN,
	NOTE_UPPER_BOUND,
	NOTE_CQ_OVERFLOW,
	ASYNC_NOTES,
};

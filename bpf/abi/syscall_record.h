/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A system call with what its arguments point to: what BPF is told to fetch, and what it sends. */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/socket.h"
#include "bpf/abi/syscall.h"

#define SYSCALL_ARGS 6
#define SYSCALL_KINDS 256
#define KIND_RAW 1 /* a syscall that no table describes */
#define SUBCALLS 32
#define FETCHED_BYTES_MAX 128 /* the largest socket address */

enum fetch {
	FETCH_NOTHING,
	FETCH_FILE, /* the path of a file descriptor, and for a socket a struct fetched_socket */
	FETCH_STRING,
	FETCH_WORDS, /* an array of strings */
	FETCH_BYTES,
	FETCH_TIME,    /* a struct timespec of the ABI's size */
	FETCH_ADDRESS, /* of a socket; the next argument is its size, or points to that */
	FETCH_MESSAGE, /* the address in a struct msghdr */
};

struct fetched_socket {
	struct flow flow;
	u32 inode, peer_inode;	   /* of a Unix socket */
	char name[UNIX_NAME_SIZE]; /* its own, or else its peer's */
	u8 name_size, padding[2];
	u8 protocol; /* last, and never 0 as a path's last byte is */
};

struct arg_plan {
	u8 fetch;
	u8 size;     /* of FETCH_BYTES */
	bool output; /* the kernel writes it, if the result is at least `least` */
	u8 least;
};

enum syscall_quirk {
	QUIRK_NONE,
	QUIRK_NO_RETURN,
	QUIRK_NO_RESULT,   /* sigreturn gives back that of an older syscall */
	QUIRK_EXEC,	   /* on success, the memory that held its arguments is gone */
	QUIRK_CLOSE,	   /* its file descriptor is gone by the end */
	QUIRK_MULTIPLEXER, /* socketcall, of the 32-bit ABI */
};

struct syscall_plan {
	struct arg_plan args[SYSCALL_ARGS];
	u8 nr_args, quirk;
	u8 early; /* the argument to look at as the syscall starts, or SYSCALL_ARGS */
};

struct syscall_plans {
	struct syscall_plan by_kind[SYSCALL_KINDS];
	u8 subcall_kinds[SUBCALLS];
};

struct syscall_record {
	u64 args[SYSCALL_ARGS];
	s64 result;
	u32 number;
	/* of what was fetched for each argument, which follows the event */
	u16 sizes[SYSCALL_ARGS];
	u8 abi, kind, subcall;
	u8 truncated; /* a bit for each argument that had more */
	bool has_result;
};

/* How the event of a tool that decodes syscalls starts. */
struct syscall_event {
	struct event_header header;
	struct syscall_record call;
};

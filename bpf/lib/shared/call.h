/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A system call with what its arguments point to: what BPF is told to fetch, and what it sends. */
#pragma once

#include "bpf/lib/shared/event.h"
#include "bpf/lib/shared/syscall.h"

#define CALL_ARGS 6
#define CALL_KINDS 256
#define KIND_RAW 1 /* a call that no table describes */
#define SUBCALLS 32
#define FETCHED_BYTES_MAX 128 /* the largest socket address */

enum fetch {
	FETCH_NOTHING,
	FETCH_FILE, /* the path of a descriptor's file */
	FETCH_STRING,
	FETCH_WORDS, /* an array of strings */
	FETCH_BYTES,
	FETCH_TIME,    /* a struct timespec of the ABI's size */
	FETCH_ADDRESS, /* of a socket; the next argument is its size, or points to that */
	FETCH_MESSAGE, /* the address in a struct msghdr */
};

struct arg_plan {
	u8 fetch;
	u8 size;     /* of FETCH_BYTES */
	bool output; /* the kernel writes it, if the result is at least `least` */
	u8 least;
};

enum call_habit {
	HABIT_NONE,
	HABIT_NO_RETURN,
	HABIT_NO_RESULT,   /* sigreturn gives back that of an older call */
	HABIT_EXEC,	   /* on success, the memory that held its arguments is gone */
	HABIT_CLOSE,	   /* its descriptor is gone by the end */
	HABIT_MULTIPLEXER, /* socketcall, of the 32-bit ABI */
};

struct call_plan {
	struct arg_plan args[CALL_ARGS];
	u8 nr_args, habit;
	u8 early; /* the argument to look at as the call starts, or CALL_ARGS */
};

struct call_plans {
	struct call_plan by_kind[CALL_KINDS];
	u8 subcall_kinds[SUBCALLS];
};

struct call_record {
	u64 args[CALL_ARGS];
	s64 result;
	u32 number;
	u16 sizes[CALL_ARGS]; /* of what was fetched for each argument, which follows the event */
	u8 abi, kind, subcall;
	u8 cut; /* a bit for each argument that had more */
	bool has_result;
};

/* How the event of a tool that decodes calls starts. */
struct call_event {
	struct event_header header;
	struct call_record call;
};

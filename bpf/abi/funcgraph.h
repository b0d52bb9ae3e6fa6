/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What funcgraph's BPF logs while a thread is inside a root: see bpf/probe/funcgraph.bpf.c. */
#pragma once

#include "bpf/abi/event.h"

#define GRAPH_CHUNK_STEPS 64
#define GRAPH_ERRNO_MAX 4095

struct funcgraph_config {
	u64 min_ns;
	u32 roots; /* the attach points with a lower id */
	u32 max_calls;
	bool only_failed;
	bool enters_kernel; /* a program's function has callees there */
};

enum graph_result {
	RESULT_NONE,
	RESULT_SIGNED,
	RESULT_UNSIGNED,
	RESULT_POINTER,
	RESULT_UNTYPED,
};

struct graph_result_type {
	u32 kind, size;
};

enum graph_step_kind {
	STEP_ENTRY,
	STEP_RETURN,
	STEP_RETURN_OR_REUSE, /* if it is no return, another call is about to take the frame */
};

struct graph_step {
	u64 time;
	u64 off_cpu_ns;	    /* since the root's entry */
	u64 frame;	    /* lower for a deeper call */
	u64 return_address; /* 0 in the kernel */
	u64 value;	    /* of an entry in a program, its address; of a return, the result */
	u32 id, kind;
};

/* A thread or a goroutine; `context` tells a CPU's interrupts from the task that they interrupt. */
struct graph_key {
	u64 owner, context;
};

enum graph_ending {
	GRAPH_GOES_ON,
	GRAPH_ENDED,
	GRAPH_UNWANTED,
};

/* A record of the ring buffer, which stops after its last step. */
struct graph_chunk {
	struct event_header header;
	struct graph_key key;
	u32 sequence, nr_steps;
	u64 calls,
		omitted; /* of the tree so far: those that were logged, and those past the limit */
	u32 ending;
	bool off_cpu_is_unknown;
	struct graph_step steps[GRAPH_CHUNK_STEPS];
};

struct graph_log {
	struct graph_step root;
	u64 off_cpu_ns, off_cpu_since;
	u32 omitted_open; /* omitted calls that have not returned */
	bool is_free;	  /* no program is writing to it */
	bool has_gap;	  /* a chunk found no room */
	struct graph_chunk chunk;
};

struct funcgraph_totals {
	u64 unwanted;
};

/* The result as its type has it. One of no type is an int if its upper half is zero. */
SHARED u64 graph_result_value(struct graph_result_type type, u64 word)
{
	u32 spare = (64 - 8 * type.size) & 63;

	if (type.kind == RESULT_UNTYPED)
		return word >> 28 == 0xf ? (u64)(s32)word : word;
	return type.kind == RESULT_SIGNED ? (u64)((s64)(word << spare) >> spare)
					  : word << spare >> spare;
}

/* -1 to -4095, which also covers the kernel's error pointers. */
SHARED bool graph_result_is_error(struct graph_result_type type, u64 word)
{
	return type.kind != RESULT_NONE && graph_result_value(type, word) >= -(u64)GRAPH_ERRNO_MAX;
}

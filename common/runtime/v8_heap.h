/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads the objects of a V8 that is running. They are untrusted, and the collector moves them at
 * any time, so each one's type is checked before it is believed. Pointers here are tagged.
 */
#pragma once

#include "bpf/abi/v8.h"
#include "common/base/buf.h"
#include "common/base/dict.h"

#define V8_INLINES_MAX 32

/* Of one build. Most come from the v8dbg_ symbols that it has for debuggers. */
struct v8_constants {
	u32 major;
	/* Offsets. The header is the object that has the instructions, and once was the Code. */
	u32 map_type, function_shared, shared_name, shared_script, script_source, script_name;
	u32 header_size, code_size, code_deopt;
	/* Indexes into a ScopeInfo, and into a Code's deoptimization data. */
	u32 scope_nr_locals, scope_locals;
	u32 deopt_nr_inlined, deopt_literals, deopt_shared, deopt_inlinings;
	u32 shared_type, scope_type, script_type, bytecode_type, code_type, header_type;
};

/* Zero it, and set the first three. */
struct v8_heap {
	struct v8_constants is;
	bool (*read)(const void *context, void *to, size_t size, u64 address);
	const void *context;
	struct dict types;     /* by map */
	struct dict functions; /* by id */
	struct dict scripts;   /* their lines */
	struct dict strings;
	u64 source_bytes; /* read so far */
};

/* It lasts until v8_heap_trim(). */
struct v8_function {
	const char *name, *file; /* a builtin has no file; either may be empty */
	u32 line;		 /* where it starts, or 0 */
};

/* The functions at an address of optimized code. */
struct v8_site {
	const struct v8_function *functions[1 + V8_INLINES_MAX]; /* from the outermost */
	u32 len;
	bool lacks_positions; /* it has inlined functions, but does not say where */
};

/* By v8_function_id(). NULL if that is not there, or no longer. */
const struct v8_function *v8_function_with_id(struct v8_heap *heap, u64 id);
/* False if the address is not in optimized code. */
bool v8_site_at(struct v8_heap *heap, u64 address, struct v8_site *site);
/* Forgets what it has read, if that has grown large. */
void v8_heap_trim(struct v8_heap *heap);
void v8_heap_free(struct v8_heap *heap);

/* The rest is for the reader's own files. */

#define V8_NO_TYPE (~0U)
/* Of all kinds of array. */
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_DATA 16

#define V8_DEOPT_INDEXES 12

/* A piece of optimized code. */
struct v8_code {
	u64 header, start;
	u32 size;
	u64 positions;
	u64 deopt[V8_DEOPT_INDEXES]; /* the start of its deoptimization data */
};

/* For code with no positions. The number is one more than the inlining's index, or 0 for none. */
bool v8_inlining_by_exits(const struct v8_heap *heap, const struct v8_code *code, u32 offset,
			  u32 *number);
bool v8_read(const struct v8_heap *heap, void *to, size_t size, u64 object, u64 offset);
/* 0 if it cannot be read. */
u64 v8_field(const struct v8_heap *heap, u64 object, u64 offset);
u32 v8_type_by_map(struct v8_heap *heap, u64 map);
/* NULL if it is no SharedFunctionInfo. */
const struct v8_function *v8_function_at(struct v8_heap *heap, u64 shared);

/* A small integer is in the upper half of its word. Any other word gives -1. */
static inline s64 v8_integer(u64 word)
{
	return (u32)word ? -1 : (s32)(word >> 32);
}

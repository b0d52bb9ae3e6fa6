/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the unwinders keep of a JavaScript frame. */
#pragma once

#include "bpf/abi/types.h"

/* Offsets of fields in one version's objects. */
struct v8_layout {
	u16 function_shared, shared_name;
	u16 map_type, bytecode_type, code_deopt; /* only for checking a copy */
};

/* A function's SharedFunctionInfo, from its name on. */
struct v8_shared {
	u64 name; /* or a ScopeInfo, which has it */
	u64 metadata, script, counts;
	u32 flags, literal_id;
};

struct v8_scratch {
	u64 word;
	struct v8_shared shared;
};

/* A frame's first word is its function's id, 0 if it has no function, or this. */
#define V8_UNKNOWN_FUNCTION 1
/*
 * Its second is 0, but for the innermost frame. There it may be a return address into that
 * function, from code that has no frame at the moment. This is set if the code is generated.
 */
#define V8_INTERRUPTED (1ULL << 63)

#define V8_ADDRESS_BITS 48
/* A pointer to an object is its address plus this. */
#define V8_TAG 1

SHARED bool v8_is_object(u64 word)
{
	/* The index into a string that a regular expression's frame has is below 2^29. */
	return word % sizeof(u64) == V8_TAG && word >> 29 && !(word >> V8_ADDRESS_BITS);
}

/* The address, with a hash above it, as the collector may put another function there. */
SHARED u64 v8_function_id(u64 address, const struct v8_shared *shared)
{
	u64 hash = (shared->name + shared->literal_id) * 0x9e3779b97f4a7c15;

	return address | hash >> V8_ADDRESS_BITS << V8_ADDRESS_BITS;
}

SHARED u64 v8_function_address(u64 id)
{
	return id & ((1ULL << V8_ADDRESS_BITS) - 1);
}

/* Whether a file's name, of which this is the first 8 bytes, starts with "node" or "libnode.". */
SHARED bool v8_may_be_file(u64 name)
{
	return name << 32 == 0x65646f6e00000000 || name == 0x2e65646f6e62696c;
}

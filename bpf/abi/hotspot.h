/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where one HotSpot JVM keeps its code, and what a step over its frames needs of its structs. */
#pragma once

#include "bpf/abi/types.h"

#define HOTSPOT_HEAPS_MAX 3
#define HOTSPOT_PROLOGUES_MAX 16

/*
 * The words that are kept with a frame:
 *
 *   interpreted   its Method      that method's fingerprint << 32 | from its ConstMethod to its bcp
 *   compiled      its nmethod     the compile id << 32 | from the nmethod to the pc; 0 for no scope
 *   a stub        HOTSPOT_STUB    the address of its name
 *
 * An interpreted frame that is being taken down has no Method.
 */
#define HOTSPOT_STUB 1

struct hotspot_heap {
	u64 start, size;
	u64 segment_map;
};

/* From the interpreter's start. */
struct hotspot_range {
	u32 start, size;
};

struct hotspot_layout {
	struct hotspot_heap heaps[HOTSPOT_HEAPS_MAX];
	u64 interpreter, interpreter_size;
	u64 call_stub_return;
	/* Where the interpreter has been called, and has not yet set its frame pointer. */
	struct hotspot_range prologues[HOTSPOT_PROLOGUES_MAX];
	u16 segment_shift;
	u16 frame_bcp; /* below an interpreted frame's pointer */
	u16 block_size, nmethod_size;
	/* Offsets of fields. */
	u16 block_used;
	u16 blob_name, blob_size, blob_header_size, blob_frame_size;
	u16 nmethod_compile_id, nmethod_stubs, nmethod_orig_pc;
	u16 method_const, const_pool, const_name, pool_holder, class_name, symbol_hash;
};

struct hotspot_scratch {
	u64 word;
	u64 blob;
	u64 sp, fp, pc; /* the caller's, with the last two as they are on the stack */
};

SHARED bool hotspot_is_interpreter(const struct hotspot_layout *layout, u64 address)
{
	return address - layout->interpreter < layout->interpreter_size;
}

/* Whether a file's name, of which this is the first 8 bytes, starts with "libjvm.s". */
SHARED bool hotspot_may_be_file(u64 name)
{
	return name == 0x732e6d766a62696c;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Walks a stack in user space, by the same steps as BPF. */
#pragma once

#include "common/sym/symbolizer.h"

/* An executable mapping. Its module is NULL for anonymous memory. */
struct code_mapping {
	u64 start, end, offset;
	struct module *module;
};

typedef VEC(struct code_mapping) mapping_vec;

/* A site, and for a native frame its stack pointer, or for Python's its anchor. */
struct placed_site {
	struct site *site; /* NULL for an anchor alone */
	u64 sp;
};

typedef VEC(struct placed_site) placed_vec;

/* A task's memory: the pages that were copied, or with a tid, any that are asked for. */
struct task_memory {
	struct dict pages;
	u32 tid;
};

void task_memory_add(struct task_memory *memory, u64 address, const u8 page[STACK_PAGE_SIZE]);

struct walk {
	struct symbolizer *symbolizer;
	const mapping_vec *mappings; /* in order */
	struct task_memory *memory;
	u32 pid, depth;
	bool by_fp;
	placed_vec native, python; /* from the leaf */
};

/* The bits of a signed return address that are not its signature. */
u64 user_address_mask(void);
enum stack_end walk_native(struct walk *walk, const u64 regs[DWARF_REGS]);
/* After walk_native(), for a task whose Python frames BPF could not read. */
void walk_python(struct walk *walk, u64 thread_pointer);

typedef VEC(struct site *) site_vec;

/* Appends the frames from the root, with each run of Python's after the call that ran it. */
void interleave(const placed_vec *native, const placed_vec *python, site_vec *out);

/* The distance to _PyRuntime from where offset 0 of the file would be mapped, or 0. */
u64 python_runtime_distance(const struct module *module);

/* From /proc/TID/maps, for when BPF cannot list them. */
void mappings_from_proc(struct modules *modules, u32 tid, mapping_vec *mappings);

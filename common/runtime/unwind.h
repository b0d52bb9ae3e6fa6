/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Unwinds a stack in user space, by the same steps as BPF. Whichever side unwound them, an
 * interpreter's frames are a second list, which is merged with the native one by its anchors.
 */
#pragma once

#include "common/runtime/vm.h"

/* A location, and for a native frame its stack pointer, or for an interpreter's its anchor. */
struct unwound_location {
	struct location *location; /* NULL for an anchor alone */
	u64 sp;
};

typedef VEC(struct unwound_location) unwound_vec;

/* A task's memory: the pages that were copied, or with a tid, any that are asked for. */
struct task_memory {
	struct dict pages;
	u32 tid;
};

void task_memory_add(struct task_memory *memory, u64 address, const u8 page[STACK_PAGE_SIZE]);
/* The read_memory() of the step headers, over a struct task_memory. */
bool task_memory_read(void *memory, void *to, u32 size, u64 address);

/* It owns its two lists, and borrows the rest. */
struct unwind {
	struct symbolizer *symbolizer;
	const mapping_vec *mappings; /* in order */
	struct task_memory *memory;
	struct uretprobes uretprobes;
	struct processes *processes;
	struct vms *vms; /* or NULL */
	struct vm_key process;
	u32 depth;
	bool by_fp;
	unwound_vec native, interpreted; /* from the leaf */
	u32 nr_kept;			 /* of the native frames, by a VM */
	bool has_list;	     /* an interpreter's was looked for: its file may have been too new */
	bool in_doubt;	     /* the interpreter's list lacks frames or names */
	bool has_other_code; /* generated code that no VM has kept */
};

/* The bits of a signed return address that are not its signature. */
u64 unwind_address_mask(void);
enum stack_end unwind_native(struct unwind *unwind, const u64 regs[DWARF_REGS]);
/*
 * Adds a native frame. With no module, the offset is an address. `words` are NULL unless a VM has
 * kept it.
 */
void unwind_add_frame(struct unwind *unwind, struct module *module, u64 offset, u64 sp,
		      const u64 *words);
/* Whether it is in a native function that runs a runtime's code. */
bool unwind_is_evaluator(struct location *location);
/* Whether a step went by the frame pointer of code that may keep none. */
bool unwind_may_skip_frames(const struct unwind *unwind);
/* Whether the stack ran code of a runtime whose frames it lacks. It marks that one's file. */
bool unwind_met_unread_runtime(const struct unwind *unwind);
/* After unwind_native(), for a task whose interpreter's frames BPF could not read. */
void unwind_interpreter(struct unwind *unwind, u64 thread_pointer);
/* Whether the two lists have as many frames as one of BPF's records can. */
bool unwind_is_full(const struct unwind *unwind);

typedef VEC(struct location *) location_vec;

/* Appends the frames from the root, with each interpreted run after the call that ran it. */
void unwind_interleave(const unwound_vec *native, const unwound_vec *interpreted,
		       location_vec *out);

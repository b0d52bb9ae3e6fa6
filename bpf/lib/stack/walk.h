/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Walks the current task's native frames in the kernel, by table or by frame pointer. */
#pragma once

#include "bpf/lib/stack/mapping.h"

#include "bpf/lib/shared/unwind_step.h"

#if KERNEL_UNWIND
#include "bpf/lib/stack/table.h"
#else
#define find_rule(capture, slot, offset) ((void)0)
#endif

GLOBAL int step_to_caller(u32 slot)
{
	struct capture *capture = capture_at(slot);

	if (!capture)
		return false;
	capture->user.end = unwind_step(&capture->unwinder, &capture->rule, &capture->window);
	return capture->user.end == END_NOT_YET;
}

static __always_inline bool mapping_has(const struct mapping *mapping, u64 address)
{
	return address >= mapping->start && address < mapping->end;
}

/* Makes it `mapping` again, if this walk has been in it lately. */
GLOBAL int revisit_mapping(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);

#pragma unroll
	for (u64 i = 0; i < VISITED_MAPPINGS; i++) {
		if (capture && i < capture->nr_visited &&
		    mapping_has(&capture->visited[i].mapping, address)) {
			capture->mapping = capture->visited[i].mapping;
			capture->info = capture->visited[i].info;
			return true;
		}
	}
	return false;
}

static __always_inline bool enter_mapping(struct capture *capture, u32 slot, u64 address)
{
	struct visited_mapping *visited;
	struct vm_area_struct *vma;

	if (mapping_has(&capture->mapping, address) || revisit_mapping(slot, address))
		return true;
	vma = vma_at(capture, slot, address);
	if (!vma || !(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
		return false;
	describe_vma(slot);
	visited = &capture->visited[capture->nr_visited++ % VISITED_MAPPINGS];
	visited->mapping = capture->mapping;
	visited->info = capture->info;
	return true;
}

static __always_inline int end_walk(struct capture *capture, enum stack_end end)
{
	capture->user.end = end;
	return false;
}

GLOBAL int walk_frame(u32 slot)
{
	struct capture *capture = capture_at(slot);
	struct raw_frame *frame;
	u64 address, offset;

	if (!capture)
		return false;
	address = unwinder_address(&capture->unwinder);
	if (!enter_mapping(capture, slot, address))
		return end_walk(capture, address_end(&capture->rule, capture->user.nr_frames));
	offset = address - capture->mapping.start + capture->mapping.offset;
	capture->rule.kind = RULE_NONE;
	if (capture->mapping.file == FILE_ANONYMOUS) {
		/* Such code has a name only within its process. */
		capture->hash = hash_add(capture->hash, capture->user.pid);
		capture->has_jit = true;
	} else if (stacks.mode != UNWIND_FP) {
		if (!capture->info.ready)
			return end_walk(capture, END_TABLE_PENDING);
		find_rule(capture, slot, offset);
	}
	frame = next_frame(capture, stacks.depth);
	if (!frame)
		return end_walk(capture, END_DEPTH);
	add_frame(capture, frame, capture->mapping.file,
		  offset + frame_adjustment(&capture->unwinder, &capture->rule),
		  capture->unwinder.regs[DWARF_SP]);
	return step_to_caller(slot);
}

DEFINE_LOOP(walk_frames, walk_frame, stacks.depth + 1)

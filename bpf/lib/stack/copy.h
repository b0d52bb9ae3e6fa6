/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Sends a task's registers, executable mappings and used stack, for user space to unwind: one
 * record to begin, one for each page, and one to end. The last has a runtime's frames, which are
 * not on the stack and would have changed by then. A task that is off CPU sends no pages, as user
 * space can read its memory.
 */
#pragma once

#include "bpf/lib/stack/mapping.h"
#include "bpf/lib/stack/vm.h"

/* VMAs and the gaps between them. Past this, user space reads /proc/PID/maps. */
#define RANGES_MAX 2048
#define RED_ZONE 128
/* A stack pointer further than this from its thread's stack top is on some other stack. */
#define STACK_SIZE_MAX (16 << 20)
/* For a stack whose top is unknown, and for the one that a signal stack interrupted. */
#define GUESSED_STACK_SIZE (64 << 10)

static __always_inline bool may_be_runtime(struct vm_area_struct *vma)
{
	u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof(name),
			      BPF_CORE_READ(vma, vm_file, f_path.dentry, d_name.name));
	return may_be_runtime_file(name);
}

GLOBAL int list_range(u32 slot)
{
	struct capture *capture = capture_at(slot);
	struct vm_area_struct *vma;
	u64 address, index;

	if (!capture || !vma_search(slot, capture->cursor))
		return false;
	address = capture->cursor;
	vma = (void *)capture->search.vma;
	if (vma && BPF_CORE_READ(vma, vm_flags) & VM_EXEC && vma_covers(capture, address) &&
	    (!capture->only_runtimes || may_be_runtime(vma))) {
		describe_vma(slot);
		index = capture->copy.nr_mappings;
		barrier_var(index);
		if (index >= MAPPINGS_MAX)
			return false;
		capture->copy.mappings[index] = capture->mapping;
		capture->copy.nr_mappings++;
	}
	capture->cursor = capture->search.last + 1;
	return capture->cursor > address;
}

DEFINE_LOOP(list_ranges, list_range, RANGES_MAX)

static __always_inline bool list_mappings(struct capture *capture, u32 slot, bool only_runtimes)
{
	capture->copy.nr_mappings = 0;
	capture->only_runtimes = only_runtimes;
	capture->cursor = 1;
	if (!vma_tree_unusable)
		list_ranges(slot);
	/* Only the last range of the address space wraps the cursor. */
	return !capture->cursor;
}

GLOBAL int send_page(u32 slot)
{
	struct capture *capture = capture_at(slot);
	struct page_record *page;

	if (!capture || capture->cursor >= capture->limit)
		return false;
	page = ring_try_reserve(&shared_stack_ring, sizeof(*page));
	if (!page) {
		capture->failed = true;
		return false;
	}
	set_head(&page->head, SENT_COPY_PAGE, slot, capture->cursor);
	/* A large frame can span pages that were never touched. */
	ring_commit(&shared_stack_ring, page, sizeof(*page),
		    read_memory(NULL, page->bytes, sizeof(page->bytes), capture->cursor));
	capture->cursor += STACK_PAGE_SIZE;
	return true;
}

DEFINE_LOOP(send_pages, send_page, stacks.copy_pages)

static __always_inline void send_span(struct capture *capture, u32 slot, u64 from, u64 to)
{
	capture->cursor = from & ~(STACK_PAGE_SIZE - 1ULL);
	capture->limit = to;
	send_pages(slot);
}

/* The main thread's stack ends at start_stack; another's, at its thread pointer. */
GLOBAL int send_stack(u32 slot)
{
	struct capture *capture = capture_at(slot);
	struct task_struct *task;
	u64 sp, top, signal_stack, signal_top;

	if (!capture)
		return 0;
	task = (void *)capture->task;
	sp = capture->copy.regs[DWARF_SP];
	signal_stack = BPF_CORE_READ(task, sas_ss_sp);
	signal_top = signal_stack + BPF_CORE_READ(task, sas_ss_size);
	top = BPF_CORE_READ(task, mm, start_stack);
	/* A process forked from another thread has kept that thread's stack. */
	if (BPF_CORE_READ(task, pid) != BPF_CORE_READ(task, tgid) ||
	    capture->copy.thread_pointer - sp < top - sp)
		top = capture->copy.thread_pointer;

	if (sp >= signal_stack && sp < signal_top) {
		send_span(capture, slot, sp - RED_ZONE, signal_top);
		if (BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid))
			top = BPF_CORE_READ(task, mm, start_stack);
		send_span(capture, slot, top - GUESSED_STACK_SIZE, top);
	} else if (top - sp <= STACK_SIZE_MAX) {
		send_span(capture, slot, sp - RED_ZONE, top);
	} else {
		send_span(capture, slot, sp - RED_ZONE, sp + GUESSED_STACK_SIZE);
	}
	return 0;
}

/*
 * Copies are a hundred times the size of stacks. A burst of them leaves the last eighth of the ring
 * buffer to stacks that are truncated instead, so that totals stay right.
 */
static __always_inline bool ring_has_room_for_copies(void)
{
	return bpf_ringbuf_query(&shared_stack_ring, BPF_RB_AVAIL_DATA) <
	       bpf_ringbuf_query(&shared_stack_ring, BPF_RB_RING_SIZE) / 8 * 7;
}

/* Returns the copy's id, or 0 if the ring buffer is full. */
static __always_inline u64 send_copy(struct capture *capture, u32 slot, bool remote)
{
	struct copy_record *copy = &capture->copy;
	u64 id;

	/* An iterator meets a process's threads one after another. */
	if (remote && capture->listed_mm == capture->search.mm) {
		copy->flags |= COPY_SAME_MAPPINGS;
		copy->nr_mappings = 0;
	} else if (!list_mappings(capture, slot, false)) {
		copy->flags |= COPY_NO_MAPPINGS;
	}
	set_head(&copy->head, SENT_COPY_BEGIN, slot, 0);
	id = COPY_ID_BIT | (u64)copy->head.source << 39 | (++capture->copies & ((1ULL << 39) - 1));
	capture->listed_mm = 0;
	if (!ring_try_send(&shared_stack_ring, copy,
			   __builtin_offsetof(struct copy_record, mappings) +
				   at_most(copy->nr_mappings, MAPPINGS_MAX) *
					   sizeof(struct mapping)))
		return 0;
	capture->listed_mm = capture->search.mm;
	capture->user.nr_native = capture->user.nr_frames = 0;
	if (!remote && !(copy->flags & COPY_COMPAT)) {
		send_stack(slot);
		add_interpreted_frames(slot);
	}
	set_head(&capture->user.head, SENT_COPY_END, slot, id);
	/* User space must look at a process with generated code while it lives. */
	return !capture->failed && send_record(&capture->user.head, user_record_size(capture),
					       !remote && vm_copy_is_urgent(slot))
		       ? id
		       : 0;
}

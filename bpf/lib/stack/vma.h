/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finds the VMA at an address by reading the kernel's own tree, as bpf_find_vma() works only once
 * in each run of a BPF program that has interrupts off. No lock is held, so results are checked.
 */
#pragma once

#include "bpf/lib/stack/capture.h"

#define VM_EXEC 0x4
#define VM_SHARED 0x8
#define MAPLE_HEIGHT_MAX 8
#define MAPLE_NODE_MASK 0xffULL
#define RBTREE_HEIGHT_MAX 40

#define MAPLE_TYPE(name) bpf_core_enum_value(enum maple_type, maple_##name)

/* Older verifiers check a global function even if nothing can call it, so each asks this itself. */
static __always_inline bool has_maple_tree(void)
{
	return bpf_core_field_exists(((struct mm_struct___maple *)0)->mm_mt);
}

/* A node's address carries its type. */
static __always_inline bool maple_read_node(struct vma_search *search)
{
	struct maple_arange_64 *with_gaps = (void *)(search->node & ~MAPLE_NODE_MASK);
	struct maple_range_64 *plain = (void *)with_gaps;
	u32 type = search->node >> 3 & 0xf;

	search->is_leaf = type == MAPLE_TYPE(leaf_64);
	if (type == MAPLE_TYPE(arange_64)) {
		search->nr_pivots = ARRAY_SIZE(with_gaps->pivot);
		return !bpf_core_read(search->pivots, sizeof(with_gaps->pivot),
				      &with_gaps->pivot) &&
		       !bpf_core_read(search->slots, sizeof(with_gaps->slot), &with_gaps->slot);
	}
	search->nr_pivots = ARRAY_SIZE(plain->pivot);
	return !bpf_core_read(search->pivots, sizeof(plain->pivot), &plain->pivot) &&
	       !bpf_core_read(search->slots, sizeof(plain->slot), &plain->slot);
}

/* Picks the node's slot for an address: the result if it is a leaf, else the next node. */
GLOBAL int maple_pick(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);
	struct vma_search *search = capture ? &capture->search : NULL;
	u64 low, high, index;

	if (!search)
		return false;
	low = search->low;
	high = search->high;
#pragma nounroll
	for (index = 0; index < MAPLE_SLOTS - 1 && index < search->nr_pivots; index++) {
		u64 pivot = search->pivots[index];

		if (address <= pivot || (!pivot && index)) {
			high = pivot ? pivot : high;
			break;
		}
		low = pivot + 1;
	}
	if (search->is_leaf) {
		search->vma = search->slots[at_most(index, MAPLE_SLOTS - 1)];
		search->last = high;
	} else {
		search->node = search->slots[at_most(index, MAPLE_SLOTS - 1)];
		search->low = low;
		search->high = high;
	}
	return true;
}

/* Goes down a level, and returns whether there is another. */
GLOBAL int maple_descend(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);

	if (!has_maple_tree() || !capture)
		return false;
	if (!maple_read_node(&capture->search)) {
		capture->search.is_leaf = false;
		return false;
	}
	maple_pick(slot, address);
	return !capture->search.is_leaf;
}

static __always_inline bool maple_search(struct vma_search *search, u32 slot, u64 address)
{
	struct mm_struct___maple *mm = (void *)search->mm;

	if (search->is_leaf && address >= search->low && address <= search->high)
		return maple_pick(slot, address);
	search->node = (u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	search->low = 0;
	search->high = ~0ULL;
#pragma nounroll
	for (int level = 0; level < MAPLE_HEIGHT_MAX; level++)
		if (!maple_descend(slot, address))
			break;
	return search->is_leaf;
}

GLOBAL int rbtree_step(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);
	struct rb_node *node = capture ? (void *)capture->search.node : NULL;
	struct vm_area_struct *vma;
	u64 start, end;

	if (has_maple_tree() || !capture || !node)
		return false;
	vma = (void *)CONTAINER(node, struct vm_area_struct___rbtree, vm_rb);
	start = BPF_CORE_READ(vma, vm_start);
	end = BPF_CORE_READ(vma, vm_end);
	if (address >= end) {
		capture->search.node = (u64)BPF_CORE_READ(node, rb_right);
	} else if (address < start) {
		capture->search.last = start - 1;
		capture->search.node = (u64)BPF_CORE_READ(node, rb_left);
	} else {
		capture->search.vma = (u64)vma;
		capture->search.last = end - 1;
		return false;
	}
	return true;
}

static __always_inline bool rbtree_search(struct vma_search *search, u32 slot, u64 address)
{
	struct mm_struct___rbtree *mm = (void *)search->mm;

	search->node = (u64)BPF_CORE_READ(mm, mm_rb.rb_node);
	search->last = ~0ULL;
#pragma nounroll
	for (int level = 0; level < RBTREE_HEIGHT_MAX; level++)
		if (!rbtree_step(slot, address))
			return true;
	return false;
}

static __always_inline void vma_search_begin(struct capture *capture, struct mm_struct *mm)
{
	capture->search.mm = (u64)mm;
	capture->search.is_leaf = false;
	capture->mapping.end = 0;
}

/* Sets search.vma and search.last; false if the tree could not be read. */
GLOBAL int vma_search(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);

	if (!capture)
		return false;
	capture->search.vma = 0;
	if (has_maple_tree())
		return maple_search(&capture->search, slot, address);
	return rbtree_search(&capture->search, slot, address);
}

static __always_inline bool vma_covers(const struct capture *capture, u64 address)
{
	struct vm_area_struct *vma = (void *)capture->search.vma;

	return vma && (u64)BPF_CORE_READ(vma, vm_mm) == capture->search.mm &&
	       BPF_CORE_READ(vma, vm_start) <= address && address < BPF_CORE_READ(vma, vm_end);
}

static __always_inline struct vm_area_struct *vma_at(struct capture *capture, u32 slot, u64 address)
{
	return vma_search(slot, address) && vma_covers(capture, address)
		       ? (void *)capture->search.vma
		       : NULL;
}

/* The loader runs this on mappings of its own, to see that the search is right on this kernel. */
SEC("raw_tp")
int vma_self_test(u64 *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct capture *capture = capture_at(ITERATOR_SLOT);
	struct vm_area_struct *vma;

	if (!capture)
		return false;
	vma_search_begin(capture, BPF_CORE_READ(task, mm));
	vma = vma_at(capture, ITERATOR_SLOT, ctx[0]);
	return vma && BPF_CORE_READ(vma, vm_flags) & VM_EXEC &&
	       capture->search.last + 1 == BPF_CORE_READ(vma, vm_end);
}

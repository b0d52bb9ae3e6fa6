/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Knows a stack again without unwinding it, as waits and probes meet the same ones over and over.
 *
 * With the same mappings and leaf, unwinding depends only on the return addresses that it reads,
 * and on the frame pointers that rules start from. It leaves a trail: where those were, and their
 * hash. If those places hold the same words now, it would take the same steps, so the stack has the
 * same id. Places and frame pointers count from the stack pointer, so threads share trails.
 *
 * Only complete stacks of plain native frames are kept.
 */
#pragma once

#include "bpf/lib/stack/mapping_cache.h"

#define PLACE_HAS_FP 1
#define TRAIL_BATCH 8

static __always_inline bool stacks_are_cached(void)
{
	return KERNEL_UNWIND && stacks.mode == UNWIND_KERNEL && mappings_have_versions();
}

static __always_inline struct cached_stack *cached_stack(struct capture *capture)
{
	return &capture->cached_stacks[capture->trail.key % CACHED_STACKS];
}

static __always_inline u64 leaf_sp(const struct capture *capture)
{
	return capture->copy.regs[DWARF_SP];
}

static __always_inline u64 trail_hash(const struct capture *capture, bool starts_by_fp)
{
	return hash_add(capture->trail.hash,
			starts_by_fp ? capture->copy.regs[DWARF_FP] - leaf_sp(capture) : 0);
}

/* Hashes the next few words of the cached trail, and returns whether there may be more. */
GLOBAL int follow_trail(u32 slot)
{
	struct capture *capture = capture_at(slot);
	const struct cached_stack *cached;
	u64 *word;

	if (!stacks_are_cached() || !capture)
		return false;
	cached = cached_stack(capture);
	word = capture->unwinder.words;
#pragma nounroll
	for (int i = 0; i < TRAIL_BATCH; i++) {
		u64 index = *(volatile u64 *)&capture->trail.nr_words, place, is_fp;

		barrier_var(index);
		if (index >= TRAIL_WORDS || capture->trail.nr_words >= cached->nr_words)
			return false;
		place = cached->places[index];
		if (!read_memory(&capture->window, word, sizeof(*word),
				 leaf_sp(capture) + (place & ~PLACE_HAS_FP)))
			return false;
		/* A mask, as a branch would double the verifier's work. */
		is_fp = -(place & PLACE_HAS_FP);
		barrier_var(is_fp);
		if (SIGNS_RETURN_ADDRESSES)
			*word &= stacks.address_mask | is_fp;
		capture->trail.hash =
			hash_add(capture->trail.hash, *word - (leaf_sp(capture) & is_fp));
		capture->trail.nr_words++;
	}
	return capture->trail.nr_words < cached->nr_words;
}

/* After a key has matched: the stack's id, or 0 if it must be unwound after all. */
GLOBAL u64 check_cached_stack(u32 slot)
{
	struct capture *capture = capture_at(slot);
	const struct cached_stack *cached;

	if (!stacks_are_cached() || !capture)
		return 0;
	cached = cached_stack(capture);
#pragma nounroll
	for (int i = 0; i < TRAIL_WORDS / TRAIL_BATCH; i++)
		if (!follow_trail(slot))
			break;
	if (capture->trail.nr_words != cached->nr_words ||
	    trail_hash(capture, cached->starts_by_fp) != cached->hash)
		return 0;
#pragma unroll
	for (u64 i = 0; i < CACHED_MAPPINGS; i++)
		if (*(const volatile u16 *)&cached->mappings >> i & 1 &&
		    !enter_cached_mapping(slot, i))
			return 0;
	/* User space may have forgotten it, and then needs its frames again. */
	return bpf_map_lookup_elem(&shared_sent, &cached->id) ? cached->id : 0;
}

/* Returns the stack's id, or else 0 and begins a trail. It follows mapping_cache_begin(). */
static __always_inline u64 stack_cache_find(struct capture *capture, u32 slot)
{
	u64 key, id;

	if (!stacks_are_cached())
		return 0;
	/* The stack pointer tells apart most stacks that have one leaf. */
	key = hash_add(hash_add(current_space(capture)->changed_in, 0),
		       capture->copy.regs[DWARF_PC]);
	key = hash_add(key, leaf_sp(capture) % STACK_PAGE_SIZE);
	capture->trail = (struct trail){ key };
	if (cached_stack(capture)->key == key && !capture->copy.uretprobes.trampoline) {
		id = check_cached_stack(slot);
		if (id)
			return id;
		capture->trail = (struct trail){ key };
		capture->mapping.end = 0;
	}
	cached_stack(capture)->key = 0;
	return 0;
}

static __always_inline void trail_add(struct capture *capture, u64 address, u64 flag, u64 word)
{
	u64 index = capture->trail.nr_words++, place = address - leaf_sp(capture);

	barrier_var(index);
	if (index >= TRAIL_WORDS || place & ~(u64)(u16) - sizeof(u64)) {
		capture->trail.is_broken = true;
		return;
	}
	cached_stack(capture)->places[index] = place | flag;
	capture->trail.hash = hash_add(capture->trail.hash, word);
}

/* After a step by `rule`, from a frame whose frame pointer was `fp`. */
static __always_inline void trail_add_step(struct capture *capture, u64 fp)
{
	const struct unwind_rule *rule = &capture->rule;
	u64 cfa = capture->unwinder.regs[DWARF_SP];
	struct trail *trail = &capture->trail;

	if (!stacks_are_cached())
		return;
	if (rule->kind != RULE_CFA || rule->flags ||
	    (rule->cfa_reg != DWARF_SP && rule->cfa_reg != DWARF_FP))
		trail->is_broken = true;
	else if (rule->cfa_reg == DWARF_FP && trail->fp_address)
		trail_add(capture, trail->fp_address, PLACE_HAS_FP, fp - leaf_sp(capture));
	else if (rule->cfa_reg == DWARF_FP)
		trail->starts_by_fp = true;
	trail_add(capture, cfa + rule->ra_offset, 0, capture->unwinder.regs[DWARF_PC]);
	if (rule->fp_offset)
		trail->fp_address = cfa + rule->fp_offset;
}

/* Keeps the stack that has just been unwound, if its trail is all that it depends on. */
static __always_inline void stack_cache_add(struct capture *capture)
{
	struct cached_stack *cached = cached_stack(capture);

	if (!stacks_are_cached() || capture->user.end != END_COMPLETE ||
	    capture->trail.is_broken | capture->has_jit | capture->has_vm |
		    capture->interpreter.info.id | capture->copy.uretprobes.trampoline)
		return;
	cached->key = capture->trail.key;
	cached->id = capture->user.head.id;
	cached->hash = trail_hash(capture, capture->trail.starts_by_fp);
	cached->nr_words = capture->trail.nr_words;
	cached->mappings = capture->trail.mappings;
	cached->starts_by_fp = capture->trail.starts_by_fp;
}

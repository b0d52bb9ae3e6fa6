/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Pairs each call's return with its entry. A call is known by its position on its stack, so
 * recursion, threads and interrupts need no care, and one that never returns misleads no other.
 */
#pragma once

#include "bpf/lib/hit.h"
#include "bpf/abi/call_in_progress.h"

#define GO_STACK_TOP_OFFSET 8 /* in a goroutine's struct */
#define NOP_CALL_SIZE 5

GROWING_MAP(calls_in_progress, struct call_key, struct call_in_progress, 65536);

/* A goroutine moves between threads, and its stack moves as it grows. */
static __always_inline void call_identify(struct call_key *key, const struct hit *hit,
					  bool on_return)
{
	u64 goroutine, top = 0;

	*key = (struct call_key){ bpf_get_current_pid_tgid(), hit->context,
				  hit->tag & (HIT_SETS_MARK - 1) };
	/* fentry and fexit have their context in the same place. */
	if (hit->form == FORM_WORDS)
		return;
	key->frame = hit_word(hit, REGISTER_SP);
	if (on_return &&
	    (hit->form == FORM_KERNEL_REGISTERS || hit->tag & (HIT_AFTER_CALL | HIT_BEFORE_CALL)))
		key->frame -= RETURN_ADDRESS_SIZE;
	if (hit->form != FORM_GO_REGISTERS)
		return;
	goroutine = hit_word(hit, REGISTER_GOROUTINE);
	bpf_probe_read_user(&top, sizeof(top), (void *)(goroutine + GO_STACK_TOP_OFFSET));
	key->id |= key->owner >> 32 << 32;
	key->owner = goroutine;
	key->frame = top - key->frame;
}

static __always_inline void call_store(const struct hit *hit, struct call_in_progress *call)
{
	struct call_key key;
	struct call_in_progress *last;

	call_identify(&key, hit, false);
	call->is_go = hit->form == FORM_GO_REGISTERS;
	call->tid = call->is_go ? task_pid(current_task()) : task_tid(current_task());
	if (hit->form >= FORM_USER_REGISTERS)
		call->return_address = hit_return_address(hit);
	call->since = bpf_ktime_get_ns();
	if (!bpf_map_update_elem(&calls_in_progress, &key, call, BPF_NOEXIST))
		return;
	/* The last call from here left in some other way, or else there is no room. */
	last = bpf_map_lookup_elem(&calls_in_progress, &key);
	if (last)
		*last = *call;
	lose(last ? LOSS_UNMATCHED : LOSS_MAP_FULL);
}

/* Keeps the first `arguments` arguments for the return, as hit_argument() counts them. */
static __always_inline void call_begin(const struct hit *hit, u32 arguments)
{
	struct call_in_progress call = {};

#pragma unroll
	for (u32 i = 0; i < CALL_ARGUMENTS; i++)
		if (i < arguments)
			hit_argument(hit, i, &call.arguments[i]);
	call_store(hit, &call);
}

/* Keeps those that the loader has chosen, if any. */
static __always_inline void call_begin_keeping(const struct hit *hit,
					       const struct kept_arguments *kept)
{
	struct call_in_progress call = {};

#pragma unroll
	for (u32 i = 0; i < CALL_ARGUMENTS; i++) {
		if (kept && i < kept->count &&
		    !hit_fetch(hit, kept->sources[i], &call.arguments[i])) {
			lose(LOSS_UNMATCHED);
			return;
		}
	}
	call_store(hit, &call);
}

/*
 * A function that others jump to also returns from calls of its own, and a caller may get to the
 * instruction after a call without making it.
 */
static __always_inline bool hit_ends(const struct hit *hit, const struct call_in_progress *call,
				     u64 frame)
{
	u64 left;

	if (!(hit->tag & (HIT_AFTER_CALL | HIT_BEFORE_CALL)))
		return hit->form < FORM_USER_REGISTERS ||
		       hit_return_address(hit) == call->return_address;
	if (!(hit->tag & HIT_AFTER_CALL) || hit_word(hit, REGISTER_PC) != call->return_address)
		return false;
	if (!RETURN_ADDRESS_SIZE)
		return hit_return_address(hit) == call->return_address;
	/* It is still below the stack, unless the kernel has made a call of a probed nop. */
	bpf_probe_read_user(&left, sizeof(left), (void *)frame);
	return left == call->return_address || left == call->return_address + NOP_CALL_SIZE;
}

/* False if this ends no call that was seen to begin, or the window has closed. */
static __always_inline bool call_end(const struct hit *hit, struct call_in_progress *call)
{
	struct call_key key;
	struct call_in_progress *found;

	call_identify(&key, hit, true);
	found = bpf_map_lookup_elem(&calls_in_progress, &key);
	if (!found)
		return false;
	if (!hit_ends(hit, found, key.frame)) {
		/* Another call takes its frame. */
		if (hit->tag & HIT_BEFORE_CALL && window.open &&
		    !bpf_map_delete_elem(&calls_in_progress, &key))
			lose(LOSS_UNMATCHED);
		return false;
	}
	if (!window.open) {
		found->ended_late = true;
		return false;
	}
	*call = *found;
	bpf_map_delete_elem(&calls_in_progress, &key);
	return true;
}

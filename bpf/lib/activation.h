/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Pairs each call's return with its entry. A call is known by its place on its stack, so recursion,
 * threads and interrupts need no care, and one that never returns misleads no other.
 */
#pragma once

#include "bpf/lib/hit.h"

#define GO_STACK_TOP_OFFSET 8 /* in a goroutine's struct */

struct activation_key {
	u64 owner, frame, id;
};

struct activation {
	u64 since, return_address;
	u64 arguments[ACTIVATION_ARGUMENTS];
};

GROWING_MAP(activations, struct activation_key, struct activation, 65536);

/* A goroutine moves between threads, and its stack moves as it grows. */
static __always_inline void activation_identify(struct activation_key *key, const struct hit *hit,
						bool on_return)
{
	u64 goroutine, top = 0;

	*key = (struct activation_key){ bpf_get_current_pid_tgid(), hit->context, hit->id };
	/* fentry and fexit have their context in the same place. */
	if (hit->form == FORM_WORDS)
		return;
	key->frame = hit_word(hit, REGISTER_SP);
	if (hit->form == FORM_KERNEL_REGISTERS && on_return)
		key->frame -= RETURN_ADDRESS_SIZE;
	if (hit->form != FORM_GO_REGISTERS)
		return;
	goroutine = hit_word(hit, REGISTER_GOROUTINE);
	bpf_probe_read_user(&top, sizeof(top), (void *)(goroutine + GO_STACK_TOP_OFFSET));
	key->id |= key->owner >> 32 << 32;
	key->owner = goroutine;
	key->frame = top - key->frame;
}

/* Keeps the first `arguments` arguments for the return. */
static __always_inline void activation_begin(const struct hit *hit, u32 arguments)
{
	struct activation call = {};
	struct activation_key key;

	activation_identify(&key, hit, false);
#pragma unroll
	for (u32 i = 0; i < ACTIVATION_ARGUMENTS; i++)
		if (i < arguments)
			hit_argument(hit, i, &call.arguments[i]);
	if (hit->form >= FORM_USER_REGISTERS)
		call.return_address = hit_return_address(hit);
	call.since = bpf_ktime_get_ns();
	if (!bpf_map_update_elem(&activations, &key, &call, BPF_NOEXIST))
		return;
	/* The last call from here left in some other way. */
	if (map_store(&activations, &key, &call))
		lose(LOSS_UNMATCHED);
}

/* False if this return ends no call that was seen to begin. */
static __always_inline bool activation_end(const struct hit *hit, struct activation *call)
{
	struct activation_key key;
	struct activation *found;

	activation_identify(&key, hit, true);
	found = bpf_map_lookup_elem(&activations, &key);
	/* A function that others jump to also returns from calls of its own. */
	if (!found ||
	    (hit->form >= FORM_USER_REGISTERS && found->return_address != hit_return_address(hit)))
		return false;
	*call = *found;
	bpf_map_delete_elem(&activations, &key);
	return true;
}

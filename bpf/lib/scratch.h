/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Working memory too large for the BPF stack. The kernel never lets a tracepoint's program preempt
 * itself on one CPU, so each program gets a slot of its own on each CPU, its cpu_slot. But before
 * 6.1, one whose tracepoint can fire in an interrupt can interrupt itself: see stack_take(), and
 * scratch_acquire.h.
 */
#pragma once

#include "bpf/lib/base.h"

/*
 * Defines name_slot(cpu_slot) and name_at(slot) over `struct name`. The loader gives a map named
 * *_scratch its entries once for each CPU, and one more: slot 0, for iterators.
 */
#define SCRATCH(name, cpu_slots)                                                                 \
	struct {                                                                                 \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                \
		__uint(key_size, sizeof(u32));                                                   \
		__uint(value_size, sizeof(struct name));                                         \
		__uint(max_entries, cpu_slots);                                                  \
	} name##_scratch SEC(".maps");                                                           \
                                                                                                 \
	static __always_inline u32 name##_slot(u32 cpu_slot)                                     \
	{                                                                                        \
		return 1 +                                                                       \
		       bpf_get_smp_processor_id() * (load_config.scratch_slots ?: (cpu_slots)) + \
		       cpu_slot;                                                                 \
	}                                                                                        \
                                                                                                 \
	static __always_inline struct name *name##_at(u32 slot)                                  \
	{                                                                                        \
		return bpf_map_lookup_elem(&name##_scratch, &slot);                              \
	}

#define ITERATOR_SLOT 0

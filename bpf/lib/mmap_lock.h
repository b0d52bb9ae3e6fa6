/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For tools that go on to read a process's memory, and must not hang with it. */
#pragma once

#include "bpf/lib/base.h"

/* In rw_semaphore.count: a writer holds it, or somebody waits for it. */
#define RWSEM_CONTENDED 0x3

/* Whether a reader of this memory map would have to wait for a writer. */
static __always_inline bool mmap_is_contended(u64 mm)
{
	struct mm_struct___counted_lock *counted = (void *)mm;
	struct mm_struct___rt_lock *rt = (void *)mm;

	if (bpf_core_field_exists(counted->mmap_lock.count))
		return BPF_CORE_READ(counted, mmap_lock.count.counter) & RWSEM_CONTENDED;
	return BPF_CORE_READ(rt, mmap_lock.rwbase.rtmutex.owner);
}

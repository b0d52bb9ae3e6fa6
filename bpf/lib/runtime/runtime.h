/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the BPF side of every runtime uses. */
#pragma once

#include "bpf/lib/stack/capture.h"

/* Constant at load time, so the verifier drops the code of a runtime that is off. */
static __always_inline bool runtime_is_on(enum runtime_id id)
{
	return stacks.runtimes & 1ULL << id;
}

/* Each global function of a runtime starts with this, as older verifiers check even unused ones. */
static __always_inline struct capture *runtime_capture(u32 slot, enum runtime_id id)
{
	return runtime_is_on(id) ? capture_at(slot) : NULL;
}

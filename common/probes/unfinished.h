/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The calls whose return has not been seen when the window closes. */
#pragma once

#include "bpf/abi/call_in_progress.h"
#include "common/loader/object.h"

struct unfinished_calls {
	u64_vec in_flight; /* when each began */
	u64 abandoned;	   /* these will never be seen to return */
};

/* Whether its thread has exited, or its frame has been overwritten. */
bool call_is_abandoned(const struct call_key *key, const struct call_in_progress *call);
/* Adds to `calls`. The caller frees `in_flight`, even after a failure. */
int unfinished_calls_read(const struct object *object, struct unfinished_calls *calls);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/argument.h"

#define PAIR_KEY_SIZE_MAX 128

/* Whose starts an end may be paired with. */
enum pair_owner {
	PAIR_IN_THREAD,
	PAIR_IN_GOROUTINE,
	PAIR_IN_PROCESS,
	PAIR_ANYWHERE,
};

struct probelat_config {
	u64 expire_ns;
	u32 owner;
	u32 key_size; /* of the user's key */
};

/* The map's keys stop after the part of `values` that is used. */
struct pair_key {
	u64 owner;
	u64 values[PAIR_KEY_SIZE_MAX / sizeof(u64)];
};

struct pair_start {
	u64 since;
	u64 task; /* the thread, or a goroutine's process, that alone can end it; or 0 */
};

/* What an attach point does as START, or as END. */
struct pair_role {
	u32 first_op;
	bool applies, has_ops;
};

/* By attach point. */
struct probelat_plan {
	struct pair_role start, end;
	bool on_return;
	struct kept_arguments kept;
};

struct probelat_totals {
	u64 replaced, expired, lone_ends, unreadable;
};

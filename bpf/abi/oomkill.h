/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

/* The header is the victim's. Sizes are in pages. */
struct oom_event {
	struct event_header header, trigger;
	u64 anonymous, file, shared, virtual;
	u64 cgroup;
	u64 limit_cgroup, limit; /* 0 if the host ran out */
	u32 uid;
	s32 score_adjustment;
};

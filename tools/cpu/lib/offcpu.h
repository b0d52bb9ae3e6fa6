/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/cpu/offcpu.h, for each tool that measures time off CPU. */
#pragma once

#include "bpf/abi/offcpu.h"
#include "common/run/stacks.h"

struct offcpu {
	struct offcpu_config config;
	bool user_threads_only, kernel_threads_only;
	struct opt_number min_us, max_us, state_mask;
};

DECLARE_PART(offcpu, struct offcpu);

#define OFFCPU_OPT_EXACT(type, member)     \
	OPT_FLAG(0, "exact", type, member, \
		 "take the stack of every wait, not a sample of those under 1 ms")

/* offcputime's object, which also serves the tools that name wakers. */
extern const struct object_image offcputime_image;

/* The state and the descriptor's fields that are the same for each tool built on that object. */
struct offcpu_tool_state {
	struct offcpu offcpu;
};

#define OFFCPU_TOOL                                                            \
	.shape = &stack_shape, .takes_stacks = true, .bpf = &offcputime_image, \
	.state_size = sizeof(struct offcpu_tool_state),                        \
	.parts = PARTS(PART(offcpu, struct offcpu_tool_state, offcpu))

#define OFFCPU_IF_EMPTY \
	"a thread that keeps running has none, and waits under 1 ms are sampled: try --exact, or profile"

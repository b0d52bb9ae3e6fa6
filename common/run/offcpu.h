/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/offcpu.h, for each tool that measures time off CPU. */
#pragma once

#include "bpf/lib/shared/offcpu.h"
#include "common/run/stacks.h"

/* A tool's state starts with this. */
struct offcpu {
	struct offcpu_config config;
	bool user_threads_only, kernel_threads_only;
	struct opt_number min_us, max_us, state_mask;
};

#define OFFCPU_OPT_EXACT(type, member)     \
	OPT_FLAG(0, "exact", type, member, \
		 "take the stack of every wait, not a sample of those under 1 ms")

extern const struct opt offcpu_opts[];
/* offcputime's object, which also serves the tools that name wakers. */
extern const struct bpf_image offcputime_image;

int offcpu_prepare(struct job *job);
int offcpu_configure(struct job *job);
int offcpu_begin(struct job *job);
int offcpu_flush(struct job *job);

/* The part of a descriptor that is the same for each tool built on offcputime_image. */
#define OFFCPU_TOOL                                                            \
	.shape = &stack_shape, .takes_stacks = true, .bpf = &offcputime_image, \
	.opts = offcpu_opts, .state_size = sizeof(struct offcpu),              \
	.stages = { .prepare = offcpu_prepare,                                 \
		    .configure = offcpu_configure,                             \
		    .begin = offcpu_begin,                                     \
		    .flush = offcpu_flush }

#define OFFCPU_IF_EMPTY \
	"a thread that keeps running has none, and waits under 1 ms are sampled: try --exact, or profile"

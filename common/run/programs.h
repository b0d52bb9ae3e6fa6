/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/expr.h: a compiled program for each of a run's targets. */
#pragma once

#include "common/expr/message.h"
#include "common/run/probes.h"
#include "common/sym/walk.h"

struct programs {
	VEC(struct expr_program) by_target;
	/* For naming addresses. */
	struct kallsyms kallsyms;
	struct modules modules;
	mapping_vec mappings;
	u32 mapped_pid, pid;
	u64 mapped_at;
};

/* Compiles each target's operand, with the rest of the request, and makes its id its index. */
int programs_compile(struct programs *programs, struct job *job, struct expr_request request);
/* What a record holds, ready to be written. */
struct fetched programs_fetched(struct programs *programs, const struct expr_record *record,
				u32 pid);
void programs_free(struct programs *programs);

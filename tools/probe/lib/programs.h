/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/probe/expr.h: a compiled program for each of a run's attach points. */
#pragma once

#include "common/expr/message.h"
#include "common/sym/kallsyms.h"
#include "common/sym/proc_maps.h"
#include "tools/lib/probes.h"

struct programs {
	VEC(struct expr_program) by_point;
	const char *const *keys_by_operand; /* if set, in place of the request's keys */
	/* For naming addresses. */
	struct kallsyms kallsyms;
	struct modules modules;
	mapping_vec mappings;
	u32 mapped_pid, pid;
	u64 mapped_at;
};

struct expr_point programs_expr_point(const struct attach_point *point);
/* Tells the user what is shown of a clone's arguments and result. */
void programs_note_clone(struct job *job, const struct attach_point *point);
/*
 * Compiles the operand of each attach point from `first` on, with the rest of the request, and
 * makes its id the index of its program.
 */
int programs_compile(struct programs *programs, struct job *job, struct expr_request request,
		     size_t first);
/* Keeps the first few. */
void programs_truncate(struct programs *programs, size_t count);
/* How many operations the run's programs can come to. */
u32 programs_op_capacity(const struct programs *programs, struct job *job);
/* What a record holds, ready to be written. */
struct fetched programs_fetched(struct programs *programs, const struct expr_record *record,
				u32 pid);
void programs_free(struct programs *programs);

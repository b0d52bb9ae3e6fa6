/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the loader tells each copy of a template program: see common/probes/instance.h. */
#pragma once

#include "bpf/abi/types.h"

#define CALL_ARGUMENTS 6
#define ATTACH_POINTS_MAX 4096

/* What a program's context is. */
enum hit_form {
	FORM_WORDS,  /* the arguments, and then any result: fentry, fexit, a raw tracepoint */
	FORM_RECORD, /* a tracepoint's, as tracefs describes it */
	FORM_KERNEL_REGISTERS,
	FORM_USER_REGISTERS,
	FORM_GO_REGISTERS,
};

/* The loader replaces the constant INSTANCE_MARK + FIELD wherever the code has it. */
#define INSTANCE_MARK 0x1b9f11e7a5ce0000ULL

enum instance_field {
	INSTANCE_FORM,
	INSTANCE_TAG,
	INSTANCE_WORDS, /* that the arguments take */
	INSTANCE_FIELDS
};

/*
 * Each attachment has a tag. From the lowest bits: its attach point's id, the number under which
 * that attach point's calls are followed, and flags.
 */
#define TAG_BITS 12
#define TAG_MASK ((1U << TAG_BITS) - 1)

enum hit_flags {
	/* For on_entry: see bpf/probe/call_start.h. */
	HIT_SETS_MARK = 1 << 2 * TAG_BITS,
	HIT_TAKES_MARK = HIT_SETS_MARK << 1,
	HIT_NO_CALL = HIT_SETS_MARK << 2,
	/* For on_return, in a caller: a call has just returned here, or one is about to be made. */
	HIT_AFTER_CALL = HIT_SETS_MARK << 3,
	HIT_BEFORE_CALL = HIT_SETS_MARK << 4,
};

/* In place of a tag: each attachment has its own. */
#define TAG_BY_COOKIE 0xffffffffU

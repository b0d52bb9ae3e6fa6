/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the loader tells each copy of a template program: see common/trace/instance.h. */
#pragma once

#include "bpf/lib/shared/types.h"

#define HIT_ARGUMENTS_MAX 12
#define ACTIVATION_ARGUMENTS 6
#define TARGETS_MAX 4096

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
	INSTANCE_ID,
	INSTANCE_WORDS, /* that the arguments take */
	INSTANCE_FIELDS
};

/* In place of an id: each attachment has its own. */
#define ID_BY_COOKIE 0xffffffffU

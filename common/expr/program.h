/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Compiles what follows a probe's name, for one place where it fires: docs/tools/trace.md. */
#pragma once

#include "bpf/lib/shared/expr.h"
#include "common/base/vec.h"
#include "common/expr/btf.h"
#include "common/expr/spec.h"

#define EXPR_NESTING_MAX 32

/* What is known of a place. */
struct expr_place {
	const char *name;
	enum probe_kind kind;
	bool on_return;
	const struct btf_source *types;
	u32 prototype;	      /* 0 if it is unknown. A tracepoint's starts with the kernel's own */
	const char *format;   /* of a tracepoint's record, which then takes the place of that */
	const char *operands; /* of a USDT probe */
	u64 address;
	u64 (*find_symbol)(const void *context, const char *name);
	const void *context;
};

struct expr_request {
	const char *text;    /* the whole probe, from its name on */
	const char *keys;    /* if set, these take the place of its message */
	const char *measure; /* or NULL */
	u32 string_size;
};

enum item_style {
	ITEM_SIGNED,
	ITEM_UNSIGNED,
	ITEM_POINTER,
	ITEM_REAL,
	ITEM_TEXT,
	ITEM_KERNEL_SYMBOL,
	ITEM_USER_SYMBOL,
	ITEM_FUNCTION, /* the place's name, which takes no data */
};

/* A value in the data. */
struct expr_item {
	enum item_style style;
	u32 place, size; /* of a text, its longest whole length */
	/* In a message: the text before it, and how printf would write it. */
	size_t literal_end;
	char conversion;
	bool left, zeros, alternate, plus;
	int width, precision;
};

struct expr_program {
	VEC(struct expr_op) ops;
	VEC(struct expr_item) items;
	struct buf literals;
	u32 data_size;
};

/* Call program_free() even after a failure. */
int program_compile(struct expr_program *program, const struct expr_request *request,
		    const struct expr_place *place);
void program_free(struct expr_program *program);
/* Splits a list of expressions at the commas that are not within one. */
void expressions_split(const char *list, string_vec *expressions);

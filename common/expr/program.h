/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Compiles what follows a probe's name, for one of its attach points: docs/tools/trace.md. */
#pragma once

#include "bpf/abi/expr.h"
#include "common/base/vec.h"
#include "common/expr/btf.h"
#include "common/expr/spec.h"
#include "common/record/dwarf_facts.h"

#define EXPR_NESTING_MAX 32

/* What is known of an attach point. */
struct expr_point {
	const char *name;
	enum probe_kind kind;
	bool on_return;
	const struct expr_btf_source *types;
	u32 prototype;	      /* 0 if it is unknown. A tracepoint's starts with the kernel's own */
	const char *format;   /* of a tracepoint's record, which then takes the place of that */
	const char *operands; /* of a USDT probe */
	u64 address;
	u64 (*find_symbol)(const void *context, const char *name);
	const void *context;
	bool is_arm64;
	bool is_go, is_go_assembly;
	bool is_clone; /* so its arguments and result are not where its parameters would be */

	/* With DWARF. The functions take `context`. */
	dwarf_ask_fn *ask;
	u64 (*find_slot)(const void *context, u64 variable); /* the linker's for it, or 0 */
	u32 topic, line; /* the question that finds its variables */
	const char *source_name;
	u64 probe_address;
	bool has_own_signature; /* it is a clone, under whichever name */
	bool is_inner;		/* it is past its function's first instruction */
	bool has_cfa;
	u32 cfa_register;
	s64 cfa_offset;
};

struct expr_request {
	const char *text;			 /* the whole probe, from its name on */
	const char *keys;			 /* if set, these take the place of its message */
	const char *measures[EXPR_MEASURES_MAX]; /* up to the first that is NULL */
	u32 string_size;
	bool tolerates_lack; /* a variable that is not there fails when it is read */
};

enum item_style {
	ITEM_SIGNED,
	ITEM_UNSIGNED,
	ITEM_POINTER,
	ITEM_REAL,
	ITEM_TEXT,
	ITEM_KERNEL_SYMBOL,
	ITEM_USER_SYMBOL,
	ITEM_FUNCTION, /* the attach point's name, which takes no data */
	ITEM_ENUM,
};

/* A value in the data. */
struct expr_item {
	enum item_style style;
	u32 offset, size; /* of a text, its longest whole length */
	/* In a message: the text before it, and how printf would write it. */
	size_t literal_end;
	char conversion;
	bool left, zeros, alternate, plus;
	int width, precision;
	bool is_lacking; /* it needs a variable that is not there */
	bool is_signed;	 /* of an enum, whose names are these of the program's */
	u32 first_name, nr_names;
};

struct enumerator {
	u64 value;
	char *name;
};

struct expr_program {
	VEC(struct expr_op) ops;
	VEC(struct expr_item) items;
	struct buf literals;
	u32 data_size;
	struct kept_arguments kept; /* if it runs at a return */
	bool reads_call;	    /* a function's arguments or result */
	string_vec notes;
	VEC(struct enumerator) enumerators;
	char *lack; /* the first variable that is not there, and why; or NULL */
};

/* A function's first arguments and its result, as plain numbers. */
struct call_layout {
	struct kept_arguments kept;
	/* In bytes; 0 for what cannot be shown so. */
	u8 sizes[CALL_ARGUMENTS], result_size;
};

/* Anywhere after the probe's name. */
bool expr_request_mentions(const struct expr_request *request, const char *word);
/* Call program_free() even after a failure. */
int program_compile(struct expr_program *program, const struct expr_request *request,
		    const struct expr_point *point);
void program_free(struct expr_program *program);
/* Appends a user function's declaration, if its DWARF has one. */
bool expr_point_declare(const struct expr_point *point, struct buf *out);
/* Of `count` arguments, or as many as it is known to have. */
struct call_layout call_layout_of(const struct expr_point *point, u32 count);

/* What a function returns in its result's register. */
struct call_result {
	u8 size; /* 0 if that is no integer or pointer */
	bool is_untyped, is_signed, is_pointer;
	const char *no_dwarf; /* why DWARF could not give its type, if that is so */
};

/* By the kernel's BTF, or a program's DWARF. */
struct call_result call_result_of(const struct expr_point *point);

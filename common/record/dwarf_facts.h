/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a probe asks the reader of a file's DWARF, and the list of facts that is each answer. The
 * file may have taken its reader over, so any fact can come in any order, with any numbers.
 */
#pragma once

#include "common/base/buf.h"
#include "common/base/cursor.h"
#include "common/base/vec.h"

#define DWARF_NAME_SIZE 1024
#define DWARF_FACTS_MAX 65535

/* The first four give a DWARF_FUNCTION and its variables, each followed by its pieces. */
enum dwarf_topic {
	ASK_AT_ENTRY,
	ASK_AT_OFFSET,
	ASK_AT_LINE,	/* `number`, of the source file `name` */
	ASK_AT_COPY,	/* where the inlined function `name` starts */
	ASK_GLOBAL,	/* a variable or enumerator, as the code at the address sees that name */
	ASK_TYPE,	/* by its id, which lasts as long as the reader */
	ASK_TYPE_NAMED, /* with a BTF kind */
	ASK_LINE,	/* the addresses for ASK_AT_LINE, or else lines near it */
	ASK_COPIES,	/* those for ASK_AT_COPY */
};

struct dwarf_question {
	u32 topic, number;
	u64 address;
	char name[DWARF_NAME_SIZE];
};

enum dwarf_tag {
	DWARF_FUNCTION, /* `type` is its result's */
	DWARF_PARAMETER,
	DWARF_RESULT, /* one of Go's */
	DWARF_VARIABLE,
	DWARF_PIECE,  /* `size` bytes, or with 0 all; `type` is a base, and `value` an offset */
	DWARF_TYPE,   /* `kind` is BTF's; an array has `value` elements */
	DWARF_MEMBER, /* at bit `value`; a bit field has a `size` */
	DWARF_ENUMERATOR,
	DWARF_ADDRESS,
	DWARF_NEAR_LINE,
};

enum dwarf_flags {
	/* Of a function. */
	DWARF_AT_ENTRY = 1,
	DWARF_KEEPS_CONVENTION = 2,
	DWARF_VARIADIC = 4,
	DWARF_ALSO_INLINED = 8,
	/* Of a type. */
	DWARF_SIGNED = 1,
	DWARF_HAS_REAL = 2,
	DWARF_BY_REFERENCE = 4, /* a class that C++ does not copy into registers */
	/* Of a line's address: more of its code lies elsewhere, and may run without this. */
	DWARF_SCATTERED = 1,
};

enum piece_kind {
	PIECE_VALUE,	/* it is the base plus the offset */
	PIECE_MEMORY,	/* it lies there */
	PIECE_INDIRECT, /* its address lies there */
	PIECE_OPTIMISED_OUT,
	PIECE_IN_PROLOGUE,
	PIECE_COMPUTED,
	PIECE_THREAD_LOCAL,
	PIECE_AMBIGUOUS,
	PIECE_DECLARED, /* only a symbol can tell where it is */
	PIECE_KINDS
};

/* Any lower base is a register, by its number in DWARF. */
enum piece_base {
	BASE_ZERO = 1 << 16,
	BASE_CFA,
	BASE_FILE, /* where the file's address 0 is loaded */
};

struct dwarf_fact {
	u8 tag, kind;
	u16 flags;
	u32 type, size, padding;
	u64 value;
	const char *name;
};

struct dwarf_answer {
	struct buf bytes;
	VEC(struct dwarf_fact) facts; /* whose names lie in those */
};

/* A failure leaves no facts, and returns its reason, which lasts. */
typedef const char *dwarf_ask_fn(void *context, const struct dwarf_question *question,
				 struct dwarf_answer *answer);

struct dwarf_question dwarf_question(u32 topic, u64 address, u32 number, const char *name);
void dwarf_fact_write(struct buf *out, struct dwarf_fact fact);
/* Makes the facts from the bytes. */
bool dwarf_answer_parse(struct dwarf_answer *answer);
void dwarf_answer_free(struct dwarf_answer *answer);

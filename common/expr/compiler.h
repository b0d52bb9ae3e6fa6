/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * For the compiler's own files. It makes one pass, and leaves each value in the register of its
 * depth. After the first error the text seems to have ended, so that every loop stops.
 */
#pragma once

#include "common/base/error.h"
#include "common/expr/program.h"

#define NAME_SIZE 128
#define PARAMETERS_MAX 64

enum type_kind {
	TYPE_VOID,
	TYPE_UNTYPED, /* a register whose contents nothing describes */
	TYPE_INTEGER,
	TYPE_REAL,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_RECORD,
};

struct type {
	enum type_kind kind;
	u32 size; /* 0 for an array of unknown length */
	bool is_signed;
	u32 id;			    /* of a record, in the BTF */
	const struct type *element; /* of a pointer or an array */
};

struct value {
	const struct type *type;
	const char *where; /* in the text */
	bool in_memory;	   /* at the register's address plus `offset` */
	bool from_user;
	bool is_constant; /* `constant`, by the last operation alone */
	bool is_literal;  /* the string at `where`, which takes no operation */
	u64 offset, constant;
	u32 bit_offset, bit_size;
};

struct parameter {
	char name[NAME_SIZE];
	const struct type *type;
	enum {
		BY_REGISTER,
		BY_FIELD,
		BY_LOCATOR,
		BY_RELATIVE_LOCATOR,
		BY_OPERAND
	} way;
	u32 position; /* a register's number, or an offset in the record or in the operands */
	u32 size;
};

struct compiler {
	const struct expr_request *request;
	const struct expr_place *place;
	struct expr_program *program;
	const char *text, *at;
	int err, nesting;
	VEC(struct type *) types;
	VEC(struct parameter) parameters;
	const struct type *result; /* NULL if it has none */
	bool declared;		   /* its parameters are known */
};

/* scan.c */

#define complain(compiler, where, ...) \
	((compiler)->err ? false : (error_set(__VA_ARGS__), compiler_stop(compiler, where)))
/* Returns true, for the caller to add a fix. */
bool compiler_stop(struct compiler *compiler, const char *where);
/* These skip spaces first. */
const char *scan_place(struct compiler *compiler);
bool scan_accept(struct compiler *compiler, const char *symbol);
void scan_expect(struct compiler *compiler, const char *symbol);
bool scan_name(struct compiler *compiler, char name[NAME_SIZE]);
bool scan_number(struct compiler *compiler, u64 *number);
/* Appends what is between the quotes. */
void scan_string(struct compiler *compiler, struct buf *out);

/* type.c */

extern const struct type type_void, type_untyped, type_long, type_unsigned_long, type_char;

const struct type *type_make(struct compiler *compiler, struct type type);
const struct type *type_pointer(struct compiler *compiler, const struct type *element);
const struct type *type_integer(struct compiler *compiler, u32 size, bool is_signed);
const struct type *type_from_btf(struct compiler *compiler, u32 id);
/* Reads a C type, or gives NULL and reads nothing. A lone typedef counts only if `trusting`. */
const struct type *type_parse(struct compiler *compiler, bool trusting);
bool type_is_text(const struct type *type);

/* value.c */

void emit(struct compiler *compiler, u32 at, struct expr_op op);
struct value value_constant(struct compiler *compiler, u32 at, u64 constant);
/* Leaves a number in the register: for an array, its address. */
struct value value_load(struct compiler *compiler, u32 at, struct value value);
struct value value_address(struct compiler *compiler, u32 at, struct value value);
struct value value_cast(struct compiler *compiler, u32 at, struct value value,
			const struct type *type);
struct value value_dereference(struct compiler *compiler, u32 at, struct value value);
struct value value_member(struct compiler *compiler, struct value record, const char *name,
			  const char *where);
/* Both are loaded; the right one is in the next register. */
struct value value_combine(struct compiler *compiler, u32 at, u32 code, struct value left,
			   struct value right);
/* Compares the string that register `from` leads to with a literal. */
struct value value_match(struct compiler *compiler, u32 at, u32 from, struct value text,
			 struct value literal, bool whole);

/* names.c */

void parameters_declare(struct compiler *compiler);
/* Reads "(int fd, char *buf)" if that comes next. */
void parameters_parse(struct compiler *compiler);
bool name_is_known(const struct compiler *compiler, const char *name);
struct value name_value(struct compiler *compiler, u32 at, const char *name, const char *where);

/* operand.c */

void operands_declare(struct compiler *compiler);
void operand_fetch(struct compiler *compiler, u32 at, const struct parameter *parameter);

/* expression.c */

struct value expression_parse(struct compiler *compiler, u32 at);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * For the compiler's own files. It makes one pass, and leaves each value in the register of its
 * depth. After the first error the text seems to have ended, so that every loop stops.
 */
#pragma once

#include "common/base/dict.h"
#include "common/base/error.h"
#include "common/expr/program.h"

#define NAME_SIZE 128
#define PIECES_MAX 32
#define STACK_OFFSET_MAX 0xfff0
#define PARAMETERS_MAX 64
#define UNTYPED_ARGUMENTS 16 /* of a function whose parameters are not all known */

enum type_kind {
	TYPE_VOID,
	TYPE_UNTYPED, /* a register whose contents nothing describes */
	TYPE_INTEGER,
	TYPE_INT128,
	TYPE_REAL,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_RECORD,
};

struct type {
	enum type_kind kind;
	u32 size; /* 0 for an array of unknown length */
	bool is_signed;
	u32 id;			    /* of a record or an enum, in the BTF */
	const struct type *element; /* of a pointer or an array */
	bool is_long;		    /* it has 4 bytes in a 32-bit program */
	bool is_internal;	    /* a record that the kernel does not share with programs */
	/* Of a program's own records. */
	bool is_string; /* an address and a length, as in Go and Rust */
	bool has_real, by_reference;
	const char *missing_at; /* where the text names one that is not known */
};

struct value {
	const struct type *type;
	const char *where; /* in the text */
	bool in_memory;	   /* at the register's address plus `offset` */
	bool from_user;
	bool is_constant; /* `constant`, by the last operation alone */
	bool is_literal;  /* the string at `where`, which takes no operation */
	bool has_length;  /* a string, whose length is in the next register */
	u64 offset, constant;
	u32 bit_offset, bit_size;
	/* What DWARF says of an untyped argN or retval. It settles only what would be in doubt. */
	const struct type *declared;
};

enum convention_id {
	CONVENTION_C,
	CONVENTION_GO,
	CONVENTION_GO_ASSEMBLY,
	CONVENTION_SYSCALL, /* that of the call behind a wrapper, such as __x64_sys_read */
	CONVENTION_SYSCALL_32,
};

/* Why a parameter cannot be read. The cause follows its name. */
struct obstacle {
	const char *cause, *fix;
};

struct parameter {
	char name[NAME_SIZE];
	const struct type *type;
	enum {
		BY_CONVENTION,
		BY_FIELD,
		BY_LOCATOR,
		BY_RELATIVE_LOCATOR,
		BY_OPERAND
	} way;
	u32 position; /* the words of those before it, or an offset in the record or the operands */
	u32 size;
	struct argument_source sources[2]; /* of its first word, and of a second register */
	bool is_indirect;		   /* that word is the address of a copy */
	const struct obstacle *obstacle;
};

/* What has been learnt of a program's DWARF. */
struct own {
	struct expr_point point; /* the compiler's, whose types are these and the kernel's */
	struct expr_btf_source source;
	const struct expr_btf_source *kernel;
	struct dict types, texts;
	struct dwarf_answer scope;
	bool has_scope;
	size_t bytes;
	const char *failure; /* why a question had no answer */
};

struct piece {
	u64 offset, size; /* in its variable; a size of 0 is all of that */
	u32 kind, base;
	u64 value;
};

struct located {
	const char *name, *where;
	const struct type *type;
	struct piece pieces[PIECES_MAX];
	u32 count;
	bool is_result; /* it is read at the return, and not kept from the entry */
};

struct compiler {
	const struct expr_request *request;
	const struct expr_point *point;
	struct expr_program *program;
	const char *text, *at;
	int err, nesting;
	VEC(struct type *) types;
	VEC(struct parameter) parameters;
	const struct type *result; /* NULL if it has none */
	size_t nr_declared;	   /* of the parameters; the rest have no type */
	u32 nr_words;		   /* that the kernel's prototype has room for */
	enum convention_id convention;
	bool in_signature, has_signature;
	struct own *own;   /* NULL in the kernel */
	u32 expected_enum; /* of the left side of a comparison */
	bool item_lacks;
};

/* scan.c */

#define complain(compiler, where, ...) \
	((compiler)->err ? false : (error_set(__VA_ARGS__), compiler_stop(compiler, where)))
/* Returns true, for the caller to add a fix. */
bool compiler_stop(struct compiler *compiler, const char *where);
/* Tells the user of a doubt that is no mistake. */
void compiler_note(struct compiler *compiler, char *text);
/* These skip spaces first. */
const char *scan_position(struct compiler *compiler);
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
/* As a 32-bit program has it. */
const struct type *type_narrow(struct compiler *compiler, const struct type *type);

/* user_types.c */

/* The type that the C library gives a name, or NULL. */
const struct type *user_types_typedef(const struct expr_point *point, const char *name);
/* Whether one of the kernel's typedefs means the same in any program. */
bool user_types_is_shared(const char *name);
/* The kernel's name for a struct that programs lay out as it does, or NULL. */
const char *user_types_shared_struct(const char *name);

/* own_types.c */

void own_open(struct compiler *compiler);
void own_close(struct compiler *compiler);
/* True if the answer has any facts. */
bool own_ask(struct compiler *compiler, u32 topic, u32 number, const char *name,
	     struct dwarf_answer *answer);
/* The id in the BTF, from that in a fact. */
u32 own_id(u32 id);
bool own_has_id(u32 id);
u32 own_flags(struct compiler *compiler, u32 id);
u32 own_find_type(struct compiler *compiler, const char *name, u32 kind);
/* The first fact of own->scope, or NULL. */
const struct dwarf_fact *own_function(struct compiler *compiler);

/* variable.c: these two are false, and read nothing, if the DWARF gives the name no meaning. */

bool variable_value(struct compiler *compiler, u32 at, const char *name, const char *where,
		    struct value *value);
bool variable_result(struct compiler *compiler, u32 at, const char *name, const char *where,
		     struct value *value);
bool variable_is_local(struct compiler *compiler, const char *name);
void variable_list(struct compiler *compiler, struct buf *names);

/* location.c */

/* Reads any ".field" that follows, too. */
struct value location_value(struct compiler *compiler, u32 at, const struct located *variable);
/* Go leaves it out of a struct's pieces, which are one for each number or pointer. */
void location_add_go_padding(struct compiler *compiler, struct located *variable);
void location_of_go_result(struct compiler *compiler, const struct dwarf_fact *result,
			   struct located *variable);

/* value.c */

void compiler_emit(struct compiler *compiler, u32 at, struct expr_op op);
struct value value_constant(struct compiler *compiler, u32 at, u64 constant);
/* Keeps `bits` bits from bit `low` on. */
void value_emit_field(struct compiler *compiler, u32 at, u32 low, u32 bits, bool is_signed);
/* Leaves a number in the register: for an array, its address. */
struct value value_load(struct compiler *compiler, u32 at, struct value value);
struct value value_address(struct compiler *compiler, u32 at, struct value value);
struct value value_cast(struct compiler *compiler, u32 at, struct value value,
			const struct type *type);
/* Gives an untyped value its declared type, if that is of this kind. */
struct value value_as_declared(struct compiler *compiler, u32 at, struct value value,
			       enum type_kind kind);
struct value value_dereference(struct compiler *compiler, u32 at, struct value value);
struct value value_member(struct compiler *compiler, struct value record, const char *name,
			  const char *where);
/* For a loaded value whose sign matters, though it may have no type. */
void value_settle_sign(struct compiler *compiler, u32 at, struct value value);
/* Both are loaded; the right one is in the next register. */
struct value value_combine(struct compiler *compiler, u32 at, u32 code, struct value left,
			   struct value right);
/* Compares the string that register `from` leads to with a literal. */
struct value value_match(struct compiler *compiler, u32 at, u32 from, struct value text,
			 struct value literal, bool whole);

/* parameters.c */

void parameters_declare(struct compiler *compiler);
/* Reads "(int fd, char *buf)" if that comes next. */
void parameters_parse(struct compiler *compiler);
/* Frees those, and every type. */
void parameters_free(struct compiler *compiler);

/* convention.c */

extern const struct obstacle in_real_register;

enum convention_id convention_of_kernel_function(const char *name);
/* Gives each parameter its sources, or an obstacle. */
void convention_place(struct compiler *compiler);
struct argument_source convention_first_register(const struct expr_point *point);
struct argument_source convention_source(const struct parameter *parameter, u32 word);

/* argument.c */

/* At a return, it is the word that the entry found. */
void argument_fetch(struct compiler *compiler, u32 at, struct argument_source source,
		    const char *where);
struct value argument_in_word(struct compiler *compiler, u32 at, struct value value);
struct value argument_members(struct compiler *compiler, struct value value);
struct value argument_value(struct compiler *compiler, u32 at, const struct parameter *parameter,
			    const char *where);
struct value argument_result(struct compiler *compiler, u32 at, const char *where);

/* names.c */

bool expr_name_is_known(struct compiler *compiler, const char *name);
struct value expr_name_value(struct compiler *compiler, u32 at, const char *name,
			     const char *where);

/* operand.c */

void operands_declare(struct compiler *compiler);
void operand_fetch(struct compiler *compiler, u32 at, const struct parameter *parameter);

/* expression.c */

struct value expression_parse(struct compiler *compiler, u32 at);

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A USDT probe's arguments: "SIZE@OPERAND", in the assembler's words. They are untrusted. */
#include "common/expr/compiler.h"

#include <ctype.h>
#include <stdio.h>

#include "common/base/parse.h"

#define NO_REGISTER (-1)
/* Offsets in each architecture's struct pt_regs, in words. */
#define X86_IP 16
#define ARM64_SP 31

struct operand {
	enum {
		IMMEDIATE,
		IN_REGISTER,
		IN_MEMORY
	} kind;
	int base, index;
	u64 scale, number;
	u32 low_bit;
	bool has_symbol; /* `number` is then an address in the file */
};

/* arm64 has a space after the comma within brackets. */
static size_t operand_length(const char *text)
{
	size_t length = strcspn(text, " [");

	if (text[length] == '[')
		length += strcspn(text + length, "]");
	return length + strcspn(text + length, " ");
}

void operands_declare(struct compiler *compiler)
{
	const char *all = compiler->point->operands;

	for (const char *at = all;
	     *(at += strspn(at, " ")) && compiler->parameters.len < PARAMETERS_MAX;) {
		const char *end = at + operand_length(at), *rest = at + (*at == '-');
		struct parameter parameter = { .type = &type_untyped, .way = BY_OPERAND };
		u64 size = 0;

		if (scan_u64(&rest, &size) && size <= sizeof(u64) && after_prefix(rest, "f@"))
			parameter.type = type_make(compiler, (struct type){ TYPE_REAL, size });
		else if (size && size <= sizeof(u64) && *rest == '@')
			parameter.type = type_integer(compiler, size, *at == '-');
		if (parameter.type != &type_untyped)
			at = rest + strcspn(rest, "@") + 1;
		parameter.position = at - all;
		parameter.size = end - at;
		vec_push(&compiler->parameters, parameter);
		at = end;
	}
}

static int x86_register(const char *name, u32 *low_bit)
{
	static const char *const names[] = { "r15", "r14", "r13", "r12", "bp", "bx", "r11",
					     "r10", "r9",  "r8",  "ax",	 "cx", "dx", "si",
					     "di",  "",	   "ip",  "",	 "",   "sp" };
	char core[8] = "";

	if (name[0] == 'r' && isdigit((u8)name[1])) {
		snprintf(core, sizeof(core), "%.*s", (int)strcspn(name, "dwb"), name);
	} else if (strlen(name) == 2 && strchr("lh", name[1])) {
		snprintf(core, sizeof(core), "%cx", name[0]);
		*low_bit = name[1] == 'h' ? 8 : 0;
	} else {
		snprintf(core, sizeof(core), "%.2s", name + (name[0] == 'r' || name[0] == 'e'));
	}
	for (size_t i = 0; *core && i < ARRAY_SIZE(names); i++)
		if (streq(names[i], core))
			return (int)i;
	return NO_REGISTER;
}

static bool scan_register(const char **at, int *reg, u32 *low_bit)
{
	bool is_x86 = **at == '%';
	size_t length = strspn(*at + is_x86, "abcdefghijklmnopqrstuvwxyz0123456789");
	char name[8];
	u64 number;

	snprintf(name, sizeof(name), "%.*s", (int)length, *at + is_x86);
	if (is_x86)
		*reg = x86_register(name, low_bit);
	else if ((*name == 'x' || *name == 'w') && parse_u64(name + 1, &number) &&
		 number < ARM64_SP)
		*reg = (int)number;
	else
		*reg = streq(name, "sp") ? ARM64_SP : NO_REGISTER;
	if (*reg != NO_REGISTER)
		*at += is_x86 + length;
	return *reg != NO_REGISTER;
}

/* Numbers and at most one symbol, added up. */
static bool scan_sum(const struct expr_point *point, const char **at, struct operand *operand)
{
	while (**at && !strchr("(]", **at)) {
		bool negative = **at == '-';
		char name[NAME_SIZE], *end;
		size_t length;
		u64 term;

		*at += negative || **at == '+' || **at == '#';
		length = strcspn(*at, "+-(]");
		snprintf(name, sizeof(name), "%.*s", (int)length, *at);
		term = strtoull(name, &end, 0);
		if (!length || *end) {
			term = negative || operand->has_symbol
				       ? 0
				       : point->find_symbol(point->context, name);
			operand->has_symbol = true;
			if (!term)
				return false;
		}
		operand->number += negative ? -term : term;
		*at += length;
	}
	return true;
}

static bool skip(const char **at, const char *text)
{
	const char *rest = after_prefix(*at, text);

	*at = rest ?: *at;
	return rest;
}

/* "(BASE,INDEX,SCALE)", where any part may be missing. */
static bool scan_x86_address(const char **at, struct operand *operand)
{
	u32 unused;

	if (**at == '%' && !scan_register(at, &operand->base, &unused))
		return false;
	if (skip(at, ",") && (!scan_register(at, &operand->index, &unused) ||
			      (skip(at, ",") && !scan_u64(at, &operand->scale))))
		return false;
	/* Such an address is the symbol's own, and means nothing without one. */
	if (operand->base == X86_IP && !operand->has_symbol)
		return false;
	operand->base = operand->base == X86_IP ? NO_REGISTER : operand->base;
	return skip(at, ")");
}

/* "[BASE]", "[BASE, OFFSET]" or "[BASE, INDEX, lsl SHIFT]" */
static bool scan_arm64_address(const struct expr_point *point, const char **at,
			       struct operand *operand)
{
	u64 shift = 0;
	u32 unused;

	if (!scan_register(at, &operand->base, &unused))
		return false;
	if (skip(at, ", ") && !(**at == 'x' ? scan_register(at, &operand->index, &unused)
					    : scan_sum(point, at, operand)))
		return false;
	if (skip(at, ", lsl ") && (skip(at, "#"), !scan_u64(at, &shift)))
		return false;
	operand->scale = 1ULL << (shift & 63);
	return skip(at, "]");
}

static bool parse(const struct expr_point *point, const char *at, struct operand *operand)
{
	*operand = (struct operand){ IN_MEMORY, NO_REGISTER, NO_REGISTER, 1 };
	if (scan_register(&at, &operand->base, &operand->low_bit)) {
		operand->kind = IN_REGISTER;
		return !*at;
	}
	if (skip(&at, "["))
		return scan_arm64_address(point, &at, operand) && !*at;
	if (skip(&at, "$") || !at[strspn(at, "-#0123456789")])
		operand->kind = IMMEDIATE;
	return *at && scan_sum(point, &at, operand) &&
	       (!skip(&at, "(") || scan_x86_address(&at, operand)) && !*at;
}

static void fetch_register(struct compiler *compiler, u32 at, int reg)
{
	compiler_emit(compiler, at, (struct expr_op){ OP_FACT, .value = FACT_CONTEXT });
	compiler_emit(compiler, at,
		      (struct expr_op){ OP_LOAD, .size = sizeof(u64), .value = reg * sizeof(u64) });
}

static void add_register(struct compiler *compiler, u32 at, int reg, u64 scale)
{
	if (reg == NO_REGISTER)
		return;
	fetch_register(compiler, at + 1, reg);
	if (scale != 1) {
		value_constant(compiler, at + 2, scale);
		compiler_emit(compiler, at + 1, (struct expr_op){ OP_MULTIPLY });
	}
	compiler_emit(compiler, at, (struct expr_op){ OP_ADD });
}

/* A symbol lies as far from the probe in memory as in the file. Only x86 operands have them. */
void operand_fetch(struct compiler *compiler, u32 at, const struct parameter *parameter)
{
	const struct expr_point *point = compiler->point;
	char *text =
		str_format("%.*s", (int)parameter->size, point->operands + parameter->position);
	const struct type *type = parameter->type;
	struct operand operand;
	bool known = parse(point, text, &operand);

	free(text);
	if (!known) {
		compiler_emit(compiler, at, (struct expr_op){ OP_FAIL });
		return;
	}
	if (operand.kind == IN_REGISTER) {
		fetch_register(compiler, at, operand.base);
	} else {
		value_constant(compiler, at,
			       operand.number - (operand.has_symbol ? point->address : 0));
		add_register(compiler, at, operand.has_symbol ? X86_IP : NO_REGISTER, 1);
		add_register(compiler, at, operand.base, 1);
		add_register(compiler, at, operand.index, operand.scale);
	}
	if (operand.kind == IN_MEMORY)
		compiler_emit(compiler, at,
			      (struct expr_op){ OP_LOAD, .flags = OP_USER, .size = type->size });
	if (type->size < sizeof(u64))
		compiler_emit(compiler, at,
			      (struct expr_op){ OP_FIELD, .flags = type->is_signed * OP_SIGNED,
						.size = 8 * type->size, .value = operand.low_bit });
}

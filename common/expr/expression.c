// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* C's expressions, by precedence climbing. Every cycle of calls passes through parse_unary(). */
#include "common/expr/compiler.h"

/* Of symbols that start alike, the longer comes first. */
static const struct binary_operator {
	const char *symbol;
	int precedence;
	enum expr_code code;
} operators[] = {
	{ "||", 1, OP_JUMP_UNLESS_ZERO },
	{ "&&", 2, OP_JUMP_IF_ZERO },
	{ "|", 3, OP_OR },
	{ "^", 4, OP_XOR },
	{ "&", 5, OP_AND },
	{ "==", 6, OP_EQUAL },
	{ "!=", 6, OP_UNEQUAL },
	{ "<<", 8, OP_SHIFT_LEFT },
	{ ">>", 8, OP_SHIFT_RIGHT },
	{ "<=", 7, OP_AT_MOST },
	{ ">=", 7, OP_AT_LEAST },
	{ "<", 7, OP_LESS },
	{ ">", 7, OP_GREATER },
	{ "+", 9, OP_ADD },
	{ "-", 9, OP_SUBTRACT },
	{ "*", 10, OP_MULTIPLY },
	{ "/", 10, OP_DIVIDE },
	{ "%", 10, OP_REMAINDER },
};

static struct value parse_unary(struct compiler *compiler, u32 at);

static struct value with_constant(struct compiler *compiler, u32 at, u32 code, struct value value,
				  u64 constant)
{
	value = value_load(compiler, at, value);
	return value_combine(compiler, at, code, value, value_constant(compiler, at + 1, constant));
}

/* BCC's STRCMP() is true if the string starts with the literal. */
static struct value parse_prefix_test(struct compiler *compiler, u32 at)
{
	struct value first = expression_parse(compiler, at), second;

	scan_expect(compiler, ",");
	second = expression_parse(compiler, at + 1);
	scan_expect(compiler, ")");
	return first.is_literal ? value_match(compiler, at, at + 1, second, first, false)
				: value_match(compiler, at, at, first, second, false);
}

static struct value parse_call(struct compiler *compiler, u32 at, const char *name,
			       const char *where)
{
	struct value value;

	if (streq(name, "STRCMP"))
		return parse_prefix_test(compiler, at);
	if (!streq(name, "str") && !streq(name, "ntohs") &&
	    complain(compiler, where, "there is no function '%s' here", name))
		error_set_fix(
			"there are str(), ntohs() and STRCMP(); and around a whole value, ksym()");
	value = expression_parse(compiler, at);
	scan_expect(compiler, ")");
	if (streq(name, "str"))
		return value_cast(compiler, at, value, type_pointer(compiler, &type_char));
	/* With a copy of the two bytes above them, the middle two are swapped. */
	value = value_cast(compiler, at, value, type_integer(compiler, sizeof(u16), false));
	value = with_constant(compiler, at, OP_MULTIPLY, value, 0x10001);
	compiler_emit(compiler, at, (struct expr_op){ OP_FIELD, .size = 16, .value = 8 });
	return value;
}

static struct value parse_primary(struct compiler *compiler, u32 at)
{
	const char *where = scan_position(compiler);
	struct value value = { &type_long };
	struct buf unused = {};
	char name[NAME_SIZE];
	u64 number;

	if (scan_accept(compiler, "(")) {
		value = expression_parse(compiler, at);
		scan_expect(compiler, ")");
		return value;
	}
	if (*where == '"') {
		scan_string(compiler, &unused);
		buf_free(&unused);
		value.is_literal = true;
	} else if (scan_number(compiler, &number)) {
		value = value_constant(compiler, at, number);
	} else if (!scan_name(compiler, name)) {
		complain(compiler, where, "a value is missing here");
	} else {
		value = scan_accept(compiler, "(") ? parse_call(compiler, at, name, where)
						   : expr_name_value(compiler, at, name, where);
	}
	value.where = where;
	return value;
}

static struct value parse_member(struct compiler *compiler, struct value record)
{
	const char *where = scan_position(compiler);
	char name[NAME_SIZE];

	scan_name(compiler, name);
	return value_member(compiler, record, name, where);
}

static struct value parse_index(struct compiler *compiler, u32 at, struct value array)
{
	struct value index;

	array = value_as_declared(compiler, at, value_load(compiler, at, array), TYPE_POINTER);
	index = value_load(compiler, at + 1, expression_parse(compiler, at + 1));
	scan_expect(compiler, "]");
	if (array.type->kind == TYPE_POINTER)
		array = value_combine(compiler, at, OP_ADD, array, index);
	return value_dereference(compiler, at, array);
}

/* As Go's pointers and C++'s references do. */
static bool follows_by_dot(const struct type *type)
{
	return type->kind == TYPE_POINTER && own_has_id(type->element->id);
}

static struct value parse_postfix(struct compiler *compiler, u32 at)
{
	struct value value = parse_primary(compiler, at);

	for (;;) {
		if (scan_accept(compiler, "->"))
			value = parse_member(compiler, value_dereference(compiler, at, value));
		else if (scan_accept(compiler, "."))
			value = parse_member(compiler,
					     follows_by_dot(value.type)
						     ? value_dereference(compiler, at, value)
						     : value);
		else if (scan_accept(compiler, "["))
			value = parse_index(compiler, at, value);
		else
			return value;
	}
}

static struct value parse_prefixed(struct compiler *compiler, u32 at)
{
	const char *start = scan_position(compiler);
	const struct type *type;

	if (scan_accept(compiler, "-"))
		return with_constant(compiler, at, OP_MULTIPLY, parse_unary(compiler, at), -1);
	if (scan_accept(compiler, "~"))
		return with_constant(compiler, at, OP_XOR, parse_unary(compiler, at), -1);
	if (scan_accept(compiler, "!"))
		return with_constant(compiler, at, OP_EQUAL, parse_unary(compiler, at), 0);
	if (scan_accept(compiler, "*"))
		return value_dereference(compiler, at, parse_unary(compiler, at));
	if (scan_accept(compiler, "&"))
		return value_address(compiler, at, parse_unary(compiler, at));
	if (scan_accept(compiler, "(") && (type = type_parse(compiler, false))) {
		scan_expect(compiler, ")");
		return value_cast(compiler, at, parse_unary(compiler, at), type);
	}
	compiler->at = start;
	return parse_postfix(compiler, at);
}

static struct value parse_unary(struct compiler *compiler, u32 at)
{
	struct value value = { &type_long, scan_position(compiler) };

	if (++compiler->nesting > EXPR_NESTING_MAX)
		complain(compiler, value.where, "this is nested more than %d deep",
			 EXPR_NESTING_MAX);
	else
		value = parse_prefixed(compiler, at);
	compiler->nesting--;
	return value;
}

static const struct binary_operator *next_operator(struct compiler *compiler)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (after_prefix(scan_position(compiler), operators[i].symbol))
			return &operators[i];
	return NULL;
}

static struct value parse_binary(struct compiler *compiler, u32 at, int precedence);

/* What the right side would read may be readable only if the left side holds. */
static struct value parse_logical(struct compiler *compiler, u32 at,
				  const struct binary_operator *operator, struct value left)
{
	struct expr_program *program = compiler->program;
	struct value right;
	size_t jump;

	value_load(compiler, at, left);
	jump = program->ops.len;
	compiler_emit(compiler, at, (struct expr_op){ operator->code });
	right = value_load(compiler, at, parse_binary(compiler, at, operator->precedence + 1));
	if (!compiler->err)
		program->ops.at[jump].value = program->ops.len - jump - 1;
	return with_constant(compiler, at, OP_UNEQUAL,
			     (struct value){ &type_long, left.where, .from_user = right.from_user },
			     0);
}

static struct value parse_right_side(struct compiler *compiler, u32 at,
				     const struct binary_operator *operator, struct value left)
{
	bool tests_equality = operator->code == OP_EQUAL || operator->code == OP_UNEQUAL;
	const struct type *type;
	struct value right;

	if (tests_equality && (left.is_literal || *scan_position(compiler) == '"')) {
		right = parse_binary(compiler, at + 1, operator->precedence + 1);
		left = left.is_literal ? value_match(compiler, at, at + 1, right, left, true)
				       : value_match(compiler, at, at, left, right, true);
		return operator->code == OP_EQUAL ? left
						  : with_constant(compiler, at, OP_EQUAL, left, 0);
	}
	left = value_load(compiler, at, left);
	type = left.type->kind == TYPE_UNTYPED && left.declared ? left.declared : left.type;
	compiler->expected_enum = type->kind == TYPE_INTEGER ? type->id : 0;
	right = value_load(compiler, at + 1,
			   parse_binary(compiler, at + 1, operator->precedence + 1));
	return value_combine(compiler, at, operator->code, left, right);
}

static struct value parse_binary(struct compiler *compiler, u32 at, int precedence)
{
	struct value value = parse_unary(compiler, at);

	for (const struct binary_operator *next;
	     (next = next_operator(compiler)) && next->precedence >= precedence;) {
		scan_accept(compiler, next->symbol);
		value = next->code < OP_ADD ? parse_logical(compiler, at, next, value)
					    : parse_right_side(compiler, at, next, value);
	}
	return value;
}

struct value expression_parse(struct compiler *compiler, u32 at)
{
	return parse_binary(compiler, at, 0);
}

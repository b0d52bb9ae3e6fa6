// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A whole probe: its signature, its condition, and the values of its message or its keys. */
#include "common/expr/compiler.h"

#include <ctype.h>

#define WIDTH_MAX 256

static void add_item(struct compiler *compiler, struct expr_item item, struct expr_op op,
		     const char *where)
{
	struct expr_program *program = compiler->program;

	item.offset = op.offset = program->data_size;
	op.value = program->items.len;
	item.is_lacking = compiler->item_lacks;
	if (op.code)
		program->data_size += (op.size + 7) & ~7;
	if (program->items.len == EXPR_ITEMS_MAX)
		complain(compiler, where, "a probe has room for %d values", EXPR_ITEMS_MAX);
	else if (program->data_size > EXPR_DATA_SIZE)
		complain(compiler, where,
			 "a probe's values have room for %d bytes: lower --string-size",
			 EXPR_DATA_SIZE);
	else if (op.code)
		compiler_emit(compiler, 0, op);
	vec_push(&program->items, item);
}

/* One byte more than is shown tells that a string was truncated. */
static void put_text(struct compiler *compiler, struct expr_item item, struct value value,
		     bool is_bounded)
{
	bool fits = value.type->kind == TYPE_ARRAY && value.type->size &&
		    value.type->size <= compiler->request->string_size;

	item.style = ITEM_TEXT;
	item.size = fits ? value.type->size : compiler->request->string_size;
	value = value_load(compiler, 0, value);
	if (value.type->kind == TYPE_REAL ||
	    (value.type->kind == TYPE_INTEGER && value.type->size != sizeof(u64)))
		complain(compiler, value.where, "this is a number, and not a string");
	add_item(compiler, item,
		 (struct expr_op){ OP_PUT_TEXT, .size = item.size + (fits ? 1 : 2),
				   .flags = value.from_user * OP_USER |
					    (is_bounded || value.has_length) * OP_BOUNDED },
		 value.where);
}

static void put_number(struct compiler *compiler, struct expr_item item, struct value value)
{
	item.size = value.type->size;
	add_item(compiler, item, (struct expr_op){ OP_PUT_NUMBER, .size = sizeof(u64) },
		 value.where);
}

static void add_enumerator(void *context, const char *name, u64 value)
{
	struct expr_program *program = context;

	vec_push(&program->enumerators, (struct enumerator){ value, str_dup(name) });
}

static void put_enum(struct compiler *compiler, struct expr_item item, struct value value)
{
	struct expr_program *program = compiler->program;

	item.style = ITEM_ENUM;
	item.is_signed = value.type->is_signed;
	item.first_name = program->enumerators.len;
	if (!compiler->err)
		expr_btf_visit_enumerators(compiler->point->types, value.type->id, add_enumerator,
					   program);
	item.nr_names = program->enumerators.len - item.first_name;
	put_number(compiler, item, value_load(compiler, 0, value));
}

/* As C would see it. `size` is what the format says, which counts only if nothing else does. */
static struct value fit_to_conversion(struct compiler *compiler, struct value value, u32 size,
				      bool is_signed)
{
	if (value.type->kind != TYPE_UNTYPED && size >= sizeof(int)) {
		if (is_signed || !value.type->is_signed)
			return value;
		size = value.type->size;
	}
	return value_cast(compiler, 0, value, type_integer(compiler, size, is_signed));
}

static void put_converted(struct compiler *compiler, struct expr_item item, struct value value,
			  u32 size)
{
	bool is_real = strchr("feg", item.conversion), is_signed = item.conversion == 'd';

	value = value_load(compiler, 0, value);
	if (is_real != (value.type->kind == TYPE_REAL) &&
	    complain(compiler, value.where,
		     "this is %sa floating-point number, so %%%c does not fit it",
		     is_real ? "not " : "", item.conversion) &&
	    value.type->kind == TYPE_UNTYPED)
		error_set_fix(
			"the kernel shows a probe only the general registers: read it where it is in memory, as in *(double *)arg1");
	if (strchr("duxXoc", item.conversion)) {
		value = fit_to_conversion(compiler, value, size, is_signed);
		item.style = is_signed ? ITEM_SIGNED : ITEM_UNSIGNED;
	} else {
		item.style = is_real		      ? ITEM_REAL
			     : item.conversion == 'K' ? ITEM_KERNEL_SYMBOL
			     : item.conversion == 'U' ? ITEM_USER_SYMBOL
						      : ITEM_POINTER;
	}
	put_number(compiler, item, value);
}

/* Reads "NAME(" if that comes next, and its first argument. */
static bool parse_wrapper(struct compiler *compiler, const char *wanted, struct value *value)
{
	const char *start = compiler->at;
	char name[NAME_SIZE];

	if (scan_name(compiler, name) && streq(name, wanted) && scan_accept(compiler, "(")) {
		*value = value_cast(compiler, 0, expression_parse(compiler, 0),
				    type_pointer(compiler, &type_char));
		return true;
	}
	compiler->at = start;
	return false;
}

/* With no conversion, a value's type decides how it is written. */
static void parse_item(struct compiler *compiler, struct expr_item item, u32 size)
{
	struct value value;
	bool is_bounded;

	compiler->item_lacks = false;
	if ((!item.conversion || item.conversion == 's') &&
	    parse_wrapper(compiler, "str", &value)) {
		is_bounded = scan_accept(compiler, ",");
		if (is_bounded)
			value_load(compiler, 1, expression_parse(compiler, 1));
		scan_expect(compiler, ")");
		put_text(compiler, item, value, is_bounded);
		return;
	}
	if ((!item.conversion || item.conversion == 's') &&
	    parse_wrapper(compiler, "ksym", &value)) {
		scan_expect(compiler, ")");
		item.conversion = 'K';
	} else {
		value = expression_parse(compiler, 0);
	}
	if (item.conversion == 's' && value.declared && value.declared->id)
		value = value_as_declared(compiler, 0, value, TYPE_INTEGER);
	if (value.type->kind == TYPE_INTEGER && value.type->id &&
	    (item.conversion == 's' || (!item.conversion && own_has_id(value.type->id)))) {
		put_enum(compiler, item, value);
	} else if (item.conversion == 's' || (!item.conversion && type_is_text(value.type))) {
		put_text(compiler, item, value, false);
	} else if (item.conversion) {
		put_converted(compiler, item, value, size);
	} else {
		value = value_load(compiler, 0, value);
		value_settle_sign(compiler, 0, value);
		item.style = value.type->kind == TYPE_POINTER ? ITEM_POINTER
			     : value.type->kind == TYPE_REAL  ? ITEM_REAL
			     : value.type->is_signed	      ? ITEM_SIGNED
							      : ITEM_UNSIGNED;
		put_number(compiler, item, value);
	}
}

static int scan_width(const char **at)
{
	int width = 0;

	for (; isdigit((u8) * *at); ++*at)
		width = MIN(10 * width + **at - '0', WIDTH_MAX);
	return width;
}

/* What follows a '%'. It returns the size that any "h" or "l" gives. */
static u32 scan_conversion(const char **at, struct expr_item *item)
{
	u32 size = sizeof(int);

	for (; **at && strchr("-0#+", **at); ++*at)
		*(**at == '-'	? &item->left
		  : **at == '0' ? &item->zeros
		  : **at == '#' ? &item->alternate
				: &item->plus) = true;
	item->width = scan_width(at);
	item->precision = **at == '.' ? (++*at, scan_width(at)) : -1;
	for (; **at && strchr("hlzjt", **at); ++*at)
		size = **at == 'h' ? MAX(size / 2, 1) : sizeof(u64);
	item->conversion = (char)(**at == 'i' ? 'd' : **at);
	*at += !!**at;
	return size;
}

static void parse_message(struct compiler *compiler)
{
	struct buf *literals = &compiler->program->literals, format = {};
	const char *where = scan_position(compiler);

	scan_string(compiler, &format);
	/* Each event is a line already. */
	format.len -= format.len && format.data[format.len - 1] == '\n';
	for (const char *at = buf_str(&format); *at && !compiler->err;) {
		struct expr_item item = { .literal_end = literals->len };
		u32 size;

		if (*at != '%' || at[1] == '%') {
			buf_putc(literals, *at);
			at += 1 + (*at == '%');
			continue;
		}
		at++;
		size = scan_conversion(&at, &item);
		if (!item.conversion || !strchr("duxXocspfegKU", item.conversion))
			complain(
				compiler, where,
				"a format can have %%d, %%u, %%x, %%o, %%c, %%s, %%p, %%f, %%K and %%U");
		else if (!scan_accept(compiler, ","))
			complain(compiler, compiler->at,
				 "the format has a %%%c that needs a value here", item.conversion);
		else
			parse_item(compiler, item, size);
	}
	if (*scan_position(compiler) == ',')
		complain(compiler, compiler->at, "the format has no place for this value");
	buf_free(&format);
}

static void expect_end(struct compiler *compiler, const char *instead)
{
	if (*scan_position(compiler) == '=')
		complain(compiler, compiler->at, "a comparison takes ==");
	else if (*compiler->at)
		complain(compiler, compiler->at, "%s belongs here", instead);
}

static void parse_probe(struct compiler *compiler)
{
	compiler->text = compiler->request->text;
	compiler->at = compiler->text + spec_length(compiler->text);
	parameters_parse(compiler);
	if (*scan_position(compiler) == '(') {
		value_load(compiler, 0, expression_parse(compiler, 0));
		compiler_emit(compiler, 0, (struct expr_op){ OP_FILTER });
	}
	if (*scan_position(compiler) == '"' && compiler->request->keys &&
	    complain(compiler, compiler->at, "a table or a histogram has no message"))
		error_set_fix("leave it out, or count equal messages with -A");
	if (*scan_position(compiler) == '"')
		parse_message(compiler);
	expect_end(compiler, "a (condition), a \"format\" or the end");
}

static void parse_keys(struct compiler *compiler)
{
	char name[NAME_SIZE];

	compiler->text = compiler->at = compiler->request->keys;
	for (bool more = *compiler->at; more; more = scan_accept(compiler, ",")) {
		const char *start = scan_position(compiler);

		if (scan_name(compiler, name) && streq(name, "function")) {
			add_item(compiler, (struct expr_item){ ITEM_FUNCTION }, (struct expr_op){},
				 start);
		} else {
			compiler->at = start;
			parse_item(compiler, (struct expr_item){ .precision = -1 }, 0);
		}
	}
	expect_end(compiler, "a comma or the end");
}

static void parse_measure(struct compiler *compiler, u32 index)
{
	struct value value;

	compiler->text = compiler->at = compiler->request->measures[index];
	value = value_load(compiler, 0, expression_parse(compiler, 0));
	if (value.type->kind == TYPE_REAL || type_is_text(value.type))
		complain(compiler, value.where, "this is not an integer");
	value_settle_sign(compiler, 0, value);
	compiler_emit(compiler, 0, (struct expr_op){ OP_MEASURE, .value = index });
	expect_end(compiler, "the end");
}

bool expr_request_mentions(const struct expr_request *request, const char *word)
{
	for (u32 i = 0; i < EXPR_MEASURES_MAX; i++)
		if (strstr(request->measures[i] ?: "", word))
			return true;
	return strstr(request->text + spec_length(request->text), word) ||
	       strstr(request->keys ?: "", word);
}

int program_compile(struct expr_program *program, const struct expr_request *request,
		    const struct expr_point *point)
{
	struct compiler compiler = { request, point, program };
	size_t longest = MAX(strlen(request->text), strlen(request->keys ?: ""));

	*program = (struct expr_program){};
	for (u32 i = 0; i < EXPR_MEASURES_MAX; i++)
		longest = MAX(longest, strlen(request->measures[i] ?: ""));
	if (longest > SPEC_LENGTH_MAX)
		return fail(EUSAGE, "a probe or an expression may be at most %d bytes long",
			    SPEC_LENGTH_MAX);
	own_open(&compiler);
	parameters_declare(&compiler);
	parse_probe(&compiler);
	if (request->keys)
		parse_keys(&compiler);
	for (u32 i = 0; i < EXPR_MEASURES_MAX && request->measures[i]; i++)
		parse_measure(&compiler, i);
	if (compiler.own && compiler.own->scope.facts.len && point->topic == ASK_AT_ENTRY &&
	    compiler.own->scope.facts.at->flags & DWARF_ALSO_INLINED)
		compiler_note(
			&compiler,
			str_format(
				"%s is also inlined in some callers, and those calls are not seen: a line of it, as FILE:LINE, is probed in every copy",
				point->name));
	vec_push(&program->ops, (struct expr_op){ OP_END });
	parameters_free(&compiler);
	own_close(&compiler);
	return compiler.err;
}

void program_free(struct expr_program *program)
{
	vec_free(&program->ops);
	vec_free(&program->items);
	buf_free(&program->literals);
	strings_free(&program->notes);
	vec_for_each(enumerator, &program->enumerators)
		free(enumerator->name);
	vec_free(&program->enumerators);
	free(program->lack);
	program->lack = NULL;
}

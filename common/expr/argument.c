// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads a function's argument or result from where its calling convention has it. */
#include "common/expr/compiler.h"

#define WORD_BITS 64

/* The entry keeps each word once, however often the return names it. */
static u32 keep(struct compiler *compiler, struct argument_source source, const char *where)
{
	struct kept_arguments *kept = &compiler->program->kept;

	for (u32 i = 0; i < kept->count; i++)
		if (!memcmp(&kept->sources[i], &source, sizeof(source)))
			return i;
	if (kept->count < CALL_ARGUMENTS) {
		kept->sources[kept->count] = source;
		return kept->count++;
	}
	if (complain(compiler, where, "a return can read %d of the arguments", CALL_ARGUMENTS))
		error_set_fix("read the others in a second probe");
	return 0;
}

void argument_fetch(struct compiler *compiler, u32 at, struct argument_source source,
		    const char *where)
{
	if (compiler->point->on_return)
		compiler_emit(compiler, at,
			      (struct expr_op){ OP_KEPT, .value = keep(compiler, source, where) });
	else
		compiler_emit(compiler, at, (struct expr_op){ OP_ARGUMENT, .source = source });
}

static void fetch_word(struct compiler *compiler, u32 at, const struct parameter *parameter,
		       u32 word, const char *where)
{
	struct argument_source source = convention_source(parameter, word);

	compiler->program->reads_call = true;
	if (parameter->position + word >= compiler->nr_words &&
	    complain(compiler, where, "%s takes fewer arguments than this signature",
		     compiler->point->name))
		error_set_fix("leave the signature out, as the kernel's own is known");
	if (compiler->point->is_clone)
		compiler_emit(compiler, at, (struct expr_op){ OP_FAIL });
	else
		argument_fetch(compiler, at, source, where);
	if (compiler->point->is_inner)
		compiler_note(
			compiler,
			str_format(
				"at %s, the registers that brought the arguments may hold something else",
				compiler->point->name));
}

/*
 * What a word holds beyond the value is not to be trusted. `value` has the type, and where in the
 * word it lies.
 */
struct value argument_in_word(struct compiler *compiler, u32 at, struct value value)
{
	const struct type *type = value.type;
	u32 low = (8 * value.offset + value.bit_offset) % WORD_BITS;
	u32 bits = value.bit_size ?: 8 * MIN(type->size, sizeof(u64));

	/* A struct of one word, such as kuid_t, is that number. */
	if (type->kind == TYPE_RECORD && type->size <= sizeof(u64))
		type = type_integer(compiler, type->size, false);
	if (type->kind == TYPE_RECORD)
		complain(compiler, value.where, "this is a whole struct: name a field of it");
	else if (type->kind == TYPE_REAL && type->size > sizeof(double))
		complain(compiler, value.where, "a long double cannot be shown");
	else if (type->kind == TYPE_ARRAY || low + bits > WORD_BITS)
		complain(
			compiler, value.where,
			"of a struct that is passed by value, only a field within one word can be read");
	value_emit_field(compiler, at, low, bits, type->kind == TYPE_INTEGER && type->is_signed);
	return (struct value){ type, value.where, .from_user = value.from_user };
}

/* Follows ".field" for as long as the value is a struct. */
struct value argument_members(struct compiler *compiler, struct value value)
{
	char name[NAME_SIZE];

	value.in_memory = true;
	while (value.type->kind == TYPE_RECORD && scan_accept(compiler, ".")) {
		const char *where = scan_position(compiler);

		scan_name(compiler, name);
		value = value_member(compiler, value, name, where);
	}
	return value;
}

struct value argument_value(struct compiler *compiler, u32 at, const struct parameter *parameter,
			    const char *where)
{
	const struct obstacle *obstacle = parameter->obstacle;
	struct value value = { parameter->type, where,
			       .from_user = compiler->point->kind >= PROBE_USER_FUNCTION ||
					    parameter->sources[0].area == IN_SAVED_REGISTERS };

	if (obstacle && complain(compiler, where, "this argument %s", obstacle->cause))
		error_set_fix("%s", obstacle->fix);
	value = argument_members(compiler, value);
	if (!parameter->is_indirect) {
		fetch_word(compiler, at, parameter, value.offset / sizeof(u64), where);
		return argument_in_word(compiler, at, value);
	}
	if (compiler->point->on_return)
		complain(
			compiler, where,
			"this struct is passed in memory that the function may change, so only its entry can read it");
	fetch_word(compiler, at, parameter, 0, where);
	return value;
}

struct value argument_result(struct compiler *compiler, u32 at, const char *where)
{
	const struct expr_point *point = compiler->point;
	struct value value = { compiler->result ?: &type_untyped, where,
			       .from_user = point->kind >= PROBE_USER_FUNCTION };

	if (!compiler->result)
		complain(compiler, where, "%s returns nothing", point->name);
	else if ((point->is_go_assembly || value.type->kind == TYPE_REAL || value.type->has_real ||
		  value.type->by_reference ||
		  (value.type->kind == TYPE_RECORD && value.type->size > sizeof(u64))) &&
		 complain(compiler, where, "the result of %s is not in one general register",
			  point->name))
		error_set_fix("probe a function that it is passed on to");
	compiler->program->reads_call = true;
	compiler_emit(
		compiler, at,
		(struct expr_op){ point->is_clone ? OP_FAIL : OP_FACT, .value = FACT_RESULT });
	return argument_in_word(compiler, at, argument_members(compiler, value));
}

static u8 plain_size(const struct expr_point *point, const struct type *type)
{
	return point->is_clone || !type || type->kind == TYPE_REAL || type->size > sizeof(u64)
		       ? 0
		       : type->size;
}

struct call_layout call_layout_of(const struct expr_point *point, u32 count)
{
	struct compiler compiler = { .point = point };
	struct call_layout layout = {};

	parameters_declare(&compiler);
	layout.kept.count = MIN(count, compiler.parameters.len);
	layout.result_size = point->is_go_assembly ? 0 : plain_size(point, compiler.result);
	for (u32 i = 0; i < layout.kept.count; i++) {
		const struct parameter *parameter = &compiler.parameters.at[i];

		layout.sizes[i] = parameter->obstacle ? 0 : plain_size(point, parameter->type);
		if (layout.sizes[i])
			layout.kept.sources[i] = convention_source(parameter, 0);
	}
	parameters_free(&compiler);
	return layout;
}

/* Assembly's DWARF and that of -g1 have no types at all, which must not pass for void. */
static const struct type *result_by_dwarf(struct compiler *compiler)
{
	const struct dwarf_fact *function = own_function(compiler);
	const struct type *type = function && function->type
					  ? type_from_btf(compiler, own_id(function->type))
					  : &type_void;

	if (type->kind != TYPE_VOID)
		return type;
	if (function)
		vec_for_each(fact, &compiler->own->scope.facts)
			if (fact->tag == DWARF_PARAMETER)
				return NULL;
	return compiler->result;
}

struct call_result call_result_of(const struct expr_point *point)
{
	struct compiler compiler = { .point = point };
	struct call_result result = {};
	const struct type *type;

	own_open(&compiler);
	parameters_declare(&compiler);
	type = point->is_go || point->is_clone ? compiler.result : result_by_dwarf(&compiler);
	if (type && type->kind != TYPE_RECORD && !point->is_go_assembly)
		result = (struct call_result){ plain_size(point, type), type->kind == TYPE_UNTYPED,
					       type->is_signed, type->kind == TYPE_POINTER };
	if (result.is_untyped && compiler.own)
		result.no_dwarf = compiler.own->failure;
	parameters_free(&compiler);
	own_close(&compiler);
	return result;
}

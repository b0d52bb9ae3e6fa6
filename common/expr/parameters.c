// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An attach point's parameters: from the kernel's BTF, a record's format, or the user's signature.
 */
#include "common/expr/compiler.h"

#include <stdio.h>

#include "common/expr/record.h"

#define SYSCALL_ARGUMENTS 6

static void declare(struct compiler *compiler, const char *name, struct parameter parameter)
{
	snprintf(parameter.name, sizeof(parameter.name), "%s", name);
	if (compiler->parameters.len < PARAMETERS_MAX)
		vec_push(&compiler->parameters, parameter);
}

/* A system call's fields all have eight bytes and no sign, whatever their types say. */
static const struct type *type_of_field(struct compiler *compiler, const struct record_field *field)
{
	struct compiler inner = { .point = compiler->point,
				  .text = field->type,
				  .at = field->type,
				  .types = compiler->types };
	const struct type *type = type_parse(&inner, true);

	compiler->types = inner.types;
	if (field->is_array)
		return type_make(compiler,
				 (struct type){ TYPE_ARRAY, field->is_locator ? 0 : field->size,
						.element = type ?: &type_void });
	if (type && type->size <= field->size &&
	    (type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER))
		return type;
	return type_integer(compiler, field->size, field->is_signed);
}

static void declare_record(struct compiler *compiler)
{
	const char *format = compiler->point->format;
	struct record_field field;

	while (record_next_field(&format, &field))
		if (!streq(field.name, "__syscall_nr"))
			declare(compiler, field.name,
				(struct parameter){ .type = type_of_field(compiler, &field),
						    .way = field.is_relative  ? BY_RELATIVE_LOCATOR
							   : field.is_locator ? BY_LOCATOR
									      : BY_FIELD,
						    .position = field.offset });
}

/* Each has one word, whatever its type. The first parameter is the kernel's own. */
static void declare_raw_tracepoint(struct compiler *compiler)
{
	const struct expr_point *point = compiler->point;
	u32 count;
	const struct btf_param *parameters =
		expr_btf_parameters(point->types, point->prototype, &count);

	for (u32 i = 1; i < count; i++)
		declare(compiler, expr_btf_text(point->types, parameters[i].name_off),
			(struct parameter){ .type = type_from_btf(compiler, parameters[i].type),
					    .position = i - 1 });
}

/* Returns whether more may follow. */
static bool declare_prototype(struct compiler *compiler)
{
	const struct expr_point *point = compiler->point;
	u32 count, id = point->prototype;
	const struct btf_param *parameters = expr_btf_parameters(point->types, id, &count);
	const struct btf_type *prototype = expr_btf_bare_type(point->types, &id);
	bool is_variadic = BTF_INFO_VLEN(prototype->info) > count;

	compiler->result = prototype->type ? type_from_btf(compiler, prototype->type) : NULL;
	if (compiler->convention != CONVENTION_C)
		return true;
	compiler->nr_words = is_variadic ? ~0U : 0;
	for (u32 i = 0; i < count; i++) {
		declare(compiler, expr_btf_text(point->types, parameters[i].name_off),
			(struct parameter){ .type = type_from_btf(compiler, parameters[i].type) });
		compiler->nr_words +=
			is_variadic ? 0 : expr_btf_words(point->types, parameters[i].type);
	}
	return is_variadic;
}

static void finish_function(struct compiler *compiler, bool has_more)
{
	bool is_syscall = compiler->convention >= CONVENTION_SYSCALL;

	compiler->nr_declared = compiler->parameters.len;
	while (has_more &&
	       compiler->parameters.len < (is_syscall ? SYSCALL_ARGUMENTS : UNTYPED_ARGUMENTS))
		declare(compiler, "", (struct parameter){ .type = &type_untyped });
	if (compiler->convention == CONVENTION_SYSCALL_32)
		vec_for_each(parameter, &compiler->parameters)
			parameter->type = type_narrow(compiler, parameter->type);
	convention_place(compiler);
}

/* A probe that speaks of struct pt_regs means the wrapper's own argument. */
static enum convention_id convention_of(const struct compiler *compiler)
{
	const struct expr_point *point = compiler->point;

	if (point->is_go || point->is_go_assembly)
		return point->is_go ? CONVENTION_GO : CONVENTION_GO_ASSEMBLY;
	if (point->kind != PROBE_KERNEL_FUNCTION ||
	    (compiler->request && expr_request_mentions(compiler->request, "pt_regs")))
		return CONVENTION_C;
	return convention_of_kernel_function(point->name);
}

void parameters_declare(struct compiler *compiler)
{
	const struct expr_point *point = compiler->point;

	compiler->result = &type_untyped;
	compiler->nr_words = ~0U;
	compiler->convention = convention_of(compiler);
	if (point->operands) {
		operands_declare(compiler);
	} else if (point->format) {
		declare_record(compiler);
	} else if (point->kind == PROBE_TRACEPOINT) {
		declare_raw_tracepoint(compiler);
	} else {
		finish_function(compiler, !point->prototype || declare_prototype(compiler));
		return;
	}
	compiler->nr_declared = compiler->parameters.len;
}

/* What follows its type. An array is passed as a pointer. */
static void parse_parameter(struct compiler *compiler, const struct type *type)
{
	char name[NAME_SIZE];
	u64 length;

	scan_name(compiler, name);
	if (scan_accept(compiler, "[")) {
		scan_number(compiler, &length);
		scan_expect(compiler, "]");
		type = type_pointer(compiler, type);
	}
	if (type != &type_void || *name)
		declare(compiler, name, (struct parameter){ .type = type });
}

/* A symbol does not tell a class from a namespace, nor a static method from another. */
static void note_method(struct compiler *compiler)
{
	const struct parameter *first = compiler->parameters.at;
	const char *name = compiler->point->name;

	if ((strstr(name, "::") || after_prefix(name, "_ZN")) && compiler->parameters.len &&
	    !streq(first->name, "this") && !streq(first->name, "self"))
		compiler_note(
			compiler,
			str_format(
				"if %s is a method, its object comes before these arguments: start its signature with void *this",
				name));
}

/*
 * A signature from an older kernel may have a pointer where there is now a pair. One with more
 * parameters than the kernel's has split such a pair on purpose.
 */
static void compare_with_prototype(struct compiler *compiler)
{
	static const struct obstacle resized = {
		"comes after one that has another size in the kernel's own signature",
		"leave the signature out: bpflight tplist -f -v shows the kernel's"
	};
	const struct expr_point *point = compiler->point;
	u32 count, words = 0;
	const struct btf_param *own = expr_btf_parameters(point->types, point->prototype, &count);

	if (compiler->convention != CONVENTION_C || compiler->nr_declared > count)
		return;
	for (size_t i = 0; i < compiler->nr_declared; i++) {
		if (compiler->parameters.at[i].position != words)
			compiler->parameters.at[i].obstacle = &resized;
		words += expr_btf_words(point->types, own[i].type);
	}
}

/* Only a type can start a signature, and a condition that starts with a cast has a second "(". */
static void parse_signature(struct compiler *compiler)
{
	const char *start = compiler->at++;
	const struct type *type = type_parse(compiler, false);
	bool is_variadic = false;

	if (!type) {
		compiler->at = start;
		return;
	}
	compiler->parameters.len = 0;
	compiler->has_signature = true;
	while (type) {
		parse_parameter(compiler, type);
		if (!scan_accept(compiler, ",") || (is_variadic = scan_accept(compiler, "...")))
			break;
		type = type_parse(compiler, true);
		if (!type)
			complain(compiler, scan_position(compiler), "a type belongs here");
	}
	scan_expect(compiler, ")");
	note_method(compiler);
	finish_function(compiler, is_variadic);
	compare_with_prototype(compiler);
}

void parameters_parse(struct compiler *compiler)
{
	compiler->in_signature = *compiler->at == '(' && !compiler->point->operands &&
				 compiler->point->kind != PROBE_TRACEPOINT;
	if (compiler->in_signature)
		parse_signature(compiler);
	compiler->in_signature = false;
}

void parameters_free(struct compiler *compiler)
{
	vec_for_each(type, &compiler->types)
		free(*type);
	vec_free(&compiler->types);
	vec_free(&compiler->parameters);
}

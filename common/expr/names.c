// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a name means: a fact about the task, or an argument of the place. */
#include "common/expr/compiler.h"

#include <stdio.h>

#include "bpf/lib/shared/hit.h"
#include "common/base/parse.h"
#include "common/expr/record.h"

static const struct {
	const char *name;
	enum expr_fact fact;
} facts[] = {
	{ "pid", FACT_PID },	{ "tgid", FACT_PID },	     { "tid", FACT_TID },
	{ "ppid", FACT_PPID },	{ "uid", FACT_UID },	     { "gid", FACT_GID },
	{ "cpu", FACT_CPU },	{ "comm", FACT_COMM },	     { "task", FACT_TASK },
	{ "nsecs", FACT_TIME }, { "latency", FACT_LATENCY },
};

static void declare(struct compiler *compiler, const char *name, struct parameter parameter)
{
	snprintf(parameter.name, sizeof(parameter.name), "%s", name);
	if (compiler->parameters.len < PARAMETERS_MAX)
		vec_push(&compiler->parameters, parameter);
}

static void declare_prototype(struct compiler *compiler)
{
	const struct expr_place *place = compiler->place;
	u32 count, id = place->prototype, position = 0;
	const struct btf_param *parameters = btf_parameters(place->types, id, &count);

	for (u32 i = place->kind == PROBE_TRACEPOINT; i < count; i++) {
		declare(compiler, btf_text(place->types, parameters[i].name_off),
			(struct parameter){ .type = type_from_btf(compiler, parameters[i].type),
					    .position = position });
		position += place->kind == PROBE_TRACEPOINT
				    ? 1
				    : btf_words(place->types, parameters[i].type);
	}
	id = btf_bare_type(place->types, &id)->type;
	compiler->result = id ? type_from_btf(compiler, id) : NULL;
}

/* A system call's fields all have eight bytes and no sign, whatever their types say. */
static const struct type *type_of_field(struct compiler *compiler, const struct record_field *field)
{
	struct compiler inner = { .place = compiler->place,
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
	const char *format = compiler->place->format;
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

void parameters_declare(struct compiler *compiler)
{
	const struct expr_place *place = compiler->place;

	compiler->result = &type_untyped;
	compiler->declared = place->operands || place->format || place->prototype;
	if (place->operands)
		operands_declare(compiler);
	else if (place->format)
		declare_record(compiler);
	else if (place->prototype)
		declare_prototype(compiler);
}

/* Only a type can start a signature, and a condition that starts with a cast has a second "(". */
void parameters_parse(struct compiler *compiler)
{
	const char *start = compiler->at;
	const struct type *type;
	char name[NAME_SIZE];

	if (*start != '(' || compiler->place->operands || compiler->place->kind == PROBE_TRACEPOINT)
		return;
	compiler->at++;
	type = type_parse(compiler, false);
	if (!type) {
		compiler->at = start;
		return;
	}
	compiler->parameters.len = 0;
	compiler->declared = true;
	while (type) {
		scan_name(compiler, name);
		declare(compiler, name,
			(struct parameter){ .type = type, .position = compiler->parameters.len });
		if (!scan_accept(compiler, ","))
			break;
		type = type_parse(compiler, true);
		if (!type)
			complain(compiler, scan_place(compiler), "a type belongs here");
	}
	scan_expect(compiler, ")");
}

static const struct parameter *parameter_named(const struct compiler *compiler, const char *name)
{
	vec_for_each(parameter, &compiler->parameters)
		if (*name && streq(parameter->name, name))
			return parameter;
	return NULL;
}

static int fact_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (streq(facts[i].name, name + (*name == '$')))
			return facts[i].fact;
	return -1;
}

static bool parse_argument_number(const char *name, u64 *number)
{
	return after_prefix(name, "arg") && parse_u64(name + strlen("arg"), number);
}

bool name_is_known(const struct compiler *compiler, const char *name)
{
	u64 number;

	return fact_named(name) >= 0 || parameter_named(compiler, name) || streq(name, "args") ||
	       streq(name, "retval") || parse_argument_number(name, &number);
}

static void list_names(const struct compiler *compiler, bool with_facts)
{
	struct buf names = {};

	for (size_t i = 0; i < compiler->parameters.len; i++) {
		const char *name = compiler->parameters.at[i].name;

		if (compiler->place->format)
			buf_join(&names, ", ", name);
		else
			buf_printf(&names, "%sarg%zu%s%s", i ? ", " : "", i + 1,
				   *name ? " or " : "", name);
	}
	if (!compiler->declared)
		buf_printf(&names, "arg1 to arg%d", HIT_ARGUMENTS_MAX);
	if (with_facts && compiler->place->on_return)
		buf_join(&names, ", ", "retval");
	for (size_t i = 0; with_facts && i < ARRAY_SIZE(facts); i++)
		if (facts[i].fact != FACT_LATENCY || compiler->place->on_return)
			buf_printf(&names, "%s$%s", names.len ? ", " : "", facts[i].name);
	error_set_fix("it has: %s", names.len ? buf_str(&names) : "no arguments");
	buf_free(&names);
}

static struct value fact_value(struct compiler *compiler, u32 at, enum expr_fact fact)
{
	static const struct type comm = { TYPE_ARRAY, COMM_SIZE, .element = &type_char };
	const struct btf_source *types = compiler->place->types;

	emit(compiler, at, (struct expr_op){ OP_FACT, .value = fact });
	if (fact == FACT_COMM)
		return (struct value){ &comm, .in_memory = true };
	if (fact == FACT_TASK)
		return (struct value){ type_pointer(
			compiler, type_from_btf(compiler, types->find(types->context, "task_struct",
								      BTF_KIND_STRUCT))) };
	return (struct value){ &type_long };
}

/* What a register holds beyond its type is not to be trusted. */
static struct value register_value(struct compiler *compiler, u32 at, const struct type *type,
				   const char *where)
{
	struct value value = { &type_untyped, where,
			       .from_user = compiler->place->kind >= PROBE_USER_FUNCTION };

	if (type->kind == TYPE_REAL) {
		complain(compiler, where,
			 "the kernel does not show a probe the floating-point registers");
		return value;
	}
	/* A struct of one number, such as kuid_t, is that number. */
	if (type->kind == TYPE_RECORD && type->size <= sizeof(u64))
		type = type_integer(compiler, type->size, false);
	return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER
		       ? value_cast(compiler, at, value, type)
		       : value;
}

static struct value field_value(struct compiler *compiler, u32 at,
				const struct parameter *parameter)
{
	struct value value = { parameter->type, .in_memory = true, .offset = parameter->position };

	fact_value(compiler, at, FACT_CONTEXT);
	if (parameter->way == BY_FIELD)
		return value;
	fact_value(compiler, at + 1, FACT_CONTEXT);
	emit(compiler, at + 1,
	     (struct expr_op){ OP_LOAD, .size = sizeof(u16), .value = parameter->position });
	emit(compiler, at, (struct expr_op){ OP_ADD });
	value.offset = parameter->way == BY_LOCATOR ? 0 : parameter->position + sizeof(u32);
	return value;
}

static struct value parameter_value(struct compiler *compiler, u32 at,
				    const struct parameter *parameter, const char *where)
{
	if (parameter->way == BY_OPERAND) {
		operand_fetch(compiler, at, parameter);
		return (struct value){ parameter->type, .from_user = true };
	}
	if (parameter->way != BY_REGISTER)
		return field_value(compiler, at, parameter);
	if (parameter->position >=
	    (compiler->place->on_return ? ACTIVATION_ARGUMENTS : HIT_ARGUMENTS_MAX))
		complain(compiler, where,
			 "only the first %d arguments can be read, and %d at a return",
			 HIT_ARGUMENTS_MAX, ACTIVATION_ARGUMENTS);
	emit(compiler, at, (struct expr_op){ OP_ARGUMENT, .value = parameter->position });
	return register_value(compiler, at, parameter->type, where);
}

static struct value result_value(struct compiler *compiler, u32 at, const char *where)
{
	const struct parameter *field =
		compiler->place->format ? parameter_named(compiler, "ret") : NULL;

	if (field)
		return field_value(compiler, at, field);
	if (!compiler->place->on_return && complain(compiler, where, "only a return has a retval"))
		error_set_fix("start the probe with r:, as in r::vfs_read or r:c:malloc");
	if (!compiler->result)
		complain(compiler, where, "%s returns nothing", compiler->place->name);
	fact_value(compiler, at, FACT_RESULT);
	return register_value(compiler, at, compiler->result ?: &type_untyped, where);
}

static const struct parameter *find_parameter(struct compiler *compiler, const char *name,
					      const char *where, struct parameter *undeclared)
{
	const struct parameter *parameter = parameter_named(compiler, name);
	bool is_member = streq(name, "args");
	char member[NAME_SIZE];
	u64 number;

	if (is_member) {
		if (!scan_accept(compiler, "."))
			scan_expect(compiler, "->");
		where = scan_place(compiler);
		scan_name(compiler, member);
		parameter = parameter_named(compiler, name = member);
	} else if (compiler->place->format && !after_prefix(compiler->place->name, "syscalls:") &&
		   parse_argument_number(name, &number)) {
		complain(
			compiler, where,
			"a probe reads either a tracepoint's arguments or the fields of its record");
	} else if (parse_argument_number(name, &number) && number && number <= PARAMETERS_MAX) {
		*undeclared = (struct parameter){ .type = &type_untyped, .position = number - 1 };
		parameter = !compiler->declared ? undeclared
			    : number <= compiler->parameters.len
				    ? &compiler->parameters.at[number - 1]
				    : NULL;
	}
	if (!parameter && complain(compiler, where, "%s has no '%s'", compiler->place->name, name))
		list_names(compiler, !is_member);
	return parameter;
}

struct value name_value(struct compiler *compiler, u32 at, const char *name, const char *where)
{
	struct value value = { &type_long };
	const struct parameter *parameter;
	struct parameter undeclared;
	int fact = fact_named(name);

	if (fact == FACT_LATENCY && !compiler->place->on_return)
		complain(compiler, where, "only a return has a latency: start the probe with r:");
	else if (fact >= 0)
		value = fact_value(compiler, at, fact);
	else if (streq(name, "retval"))
		value = result_value(compiler, at, where);
	else if (streq(name, "NULL"))
		value = value_constant(compiler, at, 0);
	else if ((parameter = find_parameter(compiler, name, where, &undeclared)))
		value = parameter_value(compiler, at, parameter, where);
	value.from_user |= scan_accept(compiler, "@user");
	value.where = where;
	return value;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a name means: a fact about the task, or an argument of the attach point. */
#include "common/expr/compiler.h"

#include "common/base/parse.h"

static const struct {
	const char *name;
	enum expr_fact fact;
} facts[] = {
	{ "pid", FACT_PID },	{ "tgid", FACT_PID },	     { "tid", FACT_TID },
	{ "ppid", FACT_PPID },	{ "uid", FACT_UID },	     { "gid", FACT_GID },
	{ "cpu", FACT_CPU },	{ "comm", FACT_COMM },	     { "task", FACT_TASK },
	{ "nsecs", FACT_TIME }, { "latency", FACT_LATENCY },
};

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

bool expr_name_is_known(struct compiler *compiler, const char *name)
{
	u64 number;

	return fact_named(name) >= 0 || parameter_named(compiler, name) || streq(name, "args") ||
	       streq(name, "retval") || parse_argument_number(name, &number) ||
	       (!compiler->in_signature && variable_is_local(compiler, name));
}

static void list_names(struct compiler *compiler, bool with_facts)
{
	struct buf names = {};

	if (!compiler->has_signature)
		variable_list(compiler, &names);
	for (size_t i = 0; i < compiler->nr_declared; i++) {
		const char *name = compiler->parameters.at[i].name;

		if (compiler->point->format)
			buf_join(&names, ", ", name);
		else
			buf_printf(&names, "%sarg%zu%s%s", names.len ? ", " : "", i + 1,
				   *name ? " or " : "", name);
	}
	if (compiler->nr_declared < compiler->parameters.len)
		buf_printf(&names, "%sarg%zu to arg%zu", names.len ? ", " : "",
			   compiler->nr_declared + 1, compiler->parameters.len);
	if (with_facts && compiler->point->on_return)
		buf_join(&names, ", ", "retval");
	for (size_t i = 0; with_facts && i < ARRAY_SIZE(facts); i++)
		if (facts[i].fact != FACT_LATENCY || compiler->point->on_return)
			buf_printf(&names, "%s$%s", names.len ? ", " : "", facts[i].name);
	if (compiler->own && compiler->own->failure)
		buf_printf(&names, ". Its own names take DWARF, and %s", compiler->own->failure);
	error_set_fix("it has: %s", names.len ? buf_str(&names) : "no arguments");
	buf_free(&names);
}

static struct value fact_value(struct compiler *compiler, u32 at, enum expr_fact fact)
{
	static const struct type comm = { TYPE_ARRAY, COMM_SIZE, .element = &type_char };
	const struct expr_btf_source *types = compiler->point->types;

	compiler_emit(compiler, at, (struct expr_op){ OP_FACT, .value = fact });
	if (fact == FACT_COMM)
		return (struct value){ &comm, .in_memory = true };
	if (fact == FACT_TASK)
		return (struct value){ type_pointer(
			compiler, type_from_btf(compiler, types->find(types->context, "task_struct",
								      BTF_KIND_STRUCT))) };
	return (struct value){ &type_long };
}

static struct value field_value(struct compiler *compiler, u32 at,
				const struct parameter *parameter)
{
	struct value value = { parameter->type, .in_memory = true, .offset = parameter->position };

	fact_value(compiler, at, FACT_CONTEXT);
	if (parameter->way == BY_FIELD)
		return value;
	fact_value(compiler, at + 1, FACT_CONTEXT);
	compiler_emit(
		compiler, at + 1,
		(struct expr_op){ OP_LOAD, .size = sizeof(u16), .value = parameter->position });
	compiler_emit(compiler, at, (struct expr_op){ OP_ADD });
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
	return parameter->way == BY_CONVENTION ? argument_value(compiler, at, parameter, where)
					       : field_value(compiler, at, parameter);
}

static struct value result_value(struct compiler *compiler, u32 at, const char *where)
{
	const struct parameter *field =
		compiler->point->format ? parameter_named(compiler, "ret") : NULL;

	if (field)
		return field_value(compiler, at, field);
	if (!compiler->point->on_return && complain(compiler, where, "only a return has a retval"))
		error_set_fix("start the probe with r:, as in r::vfs_read or r:c:malloc");
	return argument_result(compiler, at, where);
}

/* On a system call's wrapper, "regs" and "arg1->di" mean its own argument, the saved registers. */
static bool find_saved_registers(struct compiler *compiler, const char *name,
				 struct parameter *registers)
{
	const struct expr_btf_source *types = compiler->point->types;
	const char *resume = compiler->at;
	char member[NAME_SIZE];
	struct expr_btf_field field;
	bool is_meant;
	u32 id;

	if (compiler->convention < CONVENTION_SYSCALL || parameter_named(compiler, name))
		return false;
	id = types->find(types->context, "pt_regs", BTF_KIND_STRUCT);
	is_meant = streq(name, "regs") ||
		   (streq(name, "arg1") && !compiler->nr_declared && scan_accept(compiler, "->") &&
		    scan_name(compiler, member) && expr_btf_find_field(types, id, member, &field));
	compiler->at = resume;
	*registers =
		(struct parameter){ .type = type_pointer(compiler, type_from_btf(compiler, id)),
				    .sources = { convention_first_register(compiler->point) } };
	return is_meant;
}

static const struct parameter *find_parameter(struct compiler *compiler, const char *name,
					      const char *where)
{
	const struct parameter *parameter = parameter_named(compiler, name);
	bool is_member = streq(name, "args");
	char member[NAME_SIZE];
	u64 number;

	if (is_member) {
		if (!scan_accept(compiler, "."))
			scan_expect(compiler, "->");
		where = scan_position(compiler);
		scan_name(compiler, member);
		parameter = parameter_named(compiler, name = member);
	} else if (compiler->point->format && !after_prefix(compiler->point->name, "syscalls:") &&
		   parse_argument_number(name, &number)) {
		complain(
			compiler, where,
			"a probe reads either a tracepoint's arguments or the fields of its record");
	} else if (parse_argument_number(name, &number) && number &&
		   number <= compiler->parameters.len) {
		parameter = &compiler->parameters.at[number - 1];
	}
	if (!parameter && complain(compiler, where, "%s has no '%s'", compiler->point->name, name))
		list_names(compiler, !is_member);
	return parameter;
}

struct enumerator_search {
	const char *name;
	u64 value;
	bool found;
};

static void match_enumerator(void *context, const char *name, u64 value)
{
	struct enumerator_search *search = context;

	if (streq(name, search->name))
		*search = (struct enumerator_search){ name, value, true };
}

static bool find_enumerator(struct compiler *compiler, u32 at, const char *name,
			    struct value *value)
{
	struct enumerator_search search = { name };

	if (compiler->expected_enum && !variable_is_local(compiler, name))
		expr_btf_visit_enumerators(compiler->point->types, compiler->expected_enum,
					   match_enumerator, &search);
	if (search.found)
		*value = value_constant(compiler, at, search.value);
	return search.found;
}

static bool find_in_types(struct compiler *compiler, u32 at, const char *name, const char *where,
			  struct value *value)
{
	bool is_fact = fact_named(name) >= 0;

	if (is_fact && *name != '$' && !compiler->point->operands &&
	    variable_is_local(compiler, name))
		compiler_note(compiler, str_format("%s means the task's $%s: %s's own is args->%s",
						   name, name, compiler->point->name, name));
	if (is_fact || streq(name, "NULL") || parameter_named(compiler, name))
		return false;
	if (after_prefix(name, "retval"))
		return variable_result(compiler, at, name, where, value);
	return find_enumerator(compiler, at, name, value) ||
	       variable_value(compiler, at, name, where, value);
}

struct value expr_name_value(struct compiler *compiler, u32 at, const char *name, const char *where)
{
	struct value value = { &type_long };
	const struct parameter *parameter;
	struct parameter registers;
	int fact = fact_named(name);

	if (find_in_types(compiler, at, name, where, &value))
		value.where = where;
	else if (fact == FACT_LATENCY && !compiler->point->on_return)
		complain(compiler, where, "only a return has a latency: start the probe with r:");
	else if (fact >= 0)
		value = fact_value(compiler, at, fact);
	else if (streq(name, "retval"))
		value = result_value(compiler, at, where);
	else if (streq(name, "NULL"))
		value = value_constant(compiler, at, 0);
	else if (find_saved_registers(compiler, name, &registers))
		value = argument_value(compiler, at, &registers, where);
	else if ((parameter = find_parameter(compiler, name, where)))
		value = parameter_value(compiler, at, parameter, where);
	value.from_user |= scan_accept(compiler, "@user");
	value.where = where;
	return value;
}

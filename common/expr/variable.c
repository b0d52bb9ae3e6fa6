// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a name means by a program's DWARF: a parameter, a local, a global or an enumerator. */
#include "common/expr/compiler.h"

#include <stdio.h>

#include "common/base/parse.h"

#define NAMES_LISTED_SIZE 400

static bool is_variable(const struct dwarf_fact *fact)
{
	return fact->tag >= DWARF_PARAMETER && fact->tag <= DWARF_VARIABLE;
}

static const struct dwarf_fact *find_local(struct compiler *compiler, const char *name)
{
	if (!own_function(compiler) || !*name)
		return NULL;
	vec_for_each(fact, &compiler->own->scope.facts)
		if (is_variable(fact) && streq(fact->name + (*fact->name == '&'), name))
			return fact;
	return NULL;
}

static const struct dwarf_fact *find_numbered(struct compiler *compiler, u32 tag, u64 number)
{
	if (!own_function(compiler))
		return NULL;
	vec_for_each(fact, &compiler->own->scope.facts)
		if (fact->tag == tag && !--number)
			return fact;
	return NULL;
}

static const struct type *type_of(struct compiler *compiler, const struct dwarf_fact *fact)
{
	return fact->type ? type_from_btf(compiler, own_id(fact->type)) : &type_long;
}

static struct located locate(struct compiler *compiler, const struct dwarf_answer *answer,
			     const struct dwarf_fact *fact, const char *where)
{
	struct located variable = { fact->name, where, type_of(compiler, fact) };
	u64 offset = 0;

	while (fact++ != vec_last(&answer->facts) && fact->tag == DWARF_PIECE &&
	       variable.count < PIECES_MAX) {
		variable.pieces[variable.count++] =
			(struct piece){ offset, fact->size, fact->kind, fact->type, fact->value };
		offset += fact->size;
	}
	if (compiler->point->is_go && variable.count > 1 && offset != variable.type->size)
		location_add_go_padding(compiler, &variable);
	return variable;
}

static bool needs_convention(struct compiler *compiler, const struct located *variable)
{
	u32 wanted = DWARF_AT_ENTRY | DWARF_KEEPS_CONVENTION;

	if ((own_function(compiler)->flags & wanted) != wanted ||
	    compiler->point->has_own_signature)
		return false;
	for (u32 i = 0; i < variable->count; i++)
		if (variable->pieces[i].kind == PIECE_IN_PROLOGUE ||
		    variable->pieces[i].kind == PIECE_COMPUTED)
			return true;
	return false;
}

static struct parameter place_by_convention(struct compiler *compiler,
					    const struct dwarf_fact *wanted)
{
	const struct dwarf_fact *function = own_function(compiler);
	struct compiler inner = { .point = compiler->point,
				  .result = function->type ? type_of(compiler, function) : NULL };
	struct parameter parameter;

	for (const struct dwarf_fact *fact = function; fact <= wanted; fact++)
		if (fact->tag == DWARF_PARAMETER)
			vec_push(&inner.parameters,
				 (struct parameter){ .type = type_of(compiler, fact) });
	convention_place(&inner);
	parameter = *vec_last(&inner.parameters);
	parameters_free(&inner);
	return parameter;
}

static struct value local_value(struct compiler *compiler, u32 at, const struct dwarf_fact *fact,
				const char *where)
{
	struct located variable = locate(compiler, &compiler->own->scope, fact, where);
	struct parameter parameter;

	if (fact->tag == DWARF_RESULT && compiler->point->on_return) {
		location_of_go_result(compiler, fact, &variable);
	} else if (fact->tag == DWARF_PARAMETER && needs_convention(compiler, &variable)) {
		parameter = place_by_convention(compiler, fact);
		return argument_value(compiler, at, &parameter, where);
	} else if (fact->tag != DWARF_PARAMETER && compiler->point->topic == ASK_AT_ENTRY &&
		   variable.pieces[0].base != BASE_FILE && !compiler->err &&
		   complain(compiler, where,
			    "'%s' is a local variable, which only a line of the function has",
			    fact->name)) {
		error_set_fix("probe that line, as FILE:LINE");
	}
	/* Go has this name for the address of one that has moved to the heap. */
	if (*fact->name == '&')
		return value_dereference(compiler, at, location_value(compiler, at, &variable));
	return location_value(compiler, at, &variable);
}

/* A program that uses a library's variable has its own copy, which the library's slot leads to. */
static struct value global_value(struct compiler *compiler, u32 at,
				 const struct dwarf_answer *answer, const char *where)
{
	const struct expr_point *point = compiler->point;
	struct located variable = locate(compiler, answer, answer->facts.at, where);
	struct piece *piece = variable.pieces;
	u64 address;

	if (piece->kind == PIECE_DECLARED &&
	    (address = point->find_symbol(point->context, variable.name)))
		*piece =
			(struct piece){ .kind = PIECE_MEMORY, .base = BASE_FILE, .value = address };
	if (piece->kind == PIECE_MEMORY && piece->base == BASE_FILE &&
	    (address = point->find_slot(point->context, piece->value)))
		*piece = (struct piece){ .kind = PIECE_INDIRECT,
					 .base = BASE_FILE,
					 .value = address };
	return location_value(compiler, at, &variable);
}

/* The name may go on, as "ns::name" or Go's "package.name". A Go function sees its own package's.
 */
static bool find_global(struct compiler *compiler, const char *first, struct dwarf_answer *answer)
{
	const char *function = compiler->point->name, *resume = compiler->at;
	const char *last = strrchr(function, '/') ?: function;
	char part[NAME_SIZE], name[DWARF_NAME_SIZE];
	bool found = false;

	if (compiler->point->is_go) {
		snprintf(name, sizeof(name), "%.*s.%s", (int)(last - function + strcspn(last, ".")),
			 function, first);
		if (own_ask(compiler, ASK_GLOBAL, 0, name, answer))
			return true;
	}
	snprintf(name, sizeof(name), "%s", first);
	while (scan_accept(compiler, "::") && scan_name(compiler, part))
		snprintf(name + strlen(name), sizeof(name) - strlen(name), "::%s", part);
	found = own_ask(compiler, ASK_GLOBAL, 0, name, answer);
	if (!found && compiler->point->is_go && scan_accept(compiler, ".") &&
	    scan_name(compiler, part)) {
		snprintf(name, sizeof(name), "%s.%s", first, part);
		found = own_ask(compiler, ASK_GLOBAL, 0, name, answer);
	}
	if (!found)
		compiler->at = resume;
	return found;
}

bool variable_is_local(struct compiler *compiler, const char *name)
{
	return find_local(compiler, name);
}

static bool stays_plain(struct compiler *compiler, const struct type *type)
{
	const char *next = scan_position(compiler);

	if (type->kind == TYPE_RECORD)
		return *next != '.';
	return type->kind == TYPE_VOID || type->kind == TYPE_INT128;
}

static bool is_word(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER;
}

/* Only a type gives these a meaning. */
static bool has_postfix(struct compiler *compiler)
{
	const char *next = scan_position(compiler);

	return *next == '.' || *next == '[' || after_prefix(next, "->");
}

/* argN and retval mean the same with DWARF as without, so "arg1 + 8" is 8 bytes on. */
static struct value without_type(struct compiler *compiler, u32 at, struct value value)
{
	if (!is_word(value.type))
		return value;
	value = value_load(compiler, at, value);
	value.declared = value.type;
	value.type = &type_untyped;
	value.is_constant = false;
	return value;
}

/* Whether the parameter of this number is in the general register of that number. */
static bool is_in_order(struct compiler *compiler, u64 number)
{
	const struct type *result = type_of(compiler, own_function(compiler));

	if (!compiler->point->is_arm64 && result->kind == TYPE_RECORD &&
	    (result->by_reference || result->size > 2 * sizeof(u64)))
		return false;
	for (u64 i = 1; i <= number; i++)
		if (!is_word(type_of(compiler, find_numbered(compiler, DWARF_PARAMETER, i))))
			return false;
	return true;
}

/* Go's arg1 on are its registers, and so are those of a clone that is probed by its own name. */
static bool numbered_value(struct compiler *compiler, u32 at, u64 number, const char *where,
			   struct value *value)
{
	const struct expr_point *point = compiler->point;
	bool has_registers = !point->is_inner && !point->is_clone, is_typed, in_order;
	const struct dwarf_fact *fact;

	if (!number || compiler->has_signature || point->operands ||
	    (!point->is_inner && (point->is_go || (point->has_own_signature && !point->is_clone))))
		return false;
	fact = find_numbered(compiler, DWARF_PARAMETER, number);
	if (!fact)
		return false;
	is_typed = has_postfix(compiler);
	in_order = is_in_order(compiler, number);
	if (has_registers && !in_order)
		compiler_note(
			compiler,
			str_format(
				is_typed
					? "arg%llu of %s is its parameter '%s', whichever register has it"
					: "arg%llu of %s is a general register, which may not have its parameter '%s'",
				number, point->name, fact->name));
	if (is_typed || !has_registers) {
		*value = local_value(compiler, at, fact, where);
		*value = is_typed ? *value : without_type(compiler, at, *value);
		return true;
	}
	if (!in_order || number > compiler->parameters.len)
		return false;
	*value = argument_value(compiler, at, &compiler->parameters.at[number - 1], where);
	value->declared = type_of(compiler, fact);
	return true;
}

bool variable_value(struct compiler *compiler, u32 at, const char *name, const char *where,
		    struct value *value)
{
	const char *resume = compiler->at;
	struct dwarf_answer answer = {};
	const struct dwarf_fact *fact;
	char member[NAME_SIZE];
	u64 number;
	bool found;

	if (!compiler->own)
		return false;
	if (after_prefix(name, "arg") && parse_u64(name + strlen("arg"), &number))
		return numbered_value(compiler, at, number, where, value);
	fact = find_local(compiler, name);
	if (!fact && streq(name, "args") && !compiler->has_signature &&
	    (scan_accept(compiler, "->") || scan_accept(compiler, ".")) &&
	    scan_name(compiler, member))
		fact = find_local(compiler, member);
	if (fact) {
		*value = local_value(compiler, at, fact, where);
		return true;
	}
	compiler->at = resume;
	found = !streq(name, "args") && find_global(compiler, name, &answer);
	if (found)
		*value = global_value(compiler, at, &answer, where);
	dwarf_answer_free(&answer);
	return found;
}

/* The register. A string of Go's keeps its length, for whatever takes it as text. */
static bool plain_result(struct compiler *compiler, u32 at, const struct dwarf_fact *fact,
			 const char *where, struct value *value)
{
	const struct type *type = type_of(compiler, fact);

	if (fact->tag == DWARF_RESULT && type->is_string) {
		*value = without_type(compiler, at, local_value(compiler, at, fact, where));
		return true;
	}
	if (!fact->type || !is_word(type))
		return false;
	*value = argument_result(compiler, at, where);
	value->declared = type;
	return true;
}

bool variable_result(struct compiler *compiler, u32 at, const char *name, const char *where,
		     struct value *value)
{
	const struct dwarf_fact *function = own_function(compiler), *fact;
	const struct type *type;
	u64 number = 1;

	if (!function || !compiler->point->on_return || compiler->point->has_own_signature ||
	    (name[strlen("retval")] && (!parse_u64(name + strlen("retval"), &number) || !number)))
		return false;
	fact = find_numbered(compiler, DWARF_RESULT, number);
	if (streq(name, "retval") && !has_postfix(compiler))
		return plain_result(compiler, at, fact ?: function, where, value);
	if (fact) {
		type = type_of(compiler, fact);
		/* An interface is nil, and so is a slice, if its first word is. */
		if (type->is_string || !stays_plain(compiler, type)) {
			*value = local_value(compiler, at, fact, where);
		} else {
			struct located first = { name, where, &type_unsigned_long };

			location_of_go_result(compiler, fact, &first);
			first.type = type_integer(compiler, first.pieces[0].size, false);
			*value = location_value(compiler, at, &first);
		}
	} else if (number == 1 && function->type &&
		   !stays_plain(compiler, type = type_of(compiler, function))) {
		compiler->result = type;
		*value = argument_result(compiler, at, where);
		compiler->result = &type_untyped;
	} else {
		return false;
	}
	return true;
}

void variable_list(struct compiler *compiler, struct buf *names)
{
	if (!own_function(compiler))
		return;
	vec_for_each(fact, &compiler->own->scope.facts)
		if (is_variable(fact) && *fact->name && *fact->name != '~' &&
		    names->len < NAMES_LISTED_SIZE &&
		    (fact->tag != DWARF_VARIABLE || compiler->point->topic != ASK_AT_ENTRY))
			buf_join(names, ", ", fact->name);
}

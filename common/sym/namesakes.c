// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Only the functions that a run has met are compared, so a name stays short unless that would merge
 * two. Copies of one function stay together: its cold part, a constructor's variants, and with
 * DWARF, all that come from one declaration.
 */
#include "common/sym/namesakes.h"

#include <stdio.h>

#include "common/base/buf.h"
#include "common/sym/clone.h"
#include "common/sym/cxx_name.h"
#include "common/sym/demangle.h"

#define PER_NAME_MAX 256
#define PARAMETERS_MAX 100
#define PLACE_MAX 56

struct function {
	char *symbol, *place;
	u64 start;
	char *parameters; /* NULL until they are needed; empty unless it is C++ */
	bool shares_parameters, shares_place; /* with another of its name */
	char qualifier[PARAMETERS_MAX + PLACE_MAX + sizeof(" []")];
};

typedef VEC(struct function *) function_vec;

static const char *parameters_of(struct function *function, u32 *timeouts)
{
	struct buf name = {};
	char *symbol;

	if (function->parameters)
		return function->parameters;
	symbol = str_format("%.*s", (int)clone_parse(function->symbol, &(u32){ 0 }),
			    function->symbol);
	if (after_prefix(symbol, "_Z"))
		demangle_with_parameters(&name, symbol, timeouts);
	function->parameters = str_dup(cxx_parameters(buf_str(&name)) ?: "");
	buf_free(&name);
	free(symbol);
	return function->parameters;
}

/* A header's function is copied into each unit that uses it, but a source file's is not. */
static bool is_in_source_file(const struct function *function)
{
	const char *extension = strrchr(function->place, '.');

	return extension && (extension[1] == 'c' || extension[1] == 'C');
}

static bool is_same(struct function *a, struct function *b, u32 *timeouts)
{
	bool has_places = *a->place && *b->place;
	bool starts_differ = a->start && b->start && a->start != b->start;

	if (has_places && !streq(a->place, b->place))
		return false;
	if (streq(a->symbol, b->symbol))
		return !starts_differ || (has_places && !is_in_source_file(a));
	if (*parameters_of(a, timeouts) && *parameters_of(b, timeouts))
		return streq(a->parameters, b->parameters);
	return !starts_differ || has_places;
}

static void qualify(struct function *function)
{
	bool fits = strlen(function->parameters) <= PARAMETERS_MAX;
	size_t length = strlen(function->place);
	char *end = stpcpy(function->qualifier, fits ? function->parameters : "");

	if (!function->shares_parameters && end != function->qualifier)
		return;
	if (length && !(function->shares_place && function->start))
		sprintf(end, " [%.*s]", PLACE_MAX,
			function->place + length - MIN(length, PLACE_MAX));
	else
		sprintf(end, " [0x%llx]", function->start);
}

static void qualify_last(function_vec *functions, u32 *timeouts)
{
	struct function *last = *vec_last(functions);

	for (size_t i = 0; i + 1 < functions->len; i++) {
		struct function *other = functions->at[i];

		if (streq(parameters_of(other, timeouts), parameters_of(last, timeouts))) {
			other->shares_parameters = last->shares_parameters = true;
			if (streq(other->place, last->place))
				other->shares_place = last->shares_place = true;
		}
		qualify(other);
	}
	if (functions->len > 1)
		qualify(last);
}

const char *namesakes_add(struct dict *namesakes, const char *name, struct namesake function,
			  u32 *demangling_timeouts)
{
	function_vec *functions = dict_put(namesakes, name, strlen(name), sizeof(*functions));
	struct function added = { (char *)function.symbol, (char *)function.place, function.start };
	const char *qualifier = functions->len == PER_NAME_MAX ? "" : NULL;

	vec_for_each(each, functions) {
		if (is_same(*each, &added, demangling_timeouts)) {
			qualifier = (*each)->qualifier;
			break;
		}
	}
	if (qualifier) {
		free(added.parameters);
		return qualifier;
	}
	added.symbol = str_dup(added.symbol);
	added.place = str_dup(added.place);
	vec_push(functions, mem_dup(&added, sizeof(added)));
	qualify_last(functions, demangling_timeouts);
	return (*vec_last(functions))->qualifier;
}

void namesakes_free(struct dict *namesakes)
{
	function_vec *functions;

	dict_for_each(functions, namesakes) {
		vec_for_each(each, functions) {
			free((*each)->symbol);
			free((*each)->place);
			free((*each)->parameters);
			free(*each);
		}
		vec_free(functions);
	}
	dict_free(namesakes);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Attach points within a function: at an offset, at a source line, or where another was inlined. */
#include "common/probes/attach_point_user.h"

#include "common/base/error.h"

/* Go runs a function's first instructions again after it has grown the stack. */
static void add_at(struct matching *matching, struct attach_point point)
{
	struct binary *binary = point.binary;
	const struct symbol *symbol = symtab_find(&binary->functions, point.address, 0);
	const char *function = symbol ? symbol_name(&binary->functions, symbol) : "";
	int err;

	if (!matching_admit(matching))
		return;
	point.is_go = attach_point_is_go(binary, function);
	point.is_inner = !symbol || symbol->start != point.address || strstr(function, ".cold");
	point.source_name = dict_intern(&matching->points->texts, point.source_name ?: "");
	if (matching->with_return)
		err = fail(
			ENOEXEC, "%s",
			point.site == ASK_AT_COPY
				? "it is only inlined, and its copies have no returns: count it, or time a function that has one"
				: "only a whole function has a return");
	else if (point.is_inner)
		err = binary_instruction(binary, point.address, &point.offset);
	else
		err = binary_entry(binary, point.address, point.is_go, &point.offset);
	if (err)
		attach_points_leave_out(matching->points, point.name);
	else
		matching_add(matching, point);
}

void matching_add_offset(struct matching *matching, struct binary *binary,
			 const struct entry *entry)
{
	struct extent extent = binary_extent(binary, entry->address);
	u64 offset = matching->spec->offset;
	char *name = str_format("%s+%#llx", entry->name, offset);
	bool is_ifunc = dict_get(&binary->resolvers, &entry->address, sizeof(entry->address));

	if (is_ifunc || offset >= extent.size) {
		if (is_ifunc)
			error_set("it is an IFUNC: name one of its implementations");
		else
			error_set("%s has only %#llx bytes", entry->name, extent.size);
		matching->count++;
		attach_points_leave_out(matching->points, name);
	} else {
		add_at(matching, (struct attach_point){ .name = name,
							.binary = binary,
							.address = entry->address + offset,
							.site = ASK_AT_OFFSET });
	}
	free(name);
}

static void refuse_line(struct matching *matching, const struct dwarf_fact *near)
{
	const struct probe_spec *spec = matching->spec;

	matching->count++;
	if (near->type && near->size)
		error_set("line %u has no code: the nearest that have are %u and %u", spec->line,
			  near->type, near->size);
	else if (near->type || near->size)
		error_set("line %u has no code: the nearest that has is %u", spec->line,
			  near->type ?: near->size);
	else
		error_set("the linker has dropped the code of line %u", spec->line);
}

void matching_add_from_dwarf(struct matching *matching, struct binary *binary)
{
	const struct probe_spec *spec = matching->spec;
	struct dwarf_question question =
		dwarf_question(spec->line ? ASK_LINE : ASK_COPIES, 0, spec->line, spec->pattern);
	char *name = spec->line ? str_format("%s:%u", spec->pattern, spec->line)
				: str_dup(spec->pattern);
	struct dwarf_answer answer = {};
	struct dict added = {};

	matching->no_dwarf = binary_ask_dwarf(binary, &question, &answer) ?: matching->no_dwarf;
	vec_for_each(fact, &answer.facts) {
		if (fact->tag == DWARF_NEAR_LINE && !matching->count)
			refuse_line(matching, fact);
		if (fact->tag != DWARF_ADDRESS || dict_get(&added, &fact->value, sizeof(u64)))
			continue;
		if (fact->flags & DWARF_SCATTERED) {
			attach_points_caveat(
				matching->points, CAVEAT_SCATTERED_LINE,
				"the code of %s is in several places of one function, and only the first is probed: the line may also run unseen",
				name);
			continue;
		}
		dict_put(&added, &fact->value, sizeof(u64), 0);
		add_at(matching,
		       (struct attach_point){ .name = name,
					      .binary = binary,
					      .address = fact->value,
					      .site = spec->line ? ASK_AT_LINE : ASK_AT_COPY,
					      .line = spec->line,
					      .source_name = spec->pattern });
	}
	if (!spec->line && dict_len(&added) && !matching->with_return)
		attach_points_caveat(
			matching->points, CAVEAT_ONLY_INLINED,
			"%s is only inlined, so it is probed at %zu cop%s: the compiler may have merged some calls, or moved them out of a loop",
			name, dict_len(&added), dict_len(&added) == 1 ? "y" : "ies");
	dict_free(&added);
	dwarf_answer_free(&answer);
	free(name);
}

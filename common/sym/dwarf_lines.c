// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a probe needs of the line table: a line's addresses, and where a prologue ends. */
#include "common/sym/dwarf_inquiry.h"

#if WITH_LIBDW
#include "common/sym/dwarf_units.h"

static bool is_file(struct inquiry *inquiry, struct unit *unit, const char *path,
		    const char *wanted)
{
	size_t before;

	wanted = after_prefix(wanted, "./") ?: wanted;
	if (!path || !streq(base_name(path), base_name(wanted)))
		return false;
	path = unit_full_path(inquiry->scopes, unit, path);
	before = strlen(path) - strlen(wanted);
	return has_suffix(path, wanted) && (!before || path[before - 1] == '/');
}

/* Of the functions that share an address, the line is in the last that is declared before it. */
struct instance *inquiry_instance_at_line(struct inquiry *inquiry, struct unit *unit,
					  struct instance *function, u64 address,
					  const struct dwarf_question *question)
{
	struct instance *best = function;
	Dwarf_Attribute attribute;
	u64 best_line = 0;

	vec_for_each(each, &unit->instances) {
		Dwarf_Die *die = &(*each)->die;
		u64 line;

		if (instance_function(*each) != function ||
		    (dwarf_haspc(die, address) <= 0 && die_entry(die) != address))
			continue;
		line = die_number(die, DW_AT_decl_line, 0);
		/* Go does not say where an inlined function is declared. */
		if (!line || (line >= best_line && line <= question->number &&
			      is_file(inquiry, unit,
				      unit_file(unit, dwarf_attr_integrate(die, DW_AT_decl_file,
									   &attribute)),
				      question->name))) {
			best = *each;
			best_line = line;
		}
	}
	return best;
}

struct row {
	Dwarf_Addr address;
	int line, column;
	bool is_statement, ends_prologue, ends_sequence;
	const char *file;
};

static bool read_row(struct unit *unit, size_t index, struct row *row)
{
	Dwarf_Lines *lines;
	Dwarf_Line *line;
	size_t count;

	if (dwarf_getsrclines(&unit->die, &lines, &count) || index >= count)
		return false;
	line = dwarf_onesrcline(lines, index);
	row->file = dwarf_linesrc(line, NULL, NULL);
	return !dwarf_lineaddr(line, &row->address) && !dwarf_lineno(line, &row->line) &&
	       !dwarf_linecol(line, &row->column) &&
	       !dwarf_linebeginstatement(line, &row->is_statement) &&
	       !dwarf_lineprologueend(line, &row->ends_prologue) &&
	       !dwarf_lineendsequence(line, &row->ends_sequence);
}

/* gcc does not mark its end, which is at the second address that has a row. */
bool unit_is_in_prologue(struct unit *unit, Dwarf_Die *function, u64 address)
{
	u64 entry = die_entry(function), end = 0;
	struct row row;

	for (size_t i = 0; read_row(unit, i, &row); i++) {
		if (row.address < entry || (row.ends_sequence && row.address == entry))
			continue;
		if (row.ends_prologue && dwarf_haspc(function, row.address) > 0)
			return address >= entry && address < row.address;
		if (!end && row.address > entry)
			end = row.address;
		if (dwarf_haspc(function, row.address) <= 0)
			break;
	}
	return address >= entry && address < end;
}

/* NULL for another compiler. */
static const char *gcc_options(struct inquiry *inquiry, struct unit *unit)
{
	Dwarf_Die root;

	return unit_root(inquiry->scopes, unit, &root)
		       ? after_prefix(die_string(&root, DW_AT_producer) ?: "", "GNU ")
		       : NULL;
}

/* Optimising, gcc marks the start of each copy of a statement, and nothing else. */
static bool marks_copies(const char *producer)
{
	const char *level = NULL;

	while ((producer = strstr(producer, " -O")))
		level = producer++;
	return level && !after_prefix(level, " -O0");
}

struct line_search {
	const struct dwarf_question *question;
	struct dict firsts; /* each instance's first row */
	u32 before, after;  /* the nearest lines that have code */
	bool has_file;
};

static void take_row(struct inquiry *inquiry, struct unit *unit, const struct row *row,
		     struct line_search *search)
{
	struct dwarf_fact fact = { DWARF_ADDRESS, .value = row->address };
	struct instance *instance;
	const char *producer = gcc_options(inquiry, unit);
	struct row *first;

	if (unit_walk(inquiry->scopes, unit))
		inquiry->status = unit->status;
	instance = ranges_owner(&unit->functions, row->address);
	if (!instance)
		return;
	instance =
		inquiry_instance_at_line(inquiry, unit, instance, row->address, search->question);
	first = dict_put(&search->firsts, &instance, sizeof(void *), sizeof(*first));
	if (!first->address)
		*first = *row;
	else if (first->column != row->column || (producer && !marks_copies(producer)))
		return;
	else if (!producer)
		fact.flags = DWARF_SCATTERED;
	dwarf_fact_write(inquiry->out, fact);
}

void inquiry_tell_line(struct inquiry *inquiry, const struct dwarf_question *question)
{
	struct line_search search = { question };
	struct row row;

	vec_for_each(unit, &inquiry->scopes->units) {
		const char *file = NULL;
		bool fits = false;

		for (size_t i = 0; read_row(*unit, i, &row); i++) {
			u32 line = row.line;

			if (row.file != file)
				fits = is_file(inquiry, *unit, file = row.file, question->name);
			if (!fits || !row.is_statement || row.ends_sequence)
				continue;
			search.has_file = true;
			if (line == question->number)
				take_row(inquiry, *unit, &row, &search);
			else if (line < question->number)
				search.before = MAX(search.before, line);
			else
				search.after = MIN(search.after ?: line, line);
		}
	}
	if (search.has_file)
		dwarf_fact_write(inquiry->out,
				 (struct dwarf_fact){ DWARF_NEAR_LINE, .type = search.before,
						      .size = search.after });
	dict_free(&search.firsts);
}
#endif

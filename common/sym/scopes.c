// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * This indexes the units' address ranges itself, since clang writes no .debug_aranges. The first
 * address in a unit has that unit walked, once, into a sorted table of functions, each with its
 * inlined calls in the order of the tree. dwarf_getscopes() would walk it again for each address.
 */
#include "common/sym/scopes.h"

#if WITH_LIBDW
#include <gelf.h>

#include "common/sym/dwarf_units.h"
#include "common/sym/symtab.h"

#define NESTING_MAX 1024

static bool add_ranges(range_vec *ranges, Dwarf_Die *die, void *owner)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	/* Linkers leave the code that they discard at 0 or 1, where it would cover real code. */
	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
		if (start > 1 && start < end)
			vec_push(ranges, (struct range){ start, end, owner });
	return !next;
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static int compare_address(const void *key, const void *item)
{
	const struct range *range = item;
	u64 address = *(const u64 *)key;

	return address < range->start ? -1 : address >= range->end;
}

void *ranges_owner(const range_vec *sorted, u64 address)
{
	const struct range *range = sorted->len ? bsearch(&address, sorted->at, sorted->len,
							  sizeof(*range), compare_address)
						: NULL;

	return range ? range->owner : NULL;
}

static bool has_code(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

/* Where the walk is: in which function, if any, and in which of its inlined calls. */
struct scope {
	struct instance *function, *innermost;
	u32 nesting;
};

static bool enter(struct unit *unit, Dwarf_Die *die, struct scope *scope)
{
	int tag = dwarf_tag(die);
	bool is_function = tag == DW_TAG_subprogram && has_code(die);
	struct instance instance = { *die, is_function ? NULL : scope->innermost };

	if (!is_function && (tag != DW_TAG_inlined_subroutine || !scope->function))
		return tag != DW_TAG_invalid;
	scope->innermost = mem_dup(&instance, sizeof(instance));
	vec_push(&unit->instances, scope->innermost);
	if (is_function)
		scope->function = scope->innermost;
	return add_ranges(is_function ? &unit->functions : &scope->function->calls, die,
			  scope->innermost);
}

/* Functions can be inside namespaces, types and other functions, so nothing is skipped. */
static bool walk(struct unit *unit, Dwarf_Die *parent, struct scope outer)
{
	Dwarf_Die die;
	int result;

	if (++outer.nesting > NESTING_MAX)
		return false;
	for (result = dwarf_child(parent, &die); !result; result = dwarf_siblingof(&die, &die)) {
		struct scope scope = outer;

		if (!enter(unit, &die, &scope) || !walk(unit, &die, scope))
			return false;
	}
	return result > 0;
}

static void index_units(struct scopes *scopes)
{
	Dwarf_CU *header = NULL;
	Dwarf_Die die;
	int result;
	u8 type;

	while (!(result = dwarf_get_units(scopes->dwarf, header, &header, NULL, &type, &die,
					  NULL))) {
		struct unit unit = { die, .is_skeleton = type == DW_UT_skeleton };

		vec_push(&scopes->units, mem_dup(&unit, sizeof(unit)));
		if (dwarf_tag(&die) == DW_TAG_invalid ||
		    !add_ranges(&scopes->ranges, &die, *vec_last(&scopes->units)))
			scopes->status = unit.is_skeleton ? READER_SPLIT : READER_DAMAGED;
	}
	if (result < 0)
		scopes->status = READER_DAMAGED;
	vec_sort(&scopes->ranges, compare_starts);
}

const char *die_string(Dwarf_Die *die, u32 name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* A mangled name has the namespace and class. In C, a linkage name is only an internal alias. */
static const char *name_of(Dwarf_Die *die)
{
	const char *linked =
		die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);

	if (linked && (after_prefix(linked, "_Z") || after_prefix(linked, "_R")))
		return linked;
	return die_string(die, DW_AT_name) ?: linked;
}

static const char *keep(struct scopes *scopes, char *string)
{
	vec_push(&scopes->strings, string);
	return string;
}

const char *unit_full_path(struct scopes *scopes, struct unit *unit, const char *path)
{
	const char *directory = die_string(&unit->die, DW_AT_comp_dir);

	if (!path || *path == '/' || !directory || *directory != '/')
		return path;
	return keep(scopes,
		    str_format("%.*s/%.*s", SYMBOL_NAME_MAX, directory, SYMBOL_NAME_MAX, path));
}

static u32 number_in(Dwarf_Attribute *attribute)
{
	Dwarf_Word number;

	return dwarf_formudata(attribute, &number) ? 0 : number;
}

/* A file's number is in the list of the unit that has the attribute, or of its skeleton. */
const char *unit_file(struct unit *unit, Dwarf_Attribute *attribute)
{
	Dwarf_Die owner = unit->die;
	Dwarf_Files *files;

	if (!attribute ||
	    (attribute->cu != unit->split &&
	     !dwarf_cu_die(attribute->cu, &owner, NULL, NULL, NULL, NULL, NULL, NULL)) ||
	    dwarf_getsrcfiles(&owner, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number_in(attribute), NULL, NULL);
}

/* Without its directory, which units spell in different ways. */
static const char *place_of(struct scopes *scopes, struct unit *unit, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *file =
		unit_file(unit, dwarf_attr_integrate(function, DW_AT_decl_file, &attribute));
	u32 line = number_in(dwarf_attr_integrate(function, DW_AT_decl_line, &attribute));

	return file ? keep(scopes, str_format("%.*s:%u", SYMBOL_NAME_MAX, base_name(file), line))
		    : NULL;
}

static void set_source_of_call(struct frame *frame, struct unit *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;

	frame->file = unit_file(unit, dwarf_attr(call, DW_AT_call_file, &attribute));
	frame->line = number_in(dwarf_attr(call, DW_AT_call_line, &attribute));
}

static void set_source_of_address(struct frame *frame, struct unit *unit, u64 address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line;

	if (!row || dwarf_lineno(row, &line))
		return;
	frame->file = dwarf_linesrc(row, NULL, NULL);
	frame->line = line;
}

/* A frame's line is that of the next call, and the innermost's is that of the address. */
static u32 find_frames(struct scopes *scopes, struct unit *unit, u64 address, struct frame *frames)
{
	struct instance *function = ranges_owner(&unit->functions, address), *caller = function;
	u32 count = 1;

	frames[0] = (struct frame){ .qualifier = function ? place_of(scopes, unit, &function->die)
							  : NULL };
	for (size_t i = 0; function && i < function->calls.len; i++) {
		struct instance *call = function->calls.at[i].owner;
		const char *name;

		if (call->caller != caller || compare_address(&address, &function->calls.at[i]))
			continue;
		name = name_of(&call->die);
		if (!name || !*name || count == READER_FRAMES_MAX)
			return 0;
		set_source_of_call(&frames[count - 1], unit, &call->die);
		frames[count++] =
			(struct frame){ name, .qualifier = place_of(scopes, unit, &call->die) };
		caller = call;
	}
	set_source_of_address(&frames[count - 1], unit, address);
	for (u32 i = 0; i < count; i++)
		frames[i].file = unit_full_path(scopes, unit, frames[i].file);
	return count;
}

/* libdw checks that the file has the unit's id. */
static bool find_split_unit(struct scopes *scopes, struct unit *unit, Dwarf_Die *split)
{
	const char *name = die_string(&unit->die, DW_AT_dwo_name)
				   ?: die_string(&unit->die, DW_AT_GNU_dwo_name);

	if (!name || !scopes->prepare)
		return false;
	scopes->prepare(unit_full_path(scopes, unit, name));
	if (!dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, split, NULL, NULL, NULL))
		unit->split = split->cu;
	scopes->prepare(NULL);
	return unit->split;
}

bool unit_root(struct scopes *scopes, struct unit *unit, Dwarf_Die *root)
{
	*root = unit->die;
	if (unit->split)
		return dwarf_cu_die(unit->split, root, NULL, NULL, NULL, NULL, NULL, NULL);
	return !unit->is_skeleton || find_split_unit(scopes, unit, root);
}

enum reader_status unit_walk(struct scopes *scopes, struct unit *unit)
{
	Dwarf_Die root;

	if (unit->is_walked)
		return unit->status;
	unit->is_walked = true;
	if (!unit_root(scopes, unit, &root))
		unit->status = READER_SPLIT;
	else if (!walk(unit, &root, (struct scope){}))
		unit->status = READER_DAMAGED;
	vec_sort(&unit->functions, compare_starts);
	return unit->status;
}

enum reader_status scopes_look_up(struct scopes *scopes, u64 address,
				  struct frame frames[READER_FRAMES_MAX], u32 *count)
{
	struct unit *unit = ranges_owner(&scopes->ranges, address);

	*count = 0;
	strings_free(&scopes->strings);
	if (!unit)
		return scopes->status;
	if (unit_walk(scopes, unit))
		return unit->status;
	*count = find_frames(scopes, unit, address, frames);
	return *count ? READER_OK : READER_DAMAGED;
}

/* libdw unpacks every section that it knows at the start, which is most of our time. */
static void hide_unused_sections(Elf *elf, bool with_locations)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(elf, names, header.sh_name) ?: "";

		if ((after_prefix(name, ".debug_loc") && !with_locations) ||
		    after_prefix(name, ".debug_mac") || after_prefix(name, ".debug_pub") ||
		    streq(name, ".debug_frame")) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

static Dwarf *open_dwarf(int fd, bool with_locations)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	Dwarf *dwarf;

	if (!elf)
		return NULL;
	hide_unused_sections(elf, with_locations);
	dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!dwarf)
		elf_end(elf);
	return dwarf;
}

static void close_dwarf(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	elf_end(elf);
}

struct scopes *scopes_open(int fd, int shared_fd, scopes_split_fn *prepare, bool with_locations)
{
	struct scopes scopes = { .prepare = prepare };

	elf_version(EV_CURRENT);
	scopes.dwarf = open_dwarf(fd, with_locations);
	if (!scopes.dwarf)
		return NULL;
	scopes.shared = open_dwarf(shared_fd, with_locations);
	dwarf_setalt(scopes.dwarf, scopes.shared);
	index_units(&scopes);
	return mem_dup(&scopes, sizeof(scopes));
}

void scopes_close(struct scopes *scopes)
{
	vec_for_each(unit, &scopes->units) {
		vec_for_each(instance, &(*unit)->instances) {
			vec_free(&(*instance)->calls);
			free(*instance);
		}
		vec_free(&(*unit)->instances);
		vec_free(&(*unit)->functions);
		free(*unit);
	}
	vec_free(&scopes->units);
	vec_free(&scopes->ranges);
	strings_free(&scopes->strings);
	close_dwarf(scopes->dwarf);
	close_dwarf(scopes->shared);
	free(scopes);
}
#else
struct scopes *scopes_open(int fd, int shared_fd, scopes_split_fn *prepare, bool with_locations)
{
	return NULL;
}

enum reader_status scopes_look_up(struct scopes *scopes, u64 address,
				  struct frame frames[READER_FRAMES_MAX], u32 *count)
{
	return READER_DAMAGED;
}

void scopes_close(struct scopes *scopes)
{
}
#endif

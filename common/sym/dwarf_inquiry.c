// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The variables that are seen at an address, and the copies of an inlined function. */
#include "common/sym/dwarf_inquiry.h"

#if WITH_LIBDW
#include "common/sym/dwarf_units.h"

#define BLOCKS_MAX 64 /* within one another */

struct instance *instance_function(const struct instance *instance)
{
	while (instance->caller)
		instance = instance->caller;
	return (struct instance *)instance;
}

/* DWARF 5 may give the entry as a distance from the first range. 0 if it has no code. */
u64 die_entry(Dwarf_Die *die)
{
	Dwarf_Addr base, start = 0, end, entry;
	Dwarf_Attribute attribute;

	if (!dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &entry) ||
	    !dwarf_lowpc(die, &entry))
		return entry;
	return dwarf_ranges(die, 0, &base, &start, &end) > 0
		       ? start + die_number(die, DW_AT_entry_pc, 0)
		       : 0;
}

static Dwarf_Die origin_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0;
	     i < BLOCKS_MAX &&
	     dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die);)
		i++;
	return die;
}

static bool same_name(const char *name, const char *wanted, size_t length)
{
	return name && !strncmp(name, wanted, length) && (!name[length] || name[length] == '<');
}

/* Each part of "a::b::f" must name the next scope outwards. */
static bool is_named(Dwarf_Die *die, const char *wanted)
{
	const char *part = strrchr(wanted, ':') ? strrchr(wanted, ':') + 1 : wanted;
	Dwarf_Die declared, *around = NULL;
	bool fits = same_name(die_string(die, DW_AT_name), part, strlen(part));
	int count;

	if (!fits || part == wanted)
		return fits;
	declared = origin_of(*die);
	die_follow(&declared, DW_AT_specification, &declared);
	count = dwarf_getscopes_die(&declared, &around);
	for (int i = 1; fits && part - wanted > 2; i++) {
		const char *end = part - 2;

		for (part = end; part > wanted && part[-1] != ':';)
			part--;
		fits = i < count && same_name(dwarf_diename(&around[i]), part, end - part);
	}
	free(around);
	return fits;
}

static void tell_variable(struct inquiry *inquiry, u8 tag, Dwarf_Die *die,
			  const struct moment *moment)
{
	dwarf_fact_write(inquiry->out,
			 (struct dwarf_fact){ tag, .type = inquiry_type_of(inquiry, die),
					      .name = die_string(die, DW_AT_name) });
	inquiry_tell_pieces(inquiry, die, moment);
}

/* An instance may leave parameters out, or have them in another order. */
static Dwarf_Die concrete_of(Dwarf_Die *instance, Dwarf_Die *parameter)
{
	Dwarf_Die child;

	die_for_each_child(&child, instance)
		if (origin_of(child).addr == parameter->addr)
			return child;
	return *parameter;
}

/* The innermost come first, as they hide the others. */
static void tell_locals(struct inquiry *inquiry, Dwarf_Die *block, const struct moment *moment,
			int depth)
{
	Dwarf_Die child, origin = origin_of(*block);

	die_for_each_child(&child, block)
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < BLOCKS_MAX &&
		    dwarf_haspc(&child, moment->address) > 0)
			tell_locals(inquiry, &child, moment, depth + 1);
	die_for_each_child(&child, block)
		if (dwarf_tag(&child) == DW_TAG_variable &&
		    !dwarf_hasattr(&child, DW_AT_declaration))
			tell_variable(inquiry, DWARF_VARIABLE, &child, moment);
	die_for_each_child(&child, &origin)
		if (dwarf_tag(&child) == DW_TAG_variable &&
		    concrete_of(block, &child).addr == child.addr && origin.addr != block->addr)
			tell_variable(inquiry, DWARF_VARIABLE, &child, moment);
}

static bool is_c_family(struct inquiry *inquiry, struct unit *unit)
{
	Dwarf_Die root;
	int language = unit_root(inquiry->scopes, unit, &root) ? dwarf_srclang(&root) : 0;

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == DW_LANG_C_plus_plus ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* A compiler may drop a static function's unused parameters, and keep its name. */
static u32 function_flags(struct inquiry *inquiry, struct unit *unit, struct instance *instance)
{
	Dwarf_Die *die = &instance->die, origin = origin_of(*die), child;
	u32 flags = is_c_family(inquiry, unit) && die_number(die, DW_AT_calling_convention,
							     DW_CC_normal) == DW_CC_normal
			    ? DWARF_KEEPS_CONVENTION
			    : 0;

	die_for_each_child(&child, &origin) {
		Dwarf_Die concrete = concrete_of(die, &child);
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_unspecified_parameters)
			flags |= DWARF_VARIADIC;
		if (tag == DW_TAG_GNU_formal_parameter_pack ||
		    (tag == DW_TAG_formal_parameter && !dwarf_hasattr(&concrete, DW_AT_location) &&
		     (!die_number(die, DW_AT_external, 0) ||
		      dwarf_hasattr(&child, DW_AT_artificial))))
			flags &= ~DWARF_KEEPS_CONVENTION;
	}
	for (size_t i = 0; origin.addr != die->addr && i < unit->instances.len; i++)
		if (unit->instances.at[i]->caller &&
		    origin_of(unit->instances.at[i]->die).addr == origin.addr)
			flags |= DWARF_ALSO_INLINED;
	return flags;
}

static struct instance *find_copy(struct unit *unit, const struct dwarf_question *question)
{
	vec_for_each(each, &unit->instances)
		if ((*each)->caller && die_entry(&(*each)->die) == question->address &&
		    is_named(&(*each)->die, question->name))
			return *each;
	return NULL;
}

static void tell_scope(struct inquiry *inquiry, const struct dwarf_question *question)
{
	struct unit *unit = ranges_owner(&inquiry->scopes->ranges, question->address);
	struct moment moment = { .address = question->address };
	struct instance *instance;
	Dwarf_Die origin, child;

	if (!unit || (inquiry->status = unit_walk(inquiry->scopes, unit)))
		return;
	instance = ranges_owner(&unit->functions, question->address);
	if (instance && question->topic == ASK_AT_LINE)
		instance = inquiry_instance_at_line(inquiry, unit, instance, question->address,
						    question);
	else if (question->topic == ASK_AT_COPY)
		instance = find_copy(unit, question);
	/* An assembler describes its functions, and none of their parameters. */
	if (!instance || dwarf_srclang(&unit->die) == DW_LANG_Mips_Assembler)
		return;
	moment.function = &instance_function(instance)->die;
	moment.is_entry =
		question->topic == ASK_AT_ENTRY || die_entry(moment.function) == question->address;
	moment.is_start = question->topic == ASK_AT_ENTRY || question->topic == ASK_AT_COPY;
	moment.in_prologue =
		moment.is_entry || unit_is_in_prologue(unit, moment.function, question->address);
	dwarf_fact_write(
		inquiry->out,
		(struct dwarf_fact){ DWARF_FUNCTION,
				     .flags = instance->caller
						      ? 0
						      : function_flags(inquiry, unit, instance) |
								moment.is_entry * DWARF_AT_ENTRY,
				     .type = inquiry_type_of(inquiry, &instance->die),
				     .name = die_string(&instance->die, DW_AT_name) });
	if (!moment.is_start)
		tell_locals(inquiry, &instance->die, &moment, 0);
	origin = origin_of(instance->die);
	die_for_each_child(&child, &origin) {
		Dwarf_Die concrete = concrete_of(&instance->die, &child);

		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			tell_variable(inquiry,
				      die_number(&child, DW_AT_variable_parameter, 0)
					      ? DWARF_RESULT
					      : DWARF_PARAMETER,
				      &concrete, &moment);
	}
	/* Go leaves unnamed results out of a function that it has also inlined. */
	die_for_each_child(&child, &instance->die)
		if (origin.addr != instance->die.addr &&
		    !dwarf_hasattr(&child, DW_AT_abstract_origin) &&
		    die_number(&child, DW_AT_variable_parameter, 0))
			tell_variable(inquiry, DWARF_RESULT, &child, &moment);
	if (moment.is_start)
		tell_locals(inquiry, &instance->die, &moment, 0);
}

static void tell_copies(struct inquiry *inquiry, const char *name)
{
	vec_for_each(unit, &inquiry->scopes->units) {
		if (unit_walk(inquiry->scopes, *unit))
			inquiry->status = (*unit)->status;
		vec_for_each(each, &(*unit)->instances) {
			u64 entry = (*each)->caller && is_named(&(*each)->die, name)
					    ? die_entry(&(*each)->die)
					    : 0;

			if (ranges_owner(&(*unit)->functions, entry))
				dwarf_fact_write(
					inquiry->out,
					(struct dwarf_fact){ DWARF_ADDRESS, .value = entry });
		}
	}
}

struct inquiry *inquiry_open(struct scopes *scopes)
{
	return mem_dup(&(struct inquiry){ scopes }, sizeof(struct inquiry));
}

enum reader_status inquiry_answer(struct inquiry *inquiry, const struct dwarf_question *question,
				  struct buf *out)
{
	inquiry->out = out;
	inquiry->status = READER_OK;
	strings_free(&inquiry->scopes->strings);
	if (question->topic <= ASK_AT_COPY)
		tell_scope(inquiry, question);
	else if (question->topic == ASK_GLOBAL)
		inquiry_tell_global(inquiry, question);
	else if (question->topic == ASK_TYPE)
		inquiry_tell_type(inquiry, question->number);
	else if (question->topic == ASK_TYPE_NAMED)
		inquiry_tell_named_type(inquiry, question);
	else if (question->topic == ASK_LINE)
		inquiry_tell_line(inquiry, question);
	else
		tell_copies(inquiry, question->name);
	return inquiry->status ?: out->len ? READER_OK : inquiry->scopes->status;
}

void inquiry_close(struct inquiry *inquiry)
{
	die_vec *dies;

	dict_for_each(dies, &inquiry->names)
		vec_free(dies);
	dict_free(&inquiry->names);
	dict_free(&inquiry->types);
	free(inquiry);
}
#else
struct inquiry *inquiry_open(struct scopes *scopes)
{
	return NULL;
}

enum reader_status inquiry_answer(struct inquiry *inquiry, const struct dwarf_question *question,
				  struct buf *out)
{
	return READER_DAMAGED;
}

void inquiry_close(struct inquiry *inquiry)
{
}
#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Types, one at a time and in BTF's terms, and what is declared outside functions. The names of all
 * units are indexed only when one is asked for, or when a unit lacks a struct's definition.
 */
#include "common/sym/dwarf_inquiry.h"

#if WITH_LIBDW
#include <linux/btf.h>

#include "common/sym/dwarf_units.h"

#define NESTING_MAX 16
#define MEMBERS_VISITED_MAX 4096

/* BTF has a type for each dimension of an array. */
struct type_key {
	void *die;
	u64 dimension;
};

u64 die_number(Dwarf_Die *die, u32 name, u64 otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	bool flag;

	if (!dwarf_attr_integrate(die, name, &attribute))
		return otherwise;
	if (!dwarf_formflag(&attribute, &flag))
		return flag;
	return dwarf_formudata(&attribute, &number) ? otherwise : number;
}

bool die_follow(Dwarf_Die *die, u32 name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

/* Compilers write a negative one as sdata, which this reads as two's complement. */
bool die_constant(Dwarf_Die *die, u64 *value)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;
	bool has = dwarf_attr_integrate(die, DW_AT_const_value, &attribute) &&
		   !dwarf_formudata(&attribute, &number);

	*value = number;
	return has;
}

static u32 id_of(struct inquiry *inquiry, Dwarf_Die *die, u64 dimension)
{
	struct type_key key = { die->addr, dimension };
	Dwarf_Die *known = dict_put(&inquiry->types, &key, sizeof(key), sizeof(*die));

	*known = *die;
	return dict_index(known) + 1;
}

u32 inquiry_type_of(struct inquiry *inquiry, Dwarf_Die *die)
{
	Dwarf_Die type;

	return die_follow(die, DW_AT_type, &type) ? id_of(inquiry, &type, 0) : 0;
}

static u32 kind_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		switch (die_number(die, DW_AT_encoding, 0)) {
		case DW_ATE_float:
			return BTF_KIND_FLOAT;
		case DW_ATE_complex_float:
			return BTF_KIND_UNKN;
		default:
			return BTF_KIND_INT;
		}
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return BTF_KIND_PTR;
	case DW_TAG_array_type:
		return dwarf_hasattr(die, DW_AT_GNU_vector) ? BTF_KIND_UNKN : BTF_KIND_ARRAY;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return BTF_KIND_STRUCT;
	case DW_TAG_union_type:
		return BTF_KIND_UNION;
	case DW_TAG_enumeration_type:
		return BTF_KIND_ENUM64;
	case DW_TAG_typedef:
		return BTF_KIND_TYPEDEF;
	case DW_TAG_const_type:
		return BTF_KIND_CONST;
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return BTF_KIND_VOLATILE;
	case DW_TAG_subroutine_type:
		return BTF_KIND_FUNC_PROTO;
	default:
		return BTF_KIND_UNKN;
	}
}

static bool is_record(Dwarf_Die *die)
{
	return kind_of(die) == BTF_KIND_STRUCT || kind_of(die) == BTF_KIND_UNION;
}

static void add_name(struct inquiry *inquiry, const char *name, Dwarf_Die *die)
{
	die_vec *dies = dict_put(&inquiry->names, name, strlen(name), sizeof(*dies));

	vec_push(dies, *die);
}

/* What is in a namespace or a class goes by its own name too. */
static void index_names(struct inquiry *inquiry, Dwarf_Die *parent, const char *prefix, int depth)
{
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		bool has_names = tag == DW_TAG_namespace || tag == DW_TAG_enumeration_type;
		const char *name;
		char *whole;

		if (!has_names && tag != DW_TAG_variable && tag != DW_TAG_enumerator &&
		    tag != DW_TAG_typedef && tag != DW_TAG_constant && !is_record(&die))
			continue;
		name = die_string(&die, DW_AT_name);
		whole = str_format("%s%s%.*s", prefix, *prefix && name ? "::" : "", DWARF_NAME_SIZE,
				   name ?: "");
		if (name && tag != DW_TAG_namespace)
			add_name(inquiry, name, &die);
		if (name && tag != DW_TAG_namespace && *prefix)
			add_name(inquiry, whole, &die);
		if (has_names && depth < NESTING_MAX)
			index_names(inquiry, &die, whole, depth + 1);
		free(whole);
	}
}

static const die_vec *dies_named(struct inquiry *inquiry, const char *name)
{
	static const die_vec none;
	Dwarf_CU *header = NULL;
	Dwarf_Die root;

	if (!inquiry->has_names) {
		vec_for_each(unit, &inquiry->scopes->units)
			if (unit_root(inquiry->scopes, *unit, &root))
				index_names(inquiry, &root, "", 0);
		while (inquiry->scopes->shared &&
		       !dwarf_get_units(inquiry->scopes->shared, header, &header, NULL, NULL, &root,
					NULL))
			index_names(inquiry, &root, "", 0);
	}
	inquiry->has_names = true;
	return dict_get(&inquiry->names, name, strlen(name)) ?: &none;
}

static bool is_in_unit(Dwarf_Die *die, const struct unit *unit)
{
	return unit && (die->cu == unit->die.cu || die->cu == unit->split);
}

/* Units may have different types of one name. Unless it is this unit's, all must be alike. */
static Dwarf_Die *find_type(struct inquiry *inquiry, const char *name, u32 kind,
			    const struct unit *unit)
{
	Dwarf_Die *found = NULL;
	bool differ = false;

	vec_for_each(die, dies_named(inquiry, name)) {
		if (kind_of(die) != kind || dwarf_hasattr(die, DW_AT_declaration))
			continue;
		if (is_in_unit(die, unit))
			return die;
		differ |=
			found && (dwarf_bytesize(found) != dwarf_bytesize(die) ||
				  (is_record(die) && die_number(found, DW_AT_decl_line, 0) !=
							     die_number(die, DW_AT_decl_line, 0)));
		found = die;
	}
	return differ ? NULL : found;
}

static void complete(struct inquiry *inquiry, Dwarf_Die *die)
{
	Dwarf_Die *found;

	if (!die_follow(die, DW_AT_signature, die) && is_record(die) &&
	    dwarf_hasattr(die, DW_AT_declaration) &&
	    (found = find_type(inquiry, dwarf_diename(die) ?: "", kind_of(die), NULL)))
		*die = *found;
}

static bool is_field(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration);
}

/* A destructor, a constructor that copies or moves, or a virtual method. */
static bool forbids_registers(Dwarf_Die *method, Dwarf_Die *class)
{
	const char *name = dwarf_diename(method) ?: "",
		   *rest = after_prefix(dwarf_diename(class) ?: "", name);
	Dwarf_Die parameter, type;
	u32 count = 0;
	bool copies = false;

	if (die_number(method, DW_AT_virtuality, 0))
		return true;
	if (dwarf_hasattr(method, DW_AT_artificial) || dwarf_hasattr(method, DW_AT_deleted) ||
	    die_number(method, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class)
		return false;
	if (!rest || (*rest && *rest != '<'))
		return *name == '~';
	die_for_each_child(&parameter, method)
		if (dwarf_tag(&parameter) == DW_TAG_formal_parameter && ++count == 2)
			copies = die_follow(&parameter, DW_AT_type, &type) &&
				 kind_of(&type) == BTF_KIND_PTR &&
				 dwarf_tag(&type) != DW_TAG_pointer_type &&
				 die_follow(&type, DW_AT_type, &type) &&
				 !dwarf_peel_type(&type, &type) && type.addr == class->addr;
	return copies && count == 2;
}

/* What a calling convention must know of all that is in it. */
static u32 passing_flags(struct inquiry *inquiry, Dwarf_Die die, int depth, u32 *visited)
{
	Dwarf_Die child, type;
	u32 flags = 0;

	if (depth > NESTING_MAX || ++*visited > MEMBERS_VISITED_MAX || dwarf_peel_type(&die, &die))
		return 0;
	if (dwarf_tag(&die) == DW_TAG_array_type && die_follow(&die, DW_AT_type, &type))
		return passing_flags(inquiry, type, depth + 1, visited);
	if (!is_record(&die))
		return kind_of(&die) == BTF_KIND_FLOAT || !kind_of(&die) ? DWARF_HAS_REAL : 0;
	complete(inquiry, &die);
	die_for_each_child(&child, &die) {
		if (dwarf_tag(&child) == DW_TAG_subprogram && forbids_registers(&child, &die))
			flags |= DWARF_BY_REFERENCE;
		else if ((is_field(&child) || dwarf_tag(&child) == DW_TAG_inheritance) &&
			 die_follow(&child, DW_AT_type, &type))
			flags |= passing_flags(inquiry, type, depth + 1, visited);
	}
	if (die_number(&die, DW_AT_calling_convention, 0) == DW_CC_pass_by_reference)
		return flags | DWARF_BY_REFERENCE;
	return dwarf_hasattr(&die, DW_AT_calling_convention) ? flags & ~DWARF_BY_REFERENCE : flags;
}

/* A virtual base has no fixed place, and is left out. */
static void tell_member(struct inquiry *inquiry, Dwarf_Die *die)
{
	struct dwarf_fact fact = { DWARF_MEMBER, .type = inquiry_type_of(inquiry, die),
				   .size = die_number(die, DW_AT_bit_size, 0),
				   .name = dwarf_diename(die) };
	u64 offset = die_number(die, DW_AT_data_member_location, 0);
	Dwarf_Attribute attribute;
	size_t count;
	Dwarf_Op *op;

	if (dwarf_attr(die, DW_AT_data_member_location, &attribute) && !offset &&
	    !dwarf_getlocation(&attribute, &op, &count)) {
		if (count != 1 || op->atom != DW_OP_plus_uconst)
			return;
		offset = op->number;
	}
	fact.value = die_number(die, DW_AT_data_bit_offset, 8 * offset);
	/* The older form counts from the highest bit of the storage unit. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		fact.value += 8 * die_number(die, DW_AT_byte_size, 0) -
			      die_number(die, DW_AT_bit_offset, 0) - fact.size;
	dwarf_fact_write(inquiry->out, fact);
}

/* Bases come last, as members without names, so that a class's own fields hide theirs. */
static void tell_members(struct inquiry *inquiry, Dwarf_Die *die)
{
	struct dwarf_fact fact = { DWARF_ENUMERATOR };
	Dwarf_Die child;

	die_for_each_child(&child, die) {
		fact.name = dwarf_diename(&child);
		if (is_field(&child))
			tell_member(inquiry, &child);
		else if (dwarf_tag(&child) == DW_TAG_enumerator &&
			 die_constant(&child, &fact.value))
			dwarf_fact_write(inquiry->out, fact);
	}
	die_for_each_child(&child, die)
		if (dwarf_tag(&child) == DW_TAG_inheritance)
			tell_member(inquiry, &child);
}

static void describe_array(struct inquiry *inquiry, Dwarf_Die *die, u64 dimension,
			   struct dwarf_fact *fact)
{
	Dwarf_Die range;
	u64 index = 0;

	die_for_each_child(&range, die) {
		if (index == dimension)
			fact->value = die_number(&range, DW_AT_count,
						 die_number(&range, DW_AT_upper_bound, -1) + 1);
		if (index++ > dimension)
			fact->type = id_of(inquiry, die, dimension + 1);
	}
}

static bool is_signed(Dwarf_Die die)
{
	u64 encoding;

	if (kind_of(&die) == BTF_KIND_ENUM64 &&
	    (!die_follow(&die, DW_AT_type, &die) || dwarf_peel_type(&die, &die)))
		return true;
	encoding = die_number(&die, DW_AT_encoding, 0);
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

void inquiry_tell_type(struct inquiry *inquiry, u32 id)
{
	struct dwarf_fact fact = { DWARF_TYPE };
	const Dwarf_Die *known;
	Dwarf_Die die;

	if (!id || id > dict_len(&inquiry->types))
		return;
	known = inquiry->types.values.at[id - 1];
	die = *known;
	complete(inquiry, &die);
	fact.kind = kind_of(&die);
	fact.name = dwarf_diename(&die);
	fact.size = die_number(&die, DW_AT_byte_size, 0);
	fact.type = inquiry_type_of(inquiry, &die);
	fact.flags = is_record(&die) ? passing_flags(inquiry, die, 0, &(u32){ 0 })
				     : is_signed(die) * DWARF_SIGNED;
	if (fact.kind == BTF_KIND_ARRAY)
		describe_array(inquiry, &die, ((const struct type_key *)dict_key(known))->dimension,
			       &fact);
	dwarf_fact_write(inquiry->out, fact);
	if (is_record(&die) || fact.kind == BTF_KIND_ENUM64)
		tell_members(inquiry, &die);
}

void inquiry_tell_named_type(struct inquiry *inquiry, const struct dwarf_question *question)
{
	Dwarf_Die *die = find_type(inquiry, question->name, question->number,
				   ranges_owner(&inquiry->scopes->ranges, question->address));

	if (die)
		dwarf_fact_write(inquiry->out,
				 (struct dwarf_fact){ DWARF_TYPE, .type = id_of(inquiry, die, 0) });
}

/* As a compiler and then a linker would choose. 0 is for what is no value at all. */
static int rank(Dwarf_Die *die, const struct unit *unit)
{
	int tag = dwarf_tag(die);

	if (tag != DW_TAG_variable && tag != DW_TAG_enumerator && tag != DW_TAG_constant)
		return 0;
	if (dwarf_hasattr(die, DW_AT_declaration))
		return 1;
	return is_in_unit(die, unit) ? 4 : die_number(die, DW_AT_external, 0) ? 3 : 2;
}

/* gcc defines a namespace's variable outside it, so it is indexed by its last name alone. */
static Dwarf_Die *definition_of(struct inquiry *inquiry, Dwarf_Die *declaration)
{
	const char *linked = die_string(declaration, DW_AT_linkage_name);
	Dwarf_Die specified;

	vec_for_each(die, dies_named(inquiry, die_string(declaration, DW_AT_name) ?: ""))
		if (die_follow(die, DW_AT_specification, &specified) &&
		    (specified.addr == declaration->addr ||
		     (linked && streq(linked, die_string(die, DW_AT_linkage_name) ?: ""))))
			return die;
	return declaration;
}

static bool are_one(Dwarf_Die *a, Dwarf_Die *b)
{
	u64 first, second;

	if (die_constant(a, &first) && die_constant(b, &second))
		return first == second;
	return die_number(a, DW_AT_external, 0) && die_number(b, DW_AT_external, 0) &&
	       streq(die_string(a, DW_AT_linkage_name) ?: "",
		     die_string(b, DW_AT_linkage_name) ?: "");
}

void inquiry_tell_global(struct inquiry *inquiry, const struct dwarf_question *question)
{
	const struct unit *unit = ranges_owner(&inquiry->scopes->ranges, question->address);
	Dwarf_Die *best = NULL;
	bool is_ambiguous = false;
	int best_rank = 0;

	vec_for_each(die, dies_named(inquiry, question->name)) {
		int own_rank = rank(die, unit);

		if (own_rank > best_rank) {
			best = die;
			best_rank = own_rank;
			is_ambiguous = false;
		} else if (own_rank == best_rank && own_rank > 1) {
			is_ambiguous |= !are_one(best, die);
		}
	}
	if (!best)
		return;
	if (best_rank == 1)
		best = definition_of(inquiry, best);
	dwarf_fact_write(inquiry->out, (struct dwarf_fact){ DWARF_VARIABLE,
							    .type = inquiry_type_of(inquiry, best),
							    .name = question->name });
	if (is_ambiguous)
		dwarf_fact_write(inquiry->out, (struct dwarf_fact){ DWARF_PIECE, PIECE_AMBIGUOUS });
	else
		inquiry_tell_pieces(inquiry, best,
				    &(struct moment){ .address = question->address });
}
#endif

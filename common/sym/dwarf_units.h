/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For the files that use libdw, all of which run only in the reader's sandbox. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/base/dict.h"
#include "common/sym/dwarf_inquiry.h"

struct range {
	u64 start, end;
	void *owner;
};

typedef VEC(struct range) range_vec;

/* A function's own code, or a call that was inlined into it. */
struct instance {
	Dwarf_Die die;
	const struct instance *caller; /* NULL for the function */
	range_vec calls;	       /* of a function: all that were inlined, at any depth */
};

struct unit {
	Dwarf_Die die;
	Dwarf_CU *split; /* the rest of it, if that is in a .dwo file */
	range_vec functions;
	VEC(struct instance *) instances;
	bool is_skeleton, is_walked;
	enum reader_status status;
};

struct scopes {
	Dwarf *dwarf, *shared;
	scopes_split_fn *prepare;
	VEC(struct unit *) units;
	range_vec ranges;	   /* of the units */
	enum reader_status status; /* of an address that is in none */
	string_vec strings;	   /* of the last answer */
};

/* One reader's questions about types and variables. */
struct inquiry {
	struct scopes *scopes;
	struct dict types; /* by DIE and dimension; an id is an index plus 1 */
	struct dict names; /* of a die_vec: what is declared outside functions */
	bool has_names;
	enum reader_status status;
	struct buf *out;
};

typedef VEC(Dwarf_Die) die_vec;

#define die_for_each_child(child, parent) \
	for (int more_ = !dwarf_child(parent, child); more_; more_ = !dwarf_siblingof(child, child))

/* scopes.c */

void *ranges_owner(const range_vec *sorted, u64 address);
const char *die_string(Dwarf_Die *die, u32 name);
const char *unit_file(struct unit *unit, Dwarf_Attribute *attribute);
const char *unit_full_path(struct scopes *scopes, struct unit *unit, const char *path);
/* The DIE that has its contents. False if that is in a .dwo file that is missing. */
bool unit_root(struct scopes *scopes, struct unit *unit, Dwarf_Die *root);
/* Finds its functions and instances, once. */
enum reader_status unit_walk(struct scopes *scopes, struct unit *unit);

/* dwarf_inquiry.c */

struct instance *instance_function(const struct instance *instance);
u64 die_entry(Dwarf_Die *die);

/* dwarf_lines.c */

struct instance *inquiry_instance_at_line(struct inquiry *inquiry, struct unit *unit,
					  struct instance *function, u64 address,
					  const struct dwarf_question *question);
bool unit_is_in_prologue(struct unit *unit, Dwarf_Die *function, u64 address);
void inquiry_tell_line(struct inquiry *inquiry, const struct dwarf_question *question);

/* dwarf_types.c */

/* These look into what it is an instance or a definition of, too. */
u64 die_number(Dwarf_Die *die, u32 name, u64 otherwise);
bool die_follow(Dwarf_Die *die, u32 name, Dwarf_Die *target);
bool die_constant(Dwarf_Die *die, u64 *value);
/* The id of its type; 0 for void. */
u32 inquiry_type_of(struct inquiry *inquiry, Dwarf_Die *die);
void inquiry_tell_type(struct inquiry *inquiry, u32 id);
void inquiry_tell_named_type(struct inquiry *inquiry, const struct dwarf_question *question);
void inquiry_tell_global(struct inquiry *inquiry, const struct dwarf_question *question);

/* dwarf_locations.c */

/* Where variables are wanted. */
struct moment {
	Dwarf_Die *function; /* whose frame it is; NULL for a global */
	u64 address;
	bool is_entry, in_prologue;
	bool is_start; /* of a function or an inlined copy */
};

void inquiry_tell_pieces(struct inquiry *inquiry, Dwarf_Die *variable, const struct moment *moment);

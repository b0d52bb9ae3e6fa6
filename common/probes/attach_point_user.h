/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The steps from a name to the locations that count and time a function in a file. */
#pragma once

#include "common/probes/attach_point.h"

/* The start of some code that belongs to a function. */
struct entry {
	u64 address;
	const char *name;   /* of the function, for people */
	const char *base;   /* its symbol without a clone's suffixes; equal ones are one pointer */
	const char *symbol; /* in the file's table */
	u32 flags;	    /* enum clone_flags */
};

/* The entries that have one name. */
struct family {
	const struct entry *const *entries;
	size_t count;
};

/* Fills a dict with entries by address. Fragments are among them, though no call starts there. */
void matching_choose_entries(struct matching *matching, struct binary *binary, struct dict *chosen);

/* Whether every call that gets to the entry is certain to have started at another of the family. */
bool attach_point_entry_is_inner(struct binary *binary, const struct entry *entry,
				 struct family family);
/* Sets the attach point's marks: at each branch that leads to the entry within a call. */
void attach_point_find_marks(struct attach_points *points, struct attach_point *point,
			     const struct entry *entry, struct family family);
/*
 * Sets the attach point's returns. Without `follows`, only those that are reached within its file.
 */
int attach_point_find_returns(struct attach_points *points, struct attach_point *point,
			      const struct entry *entry, struct family family, bool follows);

bool attach_point_is_go(const struct binary *binary, const char *symbol);
void matching_add_offset(struct matching *matching, struct binary *binary,
			 const struct entry *entry);
/* Adds the probe's source line, or else the inlined copies of its function. */
void matching_add_from_dwarf(struct matching *matching, struct binary *binary);

/* Adds flags to the location, which is new unless it is among those from `first` on. */
void probe_locations_add(probe_location_vec *locations, size_t first, struct binary *binary,
			 u64 address, u32 flags);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The names in the BPF objects, which the build takes from their symbols. Each kind is a struct
 * of its own, so a misspelt name, a name of another kind and a plain string all fail to compile:
 *
 *   MAP_x      the map x                       PROG_x    the program x
 *   DATA_x     the section .data.x, as a map   PROGS_x   the programs x and x_*
 *   RODATA_x   the section .rodata.x
 *
 * That shows that some object has the name; object.h tells what happens if this one does not.
 * The text is a string literal, so a name may be copied and kept.
 */
#pragma once

#include "common/base/base.h"

struct map_name {
	const char *text;
};

struct rodata_name {
	const char *text;
};

struct program_name {
	const char *text;
};

struct program_prefix {
	const char *text;
};

#include "object_names.inc"

/* No object of such a build has these. */
#if !KERNEL_UNWIND
#define MAP_shared_rows ((struct map_name){ "shared_rows" })
#define MAP_shared_rules ((struct map_name){ "shared_rules" })
#endif

enum name_trait {
	/* The first object to load creates the map, and the others of its run reuse it. */
	NAME_SHARED = 1 << 0,
	/* The map is created only to follow descendants. */
	NAME_FOR_TREE = 1 << 1,
	/* The map or program stands in for task storage, and is left out where there is that. */
	NAME_FALLBACK = 1 << 2,
	/* The map's declared entries are for each CPU. */
	NAME_SCRATCH = 1 << 3,
	/* --map-size only raises it: what it would forget, no count of losses could express. */
	NAME_NEVER_SHRINKS = 1 << 4,
	/* The tool cannot do without this iterator. Others find what began before the trace. */
	NAME_REQUIRED = 1 << 5,
};

/* What the loader does to a map or program because of its name. */
struct name_policy {
	u32 traits;
	/* How far the map budget may shrink it, or 0 to go by its type. */
	u32 fewest_entries;
	u32 fewest_if_growing; /* the same, only while it is not preallocated */
};

/* `name` is libbpf's, of a map or a program. */
struct name_policy name_policy(const char *name);
bool name_has(const char *name, enum name_trait trait);

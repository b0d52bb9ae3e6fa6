/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A kernel's types in small: int f(int, struct node *node), and a struct
 * that points to its kind.
 */
#pragma once

#include "common/expr/btf.h"

enum {
	SMALL_INT = 1,
	SMALL_CHAR,
	SMALL_NAME,
	SMALL_NODE,
	SMALL_POINTER,
	SMALL_PROTOTYPE,
	SMALL_TYPEDEF,
	SMALL_TYPES
};

static const char *const small_texts[] = {
	"", "int", "char", "node", "next", "name", "bits", "u8"
};

#define SMALL_INFO(kind, count) (BTF_KIND_##kind << 24 | (count))

static const u32 small_types[SMALL_TYPES][12] = {
	[SMALL_INT] = { 1, SMALL_INFO(INT, 0), 4, BTF_INT_SIGNED << 24 | 32 },
	[SMALL_CHAR] = { 2, SMALL_INFO(INT, 0), 1, 8 },
	[SMALL_NAME] = { 0, SMALL_INFO(ARRAY, 0), 0, SMALL_CHAR, SMALL_INT, 12 },
	[SMALL_NODE] = { 3, 1U << 31 | SMALL_INFO(STRUCT, 3), 24, 4, SMALL_POINTER, 0, 5,
			 SMALL_NAME, 64, 6, SMALL_INT, 3 << 24 | 165 },
	[SMALL_POINTER] = { 0, SMALL_INFO(PTR, 0), SMALL_NODE },
	[SMALL_PROTOTYPE] = { 0, SMALL_INFO(FUNC_PROTO, 2), SMALL_INT, 0, SMALL_INT, 3,
			      SMALL_POINTER },
	[SMALL_TYPEDEF] = { 7, SMALL_INFO(TYPEDEF, 0), SMALL_CHAR },
};

static inline const struct btf_type *small_type(void *context, u32 id)
{
	return id < SMALL_TYPES ? (const struct btf_type *)small_types[id] : NULL;
}

static inline const char *small_text(void *context, u32 offset)
{
	return offset < ARRAY_SIZE(small_texts) ? small_texts[offset] : NULL;
}

static inline u32 small_find(void *context, const char *name, u32 kind)
{
	for (u32 id = 1; id < SMALL_TYPES; id++)
		if (BTF_INFO_KIND(small_types[id][1]) == kind &&
		    streq(small_texts[small_types[id][0]], name))
			return id;
	return 0;
}

static const struct expr_btf_source small_btf = { NULL, small_type, small_text, small_find };

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Growable arrays. A zeroed one is empty. */
#pragma once

#include "common/base/base.h"

#define VEC(type)                 \
	struct {                  \
		typeof(type) *at; \
		size_t len, cap;  \
	}

static inline void *vec_grow(void *items, size_t *cap, size_t needed, size_t item_size)
{
	if (items && needed <= *cap)
		return items;
	*cap = MAX(needed, *cap * 2 + 8);
	return mem_resize(items, *cap, item_size);
}

#define VEC_ITEM_SIZE(vec) sizeof(typeof(*(vec)->at))

#define vec_reserve(vec, more) \
	((vec)->at = vec_grow((vec)->at, &(vec)->cap, (vec)->len + (more), VEC_ITEM_SIZE(vec)))

#define vec_push(vec, ...)                              \
	do {                                            \
		typeof(*(vec)->at) item_ = __VA_ARGS__; \
		vec_reserve(vec, 1);                    \
		(vec)->at[(vec)->len++] = item_;        \
	} while (0)

#define vec_last(vec) (&(vec)->at[(vec)->len - 1])

#define vec_for_each(item, vec)                                                                 \
	for (typeof(*(vec)->at) *(item) = (vec)->at; (item) && (item) < (vec)->at + (vec)->len; \
	     (item)++)

#define vec_sort(vec, compare)                                                     \
	do {                                                                       \
		if ((vec)->len)                                                    \
			qsort((vec)->at, (vec)->len, VEC_ITEM_SIZE(vec), compare); \
	} while (0)

#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->len = (vec)->cap = 0)

typedef VEC(u32) u32_vec;
typedef VEC(u64) u64_vec;
typedef VEC(char *) string_vec;

/* For a short list that is a set. */
static inline void vec_add_once(u64_vec *values, u64 value)
{
	vec_for_each(each, values)
		if (*each == value)
			return;
	vec_push(values, value);
}

static inline void strings_free(string_vec *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}

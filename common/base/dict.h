/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A hash map from byte strings to values that never move. A zeroed one is empty. It iterates in
 * order of insertion until something is removed.
 */
#pragma once

#include "common/base/vec.h"

struct dict {
	VEC(void *) values;
	struct dict_entry **buckets;
	size_t nr_buckets;
};

void *dict_get(const struct dict *dict, const void *key, size_t key_size);
/* The value for the key; a new one is `value_size` zero bytes. */
void *dict_put(struct dict *dict, const void *key, size_t key_size, size_t value_size);
/* Frees the value, and moves the last one into its place in the order. */
void dict_remove(struct dict *dict, void *value);
void dict_free(struct dict *dict);

/* A value's key, aligned for any type and followed by a NUL. */
const void *dict_key(const void *value);
size_t dict_key_size(const void *value);
size_t dict_index(const void *value);

/* The values in order, in an array to free. `compare` gets pointers to value pointers. */
void **dict_sorted(const struct dict *dict, int (*compare)(const void *, const void *));

/* The one copy of this text, which lives as long as the dict. */
const char *dict_intern(struct dict *dict, const char *text);

/* A dict as a set of addresses. */
static inline void dict_add_address(struct dict *dict, const void *address)
{
	dict_put(dict, &address, sizeof(address), 0);
}

static inline bool dict_has_address(const struct dict *dict, const void *address)
{
	return dict_get(dict, &address, sizeof(address));
}

static inline size_t dict_len(const struct dict *dict)
{
	return dict->values.len;
}

#define dict_for_each(value, dict) \
	for (size_t index_ = 0;    \
	     index_ < dict_len(dict) && ((value) = (dict)->values.at[index_], 1); index_++)

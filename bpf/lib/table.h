/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Counters for table tools. The loader reads one generation while the other fills. */
#pragma once

#include "bpf/lib/base.h"

static __always_inline void add_to(u64 *counter, u64 amount)
{
	__sync_fetch_and_add(counter, amount);
}

/*
 * Defines table_entry(key): that key's value, which starts as zeros, or with the map full the
 * [other] row's. The key's size is a multiple of 8, with no holes.
 */
#define TABLE_BY_KEY(key_type, value_type)                                             \
	struct table_key {                                                             \
		u32 generation, padding;                                               \
		key_type key;                                                          \
	};                                                                             \
	GROWING_MAP(table_keyed, struct table_key, value_type, 65536);                 \
	MAP(table_other, ARRAY, u32, value_type, 2);                                   \
                                                                                       \
	static __always_inline typeof(value_type) *table_entry(const key_type *key)    \
	{                                                                              \
		static const typeof(value_type) zero;                                  \
		struct table_key full = { window.generation, 0, *key };                \
                                                                                       \
		return map_entry(&table_keyed, &full, &zero)                           \
			       ?: bpf_map_lookup_elem(&table_other, &full.generation); \
	}

/*
 * The same with table_entry_or_reserve(key, matters), for a table that a flood of small keys may
 * fill. A key that matters then still gets a row of its own.
 */
#define TABLE_WITH_RESERVE(key_type, value_type)                                               \
	TABLE_BY_KEY(key_type, value_type)                                                     \
	GROWING_MAP(table_reserve, struct table_key, value_type, 4096);                        \
                                                                                               \
	static __always_inline typeof(value_type) *table_entry_or_reserve(const key_type *key, \
									  bool matters)        \
	{                                                                                      \
		static const typeof(value_type) zero;                                          \
		struct table_key full = { window.generation, 0, *key };                        \
		void *value = bpf_map_lookup_elem(&table_reserve, &full)                       \
				      ?: map_entry(&table_keyed, &full, &zero);                \
                                                                                               \
		if (!value && matters)                                                         \
			value = map_entry(&table_reserve, &full, &zero);                       \
		return value ?: table_entry(key);                                              \
	}

/* Defines totals(): this CPU's copy of a struct of u64s, for generation_take_totals(). */
#define TOTALS(type)                                                     \
	MAP(totals_by_cpu, PERCPU_ARRAY, u32, type, 2);                  \
                                                                         \
	static __always_inline typeof(type) *totals(void)                \
	{                                                                \
		u32 generation = window.generation;                      \
                                                                         \
		return bpf_map_lookup_elem(&totals_by_cpu, &generation); \
	}

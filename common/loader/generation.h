/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Summary maps hold two generations, named by the first u32 of each key. To report, switch the
 * programs to the other one, wait out those still running, and take the old one: nothing can
 * slip between the read and the clear.
 */
#pragma once

#include "common/base/hist.h"
#include "common/loader/object.h"

/* Returns once every BPF program that was running at the call has finished. */
int generation_wait_for_programs(void);

/* The key and the value are valid only during the call. */
typedef void entry_fn(void *context, const void *key, const void *value);

/* Passes on every entry of a hash that has no generations. */
int map_visit(const struct object *object, struct map_name map, entry_fn *visit, void *context);
bool map_get(const struct object *object, struct map_name map, const void *key, void *value);
int map_put(const struct object *object, struct map_name map, const void *key, const void *value);
/* False if it was not there. */
bool map_delete(const struct object *object, struct map_name map, const void *key);
/* Passes on each entry of a hash that belongs to the generation, and deletes it. */
int generation_take(const struct object *object, struct map_name map, u32 generation,
		    entry_fn *take, void *context);
/* The same for the [other] row of a table, if anything is in it. Its key is NULL. */
int generation_take_other(const struct object *object, u32 generation, entry_fn *take,
			  void *context);
/* Adds every CPU's TOTALS() to `sum`, and clears them. */
int generation_take_totals(const struct object *object, u32 generation, void *sum);
/* The same for one entry of any per-CPU array of u64s. */
int generation_take_sum(const struct object *object, struct map_name map, u32 index, void *sum);
/* The same for the histogram without keys, which starts from zero. */
int generation_take_plain_hist(const struct object *object, u32 generation, struct hist *hist);

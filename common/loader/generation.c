// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Takes a generation out of the maps. A hash holds both, so it is read in batches while programs
 * write the other, and only the old keys are deleted. An array has entries for each generation,
 * which are read and then zeroed.
 */
#include "common/loader/generation.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/loader/object_find.h"
#include "common/sys/file.h"

#define BATCH 1024

/* The kernel waits for an RCU grace period whenever a map of maps is updated, for this purpose. */
int generation_wait_for_programs(void)
{
	int inner = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(u32), sizeof(u32), 1, NULL);
	LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = inner);
	int outer = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, sizeof(u32), sizeof(u32), 1,
				   &options);
	u32 zero = 0;
	int err = 0;

	/*
	 * membarrier() waits as long and needs no file descriptor, but kernels with nohz_full
	 * refuse it.
	 */
	if (outer < 0 ? syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0)
		      : bpf_map_update_elem(outer, &zero, &inner, BPF_ANY))
		err = fail_errno("cannot wait for running BPF programs");
	file_close_if_open(&outer);
	file_close_if_open(&inner);
	return err;
}

/* With a generation, only its entries are passed on, and they are deleted. */
static int scan(const struct object *object, struct map_name name, const u32 *generation,
		entry_fn *take, void *context)
{
	const struct bpf_map *map = object_map(object, name);
	size_t key_size, value_size;
	char *keys, *values;
	u32 cursor = 0;
	int end = 0, err = 0;

	if (!map)
		return object_check_names(object);
	key_size = bpf_map__key_size(map);
	value_size = bpf_map__value_size(map);
	keys = mem_zalloc(BATCH * key_size);
	values = mem_zalloc(BATCH * value_size);
	/*
	 * A batch is whole buckets, so inserts and deletes meanwhile cannot
	 * repeat or hide a key.
	 */
	for (bool first = true; !end && !err; first = false) {
		u32 count = BATCH, taken = 0;

		end = bpf_map_lookup_batch(bpf_map__fd(map), first ? NULL : &cursor, &cursor, keys,
					   values, &count, NULL);
		if (end && end != -ENOENT) {
			err = fail_errno("cannot read the map %s", name.text);
			break;
		}
		for (size_t i = 0; i < count; i++) {
			if (generation && *(u32 *)(keys + i * key_size) != *generation)
				continue;
			take(context, keys + i * key_size, values + i * value_size);
			memmove(keys + taken++ * key_size, keys + i * key_size, key_size);
		}
		if (generation && taken &&
		    bpf_map_delete_batch(bpf_map__fd(map), keys, &taken, NULL))
			err = fail_errno("cannot clear the map %s", name.text);
	}
	free(keys);
	free(values);
	return err;
}

int map_visit(const struct object *object, struct map_name map, entry_fn *visit, void *context)
{
	return scan(object, map, NULL, visit, context);
}

bool map_get(const struct object *object, struct map_name map, const void *key, void *value)
{
	return !bpf_map_lookup_elem(object_map_fd(object, map), key, value);
}

int map_put(const struct object *object, struct map_name map, const void *key, const void *value)
{
	if (bpf_map_update_elem(object_map_fd(object, map), key, value, BPF_ANY))
		return fail_errno("cannot add to a BPF map");
	return 0;
}

bool map_delete(const struct object *object, struct map_name map, const void *key)
{
	return !bpf_map_delete_elem(object_map_fd(object, map), key);
}

int generation_take(const struct object *object, struct map_name map, u32 generation,
		    entry_fn *take, void *context)
{
	return scan(object, map, &generation, take, context);
}

/* Passes on each CPU's value, or the only one, and clears them. */
static int take_slot(const struct object *object, struct map_name name, u32 index, const void *key,
		     entry_fn *take, void *context)
{
	const struct bpf_map *map = object_map(object, name);
	size_t size, copies;
	char *values, *zeros;
	int err;

	if (!map)
		return object_check_names(object);
	size = bpf_map__value_size(map);
	copies = bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY ? libbpf_num_possible_cpus() : 1;
	values = mem_zalloc(copies * size);
	zeros = mem_zalloc(copies * size);
	err = bpf_map_lookup_elem(bpf_map__fd(map), &index, values)
		      ?: bpf_map_update_elem(bpf_map__fd(map), &index, zeros, BPF_ANY);
	if (err)
		err = fail_errno("cannot read the map %s", name.text);
	for (size_t i = 0; !err && i < copies; i++)
		if (memcmp(values + i * size, zeros, size) != 0)
			take(context, key, values + i * size);
	free(values);
	free(zeros);
	return err;
}

int generation_take_other(const struct object *object, u32 generation, entry_fn *take,
			  void *context)
{
	return take_slot(object, MAP_table_other, generation, NULL, take, context);
}

static void add_words(void *sum, const void *size, const void *value)
{
	for (size_t i = 0; i < *(const size_t *)size / sizeof(u64); i++)
		((u64 *)sum)[i] += ((const u64 *)value)[i];
}

int generation_take_sum(const struct object *object, struct map_name name, u32 index, void *sum)
{
	const struct bpf_map *map = object_map(object, name);
	size_t size = map ? bpf_map__value_size(map) : 0;

	return take_slot(object, name, index, &size, add_words, sum);
}

int generation_take_totals(const struct object *object, u32 generation, void *sum)
{
	return generation_take_sum(object, MAP_totals_by_cpu, generation, sum);
}

static void take_octave(void *hist, const void *key, const void *value)
{
	hist_merge_octave(hist, ((const struct hist_slot *)key)->octave, value);
}

int generation_take_plain_hist(const struct object *object, u32 generation, struct hist *hist)
{
	int err = 0;

	*hist = (struct hist){ .scale = object->load_config.hist_scale };

	for (u32 octave = 0; !err && octave < HIST_OCTAVES; octave++)
		err = take_slot(object, MAP_hist_plain, generation * HIST_OCTAVES + octave,
				&(struct hist_slot){ generation, octave }, take_octave, hist);
	return err;
}

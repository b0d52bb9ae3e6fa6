// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/generation.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/sys/file.h"

#define BATCH 1024

/* The kernel waits for an RCU grace period whenever a map of maps is updated, for this purpose. */
int wait_for_programs(void)
{
	int inner = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(u32), sizeof(u32), 1, NULL);
	LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = inner);
	int outer = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, sizeof(u32), sizeof(u32), 1,
				   &options);
	u32 zero = 0;
	int err = 0;

	if (outer < 0 || bpf_map_update_elem(outer, &zero, &inner, BPF_ANY))
		err = fail_errno("cannot wait for running BPF programs");
	close_if_open(&outer);
	close_if_open(&inner);
	return err;
}

/* With a generation, only its entries are passed on, and they are deleted. */
static int scan(const struct probe *probe, const char *name, const u32 *generation, entry_fn *take,
		void *context)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(probe->object, name);
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	char *keys = mem_zalloc(BATCH * key_size), *values = mem_zalloc(BATCH * value_size);
	u32 cursor = 0;
	int end = 0, err = 0;

	/*
	 * A batch is whole buckets, so inserts and deletes meanwhile cannot
	 * repeat or hide a key.
	 */
	for (bool first = true; !end && !err; first = false) {
		u32 count = BATCH, taken = 0;

		end = bpf_map_lookup_batch(bpf_map__fd(map), first ? NULL : &cursor, &cursor, keys,
					   values, &count, NULL);
		if (end && end != -ENOENT) {
			err = fail_errno("cannot read the map %s", name);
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
			err = fail_errno("cannot clear the map %s", name);
	}
	free(keys);
	free(values);
	return err;
}

int map_visit(const struct probe *probe, const char *map, entry_fn *visit, void *context)
{
	return scan(probe, map, NULL, visit, context);
}

void map_delete(const struct probe *probe, const char *map, const void *key)
{
	bpf_map_delete_elem(probe_map_fd(probe, map), key);
}

int generation_take(const struct probe *probe, const char *map, u32 generation, entry_fn *take,
		    void *context)
{
	return scan(probe, map, &generation, take, context);
}

/* Passes on each CPU's value, or the only one, and clears them. */
static int take_slot(const struct probe *probe, const char *name, u32 index, const void *key,
		     entry_fn *take, void *context)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(probe->object, name);
	size_t size = bpf_map__value_size(map);
	size_t copies =
		bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY ? libbpf_num_possible_cpus() : 1;
	char *values = mem_zalloc(copies * size), *zeros = mem_zalloc(copies * size);
	int err = bpf_map_lookup_elem(bpf_map__fd(map), &index, values)
			  ?: bpf_map_update_elem(bpf_map__fd(map), &index, zeros, BPF_ANY);

	if (err)
		err = fail_errno("cannot read the map %s", name);
	for (size_t i = 0; !err && i < copies; i++)
		if (memcmp(values + i * size, zeros, size) != 0)
			take(context, key, values + i * size);
	free(values);
	free(zeros);
	return err;
}

int generation_take_other(const struct probe *probe, u32 generation, entry_fn *take, void *context)
{
	return take_slot(probe, "table_other", generation, NULL, take, context);
}

static void add_words(void *sum, const void *size, const void *value)
{
	for (size_t i = 0; i < *(const size_t *)size / sizeof(u64); i++)
		((u64 *)sum)[i] += ((const u64 *)value)[i];
}

int generation_take_sum(const struct probe *probe, const char *map, u32 index, void *sum)
{
	size_t size = bpf_map__value_size(bpf_object__find_map_by_name(probe->object, map));

	return take_slot(probe, map, index, &size, add_words, sum);
}

int generation_take_totals(const struct probe *probe, u32 generation, void *sum)
{
	return generation_take_sum(probe, "totals_by_cpu", generation, sum);
}

static void take_octave(void *hist, const void *key, const void *value)
{
	hist_merge_octave(hist, ((const struct hist_slot *)key)->octave, value);
}

int generation_take_plain_hist(const struct probe *probe, u32 generation, struct hist *hist)
{
	int err = 0;

	*hist = (struct hist){ .scale = probe->runtime.hist_scale };

	for (u32 octave = 0; !err && octave < HIST_OCTAVES; octave++)
		err = take_slot(probe, "hist_plain", generation * HIST_OCTAVES + octave,
				&(struct hist_slot){ generation, octave }, take_octave, hist);
	return err;
}

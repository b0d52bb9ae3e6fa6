// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Estimates the kernel memory that each map would take when full, and halves the largest one that
 * may still shrink until the sum fits. If none may, the object loads over the budget.
 */
#include "common/loader/map_budget.h"

#include <bpf/libbpf.h>

/* With some to spare for what these estimates leave out, that stays under 64 MiB. */
#define BUDGET_BYTES (61 << 20)
#define ELEMENT_HEAD_BYTES 56
#define BUCKET_BYTES 16

/* Only a map that says so when it is full, or whose work then goes another way, may shrink. */
static u32 fewest_entries(const struct bpf_map *map)
{
	struct name_policy policy = name_policy(bpf_map__name(map));

	if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
		return 4 << 20;
	if (policy.fewest_entries)
		return policy.fewest_entries;
	if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC)
		return policy.fewest_if_growing ?: 32768;
	return bpf_map__max_entries(map);
}

static u64 slab_size(u64 bytes)
{
	u64 size = 64;

	while (size < bytes)
		size *= 2;
	return size <= 256 && bytes <= size / 4 * 3 ? size / 4 * 3 : size;
}

static u64 bytes_when_full(const struct bpf_map *map)
{
	u64 entries = bpf_map__autocreate(map) ? bpf_map__max_entries(map) : 0;
	u64 value = bpf_map__value_size(map);
	u64 element = ELEMENT_HEAD_BYTES + bpf_map__key_size(map) + value;

	switch (bpf_map__type(map)) {
	case BPF_MAP_TYPE_RINGBUF:
		return entries;
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		return entries * value * libbpf_num_possible_cpus();
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
		if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC)
			element = slab_size(element);
		return entries * (element + BUCKET_BYTES);
	default:
		return entries * value;
	}
}

void object_fit_budget(struct object *object, bool rings_are_chosen)
{
	for (;;) {
		struct bpf_map *map, *largest = NULL;
		u64 total = 0, most = 0;

		bpf_object__for_each_map(map, object->handle) {
			u64 bytes = bytes_when_full(map);
			u32 entries = bpf_map__max_entries(map);
			bool is_chosen = bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF
						 ? rings_are_chosen
						 : object->resized && map_is_sized_by_user(map);

			/* What the user asks for beyond the usual is not taken from other maps. */
			if (is_chosen) {
				total += bytes / entries * MIN(entries, fewest_entries(map));
				continue;
			}
			total += bytes;
			if (bytes > most && entries / 2 >= fewest_entries(map)) {
				largest = map;
				most = bytes;
			}
		}
		if (total <= BUDGET_BYTES || !largest)
			return;
		bpf_map__set_max_entries(largest, bpf_map__max_entries(largest) / 2);
	}
}

void object_cap_maps(struct object *object, u32 entries)
{
	struct bpf_map *map;

	object->cap = entries;
	bpf_object__for_each_map(map, object->handle) {
		struct name_policy policy = name_policy(bpf_map__name(map));

		if (policy.fewest_entries ||
		    (map_is_sized_by_user(map) &&
		     !(policy.traits & (NAME_FALLBACK | NAME_NEVER_SHRINKS))))
			bpf_map__set_max_entries(map, MIN(bpf_map__max_entries(map),
							  MAX(entries, policy.fewest_entries)));
	}
}

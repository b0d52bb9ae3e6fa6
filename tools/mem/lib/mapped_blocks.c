// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/mem/lib/mapped_blocks.h"

typedef VEC(struct mapped_block) mapped_block_vec;

static u64 end_of(const struct mapped_block *mapped)
{
	return mapped->start + mapped->block.size;
}

static size_t first_ending_after(const mapped_block_vec *list, u64 address)
{
	size_t low = 0, high = list->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (end_of(&list->at[middle]) > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static bool insert(struct mapped_blocks *blocks, mapped_block_vec *list, struct mapped_block mapped)
{
	size_t at = first_ending_after(list, mapped.start);

	if (blocks->count == blocks->limit)
		return false;
	blocks->count++;
	vec_push(list, mapped);
	memmove(&list->at[at + 1], &list->at[at], (list->len - 1 - at) * sizeof(mapped));
	list->at[at] = mapped;
	return true;
}

/* Takes the range's pages out of the blocks that are older than `before`. False if a part found no
 * room. */
static bool unmap(struct mapped_blocks *blocks, mapped_block_vec *list, u64 start, u64 size,
		  u64 before)
{
	u64 end = start + (size + blocks->page_size - 1) / blocks->page_size * blocks->page_size;
	size_t kept = first_ending_after(list, start), at = kept;
	struct mapped_block tail = {};

	for (; size && at < list->len && list->at[at].start < end; at++) {
		struct mapped_block mapped = list->at[at];

		if (mapped.block.time < before) {
			if (end_of(&mapped) > end) {
				tail = (struct mapped_block){ end, mapped.block };
				tail.block.size = end_of(&mapped) - end;
			}
			mapped.block.size = mapped.start < start ? start - mapped.start : 0;
		}
		if (mapped.block.size)
			list->at[kept++] = mapped;
	}
	if (at > kept)
		memmove(&list->at[kept], &list->at[at], (list->len - at) * sizeof(tail));
	list->len -= at - kept;
	blocks->count -= at - kept;
	return !tail.block.size || insert(blocks, list, tail);
}

u32 mapped_blocks_apply(struct mapped_blocks *blocks, const struct mapping_change *change)
{
	mapped_block_vec *list =
		dict_put(&blocks->by_pid, &change->pid, sizeof(change->pid), sizeof(*list));
	struct mapped_block added = { change->address, change->block };
	size_t at = first_ending_after(list, change->old_address);
	u32 lost;

	if (change->is_move && at < list->len && list->at[at].start <= change->old_address) {
		added.block = list->at[at].block;
		added.block.size = change->block.size;
	} else if (change->is_move) {
		added.block.size = 0;
	}
	lost = !unmap(blocks, list, change->old_address, change->old_size, change->since);
	/* Whatever was there has gone, even if its unmapping is still to be reported. */
	lost += !unmap(blocks, list, change->address, change->block.size, ~0ULL);
	lost += added.block.size && !insert(blocks, list, added);
	if (!list->len) {
		vec_free(list);
		dict_remove(&blocks->by_pid, list);
	}
	return lost;
}

void mapped_blocks_visit(struct mapped_blocks *blocks,
			 bool (*visit)(void *context, u32 pid, const struct block *block),
			 void *context)
{
	for (size_t i = dict_len(&blocks->by_pid); i--;) {
		mapped_block_vec *list = blocks->by_pid.values.at[i];
		size_t kept = 0;

		vec_for_each(mapped, list)
			if (visit(context, *(const u32 *)dict_key(list), &mapped->block))
				list->at[kept++] = *mapped;
		blocks->count -= list->len - kept;
		list->len = kept;
		if (!kept) {
			vec_free(list);
			dict_remove(&blocks->by_pid, list);
		}
	}
}

void mapped_blocks_free(struct mapped_blocks *blocks)
{
	mapped_block_vec *list;

	dict_for_each(list, &blocks->by_pid)
		vec_free(list);
	dict_free(&blocks->by_pid);
}

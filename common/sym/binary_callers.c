// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finds who calls a function, from one pass over all of a binary's code and data. */
#include "common/sym/binary.h"

#define LOADED_SIZE_MAX (256 << 20)
#define REFERENCES_MAX (2 << 20)
#define CHUNK_SIZE (1 << 20)
#define JUMPERS_MAX 64
#define CALLS_MAX 256

static bool is_full(const struct binary *binary)
{
	return binary->references.len > REFERENCES_MAX;
}

static void add_address(struct binary *binary, u64 target)
{
	const struct symbol *symbol = symtab_before(&binary->functions, target);
	struct extent extent = { target, 1 };

	if (!symbol || symbol->start != target)
		extent = binary_extent(binary, target);
	if (target && extent.start == target && extent.size)
		vec_push(&binary->references,
			 (struct branch){ .target = target, .kind = INSTRUCTION_ADDRESS });
}

static void add_function(struct binary *binary, struct extent extent)
{
	struct code_facts facts = {};
	bool sound = binary_scan(binary, extent, &facts);

	vec_for_each(branch, &facts.branches) {
		branch->probeable &= sound;
		branch->next_probeable &= sound;
		/* The PLT's own jumps are seen through. */
		if (branch_is_call(branch) || !binary_is_stub(binary, branch->address))
			vec_push(&binary->references, *branch);
	}
	vec_for_each(address, &facts.addresses)
		add_address(binary, *address);
	code_facts_free(&facts);
}

static void add_code(struct binary *binary)
{
	const struct unwind_table *table = binary_unwind_table(binary);
	u64 address, offset, covered = 0, budget = LOADED_SIZE_MAX;

	vec_for_each(range, &table->functions)
		if (!is_full(binary) &&
		    segments_address(&binary->elf.segments, range->start, &address))
			add_function(binary, (struct extent){ address, range->end - range->start });
	symtab_before(&binary->functions, 0); /* which sorts it */
	vec_for_each(symbol, &binary->functions.symbols) {
		struct extent extent;

		if (is_full(binary) || symbol->start < covered ||
		    !segments_offset(&binary->elf.segments, symbol->start, &offset) ||
		    unwind_table_function(table, offset) ||
		    (!symbol->size && !dict_get(&binary->unsized, &symbol->start, sizeof(u64))))
			continue;
		extent = binary_extent(binary, symbol->start);
		if (extent.size > budget)
			break;
		budget -= extent.size;
		add_function(binary, extent);
		covered = symbol->start + MAX(extent.size, 1);
	}
}

/*
 * Any word may be a pointer: in data, a relocation or a dynamic symbol. A program at a fixed
 * address also has them in its instructions, in 32 bits.
 */
static void add_pointers(struct binary *binary, const Elf64_Phdr *segment, struct extent code)
{
	bool is_fixed =
		binary->elf.header.e_type == ET_EXEC && code.start + code.size < (1ULL << 32);
	size_t width = is_fixed ? sizeof(u32) : sizeof(u64), step = is_fixed ? 1 : width;
	struct buf bytes = {};

	for (u64 done = -segment->p_vaddr % step; done < segment->p_filesz && !is_full(binary);
	     done += CHUNK_SIZE, bytes.len = 0) {
		if (!elffile_read(&binary->elf, segment->p_offset + done,
				  MIN(segment->p_filesz - done, CHUNK_SIZE + width - step), &bytes))
			break;
		for (size_t at = 0; at + width <= bytes.len; at += step) {
			u64 word = 0;

			memcpy(&word, bytes.data + at, width);
			if (word - code.start < code.size)
				add_address(binary, word);
		}
	}
	buf_free(&bytes);
}

static int by_point(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return COMPARE(a->target, b->target) ?: COMPARE(a->address, b->address);
}

static void read_references(struct binary *binary)
{
	u64 size = 0, low = ~0ULL, high = 0;

	binary->has_references = true;
	vec_for_each(segment, &binary->elf.segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		size += MIN(segment->p_filesz, LOADED_SIZE_MAX);
		if (segment->p_flags & PF_X) {
			low = MIN(low, segment->p_vaddr);
			high = MAX(high, segment->p_vaddr + segment->p_filesz);
		}
	}
	if (size >= LOADED_SIZE_MAX || low >= high)
		return;
	add_code(binary);
	vec_for_each(segment, &binary->elf.segments)
		if (segment->p_type == PT_LOAD)
			add_pointers(binary, segment, (struct extent){ low, high - low });
	if (is_full(binary))
		vec_free(&binary->references);
	vec_sort(&binary->references, by_point);
}

bool binary_references(struct binary *binary, u64 target, const struct branch **first,
		       const struct branch **end)
{
	const branch_vec *all = &binary->references;
	size_t low = 0, high;

	if (!binary->has_references)
		read_references(binary);
	*first = *end = NULL;
	if (!all->len)
		return false;
	for (high = all->len; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (all->at[middle].target < target)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < all->len && all->at[high].target == target)
		high++;
	*first = all->at + low;
	*end = all->at + high;
	return true;
}

bool binary_callers(struct binary *binary, u64 target, branch_vec *calls)
{
	u64_vec functions = {};
	bool complete = true;

	vec_push(&functions, target);
	for (size_t i = 0; i < MIN(functions.len, JUMPERS_MAX); i++) {
		const struct branch *branch, *end;

		complete &=
			binary_references(binary, functions.at[i], &branch, &end) && branch != end;
		for (; branch != end && functions.len <= JUMPERS_MAX; branch++) {
			if (branch_is_call(branch) && calls->len < CALLS_MAX)
				vec_push(calls, *branch);
			else if (branch_is_call(branch) || branch->kind == INSTRUCTION_ADDRESS)
				complete = false;
			else
				vec_add_once(&functions,
					     binary_extent(binary, branch->address).start);
		}
	}
	complete &= functions.len <= JUMPERS_MAX;
	vec_free(&functions);
	return complete;
}

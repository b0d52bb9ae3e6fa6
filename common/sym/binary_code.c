// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Follows a binary's code from a function's start to each of its returns. */
#include "common/sym/binary.h"

#include "common/base/error.h"
#include "common/sym/eh_frame.h"

#define FUNCTION_SIZE_MAX (1 << 20)
#define UNKNOWN_FUNCTION_SIZE 64
#define STUB_SIZE 24
#define FOLLOWED_MAX 64
#define RETURNS_MAX 512

struct extent {
	u64 start, size;
};

/* The function around an address, by its symbol or else its unwind table; its size is 0 if none. */
static struct extent extent_at(struct binary *binary, u64 address)
{
	const struct symbol *symbol = symtab_find(&binary->functions, address, 0);
	const struct code_range *range;
	u64 offset;

	if (symbol && symbol->size)
		return (struct extent){ symbol->start, symbol->size };
	if (!binary->has_extents) {
		struct table_builder builder = { .segments = &binary->elf.segments };

		eh_frame_add(&binary->elf, &builder);
		builder_finish(&builder, &binary->extents);
		binary->has_extents = true;
	}
	range = segments_offset(&binary->elf.segments, address, &offset)
			? unwind_table_function(&binary->extents, offset)
			: NULL;
	if (!range)
		return (struct extent){ address };
	return (struct extent){ address - (offset - range->start), range->end - range->start };
}

static bool scan(const struct binary *binary, struct extent extent, struct code_facts *facts)
{
	struct buf code = {};
	bool sound =
		extent.size && extent.size <= FUNCTION_SIZE_MAX &&
		elf_read_address(&binary->elf, extent.start, extent.size, &code) &&
		code.len == extent.size &&
		code_scan(binary->decode, (const u8 *)code.data, code.len, extent.start, facts);

	buf_free(&code);
	return sound;
}

/* A function's cold part is entered by a jump, and a label of no size may be anything. */
bool binary_is_function(struct binary *binary, const struct symbol *symbol)
{
	return symbol->size &&
	       (binary->is_go || !strstr(symbol_name(&binary->functions, symbol), ".cold"));
}

static void add_once(u64_vec *values, u64 value)
{
	vec_for_each(each, values)
		if (*each == value)
			return;
	vec_push(values, value);
}

/*
 * Only running a resolver would tell its choice, and it is not ours to run. It can choose only
 * among the functions whose addresses it takes, and calls reach none but the chosen one.
 */
void binary_implementations(struct binary *binary, u64 address, u64_vec *addresses)
{
	struct code_facts facts = {};

	if (!dict_get(&binary->resolvers, &address, sizeof(address))) {
		add_once(addresses, address);
		return;
	}
	scan(binary, extent_at(binary, address), &facts);
	for (size_t i = 0; i < MIN(facts.addresses.len, FOLLOWED_MAX); i++) {
		struct extent extent = extent_at(binary, facts.addresses.at[i]);

		if (extent.size && extent.start == facts.addresses.at[i] && extent.start != address)
			add_once(addresses, extent.start);
	}
	code_facts_free(&facts);
}

int binary_entry(struct binary *binary, u64 function, bool is_go, u64 *offset)
{
	struct extent extent = extent_at(binary, function);
	u64 size = extent.size ? extent.start + extent.size - function : UNKNOWN_FUNCTION_SIZE,
	    entry;
	struct buf code = {};
	bool found =
		elf_read_address(&binary->elf, function, MIN(size, FUNCTION_SIZE_MAX), &code) &&
		code_find_entry(binary->decode, (const u8 *)code.data, code.len, function, is_go,
				&entry) &&
		segments_offset(&binary->elf.segments, entry, offset);

	buf_free(&code);
	return found ? 0 : fail(ENOEXEC, "its first instructions cannot be probed safely");
}

static void follow_slot(struct binary *binary, u64 slot, u64_vec *functions)
{
	const u64 *address = dict_get(&binary->slots, &slot, sizeof(slot));

	if (address && functions->len <= FOLLOWED_MAX)
		binary_implementations(binary, *address, functions);
}

static void follow_jump(struct binary *binary, u64 target, u64_vec *functions)
{
	struct buf code = {};
	u64 slot = elf_read_address(&binary->elf, target, STUB_SIZE, &code)
			   ? code_stub_slot(binary->decode, (const u8 *)code.data, code.len, target)
			   : 0;

	if (slot)
		follow_slot(binary, slot, functions);
	else if (functions->len <= FOLLOWED_MAX)
		add_once(functions, extent_at(binary, target).start);
	buf_free(&code);
}

/* One that cannot be followed costs only the calls that go that way, and those are counted. */
static bool add_returns(struct binary *binary, u64 function, u64_vec *functions, u64_vec *offsets)
{
	struct code_facts facts = {};
	bool sound = scan(binary, extent_at(binary, function), &facts);
	u64 offset;

	for (size_t i = 0; sound && i < facts.returns.len && offsets->len <= RETURNS_MAX; i++)
		if (segments_offset(&binary->elf.segments, facts.returns.at[i], &offset))
			add_once(offsets, offset);
	for (size_t i = 0; sound && i < MIN(facts.exits.len, RETURNS_MAX); i++)
		follow_jump(binary, facts.exits.at[i], functions);
	for (size_t i = 0; sound && i < MIN(facts.slots.len, RETURNS_MAX); i++)
		follow_slot(binary, facts.slots.at[i], functions);
	code_facts_free(&facts);
	return sound;
}

int binary_returns(struct binary *binary, u64 function, u64_vec *offsets)
{
	u64_vec functions = {};
	bool sound;

	vec_push(&functions, function);
	sound = add_returns(binary, function, &functions, offsets);
	for (size_t i = 1; sound && i < MIN(functions.len, FOLLOWED_MAX); i++)
		add_returns(binary, functions.at[i], &functions, offsets);
	vec_free(&functions);
	if (!sound)
		return fail(
			ENOEXEC,
			"its code cannot be decoded for certain, so its returns cannot be probed safely");
	if (offsets->len > RETURNS_MAX)
		return fail(ENOEXEC, "it has more than %d returns", RETURNS_MAX);
	return offsets->len
		       ? 0
		       : fail(ENOEXEC,
			      "it never returns, or only by way of another file or a function pointer");
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Just enough of arm64 to find where a function starts, jumps and returns. */
#include "common/sym/code.h"

#include "common/base/cursor.h"

#define WORD_SIZE 4
#define LOAD_STACK_LIMIT 0xf9400b90 /* ldr x16, [x28, #16] */
#define JUMP_X17 0xd61f0220
/* How far the scheduler may have moved the second half of an address from its first. */
#define PAIR_DISTANCE_MAX 16

static u32 word_at(const u8 *code, size_t size, size_t index)
{
	struct cursor cursor = cursor_over(code, size, index * WORD_SIZE);

	return cursor_uint(&cursor, WORD_SIZE);
}

static u64 signed_field(u32 word, u32 low, u32 bits)
{
	return sign_extend(word >> low & ((1U << bits) - 1), bits);
}

/* The width of a branch's distance, or 0 if it is no branch. */
static u32 branch_bits(u32 word)
{
	if ((word & 0x7c000000) == 0x14000000)
		return 26;
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return 19;
	return (word & 0x7e000000) == 0x36000000 ? 14 : 0;
}

/* adrp gives a page, and a later add or load the offset in it. */
static void finish_address(const u8 *code, size_t size, struct instruction *instruction)
{
	u32 page_register = word_at(code, size, 0) & 31;

	for (size_t i = 1; i < PAIR_DISTANCE_MAX; i++) {
		u32 word = word_at(code, size, i), offset = word >> 10 & 0xfff;

		if ((word >> 5 & 31) != page_register)
			continue;
		if ((word & 0xffc00000) == 0x91000000) {
			instruction->kind = INSTRUCTION_ADDRESS;
			instruction->target += offset;
			return;
		}
		if ((word & 0xffc00000) == 0xf9400000) {
			if (i == 1 && word_at(code, size, 3) == JUMP_X17)
				instruction->kind = INSTRUCTION_JUMP_BY_SLOT;
			instruction->target += offset * sizeof(u64);
			return;
		}
	}
}

bool arm64_decode(const u8 *code, size_t size, u64 address, struct instruction *instruction)
{
	u32 word = word_at(code, size, 0), bits = branch_bits(word);

	/* A probe between an exclusive load and its store would make the store fail for ever. */
	*instruction = (struct instruction){ .size = WORD_SIZE,
					     .unprobeable = (word & 0x3f800000) == 0x08000000 };
	if (instruction->unprobeable && (word >> 31 || !(word >> 21 & 1))) { /* and is no CASP */
		instruction->starts_exclusive = word >> 22 & 1;
		instruction->ends_exclusive = !instruction->starts_exclusive;
	}
	if ((word & 0xfffff000) == 0xd65f0000) {
		instruction->kind = INSTRUCTION_RETURN;
	} else if ((word & 0xfefff000) == 0xd61f0000) {
		instruction->kind = INSTRUCTION_JUMP_ANYWHERE;
		instruction->pointer = (word >> 5 & 31) + 1;
	} else if ((word & 0xfefff000) == 0xd63f0000) {
		instruction->kind = INSTRUCTION_CALL_ANYWHERE;
		/* The kernel cannot emulate one that checks a signature. */
		instruction->unprobeable = word & 0x800;
	} else if (word >> 24 == 0x8b) { /* add, of two registers */
		instruction->sum = (word & 31) + 1;
	} else if (bits) {
		instruction->kind = word >> 26 == 0x25 ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
		instruction->conditional = bits != 26;
		instruction->target =
			address + signed_field(word, bits == 26 ? 0 : 5, bits) * WORD_SIZE;
	} else if ((word & 0x1f000000) == 0x10000000) {
		u64 distance = signed_field(word, 5, 19) << 2 | (word >> 29 & 3);

		instruction->target =
			word >> 31 ? (address & ~0xfffULL) + (distance << 12) : address + distance;
		if (word >> 31)
			finish_address(code, size, instruction);
		else
			instruction->kind = INSTRUCTION_ADDRESS;
	} else if ((word & 0x3b000000) == 0x18000000 && word >> 30 != 3) { /* ldr, and no prfm */
		instruction->target = address + signed_field(word, 5, 19) * WORD_SIZE;
		instruction->literal_size = WORD_SIZE << (word >> 30 & (word >> 26 & 1 ? 3 : 1));
	} else if (word == LOAD_STACK_LIMIT) {
		instruction->kind = INSTRUCTION_STACK_CHECK;
	}
	return size >= WORD_SIZE;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/code.h"

#define PROLOGUE_MAX 8 /* instructions */

static void note_instruction(const struct instruction *instruction, u64 address, bool inside,
			     struct code_facts *facts)
{
	if (instruction->kind == INSTRUCTION_RETURN)
		vec_push(&facts->returns, address);
	else if (instruction->kind == INSTRUCTION_JUMP && !inside)
		vec_push(&facts->exits, instruction->target);
	else if (instruction->kind == INSTRUCTION_JUMP_BY_SLOT)
		vec_push(&facts->slots, instruction->target);
	else if (instruction->kind == INSTRUCTION_ADDRESS)
		vec_push(&facts->addresses, instruction->target);
}

bool code_scan(decode_fn *decode, const u8 *code, size_t size, u64 address,
	       struct code_facts *facts)
{
	enum {
		STARTS = 1,
		JUMPED_TO = 2
	};
	u8 *marks = mem_zalloc(size + 1);
	struct instruction instruction;
	size_t at = 0;
	bool sound;

	for (; at < size && decode(code + at, size - at, address + at, &instruction);
	     at += instruction.size) {
		bool inside = instruction.target - address < size;

		marks[at] |= STARTS;
		/* glibc jumps over a lock prefix when it has only one thread. */
		marks[at + 1] |= instruction.unprobeable && code[at] == 0xf0 ? STARTS : 0;
		if (instruction.kind == INSTRUCTION_JUMP && inside)
			marks[instruction.target - address] |= JUMPED_TO;
		note_instruction(&instruction, address + at, inside, facts);
	}
	sound = at == size;
	for (at = 0; sound && at < size; at++)
		sound = marks[at] != JUMPED_TO;
	free(marks);
	return sound;
}

void code_facts_free(struct code_facts *facts)
{
	vec_free(&facts->returns);
	vec_free(&facts->exits);
	vec_free(&facts->slots);
	vec_free(&facts->addresses);
}

static size_t skip_stack_check(decode_fn *decode, const u8 *code, size_t size)
{
	struct instruction instruction;
	bool checks = false;
	size_t at = 0;

	for (int i = 0; i < PROLOGUE_MAX && decode(code + at, size - at, at, &instruction); i++) {
		at += instruction.size;
		checks |= instruction.kind == INSTRUCTION_STACK_CHECK;
		if (checks && instruction.kind == INSTRUCTION_JUMP)
			return at;
	}
	return 0;
}

static bool jumps_into(decode_fn *decode, const u8 *code, size_t size, size_t last)
{
	struct instruction instruction;

	for (size_t at = 0; at < size; at += instruction.size)
		if (!decode(code + at, size - at, at, &instruction) ||
		    (instruction.kind == INSTRUCTION_JUMP && instruction.target &&
		     instruction.target <= last))
			return true;
	return false;
}

bool code_find_entry(decode_fn *decode, const u8 *code, size_t size, u64 address, bool is_go,
		     u64 *entry)
{
	size_t first = is_go ? skip_stack_check(decode, code, size) : 0, at = first;
	struct instruction instruction;

	for (int i = 0; i < PROLOGUE_MAX && decode(code + at, size - at, at, &instruction); i++) {
		*entry = address + at;
		if (!instruction.unprobeable)
			return at == first || !jumps_into(decode, code, size, at);
		if (instruction.kind != INSTRUCTION_PLAIN)
			break;
		at += instruction.size;
	}
	return false;
}

u64 code_stub_slot(decode_fn *decode, const u8 *code, size_t size, u64 address)
{
	struct instruction instruction;
	size_t at = 0;

	/* A landing pad may come first. */
	for (int i = 0; i < 2 && decode(code + at, size - at, address + at, &instruction); i++) {
		if (instruction.kind != INSTRUCTION_PLAIN)
			return instruction.kind == INSTRUCTION_JUMP_BY_SLOT ? instruction.target
									    : 0;
		at += instruction.size;
	}
	return 0;
}

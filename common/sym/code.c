// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/code.h"

#define PROLOGUE_MAX 8 /* instructions */

static bool is_branch(const struct instruction *instruction)
{
	return instruction->kind >= INSTRUCTION_JUMP &&
	       instruction->kind <= INSTRUCTION_CALL_ANYWHERE;
}

/* A switch adds a distance from its table to a base, and jumps there. */
static bool stays_inside(const struct instruction *instruction, const struct instruction *last,
			 u64 start, size_t size)
{
	if (instruction->kind == INSTRUCTION_JUMP)
		return instruction->target != start && instruction->target - start < size;
	return instruction->kind == INSTRUCTION_JUMP_ANYWHERE && last->sum &&
	       last->sum == instruction->pointer;
}

static void note_instruction(const struct instruction *instruction, u64 address, bool inside,
			     struct code_facts *facts)
{
	struct branch *last = facts->branches.len ? vec_last(&facts->branches) : NULL;

	/* A function that makes calls keeps nothing in the red zone. */
	if (last && last->address + last->size == address)
		last->next_probeable = !instruction->unprobeable &&
				       (branch_is_call(last) || !instruction->may_become_call);
	if (instruction->kind == INSTRUCTION_RETURN)
		vec_push(&facts->returns, address);
	else if (instruction->kind == INSTRUCTION_ADDRESS)
		vec_push(&facts->addresses, instruction->target);
	else if (is_branch(instruction) && !inside)
		vec_push(&facts->branches,
			 (struct branch){ address, instruction->target, instruction->kind,
					  instruction->size, instruction->conditional,
					  !instruction->unprobeable });
}

bool code_scan(decode_fn *decode, const u8 *code, size_t size, u64 address,
	       struct code_facts *facts)
{
	enum {
		STARTS = 1,
		JUMPED_TO = 2
	};
	u8 *marks = mem_zalloc(size + 1);
	struct instruction instruction, last = {};
	size_t at = 0;
	bool sound;

	for (; at < size && decode(code + at, size - at, address + at, &instruction);
	     at += instruction.size) {
		bool inside = stays_inside(&instruction, &last, address, size);

		marks[at] |= STARTS;
		/* glibc jumps over a lock prefix when it has only one thread. */
		marks[at + 1] |= instruction.unprobeable && code[at] == 0xf0 ? STARTS : 0;
		if (instruction.kind == INSTRUCTION_JUMP && inside)
			marks[instruction.target - address] |= JUMPED_TO;
		note_instruction(&instruction, address + at, inside, facts);
		last = instruction;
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
	vec_free(&facts->addresses);
	vec_free(&facts->branches);
}

size_t code_measure(decode_fn *decode, const u8 *code, size_t size)
{
	struct instruction instruction;
	size_t at = 0, reached = 0;

	while (at < size && decode(code + at, size - at, at, &instruction)) {
		at += instruction.size;
		if (instruction.kind == INSTRUCTION_JUMP && instruction.target < size)
			reached = MAX(reached, instruction.target);
		if (at > reached && !instruction.conditional &&
		    instruction.kind >= INSTRUCTION_RETURN &&
		    instruction.kind <= INSTRUCTION_JUMP_ANYWHERE)
			return at;
	}
	return at == size ? size : 0;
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
		if (!instruction.unprobeable && (at == first || !instruction.may_become_call))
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

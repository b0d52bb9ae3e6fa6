// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Whether a probe within a function would do harm. All addresses are from its start. */
#include "common/sym/code.h"

#include "common/base/error.h"

struct function {
	decode_fn *decode;
	const u8 *code;
	size_t size;
};

static bool decode_at(const struct function *function, u64 at, struct instruction *instruction)
{
	return at < function->size &&
	       function->decode(function->code + at, function->size - at, at, instruction);
}

static bool is_literal(const struct function *function, u64 wanted)
{
	struct instruction instruction;

	for (u64 at = 0; decode_at(function, at, &instruction); at += instruction.size)
		if (wanted - instruction.target < instruction.literal_size)
			return true;
	return false;
}

/* The load may be anywhere, and branch to here. */
static bool leads_to_exclusive_store(const struct function *function, u64 at)
{
	struct instruction instruction;

	for (; decode_at(function, at, &instruction) && !instruction.starts_exclusive &&
	       instruction.kind != INSTRUCTION_RETURN;
	     at += instruction.size)
		if (instruction.ends_exclusive)
			return true;
	return false;
}

static bool may_be_jumped_to(const struct function *function, u64 wanted)
{
	struct instruction instruction;

	for (u64 at = 0; decode_at(function, at, &instruction); at += instruction.size)
		if ((instruction.kind == INSTRUCTION_JUMP && instruction.target == wanted) ||
		    instruction.kind == INSTRUCTION_JUMP_BY_TABLE ||
		    instruction.kind == INSTRUCTION_JUMP_ANYWHERE)
			return true;
	return false;
}

/* The next instruction stands for a nop if nothing else leads there. */
static int pass_nop(const struct function *function, u64 *at, u32 size)
{
	struct instruction next;

	if (!decode_at(function, *at + size, &next) || next.unprobeable || next.may_become_call ||
	    may_be_jumped_to(function, *at + size))
		return code_refuse_nop(*at, *at + size);
	*at += size;
	return 0;
}

int code_refuse_nop(u64 at, u64 next)
{
	return fail(
		ENOEXEC,
		"a probe on the nop at +%#llx could overwrite the function's variables, and the next instruction, at +%#llx, cannot stand for it",
		at, next);
}

int code_find_inner(decode_fn *decode, const u8 *code, size_t size, u64 *wanted)
{
	const struct function function = { decode, code, size };
	struct instruction instruction = {};
	bool is_exclusive = false;
	u64 at = 0;

	for (; decode_at(&function, at, &instruction) && at + instruction.size <= *wanted;
	     at += instruction.size)
		is_exclusive =
			instruction.starts_exclusive || (is_exclusive && !instruction.unprobeable &&
							 instruction.kind != INSTRUCTION_RETURN);
	if (at != *wanted)
		return fail(
			ENOEXEC,
			"that is within an instruction, which starts at +%#llx; the next is at +%#llx",
			at, at + instruction.size);
	if (is_literal(&function, at))
		return fail(ENOEXEC, "that is data which the function loads, and no instruction");
	if (is_exclusive || leads_to_exclusive_store(&function, at))
		return fail(
			ENOEXEC,
			"a probe between an exclusive load and its store would make the store fail for ever");
	if (instruction.may_become_call)
		return pass_nop(&function, wanted, instruction.size);
	if (instruction.unprobeable)
		return fail(
			ENOEXEC,
			"the kernel cannot safely probe the instruction at +%#llx; the next is at +%#llx",
			at, at + instruction.size);
	return 0;
}

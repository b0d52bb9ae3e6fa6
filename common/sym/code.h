/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a function's machine code may be probed, and where it leaves. The code is untrusted. */
#pragma once

#include "common/base/vec.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,	  /* to its target, perhaps on a condition */
	INSTRUCTION_JUMP_BY_SLOT, /* to the address that is stored at its target */
	INSTRUCTION_JUMP_ANYWHERE,
	INSTRUCTION_ADDRESS,	 /* computes its target */
	INSTRUCTION_STACK_CHECK, /* reads the limit of a goroutine's stack */
};

struct instruction {
	enum instruction_kind kind;
	u32 size;
	u64 target;
	bool unprobeable;
};

/* Decodes the first instruction of some code, which is loaded at `address`. */
typedef bool decode_fn(const u8 *code, size_t size, u64 address, struct instruction *instruction);
decode_fn x86_decode, arm64_decode;

/* All by address. */
struct code_facts {
	u64_vec returns;
	u64_vec exits;	   /* where it jumps to, outside itself */
	u64_vec slots;	   /* that it jumps through */
	u64_vec addresses; /* that it computes */
};

/*
 * A probe in the middle of an instruction would corrupt it, so this is false unless all of the
 * bytes decode, and every branch within them lands on the start of an instruction.
 */
bool code_scan(decode_fn *decode, const u8 *code, size_t size, u64 address,
	       struct code_facts *facts);
void code_facts_free(struct code_facts *facts);

/*
 * Finds an instruction that can be probed, and that runs once for each call, with the stack and the
 * arguments as they came. Go runs its first ones again after it has grown the stack.
 */
bool code_find_entry(decode_fn *decode, const u8 *code, size_t size, u64 address, bool is_go,
		     u64 *entry);
/* The slot that a PLT stub jumps through, or 0 if the code is no such stub. */
u64 code_stub_slot(decode_fn *decode, const u8 *code, size_t size, u64 address);

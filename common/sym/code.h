/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a function's machine code may be probed, and where it leaves. The code is untrusted. */
#pragma once

#include "common/base/vec.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,	   /* to its target, perhaps on a condition */
	INSTRUCTION_JUMP_BY_SLOT,  /* to the address that is stored at its target */
	INSTRUCTION_JUMP_BY_TABLE, /* to one of the addresses that are stored there */
	INSTRUCTION_JUMP_ANYWHERE,
	INSTRUCTION_CALL,
	INSTRUCTION_CALL_BY_SLOT,
	INSTRUCTION_CALL_ANYWHERE,
	INSTRUCTION_ADDRESS,	 /* computes its target */
	INSTRUCTION_STACK_CHECK, /* reads the limit of a goroutine's stack */
};

struct instruction {
	enum instruction_kind kind;
	u32 size;
	u64 target;
	bool unprobeable, conditional;
	bool starts_exclusive; /* nothing may be probed up to the next that is unprobeable */
	bool ends_exclusive;
	/* A nop that Linux 6.18 or later may probe by a call, which writes into the red zone. */
	bool may_become_call;
	u8 literal_size; /* of the data that it loads from its target */
	/* The register that it adds another to, and the one that it jumps by; from 1, or else 0. */
	u8 sum, pointer;
};

/* Decodes the first instruction of some code, which is loaded at `address`. */
typedef bool decode_fn(const u8 *code, size_t size, u64 address, struct instruction *instruction);
decode_fn x86_decode, arm64_decode;

/* A call or a jump. */
struct branch {
	u64 address, target;
	u8 kind, size;
	bool conditional, probeable;
	bool next_probeable; /* the function has an instruction after it, which can be probed */
};

typedef VEC(struct branch) branch_vec;

static inline bool branch_is_call(const struct branch *branch)
{
	return branch->kind >= INSTRUCTION_CALL && branch->kind <= INSTRUCTION_CALL_ANYWHERE;
}

/* All by address. */
struct code_facts {
	u64_vec returns;
	u64_vec addresses;   /* that it computes */
	branch_vec branches; /* its calls, and the jumps that may leave it or go to its start */
};

/*
 * A probe in the middle of an instruction would corrupt it, so this is false unless all of the
 * bytes decode, and every branch within them lands on the start of an instruction.
 */
bool code_scan(decode_fn *decode, const u8 *code, size_t size, u64 address,
	       struct code_facts *facts);
void code_facts_free(struct code_facts *facts);
/* The size of a function that states none: up to the first exit that no branch goes past. */
size_t code_measure(decode_fn *decode, const u8 *code, size_t size);

/*
 * Finds an instruction that can be probed, and that runs once for each call, with the stack and the
 * arguments as they came. Go runs its first ones again after it has grown the stack.
 */
bool code_find_entry(decode_fn *decode, const u8 *code, size_t size, u64 address, bool is_go,
		     u64 *entry);
/*
 * Checks an offset into a function, and may move it to the next instruction if that means the same.
 * Fails with -ENOEXEC and the reason.
 */
int code_find_inner(decode_fn *decode, const u8 *code, size_t size, u64 *wanted);
/* That failure, for a caller that knows of another way to the next instruction. */
int code_refuse_nop(u64 at, u64 next);
/* The slot that a PLT stub jumps through, or 0 if the code is no such stub. */
u64 code_stub_slot(decode_fn *decode, const u8 *code, size_t size, u64 address);

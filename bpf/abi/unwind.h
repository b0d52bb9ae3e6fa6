/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Unwind tables, and the state of unwinding a stack. */
#pragma once

#include "bpf/abi/arch.h"

/* How unwinding ended, or for the first value, that it goes on. */
enum stack_end {
	END_NOT_YET,
	END_COMPLETE,
	END_NULL_FP, /* a chain of frame pointers ended, perhaps at the root */
	END_DEPTH,
	END_NO_TABLE,
	END_UNSUPPORTED,
	END_UNREADABLE,
	END_BAD_ADDRESS,
	END_NOT_COPIED,
	END_COMPAT,
	END_WOKE,
	END_NO_ROOM,
	END_TABLE_PENDING, /* BPF sends a copy instead, if the ring buffer has room */
	END_MAY_SKIP, /* it reached the root, but by a frame pointer that may have been stale */
	END_UNREAD_RUNTIME, /* it reached the root, without the frames of a runtime on the way */
	END_IN_EXEC,
	END_IN_EXIT,
	STACK_ENDS,
};

enum rule_kind {
	RULE_NONE, /* the table has nothing here: trust the frame pointer */
	RULE_CFA,
	RULE_PLT,	/* as RULE_CFA, plus 8 from byte `cfa_addend` of each 16-byte stub */
	RULE_SIGNAL,	/* a ucontext is at the stack pointer */
	RULE_NEW_STACK, /* by frame pointer, which may lead to another stack */
	RULE_OUTERMOST,
	RULE_UNSUPPORTED,
};

#define RULE_CFA_INDIRECT 1 /* the CFA is read from that address, and then `cfa_addend` added */
#define RULE_FP_FROM_FP 2   /* `fp_offset` is from the frame pointer, not the CFA */
#define RULE_RA_IN_REG 4

/* How to find the caller. The CFA is its stack pointer; an offset of 0 means "not saved". */
struct unwind_rule {
	s32 cfa_offset;
	frame_offset cfa_addend;
	frame_offset ra_offset, fp_offset, base_offset;
	u8 kind, flags;
	u8 cfa_reg, ra_reg;
};

/* A rule holds from its row's file offset up to the next row's. */
struct unwind_row {
	u32 offset;
	u32 rule;
};

struct unwinder {
	u64 regs[DWARF_REGS];
	u64 words[DWARF_REGS]; /* room for reads, which BPF's stack lacks */
	u64 address_mask;      /* takes the signature off a return address */
	u64 known;	       /* a bit for each register whose value is this frame's */
	bool interrupted;      /* the pc is the next instruction to run, not a return address */
};

#define URETPROBES_MAX 16

/* The return addresses that uretprobes have replaced by their trampoline's, innermost first. */
struct uretprobes {
	u64 trampoline; /* 0 if there are none */
	struct {
		u64 sp, pc; /* of the caller */
	} returns[URETPROBES_MAX];
};

#define REG_BIT(reg) (1ULL << (reg))
#define ALL_REGS (REG_BIT(DWARF_REGS) - 1)

/* The signal trampoline is "returned to" at its first byte, which is the one to name. */
static inline u64 frame_adjustment(const struct unwinder *unwinder, const struct unwind_rule *rule)
{
	return rule->kind == RULE_SIGNAL && !unwinder->interrupted;
}

/* Why unwinding ends at an address that is not code, given the rule that led there. */
static inline enum stack_end address_end(const struct unwind_rule *last, u32 nr_frames)
{
	return nr_frames && last->kind == RULE_NONE ? END_NO_TABLE : END_BAD_ADDRESS;
}

/* An address inside the current instruction: a call may be the last one of its function. */
static inline u64 unwinder_address(const struct unwinder *unwinder)
{
	return unwinder->regs[DWARF_PC] - !unwinder->interrupted;
}

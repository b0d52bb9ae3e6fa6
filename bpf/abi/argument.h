/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a word of an argument is at a function's entry. The loader works that out. */
#pragma once

#include "bpf/abi/hit.h"

enum argument_area {
	IN_REGISTERS,	    /* the probe's own struct pt_regs */
	IN_STACK,	    /* from the stack pointer up */
	IN_SAVED_REGISTERS, /* the struct pt_regs that a system call's wrapper is given */
};

struct argument_source {
	u16 offset; /* in the area, in bytes */
	u8 area;
	u8 word; /* fentry and a raw tracepoint have every argument's words in a row */
};

/* What an entry keeps for its return. */
struct kept_arguments {
	u32 count;
	struct argument_source sources[CALL_ARGUMENTS];
};

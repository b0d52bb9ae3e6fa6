/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs DWARF call frame instructions, keeping only what the unwinder follows. */
#pragma once

#include "common/base/cursor.h"
#include "common/sym/unwind_table.h"

struct saved_register {
	enum {
		SAVED_NOWHERE,
		SAVED_LOST,
		SAVED_AT_CFA,
		SAVED_AT_FP,
		SAVED_IN_REGISTER,
		SAVED_SOMEHOW
	} how;
	u64 value; /* an offset, in two's complement, or a register */
};

struct cfi_state {
	enum {
		CFA_UNSUPPORTED,
		CFA_DIRECT,
		CFA_INDIRECT,
		CFA_PLT
	} form;
	u64 reg, offset, addend;
	struct saved_register base, fp, ra;
};

/* What the functions that refer to one CIE have in common. */
struct cie {
	u64 code_alignment, data_alignment;
	u64 ra_register;
	u8 address_encoding;
	bool valid, has_augmentation_data, is_signal;
	struct cfi_state initial;
};

/* Runs a CIE's own instructions into its initial state. */
bool cfi_run_initial(struct cie *cie, struct cursor instructions);
/* Adds the rules of the function that the builder has begun, at `address`. */
void cfi_run(const struct cie *cie, struct cursor instructions, u64 address,
	     struct table_builder *builder);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Turns the data that a program has fetched into text, which is not yet escaped. */
#pragma once

#include "common/expr/program.h"

struct fetched {
	const struct expr_program *program;
	const u8 *data;
	u32 failed; /* a bit for each item */
	/* Appends the name of the function at an address, if it knows one. */
	bool (*name_address)(void *context, bool is_kernel, u64 address, struct buf *out);
	void *context;
};

u64 fetched_number(const struct fetched *fetched, size_t item);
void fetched_write_item(const struct fetched *fetched, size_t item, struct buf *out);
void fetched_write_message(const struct fetched *fetched, struct buf *out);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Just enough of x86-64 to find where a function returns. The code is untrusted. */
#pragma once

#include "common/base/vec.h"

/*
 * Appends the offset of each return instruction in a function. A probe in the middle of an
 * instruction would corrupt it, so this is false unless all of the bytes decode, and every branch
 * within them lands on the start of an instruction.
 */
bool x86_find_returns(const u8 *code, size_t size, u64_vec *offsets);

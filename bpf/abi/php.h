/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where PHP keeps its call stack, and the state of unwinding it. */
#pragma once

#include "bpf/abi/types.h"

/* A name's detail is the line at which its function starts, or this for a file's top level. */
#define PHP_TOP_LEVEL (1ULL << 32)

struct php_layout {
	u32 function_file;   /* in a zend_op_array; its first line follows */
	u32 generator_child; /* in a zend_generator */
} __attribute__((aligned(8)));

struct php_unwind {
	u64 generator; /* of the frame that was left last, if it had one */
	u64 anchor;    /* ANCHOR_UNKNOWN, until the frames of another native stack begin */
};

/* Whether a file's name, of which this is the first 8 bytes, starts with "php" or "libphp". */
SHARED bool php_may_be_file(u64 name)
{
	return name << 40 == 0x7068700000000000 || name << 16 == 0x70687062696c0000;
}

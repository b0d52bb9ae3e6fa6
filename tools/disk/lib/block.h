/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's block operations and request flags, whose numbers change between versions. */
#pragma once

#include "common/base/buf.h"
#include "common/loader/kernel.h"

#define BLOCK_OP_MASK 0xff
#define BLOCK_FLAGS_SIZE 128 /* holds every flag's name at once */

struct block_names {
	s64 ops[16], flags[16];
};

/* All zero for success. */
struct block_error {
	s32 number;	    /* an errno */
	const char *status; /* in the words of the kernel's log */
	const char *remark; /* both */
};

/* Takes a BLK_STS_ code, or a negative errno. */
struct block_error block_error(int status);

void block_names_read(struct block_names *names, const struct kernel *kernel);
/* The number of an operation such as "flush". */
u32 block_op(const struct block_names *names, const char *name);
/* The operation's bits, and those of the flags that have names. */
u32 block_named_bits(const struct block_names *names);
/* "read", "write", "flush", "discard" and so on. */
const char *block_op_name(const struct block_names *names, u32 bits);
/* R, W, F, D, or N for any other. */
char block_op_letter(const struct block_names *names, u32 bits);
/* In BCC's form: "Sync-Write". */
void block_flags_name(const struct block_names *names, u32 bits, char out[BLOCK_FLAGS_SIZE]);

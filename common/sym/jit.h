/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The names of one process's generated code. */
#pragma once

#include "common/sym/symtab.h"

struct jit {
	u32 pid, inner_pid, uid;
	u64 started; /* since the epoch; 0 if the process was gone before we looked */
	int tmp;     /* its /tmp, held so that the map can be read after it has gone */
	u64 read_size;
	enum {
		JIT_NO_MAP,
		JIT_FOREIGN_MAP,
		JIT_HUGE_MAP,
		JIT_MAPPED
	} state;
	struct symtab names;
};

/* Call this while the process still lives. */
void jit_init(struct jit *jit, u32 pid);
/* Reads the map, if it has appeared or grown. */
void jit_refresh(struct jit *jit);
const char *jit_find(struct jit *jit, u64 address);
void jit_free(struct jit *jit);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells apart one file's functions that have one name: overloads, static functions and closures. */
#pragma once

#include "common/base/dict.h"

struct namesake {
	const char *symbol; /* raw */
	const char *place;  /* FILE:LINE of its declaration; empty without DWARF */
	u64 start;	    /* a file offset; 0 if it is inlined */
};

/*
 * Returns the function's qualifier, which lives until namesakes_free(). It is empty, and is filled
 * in place once a second function of that name is added.
 */
const char *namesakes_add(struct dict *namesakes, const char *name, struct namesake function,
			  u32 *demangling_timeouts);
void namesakes_free(struct dict *namesakes);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The suffixes with which compilers name the copies and pieces that they make of a function. */
#pragma once

#include "common/base/base.h"

/* A function that was only renamed, as by .lto_priv.0 or .llvm.123, has none of these. */
enum clone_flags {
	CLONE_OWN_SIGNATURE = 1, /* its arguments and result may differ from the source's */
	CLONE_PART = 2,		 /* the rest of a function, whose head callers may have inlined */
	CLONE_FRAGMENT = 4, /* no call starts here: a cold block, or a coroutine's resumption */
};

/* The length of a symbol without such suffixes, whose flags it sets. Not for Go's names. */
size_t clone_parse(const char *symbol, u32 *flags);

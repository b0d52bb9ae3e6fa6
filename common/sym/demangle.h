/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "common/base/buf.h"

/*
 * Appends a symbol's name for people: without its ELF version, and for C++ and Rust demangled,
 * without parameters or hash. One that is malformed, or would be over 4096 bytes, stays as it is.
 * `timeouts` counts the names of one file that took too long; after a few, none of its is tried.
 */
void demangle_symbol(struct buf *out, const char *symbol, u32 *timeouts);
/* The same, but a C++ function keeps its parameter list. */
void demangle_with_parameters(struct buf *out, const char *symbol, u32 *timeouts);

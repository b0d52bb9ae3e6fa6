/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Demangled C++ names, as a programmer would write them. */
#pragma once

#include "common/base/buf.h"

/* Appends the name without its ABI tags. */
void cxx_without_tags(struct buf *out, const char *name);
/* The same, and without template arguments and anonymous namespaces. */
void cxx_source_name(struct buf *out, const char *name);
/* The parameter list that ends a name, with any qualifiers after it; or NULL. */
const char *cxx_parameters(const char *name);
/*
 * Appends a form of a parameter list that does not depend on its spacing, its parameters' names,
 * the side on which "const" stands, or the commonest typedefs.
 */
void cxx_normalise(struct buf *out, const char *parameters);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Paths as BPF sends them: see bpf/lib/shared/path.h. */
#pragma once

#include "bpf/lib/shared/path.h"
#include "common/base/buf.h"

/* Appends "/a/b", or "[truncated]/a/b" or "[pipefs]". With no names, nothing. */
void path_join(struct buf *out, const char *names, size_t size);
/* Sets the buffer to that, and returns it; NULL if there are no names. */
const char *path_text(struct buf *out, const char *names, size_t size);
/* Appends a typed path to a folder's, without "." and repeated slashes; ".." goes up one name. */
void path_append(struct buf *path, const char *relative);

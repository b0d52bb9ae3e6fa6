/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Paths as BPF sends them: see bpf/abi/path.h. */
#pragma once

#include "bpf/abi/path.h"
#include "common/base/buf.h"

/* Appends "/a/b", or "[truncated]/a/b" or "[pipefs]". With no names, nothing. */
void path_join(struct buf *out, const char *names, size_t size);
/* Sets the buffer to that, and returns it; NULL if there are no names. */
const char *path_text(struct buf *out, const char *names, size_t size);
struct path_texts {
	const char *typed, *full; /* either may be NULL */
	bool truncated;
};

/* Reads the texts at *cursor, and moves it past them. `full` is kept in the buffer. */
struct path_texts typed_path_read(const struct typed_path *path, const char **cursor,
				  struct buf *full);
/* The best of the two, with a mark if it was truncated. The buffer may be used for that. */
const char *path_for_people(const struct path_texts *path, struct buf *marked);
/*
 * Appends a typed path to a directory's, without "." and repeated slashes; ".." goes up one name.
 */
void path_append(struct buf *path, const char *relative);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The inlined calls around an address, from DWARF. Use it only in a sandbox. */
#pragma once

#include "common/sym/dwarf_reader.h"

struct scopes;

/*
 * libdw opens a .dwo file by its path. This is called with that path just before, and then with
 * NULL, so that a sandbox can have the file ready.
 */
typedef void scopes_split_fn(const char *path);

/* NULL without libdw, or if the file cannot be read. `shared_fd` is that of dwz's file, or -1. */
struct scopes *scopes_open(int fd, int shared_fd, scopes_split_fn *prepare, bool with_locations);
/* The frames as an answer has them, but for strings that are NULL. Those last until the next call.
 */
enum reader_status scopes_look_up(struct scopes *scopes, u64 address,
				  struct frame frames[READER_FRAMES_MAX], u32 *count);
void scopes_close(struct scopes *scopes);

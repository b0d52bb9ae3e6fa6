/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The C libraries of a process, as it sees them: in its container, or deleted since. */
#pragma once

#include "common/base/base.h"

/* The descriptor is closed afterwards. It is negative for a mapped file that cannot be opened. */
typedef void libc_fn(void *context, int fd, const char *path);

/*
 * Passes on those that it has mapped, and those in the usual places under its root, which it or
 * its children may be about to map. The same file may come twice. False if the task has gone.
 */
bool libcs_visit(u32 tid, libc_fn *visit, void *context);

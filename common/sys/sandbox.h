/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Confines a forked child that is about to parse somebody else's file with a large library. */
#pragma once

#include "common/base/base.h"

/* In the sandbox, open() opens nothing and returns this, where a file that was sent to it can be.
 */
#define SANDBOX_OPENED_FD 0

/*
 * Afterwards the process can only compute, allocate `bytes` more, and use the `count` files of
 * `fds`, which become descriptors 0, 1 and so on; one may be -1. There is no way back, so on
 * failure it must exit.
 */
bool sandbox_enter(const int *fds, int count, u64 bytes, u32 cpu_seconds);

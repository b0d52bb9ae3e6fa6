/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The kernel raises a USDT semaphore in the first writable mapping of its page. lld puts that page
 * in two segments, the first of which the loader later makes read-only. A probe that is attached
 * before then raises the wrong copy, and stays off.
 */
#pragma once

#include "common/sym/elf.h"

/* `offset` is the semaphore's, in the file. */
bool semaphore_is_mapped_twice(const struct elf *elf, u64 offset);
/* Whether a process has a page of some file in two writable mappings now. */
bool semaphore_process_maps_page_twice(u32 pid);

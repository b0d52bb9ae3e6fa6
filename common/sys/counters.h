/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Numbers in the text files of /proc and /sys. A text may be NULL, for a file that is missing. */
#pragma once

#include "common/sys/file.h"

/* The number that follows the word at the start of a line, or 0. */
u64 counter_named(const char *text, const char *word);

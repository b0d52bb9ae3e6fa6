/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A JIT's /tmp/perf-PID.map: lines of "START SIZE NAME". Where they overlap, the newest wins. */
#pragma once

#include "common/sym/symtab.h"

#define PERF_MAP_SIZE_MAX (256 << 20)

/* Replaces the table's contents. Lines that are malformed are skipped; false past a limit. */
bool perf_map_parse(int fd, struct symtab *table);

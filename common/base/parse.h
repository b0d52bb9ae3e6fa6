/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Strict parsers: the whole text must be the value, with no sign, space or overflow. */
#pragma once

#include "common/base/vec.h"

bool parse_u64(const char *text, u64 *value);
/* "10", "2.5s", "500ms", "5m"; also ns, us and h. A bare number is seconds. */
bool parse_duration(const char *text, u64 *ns);
/* Bytes, or with K, M or G, their powers of 1024. */
bool parse_size(const char *text, u64 *bytes);

/* These read the digits at *cursor, and move it past them. */
bool scan_u64(const char **cursor, u64 *value);
bool scan_hex(const char **cursor, u64 *value);

/* Splits at the commas that are not within brackets or quotes. */
void list_split(const char *list, string_vec *items);

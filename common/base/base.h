/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Integer types, small macros, and allocation that does not return failure. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/abi/types.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define MEMBER_SIZE(type, member) sizeof(((type *)0)->member)
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* Input sizes are bounded before they reach these, so running out of memory ends the program. */
void *mem_zalloc(size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_dup(const void *data, size_t size) __attribute__((returns_nonnull));
char *str_dup(const char *text) __attribute__((returns_nonnull));
char *str_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

static inline bool streq(const char *a, const char *b)
{
	return !strcmp(a, b);
}

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

static inline bool has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && streq(text + length - suffix_length, suffix);
}

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

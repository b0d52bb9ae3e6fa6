/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Each file registers its tests with TEST(). Random inputs are the same in every run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

/* error.h has a fail() of its own. */
#undef fail

#include "common/base/buf.h"

void unit_register(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                \
	static void name(void **state);                           \
	__attribute__((constructor)) static void add_##name(void) \
	{                                                         \
		unit_register(#name, name);                       \
	}                                                         \
	static void name(void **state)

u64 random_u64(void);
/* Any magnitude is as likely as any other. */
u64 random_magnitude(u32 max_bits);
/* Bytes that lean towards those with a meaning in some format. */
void random_text(struct buf *out, size_t max_size);
/* A file descriptor to close. */
int file_with(const char *text);

/* Compares, and empties the buffer. */
#define assert_buf(buf, expected)                            \
	do {                                                 \
		assert_string_equal(buf_str(buf), expected); \
		buf_free(buf);                               \
	} while (0)

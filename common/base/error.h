/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Functions return 0 or a negative errno. One that knows why it failed records the cause, and
 * perhaps the fix, for whoever decides to tell the user.
 */
#pragma once

#include "common/base/base.h"

/* Not an errno: the command line is wrong. */
#define EUSAGE 4096

void error_set(const char *format, ...) PRINTF_LIKE(1);
void error_set_fix(const char *format, ...) PRINTF_LIKE(1);
void error_set_errno(int err, const char *format, ...) PRINTF_LIKE(2);

/* Shows this text under the cause, with a caret at a byte of it. */
void error_set_position(const char *text, size_t offset);

/* Records a cause, forgets any earlier fix, and gives -err. */
#define fail(err, ...) (error_set(__VA_ARGS__), -(err))

/* The same for errno, whose text is appended. */
#define fail_errno(...)                               \
	({                                            \
		int errno_ = errno > 0 ? errno : EIO; \
		error_set_errno(errno_, __VA_ARGS__); \
		-errno_;                              \
	})

/* Adds the fix to a failure, and passes its result on: with_fix(fail(...), "try ..."). */
#define with_fix(result, ...)               \
	({                                  \
		int result_ = (result);     \
		error_set_fix(__VA_ARGS__); \
		result_;                    \
	})

const char *error_cause(void);
const char *error_fix(void); /* empty if there is none */

/* Prints the recorded failure, and returns the exit status for it. */
int error_report(int err);

/*
 * One line to stderr, after the program's name, with control bytes escaped. Like fail(), it goes
 * without a prefix, as every layer uses it.
 */
void say(const char *format, ...) PRINTF_LIKE(1);

/* "ENOENT", or the number as text where there is no name; valid until the next call. */
const char *errno_name(int err);
/* As strerror(), but it also knows the kernel's own ENOTSUPP. */
const char *errno_text(int err);

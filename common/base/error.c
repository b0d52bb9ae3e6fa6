// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "bpf/abi/errno.h"
#include "common/base/escape.h"

#define MESSAGE_SIZE 1024

#define POSITION_CONTEXT 70 /* bytes on each side */

static char cause[MESSAGE_SIZE], fix[MESSAGE_SIZE];
static char position[2 * POSITION_CONTEXT + 1];
static size_t position_offset;

/* Goes through a copy, as the arguments may include the message that is being replaced. */
#define FORMAT_INTO(message, format)                         \
	do {                                                 \
		char copy[MESSAGE_SIZE];                     \
		va_list args;                                \
                                                             \
		va_start(args, format);                      \
		vsnprintf(copy, sizeof(copy), format, args); \
		va_end(args);                                \
		memcpy(message, copy, sizeof(copy));         \
	} while (0)

void error_set(const char *format, ...)
{
	FORMAT_INTO(cause, format);
	fix[0] = position[0] = 0;
}

void error_set_position(const char *text, size_t offset)
{
	position_offset = MIN(offset, POSITION_CONTEXT);
	snprintf(position, sizeof(position), "%s", text + offset - position_offset);
}

void error_set_fix(const char *format, ...)
{
	FORMAT_INTO(fix, format);
}

void error_set_errno(int err, const char *format, ...)
{
	FORMAT_INTO(cause, format);
	error_set("%s: %s", cause, errno_text(err));
}

const char *error_cause(void)
{
	return cause;
}

const char *error_fix(void)
{
	return fix;
}

void say(const char *format, ...)
{
	char message[MESSAGE_SIZE];
	struct buf line = {};

	FORMAT_INTO(message, format);
	escape_text(&line, message, strlen(message));
	fprintf(stderr, "bpflight: %s\n", buf_str(&line));
	buf_free(&line);
}

static void show_position(void)
{
	struct buf before = {};

	escape_text(&before, position, position_offset);
	say("  %s", position);
	say("  %*s^", (int)utf8_length(before.data, before.len), "");
	buf_free(&before);
}

int error_report(int err)
{
	say("%s", cause[0] ? cause : errno_text(-err));
	if (position[0])
		show_position();
	if (fix[0])
		say("%s", fix);
	return err == -EUSAGE ? 2 : 1;
}

const char *errno_text(int err)
{
	return strerror(err == ENOTSUPP ? EOPNOTSUPP : err);
}

#define INTERNAL(name) [(name)-ERESTARTSYS] = #name

const char *errno_name(int err)
{
	static const char *const internal[] = {
		INTERNAL(ERESTARTSYS), INTERNAL(ERESTARTNOINTR),	INTERNAL(ERESTARTNOHAND),
		INTERNAL(ENOIOCTLCMD), INTERNAL(ERESTART_RESTARTBLOCK), INTERNAL(ENOTSUPP),
	};
	static char number[16];
	u32 index = (u32)err - ERESTARTSYS;
	const char *name = index < ARRAY_SIZE(internal) ? internal[index] : strerrorname_np(err);

	if (name)
		return name;
	snprintf(number, sizeof(number), "%d", err);
	return number;
}

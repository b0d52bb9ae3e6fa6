// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/names.h"

#include <signal.h>
#include <stdio.h>

#include "bpf/abi/errno.h"
#include "common/base/error.h"
#include "common/base/parse.h"

/* libc keeps a few for itself, so its SIGRTMIN differs from one program to the next. */
#define FIRST_REAL_TIME 32

const char *signal_name(int number)
{
	static char names[SIGNALS_MAX + 1][16];

	if (number < 1 || number > SIGNALS_MAX)
		return NULL;
	if (!names[number][0] && number < FIRST_REAL_TIME)
		snprintf(names[number], sizeof(*names), "SIG%s",
			 number == SIGIO ? "IO" : sigabbrev_np(number));
	else if (!names[number][0])
		snprintf(names[number], sizeof(*names), "SIGRT%d", number - FIRST_REAL_TIME);
	return names[number];
}

const char *capability_name(int number)
{
	static const char *const names[] = {
#include "capability_table.inc"
	};

	return (size_t)number < ARRAY_SIZE(names) ? names[number] : NULL;
}

int signal_parse(const char *text)
{
	u64 value;

	if (parse_u64(text, &value))
		return value <= SIGNALS_MAX ? (int)value : -1;
	for (int number = 1; number <= SIGNALS_MAX; number++)
		if (!strcasecmp(text, signal_name(number)) ||
		    !strcasecmp(text, signal_name(number) + strlen("SIG")))
			return number;
	return -1;
}

int errno_parse(const char *text)
{
	u64 value;

	if (parse_u64(text, &value))
		return value && value <= ERRNO_MAX ? (int)value : -1;
	if (!strcasecmp(text, "EWOULDBLOCK"))
		return EWOULDBLOCK;
	if (!strcasecmp(text, "ENOTSUP"))
		return ENOTSUP;
	for (int number = 1; number <= ERRNO_MAX; number++)
		if (!strcasecmp(text, errno_name(number)))
			return number;
	return -1;
}

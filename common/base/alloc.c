// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/base.h"

#include <stdarg.h>
#include <stdio.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("bpflight: out of memory\n", stderr);
		exit(1);
	}
	return memory;
}

void *mem_zalloc(size_t size)
{
	return checked(calloc(1, size ? size : 1));
}

void *mem_resize(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

void *mem_dup(const void *data, size_t size)
{
	void *copy = mem_resize(NULL, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *str_dup(const char *text)
{
	return checked(strdup(text));
}

char *str_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}

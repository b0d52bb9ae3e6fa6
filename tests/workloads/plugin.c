// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A library that is loaded late. -DPADDING moves its function, as a new build would. */
#include <stddef.h>

#ifdef PADDING
long plugin_other(long value);
long plugin_other(long value)
{
	return value * value / 7 + 3;
}
#endif

static __attribute__((noinline, used)) long plugin_step(long value)
{
	return value + 1;
}

long plugin_work(long value);
long plugin_work(long value)
{
	return plugin_step(value);
}

/* An allocator that never takes anything back. */
void *mi_malloc(size_t size);
void *mi_malloc(size_t size)
{
	static char heap[1 << 20];
	static size_t used;

	used += size;
	return heap + used - size;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A program whose one hot function has the name -DHOT gives it, for building in many ways. */
#include <stdlib.h>
#include <time.h>

#ifndef HOT
#define HOT "hot"
#endif

void hot(long milliseconds) __asm__(HOT);

static volatile long sink;

__attribute__((noinline)) void hot(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		for (int i = 0; i < 200000; i++)
			sink++;
}

int main(int argc, char **argv)
{
	hot(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return 0;
}

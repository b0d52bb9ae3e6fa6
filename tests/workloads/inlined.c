// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Spins in functions that are inlined into hot(), as C or as C++. -DLIBRARY leaves out main(), and
 * -DALSO=NAME has main() call a library's function too. -DNAP_US=N has it sleep between rounds.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define INLINED inline __attribute__((always_inline))
#ifndef HOT
#define HOT hot
#endif

static volatile long sink;

#ifdef __cplusplus
namespace shapes
{
#else
#undef INLINED
#define INLINED static inline __attribute__((always_inline))
#endif

INLINED void inner(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink += i;
}

INLINED void middle(void)
{
	inner(100000);
	for (int i = 0; i < 50000; i++)
		sink ^= i;
	inner(70000);
}

#ifdef __cplusplus
}
using namespace shapes;
#endif

__attribute__((noinline)) void HOT(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end) {
		middle();
#ifdef NAP_US
		usleep(NAP_US);
#endif
	}
}

#ifndef LIBRARY
INLINED void run(long milliseconds)
{
	HOT(milliseconds);
#ifdef ALSO
	void ALSO(long milliseconds);

	ALSO(milliseconds);
#endif
}

int main(int argc, char **argv)
{
	run(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return 0;
}
#endif

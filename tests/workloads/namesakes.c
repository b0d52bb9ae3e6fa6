// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Built twice, with -DUNIT=first -DMAIN and with -DUNIT=second, for two static functions of one
 * name. As C++ it also has two overloads.
 */
#include <time.h>

#define SPIN(milliseconds)                                                                     \
	for (clock_t end = clock() + (milliseconds) * (CLOCKS_PER_SEC / 1000); clock() < end;) \
		for (volatile int i = 0; i < 100000; i++)

void first(void), second(void);

#ifndef ATTRIBUTE
#define ATTRIBUTE
#endif

#ifdef MAIN
#define MILLISECONDS 40
#else
#define MILLISECONDS 80
#endif

#if defined(MAIN) && !defined(ONE_PLACE)
#line 100
#endif
static ATTRIBUTE void helper(void)
{
	SPIN(MILLISECONDS);
}

void UNIT(void)
{
	helper();
}

#ifdef MAIN
#ifdef __cplusplus
ATTRIBUTE void scale(int)
{
	SPIN(20);
}

ATTRIBUTE void scale(const char *)
{
	SPIN(20);
}
#endif

int main(void)
{
	first();
	second();
#ifdef __cplusplus
	scale(1);
	scale("one");
#endif
	return 0;
}
#endif

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* probed SCENARIO [N]: functions, USDT probes and allocations whose calls are known. */
#include "tests/workloads/work_spans.h"

#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

/* gcc builds this, and clang only checks it. */
#ifdef __clang__
#define KEPT
#define JUMPS
#else
#define KEPT __attribute__((noipa))
#define JUMPS __attribute__((optimize("optimize-sibling-calls")))
#endif
#define THREADS 2

struct order {
	int id;
	const char *item;
};

__attribute__((section(".probes"))) volatile unsigned short shop_sold_semaphore, shop_odd_semaphore;
long stock = 77;
int prices[4] = { 10, -20, 30, 40 };
static long count;
static jmp_buf escape;
static void *volatile sink;

int versioned(int number);
int versioned_old(int number);
__asm__(".symver versioned_old, versioned@V1");

KEPT int take_order(int number, const char *name, const struct order *order, long d, long e, long f,
		    long g)
{
	return number % 2 ? -number : number;
}

KEPT void order_twice(int number)
{
	char name[] = "tea", wild[200] = "=1\n\033;\xff";
	struct order order = { 100 + number, name };

	memset(wild + strlen(wild), 'x', 150);
	take_order(number, name, &order, 4, 5, 6, 7);
	take_order(number, number ? wild : (char *)8, NULL, 4, 5, 6, -7);
}

KEPT int descend(int levels)
{
	long long began = span_clock(CLOCK_MONOTONIC);
	int below = 0;

	usleep(1000);
	if (levels > 1)
		TIMED("around", below = descend(levels - 1));
	SPAN("inside", span_clock(CLOCK_MONOTONIC) - began);
	return below + 1;
}

KEPT int nap(int milliseconds)
{
	usleep(1000 * milliseconds);
	return milliseconds;
}

/* It has no return of its own. */
KEPT JUMPS int nap_by_jump(int milliseconds)
{
	return nap(milliseconds + 1);
}

KEPT JUMPS int leave_for_libc(void)
{
	return getppid();
}

KEPT int maybe_escape(int really)
{
	if (really)
		longjmp(escape, 1);
	return 0;
}

static void orders(void)
{
	for (int i = 0; i < count; i++)
		order_twice(i);
}

static void *descend_often(void *unused)
{
	for (long i = 0; i < count; i++)
		TIMED("around", descend(10));
	return NULL;
}

static void in_threads(void *(*body)(void *))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, body, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void recursion(void)
{
	in_threads(descend_often);
}

static void naps(void)
{
	TIMED("around", nap_by_jump(29));
	nap(0);
	TIMED("around", nap(20));
	leave_for_libc();
	for (volatile int i = 0; i < 4; i++)
		if (!setjmp(escape))
			maybe_escape(i < 3);
}

static void library_calls(void)
{
	size_t (*volatile length)(const char *) = strlen;
	void *(*volatile fill)(void *, int, size_t) = memset;
	char bytes[100] = "";

	for (long i = 0; i < count; i++) {
		fill(bytes, 'a' + i % 2, sizeof(bytes) - 1);
		if (length(bytes) != sizeof(bytes) - 1 || bytes[70] != 'a' + i % 2 ||
		    versioned(1) != 2 || versioned_old(1) != 1)
			abort();
	}
}

KEPT void sell(long index, double weight)
{
	if (shop_sold_semaphore)
		STAP_PROBE4(shop, sold, stock, prices[index], (short)-index, "text");
#ifdef __x86_64__
	/* clang-format off */
	__asm__ volatile(STAP_PROBE_ASM(shop, odd, 8f@%0 8f@%1 -4@prices+4(%%rip)) : : "m"(weight), "x"(weight));
	/* clang-format on */
#endif
}

static void sales(void)
{
	for (long i = 0; i < count; i++)
		sell(i % 4, 2.5);
}

static void system_calls(void)
{
	int ends[2];
	char bytes[5000] = "";

	if (pipe(ends))
		abort();
	for (long i = 0; i < count; i++)
		if (syscall(SYS_getpid) < 0 || write(ends[1], bytes, 100) != 100 ||
		    read(ends[0], bytes, i % 2 ? 100 : 5000) != 100 ||
		    read(ends[1], bytes, 1) != -1)
			abort();
}

KEPT void *leak_plainly(void *unused)
{
	for (long i = 0; i < count; i++) {
		sink = malloc(100);
		free(sink = malloc(5000));
	}
	return NULL;
}

KEPT void leak_otherwise(void)
{
	volatile size_t too_much = 1UL << 60;
	void *block = NULL;

	sink = calloc(10, 30);
	sink = realloc(sink = malloc(10), 200000);
	if (malloc(too_much) || realloc(sink = malloc(7), too_much) ||
	    posix_memalign(&block, 64, 1000))
		abort();
	sink = aligned_alloc(128, 256);
	sink = strdup("eleven bytes");
	free(sink = realloc(sink = NULL, 50));
}

static void leaks(void)
{
	in_threads(leak_plainly);
	leak_otherwise();
}

static void pipes(void)
{
	int ends[2];

	for (long i = 0; i < 2 * count; i++)
		if (pipe(ends) || (i % 2 && (close(ends[0]) || close(ends[1]))))
			abort();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { { "orders", orders }, { "recursion", recursion },
			  { "naps", naps },	{ "library", library_calls },
			  { "sales", sales },	{ "calls", system_calls },
			  { "leaks", leaks },	{ "pipes", pipes } };

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		if (getenv("PROBED_WAIT") && (write(STDOUT_FILENO, "ready\n", 6) < 0 ||
					      read(STDIN_FILENO, &(char){ 0 }, 1) < 0))
			abort();
		scenarios[i].run();
		write_spans();
		if (getenv("WORK_HOLD") && write(STDOUT_FILENO, "ready\n", 6) > 0)
			pause();
		return 0;
	}
	return 2;
}

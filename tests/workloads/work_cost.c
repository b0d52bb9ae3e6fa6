// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads for counting events, and for the benchmarks. */
#include "tests/workloads/work.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

static NOINLINE void touch_pages(long count)
{
	long page = getpagesize();
	volatile char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		memory[i * page] = 1;
	munmap((void *)memory, count * page);
}

/* With one CPU there is nowhere to go. */
static void hop(long times)
{
	cpu_set_t allowed, one;
	int cpu = sched_getcpu();

	CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	while (times-- > 0) {
		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		CHECK(!sched_setaffinity(0, sizeof(one), &one));
	}
}

/* countable FAULTS NAPS MIGRATIONS CPU_MILLISECONDS */
static void countable(char **args)
{
	touch_pages(number(args[0]));
	for (long i = number(args[1]); i > 0; i--)
		nap_us(2000);
	hop(number(args[2]));
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < number(args[3]) * 1000000)
		for (volatile int i = 0; i < 100000; i++)
			;
}

WORKLOADS({ "countable", countable });

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/workloads/work.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void nap_us(long microseconds)
{
	struct timespec time = { microseconds / 1000000, microseconds % 1000000 * 1000 };

	TIMED("nap", nanosleep(&time, NULL));
}

int next_cpu(const cpu_set_t *allowed, int cpu)
{
	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, allowed));
	return cpu;
}

void move_to(pthread_t thread, int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	CHECK(!pthread_setaffinity_np(thread, sizeof(one), &one));
}

void pin_to_one_cpu(void)
{
	cpu_set_t cpus;

	CHECK(!sched_getaffinity(0, sizeof(cpus), &cpus));
	move_to(pthread_self(), next_cpu(&cpus, -1));
}

NOINLINE void hold(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}

/* WORK_COMM renames the process first, and WORK_HOLD keeps it alive afterwards. */
int main(int argc, char **argv)
{
	extern const struct workload __start_workloads[], __stop_workloads[];
	const char *comm = getenv("WORK_COMM");

	alarm(900);
	if (comm)
		prctl(PR_SET_NAME, comm);
	for (const struct workload *workload = __start_workloads;
	     argc > 1 && workload < __stop_workloads; workload++) {
		if (strcmp(workload->name, argv[1]) != 0)
			continue;
		TIMED("run", workload->run(argv + 2));
		SPAN("cpu", span_clock(CLOCK_PROCESS_CPUTIME_ID));
		write_spans();
		if (getenv("WORK_HOLD"))
			hold();
		return 0;
	}
	fputs("work: no such workload\n", stderr);
	return 2;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/workloads/work.h"

#include <sched.h>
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

void pin_to_one_cpu(void)
{
	cpu_set_t cpus;
	int first = 0;

	CHECK(!sched_getaffinity(0, sizeof(cpus), &cpus));
	while (!CPU_ISSET(first, &cpus))
		first++;
	CPU_ZERO(&cpus);
	CPU_SET(first, &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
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

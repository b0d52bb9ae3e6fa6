// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads that sleep, wake and compete. */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREAD_STACK_SIZE (32 << 10)

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	CHECK(!pthread_create(&thread, &attributes, run, argument));
	pthread_attr_destroy(&attributes);
	return thread;
}

/* naps COUNT MICROSECONDS */
static NOINLINE void naps(char **args)
{
	for (long i = number(args[0]); i > 0; i--)
		nap_us(number(args[1]));
}

static NOINLINE void *parked_thread(void *unused)
{
	while (pause())
		;
	return NULL;
}

/* parked COUNT: threads that sleep for ever. */
static void parked(char **args)
{
	for (long i = number(args[0]); i > 0; i--)
		start_thread(parked_thread, NULL);
	hold();
}

static pthread_barrier_t barrier;

static void *meet(void *unused)
{
	pthread_barrier_wait(&barrier);
	return NULL;
}

/* crowd COUNT: threads that are all alive at once. */
static void crowd(char **args)
{
	long count = number(args[0]);
	pthread_t *threads = calloc(count + 1, sizeof(*threads));

	CHECK(threads && !pthread_barrier_init(&barrier, NULL, count));
	for (long i = 0; i < count; i++)
		threads[i] = start_thread(meet, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static int there[2], back[2];
static char token;

static void *echo(void *unused)
{
	while (read(there[0], &token, 1) == 1)
		CHECK(write(back[1], &token, 1) == 1);
	pause();
	return NULL;
}

/* pingpong ROUNDS: two threads on one CPU, and two switches in each round. */
static void pingpong(char **args)
{
	char byte = 0;

	pin_to_one_cpu();
	CHECK(!pipe(there) && !pipe(back));
	start_thread(echo, NULL);
	for (long i = number(args[0]); i > 0; i--)
		CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

static NOINLINE void ring_bell(void)
{
	CHECK(write(there[1], &token, 1) == 1);
}

static NOINLINE void await_bell(void)
{
	CHECK(read(there[0], &token, 1) == 1);
}

/* bell COUNT MICROSECONDS: a child, "ringer", wakes its parent after each nap. Prints its pid. */
static void bell(char **args)
{
	pid_t child;

	CHECK(!pipe(there) && (child = fork()) >= 0);
	if (!child)
		prctl(PR_SET_NAME, "ringer");
	for (long i = number(args[0]); i > 0; i--) {
		if (child) {
			TIMED("bell", await_bell());
		} else {
			nap_us(number(args[1]));
			ring_bell();
		}
	}
	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
	printf("%d\n", child);
}

static NOINLINE void short_wait(void)
{
	nap_us(100);
}

static NOINLINE void longer_wait(void)
{
	nap_us(600);
}

static long long time_off_cpu(void (*wait)(void))
{
	long long cpu = now_ns(CLOCK_THREAD_CPUTIME_ID), wall = now_ns(CLOCK_MONOTONIC);

	wait();
	wall = now_ns(CLOCK_MONOTONIC) - wall;
	return wall - (now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu);
}

/* two-waits ROUNDS: alternates two waits under a millisecond, and prints the total of each. */
static void two_waits(char **args)
{
	long long totals[2] = {};

	prctl(PR_SET_TIMERSLACK, 1);
	for (long i = number(args[0]); i > 0; i--) {
		totals[0] += time_off_cpu(short_wait);
		totals[1] += time_off_cpu(longer_wait);
	}
	printf("%lld %lld\n", totals[0], totals[1]);
}

static NOINLINE void *take_turns(void *deadline)
{
	while (now_ns(CLOCK_MONOTONIC) < *(long long *)deadline)
		for (volatile int i = 0; i < 10000; i++)
			;
	return NULL;
}

/* compete THREADS MILLISECONDS: they all want one CPU for that long. */
static void compete(char **args)
{
	static long long deadline;

	pin_to_one_cpu();
	deadline = now_ns(CLOCK_MONOTONIC) + number(args[1]) * 1000000;
	for (long i = number(args[0]); i > 1; i--)
		start_thread(take_turns, &deadline);
	take_turns(&deadline);
}

/*
 * stalled COUNT MILLISECONDS: spins on one CPU until it has been kept
 * off it for so long, so often.
 */
static void stalled(char **args)
{
	long long last = now_ns(CLOCK_MONOTONIC);

	pin_to_one_cpu();
	for (long left = number(args[0]); left > 0;) {
		long long now = now_ns(CLOCK_MONOTONIC);

		if (now - last >= number(args[1]) * 1000000) {
			SPAN("stall", now - last);
			left--;
		}
		last = now;
	}
}

static const char *fifo;

static void *work_then_open(void *cpu_us)
{
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < (long)cpu_us * 1000)
		continue;
	open(fifo, O_RDONLY);
	return NULL;
}

/*
 * migrated-sleepers FIFO: 120 threads block in opening it. They compete for a CPU first, so some
 * are still queued in their sleep (EEVDF's delayed dequeue) when they are moved to another.
 */
static void migrated_sleepers(char **args)
{
	int first = sched_getcpu(), second;
	pthread_t threads[30];
	cpu_set_t allowed;

	fifo = args[0];
	CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	second = next_cpu(&allowed, first);
	for (int round = 0; round < 4; round++) {
		move_to(pthread_self(), first);
		for (long i = 0; i < 30; i++)
			CHECK(!pthread_create(&threads[i], NULL, work_then_open,
					      (void *)(100 + i % 5 * 300)));
		move_to(pthread_self(), second);
		nap_us(9000);
		for (int i = 0; i < 30; i++)
			move_to(threads[i], second);
		nap_us(30000);
	}
	hold();
}

WORKLOADS({ "naps", naps }, { "stalled", stalled }, { "parked", parked }, { "crowd", crowd },
	  { "pingpong", pingpong }, { "bell", bell }, { "two-waits", two_waits },
	  { "compete", compete }, { "migrated-sleepers", migrated_sleepers });

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * leaving SCENARIO N: calls that end in odd ways. With -DLIBRARY, its library.
 * "tails" prints the nanoseconds that its calls took, as JSON.
 */
#include <netdb.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define THREADS 8

typedef int sleep_fn(useconds_t microseconds);
int library_by_plt(useconds_t microseconds);
int library_by_pointer(useconds_t microseconds, sleep_fn *sleeper);
void library_fire(void);

#ifdef LIBRARY
__attribute__((section(".probes"))) volatile unsigned short library_fired_semaphore;

int library_by_plt(useconds_t microseconds)
{
	return usleep(microseconds);
}

int library_by_pointer(useconds_t microseconds, sleep_fn *sleeper)
{
	return sleeper(microseconds);
}

void library_fire(void)
{
	if (library_fired_semaphore)
		STAP_PROBE(library, fired);
}
#else
__attribute__((section(".probes"))) volatile unsigned short program_fired_semaphore;
static sleep_fn *volatile sleeper = usleep;
static pthread_barrier_t barrier;
static void *volatile sink;
static jmp_buf escape;
static long count;

KEPT int by_plt(useconds_t microseconds)
{
	return usleep(microseconds);
}

KEPT int by_pointer(useconds_t microseconds)
{
	return sleeper(microseconds);
}

/* clang -Os makes the jump conditional. */
KEPT int by_condition(useconds_t microseconds)
{
	return microseconds ? usleep(microseconds) : 0;
}

KEPT int by_way_of_another(useconds_t microseconds)
{
	return by_pointer(microseconds + 1);
}

KEPT int callback_by_plt(useconds_t microseconds)
{
	return usleep(microseconds + 2);
}

KEPT int callback_by_pointer(useconds_t microseconds)
{
	return sleeper(microseconds + 3);
}

KEPT long by_switch(long which)
{
	switch (which % 7) {
	case 0:
		return count + 3;
	case 1:
		return count * 5;
	case 2:
		return count ^ which;
	case 3:
		return count - which;
	case 4:
		return count << 2;
	case 5:
		return count / 7;
	default:
		return 9;
	}
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

#define TIME(function, ...)                                        \
	do {                                                       \
		long start = now();                                \
		for (long i = 0; i < count; i++)                   \
			__VA_ARGS__;                               \
		printf("\"%s\": %ld, ", #function, now() - start); \
	} while (0)

static void tails(void)
{
	sleep_fn *volatile first = callback_by_plt, *volatile second = callback_by_pointer;
	long (*volatile third)(long) = by_switch;

	printf("{");
	TIME(by_plt, by_plt(2000));
	TIME(by_pointer, i % 2 ? by_pointer(2000) : by_way_of_another(2000));
	TIME(by_condition, by_condition(2000));
	TIME(callback_by_plt, first(2000));
	TIME(callback_by_pointer, second(2000));
	TIME(library_by_plt, library_by_plt(2000));
	TIME(library_by_pointer, library_by_pointer(2000, usleep));
	TIME(by_switch, third(i));
	printf("\"\": 0}\n");
}

static int jump_out(useconds_t unused)
{
	longjmp(escape, 1);
}

KEPT void call_back(sleep_fn *callback)
{
	sink = (void *)(long)callback(2000);
}

/* Each call that is jumped out of is followed by another function's, from the same place. */
static void escapes(void)
{
	sleeper = jump_out;
	for (volatile long i = 0; i < count; i++) {
		if (!setjmp(escape))
			call_back(callback_by_pointer);
		call_back(usleep);
	}
}

KEPT void wait_for(int hangs)
{
	if (hangs < 0)
		longjmp(escape, 1);
	pthread_barrier_wait(&barrier);
	if (hangs)
		pause();
	pthread_barrier_wait(&barrier);
	sink = NULL;
}

static void *wait_often(void *unused)
{
	for (long i = 0; i < count; i++)
		wait_for(0);
	wait_for(1);
	return NULL;
}

/* THREADS calls at once, N times over. Then as many hang, and one is jumped out of. */
static void hangs(void)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, wait_often, NULL);
	for (long i = 0; i < 2 * count + 1; i++)
		pthread_barrier_wait(&barrier);
	if (!setjmp(escape))
		wait_for(-1);
	if (write(STDOUT_FILENO, "ready\n", 6) > 0)
		pause();
}

static void *switch_often(void *unused)
{
	for (long i = 0; i < count; i++)
		by_switch(i);
	return NULL;
}

/* More busy threads than CPUs. */
static void crowd(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, switch_often, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

KEPT void tick(void)
{
	struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST };

	sink = malloc(100);
	if (!getaddrinfo("127.0.0.1", NULL, &hints, &found))
		freeaddrinfo(found);
}

static void *tick_when_told(void *unused)
{
	if (write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, &(char){ 0 }, 1) < 0)
		abort();
	for (long i = 0; i < count; i++)
		tick();
	if (write(STDOUT_FILENO, "done\n", 5) > 0)
		pause();
	return NULL;
}

static void orphan(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, tick_when_told, NULL);
	pthread_exit(NULL);
}

static void semaphores(void)
{
	for (long i = 0; i < count; i++) {
		if (program_fired_semaphore)
			STAP_PROBE(program, fired);
		library_fire();
	}
	if (write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, &(char){ 0 }, 1) < 0)
		abort();
	printf("%d\n", program_fired_semaphore);
}

int main(int argc, char **argv)
{
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	if (argc < 2)
		return 2;
	if (!strcmp(argv[1], "tails"))
		tails();
	else if (!strcmp(argv[1], "escapes"))
		escapes();
	else if (!strcmp(argv[1], "hangs"))
		hangs();
	else if (!strcmp(argv[1], "crowd"))
		crowd();
	else if (!strcmp(argv[1], "orphan"))
		orphan();
	else
		semaphores();
	return 0;
}
#endif

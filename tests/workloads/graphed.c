// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* graphed SCENARIO [N]: call trees, and requests that pass between threads, with known times. */
#include "tests/workloads/work_spans.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* gcc builds this, and clang only checks it. */
#ifdef __clang__
#define KEPT
#define JUMPS
#else
#define KEPT __attribute__((noipa))
#define JUMPS __attribute__((optimize("optimize-sibling-calls")))
#endif
#define REQUESTS_MAX 1000
#define SLEEPERS 50

struct request {
	long id;
	char name[16];
	long long sent;
};

static long count;
static struct request requests[REQUESTS_MAX];
static jmp_buf escape;
static int ends[2];

KEPT int checksum(int number)
{
	return number + 100;
}

KEPT int parse(int number)
{
	return checksum(number) + checksum(0);
}

/* Every fourth takes 20 ms. */
KEPT int fetch(int number)
{
	if (number % 4 == 3)
		TIMED("fetch", usleep(20000));
	return 7;
}

KEPT JUMPS int reply(int number)
{
	return checksum(number + 1);
}

/* Every fifth fails. */
KEPT int handle(int number)
{
	parse(number);
	fetch(number);
	reply(number);
	return number % 5 == 4 ? -22 : number;
}

static void trees(void)
{
	for (int i = 0; i < count; i++) {
		TIMED("handle", handle(i));
		checksum(i);
	}
}

KEPT int give_up(int really)
{
	if (really)
		longjmp(escape, 1);
	return 0;
}

KEPT int attempt(void)
{
	return checksum(1) + give_up(1);
}

/* Its callee is deeper in the stack than the calls that were jumped out of. */
KEPT int detour(void)
{
	volatile char room[512] = {};

	return checksum(2) + room[1];
}

KEPT int recover(void)
{
	if (!setjmp(escape))
		attempt();
	return detour() + fetch(0);
}

static void escapes(void)
{
	for (int i = 0; i < count; i++)
		recover();
}

static void escapes_root(void)
{
	for (volatile int i = 0; i < count; i++) {
		if (!setjmp(escape))
			attempt();
		detour();
	}
}

KEPT int await_signal(void)
{
	return write(STDOUT_FILENO, "ready\n", 6) + pause();
}

KEPT int hang(void)
{
	return checksum(0) + await_signal();
}

static void hangs(void)
{
	hang();
}

KEPT int repeat(void)
{
	int sum = 0;

	for (long i = 0; i < count; i++)
		sum += checksum(0);
	return sum;
}

KEPT int batch(void)
{
	return repeat() + 1;
}

static void batches(void)
{
	batch();
}

KEPT void submit(struct request *request, const char *name)
{
}

KEPT void finish(int status, struct request *request, const char *name)
{
}

/* In another order than they came, and never the last two. */
static void *serve(void *unused)
{
	for (long i = count - 3; i >= 0; i--) {
		finish(0, &requests[i], requests[i].name);
		SPAN("queued", span_clock(CLOCK_MONOTONIC) - requests[i].sent);
	}
	return NULL;
}

static void queue(void)
{
	pthread_t server;

	for (long i = 0; i < count; i++) {
		requests[i] = (struct request){ i, .sent = span_clock(CLOCK_MONOTONIC) };
		snprintf(requests[i].name, sizeof(requests[i].name), "r%d", (int)i);
		submit(&requests[i], requests[i].name);
	}
	usleep(30000);
	pthread_create(&server, NULL, serve, NULL);
	pthread_join(server, NULL);
}

static void *read_byte(void *unused)
{
	if (read(ends[0], &(char){ 0 }, 1) != 1)
		abort();
	return NULL;
}

static void *write_late(void *unused)
{
	usleep(30000);
	if (write(ends[1], "x", 1) != 1)
		abort();
	return NULL;
}

/* A read that waits for 20 ms or more, and one that fails with EFAULT. */
static void reads(void)
{
	for (long i = 0; i < count; i++) {
		long long began = span_clock(CLOCK_MONOTONIC);
		pthread_t writer;

		pthread_create(&writer, NULL, write_late, NULL);
		read_byte(NULL);
		SPAN("read", span_clock(CLOCK_MONOTONIC) - began);
		pthread_join(writer, NULL);
		if (write(ends[1], "x", 1) != 1 || syscall(SYS_read, ends[0], 8, 1) != -1)
			abort();
		read_byte(NULL);
	}
}

static void pipes(void)
{
	for (long i = 0; i < count; i++) {
		if (write(ends[1], "x", 1) != 1)
			abort();
		read_byte(NULL);
	}
}

/* More threads in one kernel function than its return probe has room for. */
static void sleepers(void)
{
	pthread_t threads[SLEEPERS];

	for (int i = 0; i < SLEEPERS; i++)
		pthread_create(&threads[i], NULL, read_byte, NULL);
	usleep(500000);
	if (write(ends[1], requests, SLEEPERS) != SLEEPERS)
		abort();
	for (int i = 0; i < SLEEPERS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "trees", trees }, { "escapes", escapes }, { "escapes-root", escapes_root },
		{ "hangs", hangs }, { "batches", batches }, { "queue", queue },
		{ "reads", reads }, { "pipes", pipes },	    { "sleepers", sleepers }
	};

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	if (pipe(ends))
		return 1;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0 ||
		    (scenarios[i].run == queue && count > REQUESTS_MAX))
			continue;
		scenarios[i].run();
		write_spans();
		if (getenv("WORK_HOLD") && write(STDOUT_FILENO, "ready\n", 6) > 0)
			pause();
		return 0;
	}
	return 2;
}

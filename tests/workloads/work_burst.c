// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads that are hard on the taking of stacks and samples. */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/bpf.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static int start_line[2], word;
static _Atomic long arrived, waits;
static _Atomic long long waited_ns;
static volatile long sink;
static long milliseconds;

static NOINLINE void wait_in_herd(void)
{
	long long began = now_ns(CLOCK_MONOTONIC);

	arrived++;
	if (!syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL)) {
		waited_ns += now_ns(CLOCK_MONOTONIC) - began;
		waits++;
	}
}

static void *herd_thread(void *unused)
{
	char byte;

	CHECK(!read(start_line[0], &byte, 1));
	wait_in_herd();
	return NULL;
}

/* herd THREADS [FIFO]: once the FIFO is written, the threads all wake, wait, and wake again. */
static void herd(char **args)
{
	long count = number(args[0]);
	pthread_t *threads = calloc(count + 1, sizeof(*threads));
	pthread_attr_t attributes;

	CHECK(threads && !pipe(start_line));
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &attributes, herd_thread, NULL));
	if (args[1]) {
		fputs("ready\n", stderr);
		CHECK(read(open(args[1], O_RDONLY), &(char){ 0 }, 1) == 1);
	}
	close(start_line[1]);
	while (arrived < count)
		nap_us(10000);
	nap_us(300000);
	word = 1;
	syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	printf("{\"waits\":%ld,\"ns\":%lld}\n", waits, waited_ns);
}

static bool has_time_left(void)
{
	return now_ns(CLOCK_PROCESS_CPUTIME_ID) < milliseconds * 1000000;
}

/*
 * map-calls MILLISECONDS: spends much of that CPU time where the kernel runs no sampling
 * program.
 */
static void map_calls(char **args)
{
	static char value[256 << 10];
	union bpf_attr create = { .map_type = BPF_MAP_TYPE_ARRAY,
				  .key_size = sizeof(int),
				  .value_size = sizeof(value),
				  .max_entries = 1 };
	static union bpf_attr update;
	static int key;
	int map;

	/* Older kernels charge a map to this limit. */
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	map = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &create, 16);
	CHECK(map >= 0);
	milliseconds = number(args[0]);
	update.map_fd = map;
	update.key = (long)&key;
	update.value = (long)value;
	while (has_time_left())
		CHECK(!syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)));
}

static NOINLINE void spin_in_handler(int signal_number)
{
	while (has_time_left())
		for (int i = 0; i < 200000; i++)
			sink++;
	_exit(0);
}

static NOINLINE void traps_at_once(void)
{
	__builtin_trap();
}

/* trap MILLISECONDS: spins in the handler of a fault in a function's first instruction. */
static void trap(char **args)
{
	void (*volatile function)(void) = traps_at_once;
	struct sigaction action = { .sa_handler = spin_in_handler };

	milliseconds = number(args[0]);
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	function();
}

static NOINLINE void stepped_leaf(void)
{
	sink++;
}

static NOINLINE void stepped_loop(void)
{
	while (has_time_left())
		for (int i = 0; i < 100; i++)
			stepped_leaf();
}

/* steps MILLISECONDS: calls a short function, so that under a uprobe the probe has most of the
 * time. */
static void steps(char **args)
{
	milliseconds = number(args[0]);
	stepped_loop();
}

static NOINLINE void *spin_or_nap(void *spins)
{
	long long end = now_ns(CLOCK_MONOTONIC) + milliseconds * 1000000;

	while (now_ns(CLOCK_MONOTONIC) < end)
		if (!spins)
			nap_us(20000);
	return NULL;
}

/* namesakes MILLISECONDS: three threads of one name, which each last that long. */
static void namesakes(char **args)
{
	pthread_t threads[2];

	milliseconds = number(args[0]);
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, spin_or_nap, i ? threads : NULL));
	spin_or_nap(NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

WORKLOADS({ "herd", herd }, { "map-calls", map_calls }, { "trap", trap }, { "steps", steps },
	  { "namesakes", namesakes });

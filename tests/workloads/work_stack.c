// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads with known stacks. Each takes the milliseconds to spin for, or 0 to hold instead. */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static long milliseconds;
static volatile long sink;

static bool time_is_up(void)
{
	static long long deadline;

	deadline = deadline ? deadline : now_ns(CLOCK_PROCESS_CPUTIME_ID) + milliseconds * 1000000;
	return now_ns(CLOCK_PROCESS_CPUTIME_ID) >= deadline;
}

static NOINLINE void leaf(void)
{
	if (!milliseconds)
		hold();
	while (!time_is_up())
		for (int i = 0; i < 200000; i++)
			sink++;
}

static NOINLINE void middle(void)
{
	leaf();
}

static NOINLINE void outer(void)
{
	middle();
}

static void spin(char **args)
{
	milliseconds = number(args[0]);
	outer();
}

static NOINLINE void recurse(long levels)
{
	if (levels > 1)
		recurse(levels - 1);
	else
		leaf();
	sink++;
}

/* deep MILLISECONDS LEVELS */
static void deep(char **args)
{
	milliseconds = number(args[0]);
	recurse(number(args[1]));
}

static NOINLINE void handler(int signal_number)
{
	leaf();
}

static NOINLINE void interrupted(void)
{
	raise(SIGUSR1);
}

/* signal MILLISECONDS [alternate-stack] */
static void in_signal(char **args)
{
	static char stack[64 << 10];

	milliseconds = number(args[0]);
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL));
	sigaction(
		SIGUSR1,
		&(struct sigaction){ .sa_handler = handler, .sa_flags = args[1] ? SA_ONSTACK : 0 },
		NULL);
	interrupted();
}

/* Much of its time goes to sigreturn, whose call is the last instruction of its function. */
static NOINLINE void signal_storm(char **args)
{
	milliseconds = number(args[0]);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	while (!time_is_up())
		for (int i = 0; i < 200; i++)
			raise(SIGUSR1);
}

/* Through a PLT stub into libc, and on into the vDSO. */
static NOINLINE void read_clock(char **args)
{
	struct timespec now;

	milliseconds = number(args[0]);
	while (!time_is_up())
		for (int i = 0; i < 20000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* A variable-sized frame with extra alignment, whose CFA is a DWARF expression; and a huge one. */
static NOINLINE void realigned(long size, long a, long b, long c, long d, long e, long on_stack)
{
	_Alignas(64) volatile char aligned[64];
	volatile char variable[size];

	variable[0] = aligned[0] = (char)on_stack;
	leaf();
	sink += variable[0] + aligned[0];
}

static NOINLINE void large_frame(void)
{
	volatile char room[100 << 10];

	room[0] = 1;
	realigned(sink + 100, sink, sink, sink, sink, sink, sink);
	sink += room[0];
}

static NOINLINE void *odd_thread(void *unused)
{
	large_frame();
	return NULL;
}

static void odd_frames(char **args)
{
	pthread_t thread;

	milliseconds = number(args[0]);
	CHECK(!pthread_create(&thread, NULL, odd_thread, NULL));
	pthread_join(thread, NULL);
}

/* $JIT_MEMORY chooses what holds the code: "shared" anonymous memory, a "memfd", or a file. */
static void *map_code(void)
{
	const char *kind = getenv("JIT_MEMORY");
	int flags = MAP_PRIVATE | MAP_ANONYMOUS, fd = -1;

	if (kind && !strcmp(kind, "shared")) {
		flags = MAP_SHARED | MAP_ANONYMOUS;
	} else if (kind && !strcmp(kind, "memfd")) {
		flags = MAP_SHARED;
		CHECK((fd = memfd_create("code", 0)) >= 0 && !ftruncate(fd, 4096));
	} else if (kind) {
		flags = MAP_PRIVATE;
		CHECK((fd = open(kind, O_RDONLY)) >= 0);
	}
	return mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0);
}

/* jit MILLISECONDS [NAME]: calls leaf() from generated code, which a perf map names. */
static NOINLINE void jit(char **args)
{
#ifdef __aarch64__
	/* stp x29, x30, [sp, #-48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #48; ret */
	static const unsigned bytes[] = { 0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd,
					  0xd65f03c0 };
#else
	/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char bytes[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	void *code = map_code();
	char path[64];
	FILE *map;

	milliseconds = number(args[0]);
	CHECK(code != MAP_FAILED);
	memcpy(code, bytes, sizeof(bytes));
	__builtin___clear_cache(code, (char *)code + sizeof(bytes));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (args[1]) {
		CHECK(map = fopen(path, "w"));
		fprintf(map, "%lx 1000 replaced\n%lx %zx %s\n", (long)code, (long)code,
			sizeof(bytes), args[1]);
		fclose(map);
	}
	((void (*)(void (*)(void)))code)(leaf);
}

static void branch(long path, int levels);

static NOINLINE void left(long path, int levels)
{
	branch(path, levels);
	sink++;
}

static NOINLINE void right(long path, int levels)
{
	branch(path, levels);
	sink--;
}

static NOINLINE void branch(long path, int levels)
{
	if (!levels)
		nap_us(60);
	else
		(path & 1 ? left : right)(path >> 1, levels - 1);
}

/* paths COUNT: naps once at the end of each of that many different stacks. */
static void paths(char **args)
{
	for (long path = 0; path < number(args[0]); path++)
		branch(path, 17);
}

WORKLOADS({ "spin", spin }, { "deep", deep }, { "signal", in_signal }, { "clock", read_clock },
	  { "odd-frames", odd_frames }, { "jit", jit }, { "paths", paths },
	  { "signal-storm", signal_storm });

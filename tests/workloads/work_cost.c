// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads for counting events, and for the benchmarks. */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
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
	cpu_set_t allowed;
	int cpu = sched_getcpu();

	CHECK(!sched_getaffinity(0, sizeof(allowed), &allowed));
	while (times-- > 0) {
		cpu = next_cpu(&allowed, cpu);
		move_to(pthread_self(), cpu);
	}
}

/*
 * countable FAULTS NAPS MIGRATIONS CPU_MILLISECONDS: the faults are shared out between the naps,
 * which limits how many of them one on-CPU slice can hold.
 */
static void countable(char **args)
{
	long faults = number(args[0]);

	for (long naps = number(args[1]); naps > 0; naps--) {
		long share = faults / naps;

		if (share)
			touch_pages(share);
		faults -= share;
		nap_us(2000);
	}
	if (faults)
		touch_pages(faults);
	hop(number(args[2]));
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < number(args[3]) * 1000000)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void stat_once(void)
{
	CHECK(!stat("/dev/null", &(struct stat){}));
}

static void signal_once(void)
{
	static pid_t self;

	if (!self) {
		self = getpid();
		signal(SIGUSR1, SIG_IGN);
	}
	CHECK(!kill(self, SIGUSR1));
}

static void spawn_once(void)
{
	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (!child) {
		execl("/bin/true", "true", "one", "two", NULL);
		_exit(1);
	}
	CHECK(waitpid(child, NULL, 0) == child);
}

static int own_file(void)
{
	static int fd;

	if (!fd) {
		fd = open("file", O_CREAT | O_RDWR, 0600);
		CHECK(write(fd, "x", 1) == 1);
	}
	return fd;
}

static void read_once(void)
{
	CHECK(pread(own_file(), &(char){ 0 }, 1, 0) == 1);
}

static void sync_once(void)
{
	CHECK(!fsync(own_file()));
}

static void chown_once(void)
{
	static uid_t owner;

	CHECK(!fchown(own_file(), 1 + owner++ % 2, -1));
}

static void create_once(void)
{
	CHECK(!close(creat("brief", 0600)) && !unlink("brief"));
}

/* The caller gives it a mount namespace of its own. */
static void mount_once(void)
{
	CHECK(!mount(NULL, "/", NULL, MS_PRIVATE, NULL));
}

static void look_up_once(void)
{
	struct addrinfo *found;

	CHECK(!getaddrinfo("127.0.0.1", NULL, &(struct addrinfo){ AI_NUMERICHOST }, &found));
	freeaddrinfo(found);
}

static void wait_once(void)
{
	static int word;

	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 1 }) < 0);
}

static void allocate_once(void)
{
	void *volatile memory = malloc(64);

	free(memory);
}

static void map_once(void)
{
	touch_pages(4);
}

NOINLINE void probed_function(void)
{
	__asm__ volatile("nop");
}

static const struct operation {
	const char *name;
	void (*once)(void);
} operations[] = {
	{ "stat", stat_once },	       { "signal", signal_once },
	{ "spawn", spawn_once },       { "read", read_once },
	{ "sync", sync_once },	       { "chown", chown_once },
	{ "create", create_once },     { "mount", mount_once },
	{ "look-up", look_up_once },   { "wait", wait_once },
	{ "allocate", allocate_once }, { "map", map_once },
	{ "call", probed_function },   {},
};

static void *repeat_in_thread(void *arguments)
{
	const struct operation *operation = operations;
	char **args = arguments;

	while (operation->name && strcmp(operation->name, args[0]) != 0)
		operation++;
	CHECK(operation->name);
	for (long i = number(args[1]); i > 0; i--)
		operation->once();
	return NULL;
}

/* repeat OPERATION TIMES [twice]: in the working directory, and perhaps in two threads at once. */
static void repeat(char **args)
{
	pthread_t other = 0;

	CHECK(!args[2] || !pthread_create(&other, NULL, repeat_in_thread, args));
	repeat_in_thread(args);
	if (other)
		pthread_join(other, NULL);
}

#define DEPTH 16
#define BLOCK 4096

/* direct-reads DEVICE BATCHES: scattered over its first 32 MiB, 16 at a time. */
static void direct_reads(char **args)
{
	static char buffer[BLOCK] __attribute__((aligned(BLOCK)));
	int fd = open(args[0], O_RDONLY | O_DIRECT);
	struct iocb reads[DEPTH], *list[DEPTH];
	struct io_event results[DEPTH];
	aio_context_t context = 0;
	long block = 0;

	CHECK(fd >= 0 && !syscall(SYS_io_setup, DEPTH, &context));
	for (long left = number(args[1]); left > 0; left--) {
		for (int i = 0; i < DEPTH; i++) {
			block = (block + 1237) % 8192;
			reads[i] = (struct iocb){ .aio_fildes = fd,
						  .aio_buf = (long)buffer,
						  .aio_nbytes = BLOCK,
						  .aio_offset = block * BLOCK };
			list[i] = &reads[i];
		}
		CHECK(syscall(SYS_io_submit, context, DEPTH, list) == DEPTH);
		CHECK(syscall(SYS_io_getevents, context, DEPTH, DEPTH, results, NULL) == DEPTH);
	}
}

WORKLOADS({ "countable", countable }, { "repeat", repeat }, { "direct-reads", direct_reads });

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads that wait for futexes and for the kernel's locks. */
#include "tests/workloads/work.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TIMEOUT_NS 10000000
#define NR_FUTEX_WAIT 455
#define NR_COMPAT_FUTEX 240
#define NR_COMPAT_FUTEX_TIME64 422

struct sleeper {
	pthread_t thread;
	void (*sleep)(void);
	_Atomic pid_t tid;
};

static void *run_sleeper(void *argument)
{
	struct sleeper *sleeper = argument;

	sleeper->tid = gettid();
	sleeper->sleep();
	return NULL;
}

static bool sleeps(pid_t tid)
{
	char path[64], stat[256] = {};
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	CHECK((fd = open(path, O_RDONLY)) >= 0 && read(fd, stat, sizeof(stat) - 1) > 0);
	close(fd);
	return strstr(stat, ") S ");
}

/* Returns once a new thread is asleep in the function. */
static void start_sleeper(struct sleeper *sleeper, void (*sleep)(void))
{
	*sleeper = (struct sleeper){ .sleep = sleep };
	CHECK(!pthread_create(&sleeper->thread, NULL, run_sleeper, sleeper));
	while (!sleeper->tid || !sleeps(sleeper->tid))
		nap_us(500);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static NOINLINE void want_mutex(void)
{
	TIMED("lock", pthread_mutex_lock(&mutex));
	pthread_mutex_unlock(&mutex);
}

/* contend ROUNDS MICROSECONDS: a thread waits that long for a mutex. Prints its address. */
static void contend(char **args)
{
	for (long i = number(args[0]); i > 0; i--) {
		struct sleeper waiter;

		pthread_mutex_lock(&mutex);
		start_sleeper(&waiter, want_mutex);
		nap_us(number(args[1]));
		pthread_mutex_unlock(&mutex);
		pthread_join(waiter.thread, NULL);
	}
	printf("%p\n", (void *)&mutex);
}

/* In the low 4 GiB, for 32-bit calls. */
static struct {
	unsigned int word, other, owned;
	int timeout32[2];
	struct timespec timeout;
} * low;

static struct timespec *soon(clockid_t clock)
{
	long long time = now_ns(clock) + TIMEOUT_NS;

	low->timeout = (struct timespec){ time / 1000000000, time % 1000000000 };
	return &low->timeout;
}

static long futex(unsigned int *word, int op, unsigned int value, const struct timespec *timeout)
{
	return syscall(SYS_futex, word, op | FUTEX_PRIVATE_FLAG, value, timeout, &low->other, ~0);
}

static long wait_as_32_bit(long call, void *timeout)
{
	asm volatile("int $0x80"
		     : "+a"(call)
		     : "b"(&low->word), "c"(FUTEX_WAIT), "d"(0), "S"(timeout)
		     : "memory", "r8", "r9", "r10", "r11");
	errno = -(int)call;
	return -1;
}

static long wait_for_either(const struct timespec *timeout)
{
	struct futex_waitv list[] = { { 0, (long)&low->word, FUTEX_32 | FUTEX_PRIVATE_FLAG },
				      { 0, (long)&low->other, FUTEX_32 | FUTEX_PRIVATE_FLAG } };

	return syscall(SYS_futex_waitv, list, 2, 0, timeout, CLOCK_MONOTONIC);
}

static void await_either(void)
{
	CHECK(wait_for_either(NULL) == 1);
}

static void await_nothing(void)
{
	pause();
}

/* Returns whether the kernel has this kind of wait. */
static bool timed_out(const char *op, const unsigned int *word, long result)
{
	CHECK(result < 0 && (errno == ETIMEDOUT || errno == ENOSYS));
	if (errno == ENOSYS)
		return false;
	printf("\"%s timeout %p\"\n", op, (void *)word);
	return true;
}

/* futex-kinds: each kind of wait, and calls that are none. Prints each wait as a JSON string. */
static void futex_kinds(char **args)
{
	const struct timespec relative = { 0, TIMEOUT_NS };
	static struct sleeper owner, waiter;

	low = mmap(NULL, sizeof(*low), PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	CHECK(low != MAP_FAILED);
	start_sleeper(&owner, await_nothing);
	low->owned = owner.tid;
	low->timeout32[1] = TIMEOUT_NS;
	low->timeout = relative;
	timed_out("wait", &low->word, wait_as_32_bit(NR_COMPAT_FUTEX, low->timeout32));
	timed_out("wait", &low->word, wait_as_32_bit(NR_COMPAT_FUTEX_TIME64, &low->timeout));
	timed_out("wait", &low->word, futex(&low->word, FUTEX_WAIT, 0, &relative));
	timed_out("wait_bitset", &low->word,
		  futex(&low->word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0,
			soon(CLOCK_REALTIME)));
	timed_out("lock_pi", &low->owned,
		  futex(&low->owned, FUTEX_LOCK_PI, 0, soon(CLOCK_REALTIME)));
	timed_out("lock_pi2", &low->owned,
		  futex(&low->owned, FUTEX_LOCK_PI2, 0, soon(CLOCK_MONOTONIC)));
	timed_out("wait_requeue_pi", &low->word,
		  futex(&low->word, FUTEX_WAIT_REQUEUE_PI, 0, soon(CLOCK_MONOTONIC)));
	timed_out("futex_wait", &low->word,
		  syscall(NR_FUTEX_WAIT, &low->word, 0L, 1L, FUTEX_32, soon(CLOCK_MONOTONIC),
			  CLOCK_MONOTONIC));
	if (timed_out("futex_waitv", &low->word, wait_for_either(soon(CLOCK_MONOTONIC)))) {
		start_sleeper(&waiter, await_either);
		nap_us(TIMEOUT_NS / 1000);
		CHECK(futex(&low->other, FUTEX_WAKE, 1, NULL) == 1);
		/* pthread_join() would be one more wait. */
		while (pthread_tryjoin_np(waiter.thread, NULL))
			nap_us(500);
		printf("\"futex_waitv woken %p\"\n", (void *)&low->other);
	}
	CHECK(futex(&low->word, FUTEX_WAIT, 1, NULL) < 0 && errno == EAGAIN);
	CHECK(futex(&low->word, FUTEX_WAKE, 1, NULL) == 0);
}

/* futex-sleep: one long wait with a timeout, which SIGUSR1 ends. */
static void futex_sleep(char **args)
{
	static unsigned int word;

	signal(SIGUSR1, do_nothing);
	puts("ready");
	fflush(stdout);
	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){ 600 }) < 0 &&
	      errno == EINTR);
}

static int terminal;

static void read_line(void)
{
	char line[2];

	TIMED("read", CHECK(read(terminal, line, sizeof(line)) == sizeof(line)));
}

/*
 * two-readers ROUNDS MICROSECONDS: a terminal's reader sleeps with the
 * mutex that a second needs.
 */
static void two_readers(char **args)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);

	CHECK(master >= 0 && !unlockpt(master));
	CHECK((terminal = open(ptsname(master), O_RDWR | O_NOCTTY)) >= 0);
	for (long i = number(args[0]); i > 0; i--) {
		struct sleeper holder, waiter;

		start_sleeper(&holder, read_line);
		start_sleeper(&waiter, read_line);
		nap_us(number(args[1]));
		CHECK(write(master, "a\nb\n", 4) == 4);
		pthread_join(holder.thread, NULL);
		pthread_join(waiter.thread, NULL);
	}
}

WORKLOADS({ "contend", contend }, { "futex-kinds", futex_kinds }, { "futex-sleep", futex_sleep },
	  { "two-readers", two_readers });

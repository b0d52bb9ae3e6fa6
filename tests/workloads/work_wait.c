// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Waits that never end, and healthy ones that look like them. Each thread and process is named for
 * its part, which is the known truth.
 */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* The statement that follows is all that a new process does. */
#define PROCESS(name) for (pid_t new_pid = spawn(name); !new_pid; sleep_for_ever(), new_pid++)

static NOINLINE __attribute__((noreturn)) void sleep_for_ever(void)
{
	for (;;)
		pause();
}

static pid_t spawn(const char *name)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, name);
	}
	return pid;
}

static sem_t *steps;

static void begin_steps(void)
{
	steps = mmap(NULL, sizeof(*steps), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	CHECK(steps != MAP_FAILED && !sem_init(steps, true, 0));
}

static void step_done(void)
{
	sem_post(steps);
}

static void await_step(void)
{
	CHECK(!sem_wait(steps));
}

/* It takes `first`, lets the next one start, and takes `second` once `gate` is open. */
struct locker {
	const char *name;
	void (*take)(void *lock);
	void *first, *second;
	sem_t *gate;
	bool exits;
};

static void take_mutex(void *lock)
{
	pthread_mutex_lock(lock);
}

static void retry_mutex(void *lock)
{
	struct timespec until;

	do {
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec++;
	} while (pthread_mutex_timedlock(lock, &until));
}

static void take_to_read(void *lock)
{
	pthread_rwlock_rdlock(lock);
}

static void take_to_write(void *lock)
{
	pthread_rwlock_wrlock(lock);
}

static void take_stream(void *stream)
{
	flockfile(stream);
}

static void join(void *thread)
{
	pthread_join(*(pthread_t *)thread, NULL);
}

static NOINLINE void *run_locker(void *self)
{
	const struct locker locker = *(struct locker *)self;

	prctl(PR_SET_NAME, locker.name);
	if (locker.first)
		locker.take(locker.first);
	step_done();
	if (locker.gate)
		sem_wait(locker.gate);
	if (locker.second)
		locker.take(locker.second);
	if (!locker.exits)
		sleep_for_ever();
	return NULL;
}

static pthread_t start(struct locker locker)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_attr_setguardsize(&small, 0);
	CHECK(!pthread_create(&thread, &small, run_locker, &locker));
	await_step();
	return thread;
}

static pthread_mutex_t *new_mutex(int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutex_t *mutex = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	CHECK(mutex != MAP_FAILED && !set(&attributes, value));
	pthread_mutex_init(mutex, &attributes);
	return mutex;
}

static pthread_mutex_t *plain_mutex(void)
{
	return new_mutex(pthread_mutexattr_settype, PTHREAD_MUTEX_NORMAL);
}

static void hold_and_want(const char *holder, const char *waiter, pthread_mutex_t *mutex)
{
	start((struct locker){ holder, take_mutex, mutex });
	start((struct locker){ waiter, take_mutex, NULL, mutex });
}

static void stuck_threads(char **args)
{
	static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
	static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
	pthread_mutex_t *inner = plain_mutex(), *outer = plain_mutex(), *left = plain_mutex();
	static pthread_t middle;

	begin_steps();
	start((struct locker){ "sleeper", take_mutex, inner });
	middle = start((struct locker){ "middle", take_mutex, outer, inner });
	start((struct locker){ "outermost", take_mutex, NULL, outer });
	start((struct locker){ "joiner", join, NULL, &middle });
	start((struct locker){ "retrier", retry_mutex, NULL, inner });
	hold_and_want("has-pi", "wants-pi",
		      new_mutex(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT));
	hold_and_want("has-robust", "wants-robust",
		      new_mutex(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST));
	hold_and_want("has-recursive", "wants-recursive",
		      new_mutex(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE));
	start((struct locker){ "writer", take_to_write, &written });
	start((struct locker){ "next-reader", take_to_read, NULL, &written });
	start((struct locker){ "next-writer", take_to_write, NULL, &written });
	start((struct locker){ "reader", take_to_read, &shared });
	start((struct locker){ "after-reader", take_to_write, NULL, &shared });
	start((struct locker){ "has-stream", take_stream, stderr });
	start((struct locker){ "wants-stream", take_stream, NULL, stderr });
	pthread_join(start((struct locker){ "leaver", take_mutex, left, .exits = true }), NULL);
	start((struct locker){ "orphan", take_mutex, NULL, left });
	hold();
}

static int listen_on(void *address, socklen_t size, int backlog)
{
	int fd = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);

	CHECK(!bind(fd, address, size) && !listen(fd, backlog) && !getsockname(fd, address, &size));
	return fd;
}

static int connect_to(const void *address, socklen_t size)
{
	int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);

	CHECK(!connect(fd, address, size));
	return fd;
}

static struct sockaddr_in loopback(void)
{
	return (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static void ask(int fd)
{
	char answer;

	CHECK(write(fd, "?", 1) == 1 && read(fd, &answer, 1) >= 0);
}

static void flood(int fd)
{
	static char bytes[1 << 16];

	while (write(fd, bytes, sizeof(bytes)) > 0)
		continue;
}

/* deadlock [WAITERS]: two threads, more behind them, and a client that they leave waiting. */
static void deadlock(char **args)
{
	pthread_mutex_t *one = plain_mutex(), *other = plain_mutex();
	struct sockaddr_in address = loopback();
	int listener = listen_on(&address, sizeof(address), 5);
	static sem_t gate;

	PROCESS("client")
	{
		close(listener);
		ask(connect_to(&address, sizeof(address)));
	}
	begin_steps();
	sem_init(&gate, false, 0);
	start((struct locker){ "left", take_mutex, one, other, &gate });
	start((struct locker){ "right", take_mutex, other, one });
	sem_post(&gate);
	for (long i = 0; i < number(args[0]); i++)
		start((struct locker){ "behind", take_mutex, NULL, one });
	hold();
}

static int open_lock(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);

	CHECK(fd >= 0);
	return fd;
}

static void lock_byte(const char *path, int command, off_t byte)
{
	struct flock range = { F_WRLCK, SEEK_SET, byte, 1 };

	CHECK(!fcntl(open_lock(path), command, &range));
}

static void hold_byte(const char *name, const char *path, int command, off_t byte)
{
	PROCESS(name)
	{
		lock_byte(path, command, byte);
		step_done();
	}
	await_step();
}

static void stuck_on_locks(void)
{
	pthread_mutex_t *shared = new_mutex(pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);

	PROCESS("has-flock")
	{
		flock(open_lock("flock"), LOCK_EX);
		pthread_mutex_lock(shared);
		step_done();
	}
	await_step();
	PROCESS("wants-flock")
	flock(open_lock("flock"), LOCK_SH);
	PROCESS("wants-shared")
	pthread_mutex_lock(shared);
	hold_byte("has-byte-1", "posix", F_SETLKW, 1);
	hold_byte("has-byte-2", "posix", F_SETLKW, 2);
	PROCESS("wants-byte-2")
	lock_byte("posix", F_SETLKW, 2);
	hold_byte("has-ofd", "ofd", F_OFD_SETLKW, 0);
	PROCESS("wants-ofd")
	lock_byte("ofd", F_OFD_SETLKW, 0);
}

/* Makes a process that keeps `ends[0]` and never reads it, and one that floods `ends[1]`. */
static void stall(const char *reader, const char *writer, const int ends[2])
{
	PROCESS(reader)
	close(ends[1]);
	close(ends[0]);
	PROCESS(writer)
	flood(ends[1]);
	close(ends[1]);
}

static void stuck_on_sockets(void)
{
	struct sockaddr_in slow = loopback(), deaf = loopback();
	struct sockaddr_un door = { AF_UNIX, "door" };
	int ends[2], listener;
	char byte;

	CHECK(!pipe(ends));
	stall("pipe-reader", "pipe-writer", ends);
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	stall("unix-reader", "unix-writer", ends);
	listener = listen_on(&slow, sizeof(slow), 5);
	PROCESS("tcp-server")
	{
		CHECK(read(accept(listener, NULL, NULL), &byte, 1) == 1);
		flock(open_lock("flock"), LOCK_EX);
	}
	close(listener);
	PROCESS("tcp-client")
	ask(connect_to(&slow, sizeof(slow)));
	listener = listen_on(&deaf, sizeof(deaf), 5);
	PROCESS("deaf")
	continue;
	close(listener);
	PROCESS("tcp-poller")
	{
		struct pollfd polled = { connect_to(&deaf, sizeof(deaf)), POLLIN };

		CHECK(write(polled.fd, "?", 1) == 1 && poll(&polled, 1, -1));
	}
	listener = listen_on(&door, sizeof(door), 0);
	PROCESS("doorman")
	continue;
	close(listener);
	PROCESS("knocker")
	{
		connect_to(&door, sizeof(door));
		connect_to(&door, sizeof(door));
	}
}

static void stuck_on_children(void)
{
	int ends[2];
	pid_t child;

	/* It waits for the child before it reads what the child writes. */
	PROCESS("runner")
	{
		CHECK(!pipe(ends));
		PROCESS("chatty")
		{
			close(ends[0]);
			flood(ends[1]);
		}
		close(ends[1]);
		wait(NULL);
	}
	PROCESS("parent")
	{
		PROCESS("other-child")
		continue;
		child = spawn("stopped");
		if (!child)
			raise(SIGSTOP);
		waitpid(child, NULL, 0);
	}
	PROCESS("tracer")
	{
		PROCESS("traced")
		{
			CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
			raise(SIGUSR1);
		}
	}
}

static void stuck_processes(char **args)
{
	begin_steps();
	stuck_on_locks();
	stuck_on_sockets();
	stuck_on_children();
	hold();
}

static pthread_mutex_t accept_mutex = PTHREAD_MUTEX_INITIALIZER;

static void *accept_in_turn(void *listener)
{
	for (;;) {
		int fd;

		pthread_mutex_lock(&accept_mutex);
		fd = accept(*(int *)listener, NULL, NULL);
		pthread_mutex_unlock(&accept_mutex);
		close(fd);
	}
	return NULL;
}

static void *await_signals(void *condition)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(condition, &mutex);
	return NULL;
}

/* Workers that take turns to accept, as threads and as processes, and a client of both. */
static void take_turns(void)
{
	struct sockaddr_in by_mutex = loopback(), by_flock = loopback();
	static int listener;
	pthread_t thread;

	listener = listen_on(&by_flock, sizeof(by_flock), 5);
	for (int i = 0; i < 4; i++) {
		PROCESS("prefork")
		{
			for (int lock = open_lock("accept"), fd;; close(fd)) {
				flock(lock, LOCK_EX);
				fd = accept(listener, NULL, NULL);
				flock(lock, LOCK_UN);
			}
		}
	}
	close(listener);
	PROCESS("threaded")
	{
		listener = listen_on(&by_mutex, sizeof(by_mutex), 5);
		for (int i = 0; i < 4; i++)
			pthread_create(&thread, NULL, accept_in_turn, &listener);
		PROCESS("visitor")
		{
			for (close(listener);; nap_us(50000)) {
				close(connect_to(&by_mutex, sizeof(by_mutex)));
				close(connect_to(&by_flock, sizeof(by_flock)));
			}
		}
		pthread_join(thread, NULL);
	}
}

/* All of this is healthy. */
static void idlers(char **args)
{
	static pthread_cond_t conditions[8];
	pthread_t thread;
	int ends[2];
	char byte;

	take_turns();
	CHECK(!pipe(ends));
	PROCESS("slow-reader")
	while (read(ends[0], &byte, 1) == 1)
		nap_us(20000);
	close(ends[0]);
	PROCESS("paced-writer")
	flood(ends[1]);
	close(ends[1]);
	/* Each is left with another count of signals. */
	for (int i = 0; i < 8; i++)
		pthread_create(&thread, NULL, await_signals, &conditions[i]);
	for (int round = 0; round < 8; round++) {
		nap_us(10000);
		for (int i = round + 1; i < 8; i++)
			pthread_cond_signal(&conditions[i]);
	}
	hold();
}

/* flock-turns PATH MS: holds the lock that long, again and again. */
static void flock_turns(char **args)
{
	for (int fd = open_lock(args[0]);; nap_us(5000)) {
		flock(fd, LOCK_EX);
		nap_us(number(args[1]) * 1000);
		flock(fd, LOCK_UN);
	}
}

WORKLOADS({ "stuck-threads", stuck_threads }, { "stuck-processes", stuck_processes },
	  { "deadlock", deadlock }, { "idlers", idlers }, { "flock-turns", flock_turns });

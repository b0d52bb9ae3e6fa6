// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads that fill a tool's tables, and calls that never end. */
#include "tests/workloads/work.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CONNECTIONS_MAX 400
#define READERS_MAX 64
#define PAGE 4096

static const struct workload *member;
static int released[2], finished[2];

static void *run_member(void *args)
{
	CHECK(read(released[0], &(char){ 0 }, 1) == 0);
	member->run(args);
	CHECK(write(finished[1], "", 1) == 1);
	for (;;)
		pause();
}

/*
 * together THREADS WORKLOAD [ARGUMENT...]: after SIGUSR2 each thread runs it, and stays alive. It
 * says "ready" before, takes the name "done" after, and does next to nothing else in between.
 */
static void together(char **args)
{
	extern const struct workload __start_workloads[], __stop_workloads[];
	long threads = number(args[0]);
	pthread_t thread;
	sigset_t signals;

	for (member = __start_workloads; strcmp(member->name, args[1]) != 0;)
		CHECK(++member < __stop_workloads);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR2);
	CHECK(!sigprocmask(SIG_BLOCK, &signals, NULL) && !pipe(released) && !pipe(finished));
	/* What a workload sets up on its first use must not be raced for. */
	if (threads > 1)
		member->run(args + 2);
	for (long i = 0; i < threads; i++)
		CHECK(!pthread_create(&thread, NULL, run_member, args + 2));
	puts("ready");
	fflush(stdout);
	sigwait(&signals, &(int){ 0 });
	close(released[1]);
	for (long i = 0; i < threads; i++)
		CHECK(read(finished[0], &(char){ 0 }, 1) == 1);
	prctl(PR_SET_NAME, "done");
	for (;;)
		pause();
}

/* leak BLOCKS: of 777 bytes. The first is resized last, when a table may be full. */
static void leak(char **args)
{
	static void *volatile block, *volatile first;

	first = malloc(777);
	for (long i = number(args[0]); i > 1; i--)
		block = malloc(777);
	block = realloc(first, 777);
	CHECK(block);
}

/* failed-calls COUNT: of rmdir, each followed by one of getppid, which succeeds. */
static void failed_calls(char **args)
{
	for (long i = number(args[0]); i > 0; i--)
		CHECK(rmdir("") && getppid() >= 0);
}

/* privileged-calls COUNT: each checks for CAP_SYS_ADMIN once, and then fails for its length. */
static void privileged_calls(char **args)
{
	for (long i = number(args[0]); i > 0; i--)
		CHECK(syscall(SYS_sethostname, "", -1) && errno == EINVAL);
}

/* read-anew FILE: from its disk. Each thread has 32 MiB of its own, or some would only follow. */
static void read_anew(char **args)
{
	static char block[65536];
	static off_t taken;
	int fd = open(args[0], O_RDONLY);
	const off_t share = 32 << 20;
	off_t start = __sync_fetch_and_add(&taken, share) % lseek(fd, 0, SEEK_END);

	CHECK(!posix_fadvise(fd, start, share, POSIX_FADV_DONTNEED));
	for (off_t at = start; at < start + share; at += sizeof(block))
		CHECK(pread(fd, block, sizeof(block), at) == sizeof(block));
}

static void *read_line(void *terminal)
{
	char line[2];

	CHECK(read(*(int *)terminal, line, sizeof(line)) == sizeof(line));
	return NULL;
}

/* terminal-readers COUNT: all but the first wait for a kernel mutex, at the same time. */
static void terminal_readers(char **args)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY), terminal;
	long count = number(args[0]);
	pthread_t readers[READERS_MAX];

	CHECK(count <= READERS_MAX && master >= 0 && !unlockpt(master));
	CHECK((terminal = open(ptsname(master), O_RDWR | O_NOCTTY)) >= 0);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&readers[i], NULL, read_line, &terminal));
	nap_us(200000);
	for (long i = 0; i < count; i++)
		CHECK(write(master, "a\n", 2) == 2);
	for (long i = 0; i < count; i++)
		pthread_join(readers[i], NULL);
}

static struct sockaddr_in address;

static int listen_on_loopback(int backlog)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	CHECK(!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, backlog));
	CHECK(!getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
	return fd;
}

static int dial(int fd)
{
	return connect(fd, (struct sockaddr *)&address, sizeof(address));
}

/* tcp-crowd CONNECTIONS ROUNDS: so many are open at once, and each carries one byte. */
static void tcp_crowd(char **args)
{
	int listener = listen_on_loopback(8), ends[CONNECTIONS_MAX][2];
	long count = number(args[0]);
	char byte = 0;

	CHECK(count <= CONNECTIONS_MAX);
	for (long round = number(args[1]); round > 0; round--) {
		for (long i = 0; i < count; i++) {
			CHECK(!dial(ends[i][0] = socket(AF_INET, SOCK_STREAM, 0)));
			ends[i][1] = accept(listener, NULL, NULL);
			CHECK(write(ends[i][0], &byte, 1) == 1 && read(ends[i][1], &byte, 1) == 1);
		}
		/* Each side waits for the other's FIN, which leaves one way through the states. */
		for (long i = 0; i < count; i++) {
			CHECK(!shutdown(ends[i][0], SHUT_WR) && !read(ends[i][1], &byte, 1));
			CHECK(!close(ends[i][1]) && !read(ends[i][0], &byte, 1) &&
			      !close(ends[i][0]));
		}
	}
}

static bool has_retransmitted(int fd)
{
	struct tcp_info info;

	CHECK(!getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }));
	return info.tcpi_total_retrans;
}

/*
 * tcp-fail UNANSWERED REFUSED: one connect fills a listener's queue, and the next ones go
 * unanswered. Others are then refused; or with none of those, it waits for each SYN to be resent.
 */
static void tcp_fail(char **args)
{
	long count = number(args[0]), refused = number(args[1]);
	int waiting[CONNECTIONS_MAX];

	listen_on_loopback(0);
	CHECK(count <= CONNECTIONS_MAX && !dial(socket(AF_INET, SOCK_STREAM, 0)));
	for (long i = 0; i < count; i++) {
		waiting[i] = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
		CHECK(dial(waiting[i]) && errno == EINPROGRESS);
	}
	for (long i = 0; i < count && !refused; i++)
		while (!has_retransmitted(waiting[i]))
			nap_us(10000);
	address.sin_port = htons(1);
	for (long i = 0; i < refused; i++) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		CHECK(dial(fd) && errno == ECONNREFUSED && !close(fd));
	}
}

/* A call that touches it sleeps for good, as nobody serves its fault. */
static char *absent_page(void)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (long)page, PAGE }, UFFDIO_REGISTER_MODE_MISSING };
	int fd = (int)syscall(SYS_userfaultfd, 0);

	CHECK(!ioctl(fd, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) &&
	      !ioctl(fd, UFFDIO_REGISTER, &range));
	return page;
}

/* hang read|open|stat|mount: the open waits for its own lease. Any other word tries userfaultfd. */
static void hang(char **args)
{
	char file[] = "hang-XXXXXX";
	int fd = mkstemp(file);

	CHECK(write(fd, "x", 1) == 1 && !close(fd) && (fd = open(file, O_RDONLY)) >= 0);
	signal(SIGIO, SIG_IGN);
	if (!strcmp(args[0], "read"))
		CHECK(pread(fd, absent_page(), 1, 0) == 1);
	else if (!strcmp(args[0], "open"))
		CHECK(!fcntl(fd, F_SETLEASE, F_RDLCK) && open(file, O_WRONLY) >= 0);
	else if (!strcmp(args[0], "stat"))
		CHECK(!stat(absent_page(), &(struct stat){}));
	else if (!strcmp(args[0], "mount"))
		CHECK(!umount(absent_page()));
	else
		absent_page();
}

WORKLOADS({ "together", together }, { "leak", leak }, { "failed-calls", failed_calls },
	  { "privileged-calls", privileged_calls }, { "tcp-crowd", tcp_crowd },
	  { "tcp-fail", tcp_fail }, { "read-anew", read_anew },
	  { "terminal-readers", terminal_readers }, { "hang", hang });

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* TCP with a known truth. Addresses are numeric, and nothing here leaves its network namespace. */
#include "tests/workloads/work.h"
#include "tests/workloads/work_uring.h"

#include <errno.h>
#include <linux/net.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static char data[65536];

static struct addrinfo *parse(char **args)
{
	struct addrinfo hints = { AI_NUMERICHOST | AI_NUMERICSERV, AF_UNSPEC, SOCK_STREAM }, *found;

	CHECK(!getaddrinfo(args[0], args[1], &hints, &found));
	return found;
}

static int open_socket(const struct addrinfo *address, int flags)
{
	int fd = socket(address->ai_family, SOCK_STREAM | flags,
			getenv("MPTCP") ? IPPROTO_MPTCP : 0);

	CHECK(fd >= 0);
	return fd;
}

static int listen_at(const struct addrinfo *address, long backlog)
{
	int fd = open_socket(address, 0), on = 1;

	CHECK(!setsockopt(fd, SOL_SOCKET, getenv("REUSEPORT") ? SO_REUSEPORT : SO_REUSEADDR, &on,
			  sizeof(on)));
	CHECK(!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, (int)backlog));
	return fd;
}

static int connect_to(const struct addrinfo *address)
{
	int fd = open_socket(address, 0);

	TIMED("connect", CHECK(!connect(fd, address->ai_addr, address->ai_addrlen)));
	return fd;
}

static void put(int fd, long bytes)
{
	for (long size; bytes > 0; bytes -= size)
		CHECK((size = write(fd, data, bytes < 65536 ? bytes : 65536)) > 0);
}

/* False if the other side closed first. */
static bool take(int fd, long bytes)
{
	for (long size; bytes > 0; bytes -= size)
		if ((size = read(fd, data, bytes < 65536 ? bytes : 65536)) <= 0)
			return false;
	return true;
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static int accept_by_socketcall(int listener)
{
	static unsigned int *args;
	int result = 102; /* socketcall, in the 32-bit ABI */

	if (!args)
		args = mmap(NULL, 12, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	args[0] = listener;
	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(SYS_ACCEPT), "c"(args)
			 : "memory", "r8", "r9", "r10", "r11");
	return result;
}

static void answer(int listener, long request, long reply)
{
	int fd = getenv("SOCKETCALL") ? accept_by_socketcall(listener)
		 : getenv("IO_URING") ? accept_by_io_uring(listener)
				      : accept(listener, NULL, NULL);

	CHECK(fd >= 0);
	while (take(fd, request))
		put(fd, reply);
	close(fd);
}

/* ADDRESS PORT REQUEST REPLY [BACKLOG]: listens, and leaves the rest to a child named acceptor. */
static void serve(char **args)
{
	int listener = listen_at(parse(args), args[4] ? number(args[4]) : 128);

	if (fork()) {
		wait(NULL);
		return;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "acceptor");
	say_ready();
	for (;;)
		answer(listener, number(args[2]), number(args[3]));
}

/* It waits for the server's close, so both sides have closed or are in their last ACK. */
static void hang_up(int fd)
{
	CHECK(!shutdown(fd, SHUT_WR) && !take(fd, 1));
	close(fd);
}

/* ADDRESS PORT REQUEST REPLY CONNECTIONS [PAUSE_US] */
static void ask(char **args)
{
	struct addrinfo *address = parse(args);

	for (long i = number(args[4]); i > 0; i--) {
		int fd = connect_to(address);

		put(fd, number(args[2]));
		CHECK(take(fd, number(args[3])));
		if (args[5])
			nap_us(number(args[5]));
		hang_up(fd);
	}
}

/* ADDRESS PORT REQUEST REPLY ROUNDS: one round, and the rest after SIGUSR1. */
static void converse(char **args)
{
	int fd = connect_to(parse(args)), received;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (long i = 0; i <= number(args[4]); i++) {
		put(fd, number(args[2]));
		CHECK(take(fd, number(args[3])));
		if (!i) {
			say_ready();
			sigwait(&signals, &received);
		}
	}
	puts("done");
	if (!getenv("WORK_HOLD"))
		hang_up(fd);
}

/* ADDRESS PORT BACKLOG: never accepts. */
static void neglect(char **args)
{
	listen_at(parse(args), number(args[2]));
	hold();
}

/* ADDRESS PORT COUNT: starts connects, and leaves them as they are. */
static void knock(char **args)
{
	struct addrinfo *address = parse(args);

	for (long i = number(args[2]); i > 0; i--)
		(void)!connect(open_socket(address, SOCK_NONBLOCK), address->ai_addr,
			       address->ai_addrlen);
}

/* ADDRESS PORT [poll]: prints the name of the result. Polling ends in a second connect(). */
static void attempt(char **args)
{
	struct addrinfo *address = parse(args);
	int fd = open_socket(address, args[2] ? SOCK_NONBLOCK : 0);
	int failed;

	TIMED("connect", failed = connect(fd, address->ai_addr, address->ai_addrlen));
	if (args[2]) {
		poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
		failed = connect(fd, address->ai_addr, address->ai_addrlen);
	}
	puts(failed ? strerrorname_np(errno) : "connected");
}

/* ADDRESS PORT CONNECTIONS: both sides in one thread, for benchmarks. */
static void churn(char **args)
{
	struct addrinfo *address = parse(args);
	int listener = listen_at(address, 128);

	for (long i = number(args[2]); i > 0; i--) {
		int client = connect_to(address), server = accept(listener, NULL, NULL);

		put(client, 100);
		CHECK(take(server, 100));
		put(server, 1000);
		CHECK(take(client, 1000));
		close(server);
		close(client);
	}
}

WORKLOADS({ "tcp-serve", serve }, { "tcp-ask", ask }, { "tcp-converse", converse },
	  { "tcp-neglect", neglect }, { "tcp-knock", knock }, { "tcp-attempt", attempt },
	  { "tcp-churn", churn });

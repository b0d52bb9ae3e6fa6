// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Calls functions whose arguments the calling convention scatters. Each argument has a known
 * value.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* gcc builds this, and clang only checks it. */
#ifdef __clang__
#define CALLED
#else
#define CALLED __attribute__((noipa))
#endif

/* The kernel has one of this name too. */
struct request {
	long padding;
	int tag;
};

CALLED static int mixed(double a, int b, float c, long d, long double e, short f)
{
	return -b;
}

CALLED static int many(int a, int b, int c, int d, int e, int f, int g, int h, long double gap,
		       int i, const char *j)
{
	return b;
}

CALLED static void reals(double a, double b, double c, double d, double e, double f, double g,
			 double h, double i, float j, int k)
{
}

CALLED static void wide(int a, __int128 b, int c)
{
}

/* The pair finds one register left: on x86-64 here, and on arm64 in the next. */
CALLED static void pair_at_6(int a, int b, int c, int d, int e, struct iovec pair, int f)
{
}

CALLED static void pair_at_8(int a, int b, int c, int d, int e, int f, int g, struct iovec pair,
			     int h)
{
}

CALLED static void large(int a, struct sockaddr_in6 address, int b)
{
}

CALLED static void own(struct request *request, const struct timespec *time, dev_t device)
{
}

CALLED static int signed_result(int result, unsigned long size)
{
	return result;
}

/* As gcc names the copy of a function that it has made for a constant argument. */
CALLED static int cloned(int dropped, int kept)
{
	return dropped + kept;
}

static int cloned_copy(int kept) __asm__("cloned.constprop.0");
CALLED static int cloned_copy(int kept)
{
	return 5 + kept;
}

static int lonely_copy(int kept) __asm__("lonely.isra.0");
CALLED static int lonely_copy(int kept)
{
	return kept;
}

/* With any argument, it ends with a 32-bit system call. */
int main(int argc, char **argv)
{
	struct iovec pair = { "pair", 4 };
	int fd = socket(AF_INET, SOCK_STREAM, 0), option = 77;

	mixed(1.5, 2, 3.5F, -4, 5.5L, -6);
	many(1, 2, 3, 4, 5, 6, 7, -8, 0.5L, 9, "ten");
	reals(1, 2, 3, 4, 5, 6, 7, 8, 9.5, 10.25F, 11);
	wide(1, ((__int128)7 << 64) + 2, 3);
	pair_at_6(1, 2, 3, 4, 5, pair, 6);
	pair_at_8(1, 2, 3, 4, 5, 6, 7, pair, 8);
	large(1, (struct sockaddr_in6){ .sin6_port = htons(80), .sin6_scope_id = 9 }, 2);
	own(&(struct request){ .tag = 42 }, &(struct timespec){ 3, 4 }, 5ULL << 32);
	for (int i = 0; i < 10; i++)
		signed_result(i < 7 ? -1 : 2, 3UL << 30);
	cloned(1, 2);
	cloned_copy(3);
	lonely_copy(4);
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &option, sizeof(option));
	getsockopt(fd, SOL_SOCKET, SO_TYPE, &option, &(socklen_t){ 3 });
	syscall(SYS_splice, -1, 2, -3, 4, 5, 6);
#ifdef __x86_64__
	long call = 19; /* lseek, as a 32-bit program numbers it */

	if (argc > 1)
		__asm__ volatile("int $0x80"
				 : "+a"(call)
				 : "b"(-7), "c"(-8), "d"(9)
				 : "r8", "r9", "r10", "r11", "memory");
#endif
	return 0;
}

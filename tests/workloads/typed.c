// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Functions whose arguments have types of its own. The tests find lines by their comments. */
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define OPAQUE_CALL __attribute__((noinline))
#define USE(value) ({ __asm__ volatile("" : : "g"(value) : "memory"); })

enum state {
	IDLE,
	BUSY = 5,
	FAILED = -1
};

typedef struct peer {
	char name[16];
	unsigned short port;
} peer_t;

/* The kernel has a struct of this name too. */
struct request {
	int id;
	enum state state;
	peer_t *peer;
	const char *path;
	unsigned int urgent : 1;
	int level : 5;
	union {
		long bytes;
		char first;
	};
	short grid[2][3];
	double load;
};

struct span {
	long from, to;
};

struct big {
	long words[4];
};

long served = 1000;
static struct peer home = { "home", 80 };
__thread int own;

OPAQUE_CALL enum state handle(struct request *r, int size, bool retry)
{
	served++;
	USE(r), USE(size), USE(retry);
	return r->state;
}

OPAQUE_CALL struct big spread(double scale, struct span span, int a, int b, int c, int d, long last)
{
	USE(span.from), USE(span.to), USE(a), USE(b), USE(c), USE(d), USE(last);
	return (struct big){ { (long)scale } };
}

static inline __attribute__((always_inline)) void tally(int amount)
{
	USE(amount);
}

static OPAQUE_CALL void ignore(int unused, int used)
{
	USE(used);
}

OPAQUE_CALL long add_up(int count)
{
	long total = 0;

	for (int i = 0; i < count; i++) {
		int square = i * i;

		USE(square);
		total += getppid() > 0 ? square : 0; /* in the loop */
	}
	/* no code */
	return total;
}

int main(int argc, char **argv)
{
	char path[] = "/index";
	int count = (int)strtol(argv[1], NULL, 0);

	home.port += own;
	for (int i = 0; i < count; i++) {
		struct request request = { i,	  i % 2 ? BUSY : FAILED,	&home, path, 1, -3,
					   { 7 }, { { 1, 2, 3 }, { 4, 5, 6 } }, 0.5 };

		handle(&request, 10 * i - 10, i == 2);
		tally(i);
		ignore(getpid() + i, i);
		tally(i + 100);
	}
	spread(argc, (struct span){ 11, 12 }, 1, 2, 3, 4, -5);
	return add_up(count) < 0;
}

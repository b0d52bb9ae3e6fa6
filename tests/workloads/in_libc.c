// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* in_libc MILLISECONDS: spends that long in the C library from main(), a thread and a signal
 * handler. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NAMES 200
#define NOT_INLINED __attribute__((noinline))

static long milliseconds;

static int compare(const void *left, const void *right)
{
	return (int)(strtod(*(char *const *)left, NULL) - strtod(*(char *const *)right, NULL));
}

static NOT_INLINED void shuffle(void)
{
	char *names[NAMES], text[64];

	for (int i = 0; i < NAMES; i++) {
		snprintf(text, sizeof(text), "%g %s %x", (i * 7919 % NAMES) / 3.0, "name", i);
		names[i] = strdup(text);
	}
	qsort(names, NAMES, sizeof(*names), compare);
	for (int i = 0; i < NAMES; i++)
		free(names[i]);
}

static NOT_INLINED void busy(void)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		shuffle();
	usleep(20000);
}

static void *in_thread(void *unused)
{
	busy();
	return NULL;
}

static void in_handler(int number)
{
	busy();
}

int main(int argc, char **argv)
{
	pthread_t thread;

	milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	busy();
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	/* raise() makes the signal synchronous, so the handler may call anything. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler }, NULL);
	raise(SIGUSR1);
	return 0;
}

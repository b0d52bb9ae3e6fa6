// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Stacks that end in getsid(), and that differ although their leaf and stack pointer are the same.
 * It is built twice, as a program and as a library, with only NAME to tell the two apart.
 */
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define KEPT static __attribute__((noinline))
#define ROUNDS 20

/* The naps give a tracer time to load this file's table, so that it unwinds in the kernel. */
KEPT void NAME(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		getsid(0);
		usleep(3000);
	}
}

void enter(void);
__attribute__((noinline)) void enter(void)
{
	NAME();
}

#ifndef LIBRARY
static char *bottom;
static void (*leaf)(void);

KEPT void plain(void)
{
	getsid(0);
}

/* It saves its caller's frame pointer, which plain() leaves in the register. */
KEPT void framed(void)
{
	*(volatile char *)alloca(getsid(0) % 2 + 1) = 0;
}

KEPT void first(void)
{
	leaf();
}

KEPT void second(void)
{
	leaf();
}

/* Its frame ends in one place whoever calls it, and keeps whatever earlier calls left there. */
KEPT void stretch(void)
{
	char *volatile room = alloca((char *)__builtin_frame_address(0) - bottom);

	(void)room;
	leaf();
}

KEPT void wide(void)
{
	volatile char room[512];

	room[0] = 0;
	stretch();
	(void)room[0];
}

KEPT void narrow(void)
{
	stretch();
}

KEPT void callers(void)
{
	static void (*const volatile turns[])(void) = { first, first, second, wide, wide, narrow };

	bottom = (char *)__builtin_frame_address(0) - 2048;
	for (int i = 0; i < 2 * 6 * ROUNDS; i++) {
		leaf = i < 6 * ROUNDS ? plain : framed;
		turns[i % 6]();
	}
}

/* Fails unless each is loaded where the last one was. */
KEPT void reload(char **paths)
{
	void (*last)(void) = NULL;

	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*function)(void) = library ? dlsym(library, "enter") : NULL;

		if (!function || (last && function != last))
			exit(1);
		function();
		last = function;
		dlclose(library);
	}
}

/* The library stays mapped while the other one is written over it. */
KEPT void rewrite(const char *path, const char *other)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*function)(void) = library ? dlsym(library, "enter") : NULL;
	int to = open(path, O_WRONLY), from = open(other, O_RDONLY);

	if (!function || to < 0 || from < 0)
		exit(1);
	leaf = function;
	first();
	if (sendfile(to, from, NULL, 1 << 20) <= 0)
		exit(1);
	second();
}

/* callers | reload LIBRARY... | rewrite LIBRARY OTHER | exec [PROGRAM exec]... */
int main(int argc, char **argv)
{
	cpu_set_t one;

	/* Each CPU has caches of its own. */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (argc < 2 || sched_setaffinity(0, sizeof(one), &one))
		return 2;
	if (!strcmp(argv[1], "callers")) {
		callers();
	} else if (!strcmp(argv[1], "reload")) {
		reload(argv + 2);
	} else if (!strcmp(argv[1], "rewrite") && argc == 4) {
		rewrite(argv[2], argv[3]);
	} else {
		enter();
		return argv[2] && execv(argv[2], argv + 2);
	}
	return 0;
}
#endif

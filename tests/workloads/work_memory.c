// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads for the page cache, swap and mappings. */
#include "tests/workloads/work.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096L
#define ADVISE_PAGEOUT 21

static char *map_pages(long pages, int protection)
{
	char *start = mmap(NULL, pages * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(start != MAP_FAILED);
	return start;
}

/* read-ahead PATH PAGES USED MILLISECONDS: asks for pages, and after a while reads the first few.
 */
static void read_ahead(char **args)
{
	int fd = open(args[0], O_RDONLY);
	char page[PAGE];

	CHECK(!posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM));
	for (long i = 0; i < number(args[1]); i += 8)
		CHECK(!posix_fadvise(fd, i * PAGE, 8 * PAGE, POSIX_FADV_WILLNEED));
	nap_us(1000 * number(args[3]));
	for (long i = 0; i < 2 * number(args[2]); i++)
		CHECK(pread(fd, page, PAGE, i / 2 * PAGE) == PAGE);
}

/* swap PAGES: sends them to swap, and touches them again. */
static void swap(char **args)
{
	long pages = number(args[0]);
	char *start = map_pages(pages, PROT_READ | PROT_WRITE);

	pin_to_one_cpu();
	madvise(start, pages * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < pages; i++)
		memcpy(start + i * PAGE, "not all alike", sizeof("not all alike"));
	CHECK(!madvise(start, pages * PAGE, ADVISE_PAGEOUT));
	for (long i = 0; i < pages; i++)
		CHECK(((volatile char *)start)[i * PAGE] == 'n');
}

static NOINLINE char *map_kept(long pages)
{
	return map_pages(pages, PROT_READ | PROT_WRITE);
}

static NOINLINE char *map_trimmed(long pages)
{
	return map_pages(pages, PROT_READ | PROT_WRITE);
}

static NOINLINE char *map_grown(long pages)
{
	return map_pages(pages, PROT_READ | PROT_WRITE);
}

static NOINLINE void *allocate_large(void)
{
	return malloc(1 << 20);
}

/* Leaves 10 mappings of 3 pages, 9 pages in two parts, one that grew to 50, and a block of 1 MiB.
 */
static void mappings(char **args)
{
	char *trimmed = map_trimmed(16), *pair = map_pages(4, PROT_NONE);
	void *volatile large = allocate_large();

	for (int i = 0; i < 20; i++) {
		char *start = map_kept(3);

		CHECK(i % 2 || !munmap(start, 3 * PAGE - 1));
		CHECK(munmap(start + 1, PAGE));
	}
	CHECK(!munmap(trimmed, 2 * PAGE) && !munmap(trimmed + 12 * PAGE, 4 * PAGE) &&
	      !munmap(trimmed + 5 * PAGE, PAGE));
	CHECK(mremap(map_grown(2), 2 * PAGE, 50 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
	for (int i = 0; i < 2; i++)
		CHECK(mmap(pair + i * PAGE, PAGE, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	CHECK(!munmap(pair, 2 * PAGE));
	CHECK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED && large);
}

/* Before Linux 6.6 a breakpoint comes ahead of its program, so the file WORK_NOTES must name it
 * too. */
static bool is_probed(const volatile unsigned char *code, const char *path)
{
	int fd = open(getenv("WORK_NOTES") ?: "", O_RDONLY);
	char notes[4096] = "";

	if (fd >= 0 &&
	    (read(fd, notes, sizeof(notes) - 1) < 0 || close(fd) || !strstr(notes, path)))
		return false;
#ifdef __x86_64__
	return *code == 0xcc;
#else
	return code[3] == 0xd4;
#endif
}

/* plugins FUNCTION CALLS PATH...: loads each in turn, and once that function is probed, calls it
 * with 100. */
static void plugins(char **args)
{
	for (char **path = args + 2; *path; path++) {
		void *library = dlopen(*path, RTLD_NOW);
		long (*function)(long) = library ? dlsym(library, args[0]) : NULL;

		CHECK(function);
		for (int waited = 0; !getenv("WORK_HASTY") && !is_probed((void *)function, *path);
		     waited++) {
			CHECK(waited < 30000);
			nap_us(2000);
		}
		for (long left = number(args[1]); left; left--)
			function(100);
		if (path[1])
			dlclose(library);
	}
}

WORKLOADS({ "mappings", mappings }, { "plugins", plugins }, { "read-ahead", read_ahead },
	  { "swap", swap });

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/libraries.h"

#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"

struct remapping {
	char *second;
	const char *name; /* of the file that takes the second's place */
	int found;
};

/* The file holds its own name. */
static void map_named(char *address, const char *name)
{
	int fd = memfd_create(name, MFD_CLOEXEC);

	assert_true(dprintf(fd, ELFMAG "%s", name) > 0);
	assert_ptr_equal(mmap(address, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0),
			 address);
	close(fd);
}

static void check_and_remap(void *context, int fd, const char *path, int root)
{
	struct remapping *remapping = context;
	char name[32] = "";

	assert_true(pread(fd, name, sizeof(name) - 1, SELFMAG) > 0);
	assert_non_null(strstr(path, name));
	if (!remapping->found++)
		map_named(remapping->second, remapping->name);
}

static int found_if_replaced_by(const char *name)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct remapping remapping = { pages + page, name };

	map_named(pages, "plugin.1");
	map_named(remapping.second, "plugin.2");
	libraries_of_task(&(struct library_search){ "memfd:plugin", check_and_remap, &remapping },
			  getpid());
	munmap(pages, 2 * page);
	return remapping.found;
}

TEST(a_file_that_takes_the_address_of_another_does_not_take_its_name)
{
	if (geteuid()) {
		print_message("only root can open /proc/PID/map_files\n");
		skip();
	}
	assert_int_equal(found_if_replaced_by("plugin.3"), 2);
	assert_int_equal(found_if_replaced_by("other"), 1);
}

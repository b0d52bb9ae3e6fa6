// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/kernel_data.h"

#include <fcntl.h>

#include "common/base/parse.h"
#include "common/sys/file.h"

#define LINE_MAX_SIZE 4096
#define FILE_MAX_SIZE (1ULL << 30)

struct search {
	const char *name;
	u64 address;
};

static int match_line(void *context, char *line, size_t size)
{
	struct search *search = context;
	const char *at = line;
	u64 address;

	line[strcspn(line, "\t")] = 0;
	if (!scan_hex(&at, &address) || strlen(at) < strlen(" d ") ||
	    !streq(at + strlen(" d "), search->name))
		return 0;
	search->address = address;
	return 1;
}

u64 kernel_symbol_address(const char *name)
{
	int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	struct search search = { name };

	if (fd >= 0)
		file_read_lines(fd, LINE_MAX_SIZE, FILE_MAX_SIZE, match_line, &search);
	file_close_if_open(&fd);
	return search.address;
}

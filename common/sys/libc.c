// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/libc.h"

#include <fcntl.h>
#include <stdio.h>

#include "bpf/lib/shared/arch.h"
#include "bpf/lib/shared/libc.h"
#include "common/base/parse.h"
#include "common/sys/file.h"

#define MAPS_SIZE_MAX (64 << 20)

struct search {
	u32 tid;
	int root;
	libc_fn *visit;
	void *context;
	bool has_mappings;
};

static const char *const usual_places[] = {
	("/lib/" MULTIARCH "/libc.so.6"),
	"/lib64/libc.so.6",
	("/lib/ld-musl-" MUSL_ARCH ".so.1"),
};

/* "START-END rwxp OFFSET DEVICE INODE   PATH" */
static int visit_mapping(void *context, char *line, size_t size)
{
	struct search *search = context;
	const char *at = line, *path = strchr(line, '/');
	char link[80], name[LIBC_PREFIX_SIZE] = {};
	u64 start, end;
	int fd;

	search->has_mappings = true;
	if (!path || !scan_hex(&at, &start) || *at++ != '-' || !scan_hex(&at, &end) ||
	    strnlen(at, 4) < 4 || at[3] != 'x')
		return 0;
	memcpy(name, base_name(path), strnlen(base_name(path), sizeof(name)));
	if (!is_libc_name(name))
		return 0;
	snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", search->tid, start, end);
	fd = open_regular(AT_FDCWD, link, true);
	if (fd < 0)
		fd = open_regular(search->root, path, true);
	search->visit(search->context, fd, path);
	close_if_open(&fd);
	return 0;
}

bool libcs_visit(u32 tid, libc_fn *visit, void *context)
{
	struct search search = { tid, -1, visit, context };
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/root", tid);
	search.root = open(path, O_PATH | O_CLOEXEC);
	if (search.root < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	read_lines(fd, 2 * PATH_SIZE, MAPS_SIZE_MAX, visit_mapping, &search);
	close_if_open(&fd);
	for (size_t i = 0; i < ARRAY_SIZE(usual_places); i++) {
		fd = open_regular(search.root, usual_places[i], true);
		if (fd >= 0)
			visit(context, fd, usual_places[i]);
		close_if_open(&fd);
	}
	close_if_open(&search.root);
	return search.has_mappings;
}

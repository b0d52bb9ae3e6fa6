// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/walk.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define MAPS_SIZE_MAX (64 << 20)

struct reading {
	struct modules *modules;
	mapping_vec *mappings;
	u32 tid, mount_namespace;
};

/* "START-END rwxp OFFSET DEVICE INODE   PATH" */
static int add_line(void *context, char *line, size_t size)
{
	struct reading *reading = context;
	struct mapped_file file = { reading->tid, reading->mount_namespace };
	struct code_mapping mapping = {};
	const char *at = line;

	if (!scan_hex(&at, &mapping.start) || *at++ != '-' || !scan_hex(&at, &mapping.end) ||
	    strnlen(at, 6) < 6 || at[3] != 'x')
		return 0;
	at += 6;
	if (!scan_hex(&at, &mapping.offset) || !*at || !(at = strchr(at + 1, ' ')) ||
	    (at++, !scan_u64(&at, &file.facts.inode)))
		return 0;
	if (has_suffix(line, " (deleted)"))
		line[size - strlen(" (deleted)")] = 0;
	file.path = at + strspn(at, " ");
	file.start = mapping.start;
	file.end = mapping.end;
	if (file.facts.inode)
		mapping.module = modules_open(reading->modules, &file);
	else if (streq(file.path, "[vdso]"))
		mapping.module = modules_vdso(reading->modules);
	vec_push(reading->mappings, mapping);
	return 0;
}

void mappings_from_proc(struct modules *modules, u32 tid, mapping_vec *mappings)
{
	struct reading reading = { modules, mappings, tid, proc_namespace(tid, "mnt") };
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	mappings->len = 0;
	read_lines(fd, 2 * PATH_SIZE, MAPS_SIZE_MAX, add_line, &reading);
	close_if_open(&fd);
}

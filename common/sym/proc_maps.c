// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/proc_maps.h"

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

/* Memory that the process itself has made executable can have a name too. */
static bool is_special(const char *name)
{
	return *name == '[' && !streq(name, "[heap]") && !after_prefix(name, "[stack") &&
	       !after_prefix(name, "[anon");
}

/* "START-END rwxp OFFSET DEVICE INODE   PATH" */
static int add_line(void *context, char *line, size_t size)
{
	struct reading *reading = context;
	struct mapped_file file = { reading->tid, reading->mount_namespace };
	struct code_mapping mapping = {};
	const char *at = line;
	bool is_shared;

	if (!scan_hex(&at, &mapping.start) || *at++ != '-' || !scan_hex(&at, &mapping.end) ||
	    strnlen(at, 6) < 6 || at[3] != 'x')
		return 0;
	is_shared = at[4] == 's';
	at += 6;
	if (!scan_hex(&at, &mapping.offset) || !*at || !(at = strchr(at + 1, ' ')) ||
	    (at++, !scan_u64(&at, &file.facts.inode)))
		return 0;
	if (has_suffix(line, " (deleted)"))
		line[size - strlen(" (deleted)")] = 0;
	file.path = at + strspn(at, " ");
	file.start = mapping.start;
	file.end = mapping.end;
	/* As in BPF, only a JIT shares its code. */
	if (is_shared || streq(file.path, "/dev/zero"))
		mapping.module = NULL;
	else if (file.facts.inode)
		mapping.module = modules_open(reading->modules, &file);
	else if (streq(file.path, "[vdso]"))
		mapping.module = modules_vdso(reading->modules);
	else if (is_special(file.path))
		mapping.module = modules_special(reading->modules, file.path);
	vec_push(reading->mappings, mapping);
	return 0;
}

void mappings_from_proc(struct modules *modules, u32 tid, mapping_vec *mappings)
{
	struct reading reading = { modules, mappings, proc_live_thread(tid),
				   proc_namespace(tid, "mnt") };
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/maps", reading.tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	mappings->len = 0;
	file_read_lines(fd, 2 * PATH_SIZE, MAPS_SIZE_MAX, add_line, &reading);
	file_close_if_open(&fd);
}

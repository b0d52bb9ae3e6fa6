// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/probes/semaphore.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/parse.h"
#include "common/sys/file.h"

#define MAPS_SIZE_MAX (1 << 20)

struct writable_mapping {
	u64 inode, offset, size;
};

bool semaphore_is_mapped_twice(const struct elf *elf, u64 offset)
{
	u64 page = sysconf(_SC_PAGESIZE);
	u32 mappings = 0;

	vec_for_each(segment, &elf->segments)
		mappings += segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
			    segment->p_filesz && segment->p_offset / page <= offset / page &&
			    offset / page <= (segment->p_offset + segment->p_filesz - 1) / page;
	return mappings > 1;
}

/* "START-END rwxp OFFSET DEVICE INODE   PATH" */
static int overlaps_last(void *context, char *line, size_t size)
{
	struct writable_mapping *last = context, next;
	const char *at = line;
	u64 start, end;

	if (!scan_hex(&at, &start) || *at++ != '-' || !scan_hex(&at, &end) ||
	    !(at = after_prefix(at, " rw-p ")) || !scan_hex(&at, &next.offset) || !*at ||
	    !(at = strchr(at + 1, ' ')) || (at++, !scan_u64(&at, &next.inode)) || !next.inode)
		return 0;
	if (next.inode == last->inode && next.offset - last->offset < last->size)
		return 1;
	next.size = end - start;
	*last = next;
	return 0;
}

bool semaphore_process_maps_page_twice(u32 pid)
{
	char path[32];
	bool twice;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	twice = file_read_lines(fd, 2 * PATH_SIZE, MAPS_SIZE_MAX, overlaps_last,
				&(struct writable_mapping){}) > 0;
	file_close_if_open(&fd);
	return twice;
}

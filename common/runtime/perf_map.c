// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/runtime/perf_map.h"

#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/sym/symtab.h"
#include "common/sys/file.h"

#define ENTRIES_MAX (2 << 20)
#define LINE_MAX_SIZE (1 << 20)
#define CHECKED_BYTES 4096
#define NO_NAME UINT32_MAX

struct perf_map_entry {
	u64 start;
	u32 size, name;
};

/* The span from one edge to the next. `unpainted` leads to the first such span without a name. */
struct span {
	u64 start;
	u32 name, unpainted;
};

typedef VEC(struct span) span_vec;

/* The names that some consecutive entries give. Each run is under half the size of the last. */
struct perf_map_run {
	size_t first, count;
	span_vec spans;
};

struct reading {
	struct perf_map *map;
	bool is_complete;
};

static bool scan_field(const char **at, u64 *value)
{
	*at += strspn(*at, " \t");
	*at = after_prefix(*at, "0x") ?: *at;
	return scan_hex(at, value) && (**at == ' ' || **at == '\t');
}

static void add_entry(struct perf_map *map, const char *at)
{
	u64 start, length;
	size_t size;

	if (!scan_field(&at, &start) || !scan_field(&at, &length) || !length ||
	    length > UINT32_MAX || start + length < start)
		return;
	at += strspn(at, " \t");
	size = strcspn(at, "\r");
	if (!size)
		return;
	vec_push(&map->entries, (struct perf_map_entry){ start, length, map->names.len });
	buf_add(&map->names, at, MIN(size, SYMBOL_NAME_MAX));
	buf_putc(&map->names, 0);
}

static int add_line(void *context, char *line, size_t size)
{
	const struct reading *reading = context;
	struct perf_map *map = reading->map;
	const char *end = line + size;

	/* Its newline was not there when the file was measured. */
	if (map->offset + size >= map->size + reading->is_complete)
		return 1;
	map->offset += size + 1;
	/* A writer whose file is truncated goes on after a hole. */
	while (line < end && !*line)
		line++;
	add_entry(map, line);
	return map->entries.len > ENTRIES_MAX ? -EFBIG : 0;
}

static int compare_spans(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

static void cut_into_spans(const struct perf_map_entry *entries, size_t nr_entries, span_vec *spans)
{
	size_t count = 0;

	for (size_t i = 0; i < nr_entries; i++) {
		vec_push(spans, (struct span){ entries[i].start });
		vec_push(spans, (struct span){ entries[i].start + entries[i].size });
	}
	vec_sort(spans, compare_spans);
	vec_for_each(span, spans) {
		if (!count || spans->at[count - 1].start != span->start) {
			spans->at[count] = (struct span){ span->start, NO_NAME, count };
			count++;
		}
	}
	spans->len = count;
}

static u32 first_unpainted(struct span *spans, u32 index)
{
	while (spans[index].unpainted != index)
		index = spans[index].unpainted = spans[spans[index].unpainted].unpainted;
	return index;
}

/* Newest first, each entry names what is still unnamed, so that no span is visited twice. */
static void paint(const struct perf_map_entry *entry, span_vec *spans)
{
	const struct span *first = bsearch(&(struct span){ entry->start }, spans->at, spans->len,
					   sizeof(*first), compare_spans);

	for (u32 i = first_unpainted(spans->at, first - spans->at);
	     spans->at[i].start < entry->start + entry->size; i = first_unpainted(spans->at, i)) {
		spans->at[i].name = entry->name;
		spans->at[i].unpainted = i + 1;
	}
}

/* An entry is indexed again only when its run grows by half, so a growing map stays cheap. */
static void index_from(struct perf_map *map, size_t first)
{
	struct perf_map_run run = { first, map->entries.len - first };

	if (!run.count)
		return;
	while (map->runs.len && vec_last(&map->runs)->count <= 2 * run.count) {
		run.first = vec_last(&map->runs)->first;
		run.count = map->entries.len - run.first;
		vec_free(&vec_last(&map->runs)->spans);
		map->runs.len--;
	}
	cut_into_spans(&map->entries.at[run.first], run.count, &run.spans);
	for (size_t i = run.count; i--;)
		paint(&map->entries.at[run.first + i], &run.spans);
	vec_push(&map->runs, run);
}

/* Of the start and the end of the file's first `size` bytes. */
static u64 checksum(int fd, u64 size)
{
	size_t part = MIN(size, CHECKED_BYTES);
	u8 bytes[2 * CHECKED_BYTES];

	if (!file_read_at(fd, bytes, part, 0) || !file_read_at(fd, bytes + part, part, size - part))
		return ~0ULL;
	return crc32(0, bytes, 2 * part);
}

static bool is_continued(const struct perf_map *map, int fd, const struct stat *status)
{
	if (status->st_ino != map->inode || (u64)status->st_size < map->size)
		return false;
	if ((u64)status->st_size == map->size && timespec_ns(status->st_mtim) != map->mtime_ns)
		return false;
	return checksum(fd, map->offset) == map->checksum;
}

bool perf_map_read(struct perf_map *map, int fd, bool is_complete)
{
	struct stat status;
	size_t known;
	off_t data;

	if (fstat(fd, &status))
		return !map->too_large;
	if (!is_continued(map, fd, &status))
		perf_map_free(map);
	known = map->entries.len;
	map->size = status.st_size;
	map->too_large |= map->size > PERF_MAP_SIZE_MAX;
	if (!map->too_large && (data = lseek(fd, (off_t)map->offset, SEEK_DATA)) >= 0) {
		map->offset = data;
		map->too_large = file_read_lines(fd, LINE_MAX_SIZE, PERF_MAP_SIZE_MAX, add_line,
						 &(struct reading){ map, is_complete }) < 0;
	}
	if (map->too_large) {
		/* An old entry could name code that an unread one has since replaced. */
		perf_map_free(map);
		*map = (struct perf_map){ .size = status.st_size, .too_large = true };
	} else {
		index_from(map, known);
	}
	map->inode = status.st_ino;
	map->mtime_ns = timespec_ns(status.st_mtim);
	map->checksum = checksum(fd, map->offset);
	return !map->too_large;
}

static int compare_to_span(const void *key, const void *item)
{
	const struct span *span = item;
	u64 address = *(const u64 *)key;

	return address < span->start ? -1 : address >= span[1].start;
}

const char *perf_map_find(const struct perf_map *map, u64 address)
{
	for (size_t i = map->runs.len; i--;) {
		const span_vec *spans = &map->runs.at[i].spans;
		/* The last only marks where the one before it ends. */
		const struct span *span = bsearch(&address, spans->at, spans->len - 1,
						  sizeof(*span), compare_to_span);

		if (span && span->name != NO_NAME)
			return map->names.data + span->name;
	}
	return NULL;
}

void perf_map_free(struct perf_map *map)
{
	vec_for_each(run, &map->runs)
		vec_free(&run->spans);
	vec_free(&map->runs);
	vec_free(&map->entries);
	buf_free(&map->names);
	*map = (struct perf_map){};
}

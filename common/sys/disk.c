// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/disk.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/base/error.h"
#include "common/sys/counter_table.h"
#include "common/sys/file.h"

/* Columns of /proc/diskstats. */
enum {
	READS,
	WRITES = 4,
	IN_FLIGHT = 8,
	DISCARDS = 11,
	FLUSHES = 15
};

/* sysfs writes the slash in a name such as cciss/c0d0 as '!'. */
static void replace_byte(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text = to;
}

static bool sysfs_directory(const char *name, char directory[PATH_MAX])
{
	const char *in_dev = after_prefix(name, "/dev/");
	char *entry = str_dup(in_dev ? in_dev : name), *link;
	struct stat status;
	bool found;

	replace_byte(entry, '/', '!');
	if (strchr(name, '/') && !stat(name, &status) && S_ISBLK(status.st_mode))
		link = str_format("/sys/dev/block/%u:%u", major(status.st_rdev),
				  minor(status.st_rdev));
	else
		link = str_format("/sys/class/block/%s", entry);
	found = *entry && *entry != '.' && realpath(link, directory);
	free(link);
	free(entry);
	return found;
}

static int refuse(const char *name)
{
	struct buf names = {};
	glob_t devices = {};
	int err = fail(ENODEV, "there is no disk '%s'", name);

	glob("/sys/class/block/*", 0, NULL, &devices);
	for (size_t i = 0; i < devices.gl_pathc; i++)
		buf_join(&names, ", ", base_name(devices.gl_pathv[i]));
	error_set_fix("choose from: %s", names.len ? buf_str(&names) : "(this host has none)");
	globfree(&devices);
	buf_free(&names);
	return err;
}

int disk_find(const char *name, struct disk *disk)
{
	char directory[PATH_MAX], *number_file;
	u64 partition = 0;

	if (!sysfs_directory(name, directory))
		return refuse(name);
	number_file = str_format("%s/partition", directory);
	if (file_read_number(number_file, &partition))
		*strrchr(directory, '/') = 0;
	free(number_file);
	*disk = (struct disk){ .partition = partition };
	snprintf(disk->name, sizeof(disk->name), "%.31s", base_name(directory));
	replace_byte(disk->name, '!', '/');
	return 0;
}

void disk_partition_name(char *out, size_t size, const char *disk, u32 partition)
{
	size_t length = strlen(disk);

	if (partition)
		snprintf(out, size, "%s%s%u", disk,
			 length && isdigit((u8)disk[length - 1]) ? "p" : "", partition);
	else
		snprintf(out, size, "%s", disk);
}

/* Frees the pattern. */
static bool any_file_matches(char *pattern)
{
	glob_t files = {};
	bool found = !glob(pattern, GLOB_NOSORT, NULL, &files);

	globfree(&files);
	free(pattern);
	return found;
}

bool disks_are_stacked(void)
{
	return any_file_matches(str_dup("/sys/block/*/slaves/*"));
}

bool disk_is_under_md(const char *disk)
{
	return any_file_matches(str_format("/sys/block/%s/holders/md*", disk)) ||
	       any_file_matches(str_format("/sys/block/%s/%s*/holders/md*", disk, disk));
}

void disk_stats_read(struct dict *stats)
{
	char *text = file_read_text("/proc/diskstats");

	counter_table_parse(stats, text ?: "");
	free(text);
}

static u64 completions(const struct dict *stats, const char *disk)
{
	return counter_at(stats, disk, READS) + counter_at(stats, disk, WRITES) +
	       counter_at(stats, disk, DISCARDS) + counter_at(stats, disk, FLUSHES);
}

u64 disk_stuck_requests(const struct dict *before, const struct dict *after, const char *disk)
{
	u64 stuck = MIN(counter_at(before, disk, IN_FLIGHT), counter_at(after, disk, IN_FLIGHT));

	if (!stuck || completions(before, disk) != completions(after, disk) ||
	    any_file_matches(str_format("/sys/class/block/%s/partition", disk)))
		return 0;
	return stuck;
}

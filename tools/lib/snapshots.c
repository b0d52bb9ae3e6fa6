// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Others may be able to write in the directory, so all is done through file descriptors. */
#include "tools/lib/snapshots.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define TWO "[0-9][0-9]"
#define NAME_PATTERN TWO TWO TWO TWO "T" TWO TWO TWO "." TWO "[0-9]Z-*"
#define HIDDEN ".bpflight-"
#define BLOCK_BYTES 512

static const char *const files[] = { SNAPSHOT_REPORT, SNAPSHOT_PAGE, SNAPSHOT_TIMELINE };

char *snapshots_name(u64 realtime, const char *kind)
{
	time_t seconds = (time_t)(realtime / NS_PER_SEC);
	char text[32];
	struct tm utc;

	strftime(text, sizeof(text), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
	return str_format("%s.%03lluZ-%s", text, realtime % NS_PER_SEC / NS_PER_MS, kind);
}

static int list_matching(int directory, const char *pattern, string_vec *names)
{
	struct dirent **entries;
	int count = scandirat(directory, ".", &entries, NULL, alphasort);

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!streq(name, ".") && !streq(name, "..") && !fnmatch(pattern, name, 0))
			vec_push(names, str_dup(name));
		free(entries[i]);
	}
	free(entries);
	return 0;
}

int snapshots_list(int directory, string_vec *names)
{
	return list_matching(directory, NAME_PATTERN, names);
}

/* Locked, so that no other recorder takes it for a leftover. -1 unless it is ours, and free. */
static int open_own(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return -1;
	errno = EPERM;
	if (fstat(fd, &status) || status.st_uid != geteuid() ||
	    (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK))
		file_close_if_open(&fd);
	return fd;
}

/* Whatever a writer leaves is a file: its own, or the temporary one of a destination. */
static void remove_hidden(int directory, const char *name, int fd)
{
	string_vec inside = {};

	list_matching(fd, "*", &inside);
	vec_for_each(file, &inside)
		unlinkat(fd, *file, 0);
	strings_free(&inside);
	unlinkat(directory, name, AT_REMOVEDIR);
}

static void remove_leftovers(int directory)
{
	string_vec names = {};

	list_matching(directory, HIDDEN NAME_PATTERN, &names);
	vec_for_each(name, &names) {
		int fd = open_own(directory, *name);

		if (fd >= 0)
			remove_hidden(directory, *name, fd);
		file_close_if_open(&fd);
	}
	strings_free(&names);
}

/* Or a crash of the host could leave the name without the contents. */
static int sync_files(int snapshot)
{
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(files); i++) {
		int fd = openat(snapshot, files[i], O_RDONLY | O_CLOEXEC);

		if (fd < 0 || fsync(fd))
			err = fail_errno("cannot write %s", files[i]);
		file_close_if_open(&fd);
	}
	fsync(snapshot);
	return err;
}

int snapshots_add(int directory, const char *name, int (*write)(void *context), void *context)
{
	char *hidden = str_format(HIDDEN "%s", name);
	int fd = -1, err;

	remove_leftovers(directory);
	if (mkdirat(directory, hidden, 0700) || (fd = open_own(directory, hidden)) < 0 ||
	    fchdir(fd))
		err = fail_errno("cannot make its directory");
	else
		err = write(context) ?: sync_files(fd);
	if (!err && renameat(directory, hidden, directory, name))
		err = fail_errno("cannot name its directory");
	if (err && fd >= 0)
		remove_hidden(directory, hidden, fd);
	file_close_if_open(&fd);
	free(hidden);
	return err;
}

/* 0 unless it has a snapshot's files, and no others. */
static u64 size_of(int snapshot)
{
	string_vec inside = {};
	struct stat status;
	u64 bytes = 0;
	bool is_whole = snapshot >= 0 && !list_matching(snapshot, "*", &inside) &&
			inside.len == ARRAY_SIZE(files);

	for (size_t i = 0; is_whole && i < ARRAY_SIZE(files); i++) {
		is_whole = !fstatat(snapshot, files[i], &status, AT_SYMLINK_NOFOLLOW) &&
			   S_ISREG(status.st_mode);
		if (is_whole)
			bytes += MAX((u64)status.st_blocks * BLOCK_BYTES, (u64)status.st_size);
	}
	strings_free(&inside);
	return is_whole ? bytes : 0;
}

/* Returns its size if it stays, which it does if that is at most `room`. */
static u64 keep_or_remove(int directory, const char *name, u64 room, bool *is_full)
{
	int fd = open_own(directory, name);
	char *hidden = str_format(HIDDEN "%s", name);
	u64 size = size_of(fd);

	*is_full |= size > room;
	if (size && *is_full && !renameat(directory, name, directory, hidden)) {
		remove_hidden(directory, hidden, fd);
		size = 0;
	}
	file_close_if_open(&fd);
	free(hidden);
	return size;
}

u64 snapshots_prune(int directory, u64 bytes, const char *kept)
{
	bool is_full = false;
	u64 used = keep_or_remove(directory, kept, ~0ULL, &is_full);
	string_vec names = {};

	snapshots_list(directory, &names);
	for (size_t i = names.len; i--;)
		if (!streq(names.at[i], kept))
			used += keep_or_remove(directory, names.at[i], bytes - MIN(bytes, used),
					       &is_full);
	strings_free(&names);
	return used;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/host.h"

#define SYMLINKS_MAX 40

/* Each name is opened once and judged by its file descriptor, so it cannot change in between. */
struct walk {
	const char *path;
	char *text, *rest, *name;
	int directory, entry; /* `entry` is -1 if `name` does not exist */
	struct stat status;
	int symlinks;
	bool by_proc; /* the last name was a symlink such as /proc/self/fd/1 */
};

static int refuse(const struct walk *walk)
{
	return fail_errno("cannot write %s", walk->path);
}

static bool is_ours(const struct stat *status)
{
	return !status->st_uid || status->st_uid == geteuid();
}

static bool is_same_file(int fd, const struct stat *wanted)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_dev == wanted->st_dev &&
	       status.st_ino == wanted->st_ino;
}

/* Takes a text to free, and goes on along it. */
static void set_course(struct walk *walk, char *text)
{
	free(walk->text);
	walk->text = walk->rest = text;
	if (*text == '/') {
		file_close_if_open(&walk->directory);
		walk->directory = open("/", O_PATH | O_CLOEXEC);
	}
}

static int open_entry(struct walk *walk, int flags)
{
	file_close_if_open(&walk->entry);
	walk->entry = openat(walk->directory, walk->name, O_PATH | O_CLOEXEC | flags);
	if (walk->entry < 0)
		return errno == ENOENT && !walk->rest && !walk->by_proc ? 0 : refuse(walk);
	return fstat(walk->entry, &walk->status) ? refuse(walk) : 0;
}

static int follow_symlink(struct walk *walk)
{
	char target[PATH_MAX];
	struct statfs filesystem;
	ssize_t size;

	/* A second name for a symlink of ours may be somebody else's doing. */
	if (!is_ours(&walk->status) || walk->status.st_nlink > 1)
		return with_fix(fail(EPERM, "cannot write %s: %s is a symlink that %s", walk->path,
				     walk->name,
				     is_ours(&walk->status) ? "has several names"
							    : "belongs to another user"),
				"remove it, or give the path that it leads to");
	if (++walk->symlinks > SYMLINKS_MAX)
		return fail(ELOOP, "cannot write %s: %s", walk->path, strerror(ELOOP));
	/* Only the kernel makes these, and their text need not be a path. */
	if (!fstatfs(walk->entry, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC) {
		walk->by_proc = !walk->rest;
		return open_entry(walk, 0);
	}
	size = readlinkat(walk->entry, "", target, sizeof(target));
	if (size < 0)
		return refuse(walk);
	file_close_if_open(&walk->entry);
	set_course(walk, str_format("%.*s%s%s", (int)size, target, walk->rest ? "/" : "",
				    walk->rest ? walk->rest : ""));
	return 0;
}

/* Ends at the last name, which is no symlink. */
static int walk_path(struct walk *walk)
{
	int err = 0;

	set_course(walk, str_dup(walk->path));
	while (!err && walk->rest) {
		walk->name = strsep(&walk->rest, "/");
		if (!*walk->name)
			walk->name = ".";
		err = open_entry(walk, O_NOFOLLOW);
		if (!err && walk->entry >= 0 && S_ISLNK(walk->status.st_mode))
			err = follow_symlink(walk);
		if (!err && walk->entry >= 0 && walk->rest) {
			file_close_if_open(&walk->directory);
			walk->directory = walk->entry;
			walk->entry = -1;
		}
	}
	return err;
}

/* As in /tmp: anyone can have made it, and only they can remove it. */
static bool is_a_strangers(const struct walk *walk)
{
	struct stat directory;

	return walk->status.st_uid != geteuid() && !fstat(walk->directory, &directory) &&
	       directory.st_mode & S_ISVTX && walk->status.st_uid != directory.st_uid;
}

static int open_in_place(const struct walk *walk)
{
	int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY, fd;
	u64 number;

	if (!walk->by_proc && !is_ours(&walk->status) && is_a_strangers(walk))
		return with_fix(
			fail(EPERM, "cannot write %s: it belongs to another user", walk->path),
			"write elsewhere, or redirect the output");
	/* /dev/stdout may be a socket, or a file that the shell appends to. */
	if (walk->by_proc && parse_u64(walk->name, &number) && number <= INT_MAX &&
	    is_same_file((int)number, &walk->status))
		fd = fcntl((int)number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	else
		fd = openat(walk->directory, walk->name,
			    flags | (walk->by_proc ? O_APPEND : O_NOFOLLOW));
	if (fd < 0)
		return refuse(walk);
	if (is_same_file(fd, &walk->status))
		return fd;
	close(fd);
	return fail(EPERM, "cannot write %s: it changed while it was being opened", walk->path);
}

/* Finds out before the trace what rename() would say after it. */
static int check_replaceable(const struct walk *walk)
{
	struct statx status;

	if (faccessat(walk->directory, walk->name, W_OK, AT_EACCESS))
		return refuse(walk);
	if (!statx(walk->entry, "", AT_EMPTY_PATH, 0, &status) &&
	    status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return with_fix(fail(EBUSY, "cannot replace %s: it is a mount point", walk->path),
				"mount its directory instead, or redirect the output");
	if (is_a_strangers(walk) && !host_has_capability(CAP_FOWNER))
		return with_fix(
			fail(EPERM, "cannot replace %s: it belongs to another user", walk->path),
			"write elsewhere");
	return 0;
}

/* Its extension keeps collectors of *.prom away. */
static char *temporary_name(void)
{
	u64 number = monotonic_ns();

	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) < 0)
		number ^= (u64)getpid() << 40;
	return str_format(".bpflight-%016llx.tmp", number);
}

static int create(struct destination *destination, struct walk *walk, mode_t mode)
{
	int flags = O_WRONLY | O_CLOEXEC, fd = -1;

	*destination = (struct destination){ walk->directory, str_dup(walk->name) };
	walk->directory = -1;
	/* A file without a name vanishes with us. It takes /proc to give it one. */
	if (!access("/proc/self/fd", F_OK))
		fd = openat(destination->directory, ".", flags | O_TMPFILE, mode);
	if (fd < 0) {
		destination->temporary = temporary_name();
		fd = openat(destination->directory, destination->temporary,
			    flags | O_CREAT | O_EXCL, mode);
	}
	if (fd < 0)
		return walk->entry < 0
			       ? refuse(walk)
			       : with_fix(
					 refuse(walk),
					 "it takes a new file in the same directory: redirect the output instead");
	/* Whatever the umask. A filesystem without modes refuses, and loses nothing by it. */
	fchmod(fd, mode);
	return fd;
}

int destination_open(struct destination *destination, const char *path, mode_t mode)
{
	struct walk walk = { path, .directory = open(".", O_PATH | O_CLOEXEC), .entry = -1 };
	int result = walk_path(&walk);

	*destination = (struct destination){};
	if (!result && walk.entry >= 0 && (walk.by_proc || !S_ISREG(walk.status.st_mode)))
		result = open_in_place(&walk);
	else if (!result)
		result = (walk.entry < 0 ? 0 : check_replaceable(&walk))
				 ?: create(destination, &walk, mode);
	file_close_if_open(&walk.directory);
	file_close_if_open(&walk.entry);
	free(walk.text);
	return result;
}

int destination_open_directory(const char *path, bool creates)
{
	char *trimmed = str_dup(path);
	struct walk walk = { trimmed, .directory = open(".", O_PATH | O_CLOEXEC), .entry = -1 };
	int result;

	for (size_t length = strlen(trimmed); length > 1 && trimmed[length - 1] == '/'; length--)
		trimmed[length - 1] = 0;
	result = walk_path(&walk);
	if (!result && walk.entry < 0 && creates)
		result = mkdirat(walk.directory, walk.name, 0700) && errno != EEXIST
				 ? refuse(&walk)
				 : open_entry(&walk, O_NOFOLLOW);
	if (!result) {
		result = openat(walk.entry < 0 ? walk.directory : walk.entry, ".",
				O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		result = result < 0 ? refuse(&walk) : result;
	}
	file_close_if_open(&walk.directory);
	file_close_if_open(&walk.entry);
	free(walk.text);
	free(trimmed);
	return result;
}

static int link_as(const struct destination *destination, int fd, const char *name)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, link, destination->directory, name, AT_SYMLINK_FOLLOW);
}

int destination_publish(struct destination *destination, int fd)
{
	int directory = destination->directory, copy;

	if (!destination->name)
		return 0;
	/* Network filesystems report a full disk only at a close, or at a sync. */
	copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0 ? fsync(fd) : close(copy))
		return -errno;
	if (!destination->temporary && link_as(destination, fd, destination->name)) {
		destination->temporary = temporary_name();
		if (link_as(destination, fd, destination->temporary))
			return -errno;
	}
	if (destination->temporary &&
	    renameat(directory, destination->temporary, directory, destination->name))
		return -errno;
	free(destination->temporary);
	destination->temporary = NULL;
	destination_close(destination);
	return 0;
}

void destination_close(struct destination *destination)
{
	if (destination->temporary)
		unlinkat(destination->directory, destination->temporary, 0);
	if (destination->name)
		close(destination->directory);
	free(destination->name);
	free(destination->temporary);
	*destination = (struct destination){};
}

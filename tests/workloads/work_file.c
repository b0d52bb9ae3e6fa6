// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Workloads on files, in the current directory. */
#include "tests/workloads/work.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define PAGE 4096L

enum {
	OPEN_32 = 5,
	STAT64_32 = 195,
	PREAD_32 = 180
};

static char block[1 << 20];

static long call_32(long number, long first, long second, long third, long fourth, long fifth)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(first), "c"(second), "d"(third), "S"(fourth), "D"(fifth)
			 : "memory", "r8", "r9", "r10", "r11");
	return (int)number;
}

/* Memory that a 32-bit call can point to. */
static long low_copy(const char *text)
{
	char *low = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	CHECK(low != MAP_FAILED);
	snprintf(low, PAGE, "%s", text);
	return (long)low;
}

/* opens COUNT PATH */
static void opens(char **args)
{
	for (long left = number(args[0]); left; left--) {
		int fd = open(args[1], O_RDONLY);

		if (fd >= 0)
			close(fd);
	}
}

/* Each file's name starts with "by-", and tells the route. */
static void open_routes(char **args)
{
	struct open_how how = { .flags = O_CREAT | O_RDWR, .mode = 0640 };
	char path[5001];

	CHECK(syscall(SYS_open, "by-open", O_CREAT | O_WRONLY, 0600) >= 0);
	CHECK(syscall(SYS_creat, "by-creat", 0644) >= 0);
	CHECK(syscall(SYS_openat2, AT_FDCWD, "by-openat2", &how, sizeof(how)) >= 0);
	CHECK(call_32(OPEN_32, low_copy("by-32"), O_CREAT | O_WRONLY, 0600, 0, 0) >= 0);
	CHECK(open("by-nothing", O_RDONLY) < 0 && open("", O_RDONLY) < 0);
	CHECK(syscall(SYS_open, 8, O_RDONLY) < 0);
	memset(path, '/', sizeof(path));
	memcpy(path, "by-folder", strlen("by-folder"));
	path[5000] = 0;
	CHECK(open(path, O_RDONLY) < 0);
	path[3000] = 0;
	CHECK(!mkdir("by-folder", 0700) && open(path, O_RDONLY) >= 0);
}

/* open-at DIR NAME... */
static void open_at(char **args)
{
	int folder = open(*args++, O_PATH);

	while (*args)
		close(openat(folder, *args++, O_RDONLY));
}

static void stats(char **args)
{
	int fd = open("by-stat", O_CREAT | O_RDONLY, 0600);
	struct statx extended;
	struct statfs volume;
	struct stat status;

	CHECK(!syscall(SYS_stat, "by-stat", &status) && !syscall(SYS_lstat, "by-stat", &status));
	CHECK(!statfs("by-stat", &volume) && !statx(AT_FDCWD, "by-stat", 0, 0, &extended));
	CHECK(!syscall(SYS_fstat, fd, &status) && fstatat(AT_FDCWD, "by-nothing", &status, 0));
	CHECK(!call_32(STAT64_32, low_copy("by-stat"), low_copy(""), 0, 0, 0));
}

static void syncs(char **args)
{
	int fd = open("synced", O_CREAT | O_RDWR, 0600);

	CHECK(write(fd, block, PAGE) == PAGE && !fsync(fd) && !fdatasync(fd));
	CHECK(!sync_file_range(fd, 0, PAGE, SYNC_FILE_RANGE_WRITE));
	CHECK(!msync(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0), PAGE, MS_SYNC) && !syncfs(fd));
}

/* Each call moves another number of bytes. */
static void io_routes(char **args)
{
	int in = open("source", O_CREAT | O_RDWR, 0600),
	    out = open("copy", O_CREAT | O_WRONLY, 0600);
	struct iovec two[] = { { block, 100 }, { block, 200 } };
	off_t from = 2048, to = 8192;

	CHECK(write(in, block, 10000) == 10000 && pwrite(in, block, 200, 5LL << 30) == 200);
	CHECK(writev(in, two, 2) == 300 && preadv(in, two, 1, 1024) == 100);
	CHECK(call_32(PREAD_32, in, low_copy(""), 50, 1 << 30, 1) == 50);
	CHECK(read(in, block, 60) == 60 && sendfile(out, in, &from, 70) == 70);
	CHECK(copy_file_range(in, &from, out, &to, 80, 0) == 80 && !fsync(out));
	CHECK(read(out, block, 1) < 0);
}

/* churn ROUNDS: a directory, and in it a file that is written, synced, read twice and deleted. */
static void churn(char **args)
{
	for (long left = number(args[0]); left; left--) {
		int fd;

		CHECK(!mkdir("folder", 0700));
		fd = open("folder/file", O_CREAT | O_RDWR, 0600);
		CHECK(write(fd, "x", 1) == 1 && !fsync(fd) && !close(fd));
		fd = open("folder/file", O_CREAT | O_RDWR, 0600);
		CHECK(read(fd, block, 1) == 1 && !read(fd, block, 1) && !close(fd));
		CHECK(!unlink("folder/file") && !unlinkat(AT_FDCWD, "folder", AT_REMOVEDIR));
	}
}

/* read-file PATH BLOCK_SIZE, or with a size of 0 through a mapping. */
static void read_file(char **args)
{
	int fd = open(args[0], O_RDONLY);
	long size = number(args[1]);
	const volatile char *mapped;
	struct stat status;

	CHECK(!fstat(fd, &status));
	while (size && read(fd, block, size) > 0)
		;
	mapped = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	for (long at = 0; !size && at < status.st_size; at += PAGE)
		(void)mapped[at];
}

/* hog MEGABYTES */
static void hog(char **args)
{
	for (long left = number(args[0]); left; left--)
		CHECK(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

WORKLOADS({ "opens", opens }, { "open-routes", open_routes }, { "open-at", open_at },
	  { "stats", stats }, { "syncs", syncs }, { "io-routes", io_routes }, { "churn", churn },
	  { "read-file", read_file }, { "hog", hog });

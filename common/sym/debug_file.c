// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/debug_file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/sys/file.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define DEBUGLINK_MAX 512
#define CHECKSUMMED_MAX (512 << 20)

struct wanted {
	const char *build_id;
	bool has_crc;
	u32 crc;
	struct symtab *table; /* takes the file's symbols; if NULL, `fd` takes the file */
	int fd;
	bool is_shared; /* it may have strings alone */
};

static bool has_dwarf(const struct elf *elf)
{
	return elffile_section(elf, ".debug_info") || elffile_section(elf, ".zdebug_info");
}

static bool crc_matches(const struct elf *elf, u32 wanted)
{
	struct buf chunk = {};
	u64 done = 0, crc = 0;

	if (elf->size > CHECKSUMMED_MAX)
		return false;
	while (done < elf->size &&
	       elffile_read(elf, done, MIN(elf->size - done, 1 << 20), &chunk)) {
		crc = crc32(crc, (const u8 *)chunk.data, chunk.len);
		done += chunk.len;
		chunk.len = 0;
	}
	buf_free(&chunk);
	return done == elf->size && crc == wanted;
}

/* Closes the file descriptor, or leaves it in `wanted`. */
static bool take_if_wanted(int fd, struct wanted *wanted)
{
	char build_id[BUILD_ID_SIZE];
	struct elf elf;
	bool right = elffile_open_fd(&elf, fd);

	if (right) {
		elffile_build_id(&elf, build_id);
		right = *wanted->build_id && *build_id
				? streq(build_id, wanted->build_id)
				: wanted->has_crc && crc_matches(&elf, wanted->crc);
	}
	if (right && wanted->table)
		right = elffile_add_symbols(&elf, SHT_SYMTAB, wanted->table, NULL, NULL);
	else if (right)
		right = wanted->is_shared || has_dwarf(&elf);
	elffile_close(&elf);
	if (right && !wanted->table)
		wanted->fd = fd;
	else
		file_close_if_open(&fd);
	return right;
}

/* Takes a path to free. */
static bool try_path(int root, char *path, struct wanted *wanted)
{
	bool found = (root >= 0 && take_if_wanted(file_open_regular(root, path, true), wanted)) ||
		     take_if_wanted(file_open_regular(AT_FDCWD, path, true), wanted);

	free(path);
	return found;
}

static bool try_debuglink(const struct buf *link, const char *path, int root, struct wanted *wanted)
{
	size_t length = strnlen(link->data, link->len);
	struct cursor crc = cursor_over(link->data, link->len, (length + 4) & ~3UL);
	int directory = (int)(base_name(path) - path);
	const char *name = link->data;

	wanted->crc = cursor_uint(&crc, 4);
	wanted->has_crc = true;
	if (crc.failed || !directory || strchr(name, '/'))
		return false;
	return try_path(root, str_format("%.*s%s", directory, path, name), wanted) ||
	       try_path(root, str_format("%.*s.debug/%s", directory, path, name), wanted) ||
	       try_path(root, str_format(DEBUG_ROOT "%.*s%s", directory, path, name), wanted);
}

static bool try_build_id(int root, struct wanted *wanted)
{
	const char *id = wanted->build_id;

	return *id && try_path(root, str_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2),
			       wanted);
}

static bool find(const struct elf *elf, const char *path, int root, struct wanted *wanted)
{
	const Elf64_Shdr *section = elffile_section(elf, ".gnu_debuglink");
	struct buf link = {};
	bool found = try_build_id(root, wanted);

	if (!found && section && section->sh_size <= DEBUGLINK_MAX &&
	    elffile_read_section(elf, section, &link))
		found = try_debuglink(&link, path, root, wanted);
	buf_free(&link);
	return found;
}

bool debug_file_add(const struct elf *elf, const char *build_id, const char *path, int root,
		    struct symtab *table)
{
	return find(elf, path, root, &(struct wanted){ .build_id = build_id, .table = table });
}

int debug_file_open_dwarf(const struct elf *elf, const char *build_id, const char *path, int root)
{
	struct wanted wanted = { .build_id = build_id };

	if (has_dwarf(elf))
		return fcntl(elf->fd, F_DUPFD_CLOEXEC, 0);
	return find(elf, path, root, &wanted) ? wanted.fd : -1;
}

static bool ask_debuginfod(struct wanted *wanted);

/* A relative path is from where the debug file really is, and not from a link to it. */
static bool try_beside(const struct elf *elf, const char *name, int root, struct wanted *wanted)
{
	char path[PATH_MAX];

	return file_path_of(elf->fd, path, sizeof(path)) &&
	       try_path(root, str_format("%.*s%s", (int)(base_name(path) - path), path, name),
			wanted);
}

/* The section has a path, and then a build id. */
bool debug_file_open_shared(const struct elf *elf, int root, bool may_fetch, int *fd)
{
	const Elf64_Shdr *section = elffile_section(elf, ".gnu_debugaltlink");
	struct wanted wanted = { .fd = -1, .is_shared = true };
	struct buf link = {}, id = {};

	if (section && section->sh_size <= DEBUGLINK_MAX &&
	    elffile_read_section(elf, section, &link)) {
		for (size_t i = strlen(buf_str(&link)) + 1; i < link.len; i++)
			buf_printf(&id, "%02x", (u8)link.data[i]);
		wanted.build_id = buf_str(&id);
		if (!try_build_id(root, &wanted) &&
		    !(*link.data == '/' ? try_path(root, str_dup(link.data), &wanted)
					: try_beside(elf, link.data, root, &wanted)) &&
		    may_fetch)
			ask_debuginfod(&wanted);
	}
	buf_free(&link);
	buf_free(&id);
	*fd = wanted.fd;
	return !section || *fd >= 0;
}

/* Takes a path to free. */
static int open_split(int root, char *path)
{
	int fd = root >= 0 ? file_open_regular(root, path, true) : -1;
	struct elf elf;

	if (fd < 0)
		fd = file_open_regular(AT_FDCWD, path, true);
	if (!elffile_open_fd(&elf, fd) || !elffile_section(&elf, ".debug_info.dwo"))
		file_close_if_open(&fd);
	elffile_close(&elf);
	free(path);
	return fd;
}

int debug_file_open_split(const char *name, const char *path, int root)
{
	int fd = *name == '/' ? open_split(root, str_dup(name)) : -1;

	if (fd < 0 && *path == '/')
		fd = open_split(root, str_format("%.*s%s", (int)(base_name(path) - path), path,
						 base_name(name)));
	return fd;
}

static struct {
	void *client;
	int (*find)(void *client, const unsigned char *build_id, int size, char **path);
} debuginfod;

#ifdef STATIC
int debug_file_open_debuginfod(void)
{
	return with_fix(fail(EOPNOTSUPP,
			     "--debuginfod needs libdebuginfod, which a static build cannot load"),
			"use a dynamic build, or put the debug files under " DEBUG_ROOT
			"/.build-id");
}
#else
int debug_file_open_debuginfod(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library, *(*begin)(void);

	if (debuginfod.client)
		return 0;
	if (!urls || !*urls)
		return with_fix(
			fail(ENOENT,
			     "--debuginfod has no server to ask: DEBUGINFOD_URLS is not set"),
			"sudo clears it, so set it after: sudo DEBUGINFOD_URLS=... bpflight ...");
	library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	begin = library ? dlsym(library, "debuginfod_begin") : NULL;
	debuginfod.find = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	debuginfod.client = begin && debuginfod.find ? begin() : NULL;
	if (debuginfod.client)
		return 0;
	return with_fix(fail(ENOENT, "--debuginfod needs libdebuginfod, which cannot be loaded"),
			"install libdebuginfod1, or elfutils-debuginfod-client");
}
#endif

static bool ask_debuginfod(struct wanted *wanted)
{
	const unsigned char *id = (const unsigned char *)wanted->build_id;

	/* A size of 0 means that the id is in hex. */
	return debuginfod.client && *id &&
	       take_if_wanted(debuginfod.find(debuginfod.client, id, 0, NULL), wanted);
}

bool debug_file_add_from_debuginfod(const char *build_id, struct symtab *table)
{
	return ask_debuginfod(&(struct wanted){ .build_id = build_id, .table = table });
}

int debug_file_open_dwarf_from_debuginfod(const char *build_id)
{
	struct wanted wanted = { .build_id = build_id };

	return ask_debuginfod(&wanted) ? wanted.fd : -1;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/debug_file.h"

#include <dlfcn.h>
#include <fcntl.h>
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
	struct symtab *table;
};

static bool crc_matches(const struct elf *elf, u32 wanted)
{
	struct buf chunk = {};
	u64 done = 0, crc = 0;

	if (elf->size > CHECKSUMMED_MAX)
		return false;
	while (done < elf->size && elf_read(elf, done, MIN(elf->size - done, 1 << 20), &chunk)) {
		crc = crc32(crc, (const u8 *)chunk.data, chunk.len);
		done += chunk.len;
		chunk.len = 0;
	}
	buf_free(&chunk);
	return done == elf->size && crc == wanted;
}

/* Closes the descriptor. */
static bool add_if_wanted(int fd, const struct wanted *wanted)
{
	char build_id[BUILD_ID_SIZE];
	struct elf elf;
	bool right = elf_open_fd(&elf, fd);

	if (right) {
		elf_build_id(&elf, build_id);
		right = *wanted->build_id && *build_id
				? streq(build_id, wanted->build_id)
				: wanted->has_crc && crc_matches(&elf, wanted->crc);
	}
	right = right && elf_add_symbols(&elf, SHT_SYMTAB, wanted->table, NULL, NULL);
	elf_close(&elf);
	close_if_open(&fd);
	return right;
}

/* Takes a path to free. */
static bool try_path(int root, char *path, const struct wanted *wanted)
{
	bool found = (root >= 0 && add_if_wanted(open_regular(root, path, true), wanted)) ||
		     add_if_wanted(open_regular(AT_FDCWD, path, true), wanted);

	free(path);
	return found;
}

static bool try_debuglink(const struct buf *link, const char *path, int root, struct wanted *wanted)
{
	size_t length = strnlen(link->data, link->len);
	struct cursor crc = cursor_over(link->data, link->len, (length + 4) & ~3UL);
	int folder = (int)(base_name(path) - path);
	const char *name = link->data;

	wanted->crc = cursor_uint(&crc, 4);
	wanted->has_crc = true;
	if (crc.failed || !folder || strchr(name, '/'))
		return false;
	return try_path(root, str_format("%.*s%s", folder, path, name), wanted) ||
	       try_path(root, str_format("%.*s.debug/%s", folder, path, name), wanted) ||
	       try_path(root, str_format(DEBUG_ROOT "%.*s%s", folder, path, name), wanted);
}

bool debug_file_add(const struct elf *elf, const char *build_id, const char *path, int root,
		    struct symtab *table)
{
	const Elf64_Shdr *section = elf_section(elf, ".gnu_debuglink");
	struct wanted wanted = { .build_id = build_id, .table = table };
	struct buf link = {};
	bool found = *build_id && try_path(root,
					   str_format(DEBUG_ROOT "/.build-id/%.2s/%s.debug",
						      build_id, build_id + 2),
					   &wanted);

	if (!found && section && section->sh_size <= DEBUGLINK_MAX &&
	    elf_read_section(elf, section, &link))
		found = try_debuglink(&link, path, root, &wanted);
	buf_free(&link);
	return found;
}

static struct {
	void *client;
	int (*find)(void *client, const unsigned char *build_id, int size, char **path);
} debuginfod;

#ifdef STATIC
int debuginfod_open(void)
{
	return with_fix(fail(EOPNOTSUPP,
			     "--debuginfod needs libdebuginfod, which a static build cannot load"),
			"use a dynamic build, or put the debug files under " DEBUG_ROOT
			"/.build-id");
}
#else
int debuginfod_open(void)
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

bool debuginfod_add(const char *build_id, struct symtab *table)
{
	/* A size of 0 means that the id is in hex. */
	return debuginfod.client && *build_id &&
	       add_if_wanted(
		       debuginfod.find(debuginfod.client, (const unsigned char *)build_id, 0, NULL),
		       &(struct wanted){ .build_id = build_id, .table = table });
}

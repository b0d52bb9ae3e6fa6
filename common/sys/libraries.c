// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/libraries.h"

#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bpf/abi/arch.h"
#include "bpf/abi/libc.h"
#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define MAPS_SIZE_MAX (64 << 20)
#define LIST_SIZE_MAX (1 << 20)
#define SEGMENTS_MAX 64
#define DIRECTORY_ENTRIES_MAX 65536
#define USUAL_DIRECTORIES \
	"/lib/" MULTIARCH ":/usr/lib/" MULTIARCH ":/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"
#define USUAL_PROGRAM_DIRECTORIES "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct searcher {
	const struct library_search *search;
	u32 tid;
	int root, count;
	bool has_mappings;
};

/* The name, and then at most a version or an extension. */
static bool is_form_of(const char *file, const char *name)
{
	const char *rest = file ? after_prefix(file, name) : NULL;

	return rest &&
	       (!*rest || *rest == '.' || *rest == ' ' || (*rest == '-' && isdigit((u8)rest[1])));
}

bool libraries_name_fits(const char *path, const char *name)
{
	const char *file = base_name(path);
	char start[LIBC_PREFIX_SIZE] = {};

	if (!name || !*name)
		return !name;
	if (strchr(name, '/'))
		return after_prefix(path, name) &&
		       (!path[strlen(name)] || streq(path + strlen(name), " (deleted)"));
	memcpy(start, file, strnlen(file, sizeof(start)));
	if (streq(name, "c") || streq(name, "libc"))
		return is_libc_name(start);
	return is_form_of(file, name) || is_form_of(after_prefix(file, "lib"), name);
}

/* Closes the file descriptor. A linker script goes by a library's name too. */
static void offer(struct searcher *searcher, int fd, const char *path)
{
	char magic[SELFMAG];

	if (fd >= 0 && file_read_at(fd, magic, sizeof(magic), 0) &&
	    !memcmp(magic, ELFMAG, SELFMAG)) {
		searcher->search->found(searcher->search->context, fd, path,
					MAX(searcher->root, -1));
		searcher->count++;
	}
	file_close_if_open(&fd);
}

/* "START-END rwxp OFFSET DEVICE INODE   PATH" */
static int visit_mapping(void *context, char *line, size_t size)
{
	struct searcher *searcher = context;
	const char *at = line, *path = strchr(line, '/');
	char link[80], opened[PATH_SIZE];
	u64 start, end;
	int fd;

	searcher->has_mappings = true;
	if (!path || !scan_hex(&at, &start) || *at++ != '-' || !scan_hex(&at, &end) ||
	    strnlen(at, 4) < 4 || at[3] != 'x' ||
	    !libraries_name_fits(path, searcher->search->name))
		return 0;
	snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", searcher->tid, start, end);
	fd = file_open_regular(AT_FDCWD, link, true);
	/* Another file may have been mapped there since the line was read. */
	if (fd >= 0 && file_path_of(fd, opened, sizeof(opened))) {
		if (libraries_name_fits(opened, searcher->search->name))
			path = opened;
		else
			file_close_if_open(&fd);
	}
	offer(searcher, fd < 0 ? file_open_regular(searcher->root, path, true) : fd, path);
	return 0;
}

int libraries_open_root(u32 tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", proc_live_thread(tid));
	return open(path, O_PATH | O_CLOEXEC);
}

int libraries_of_task(const struct library_search *search, u32 tid)
{
	struct searcher searcher = { search, proc_live_thread(tid), libraries_open_root(tid) };
	char path[32], program[PATH_SIZE] = "";
	int fd;

	if (searcher.root < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/%u/exe", searcher.tid);
	if (search->name && !*search->name && readlink(path, program, sizeof(program) - 1) > 0)
		offer(&searcher, file_open_regular(AT_FDCWD, path, true), program);
	snprintf(path, sizeof(path), "/proc/%u/maps", searcher.tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	file_read_lines(fd, 2 * PATH_SIZE, MAPS_SIZE_MAX, visit_mapping, &searcher);
	file_close_if_open(&fd);
	file_close_if_open(&searcher.root);
	return searcher.has_mappings ? searcher.count : -1;
}

/* The program that runs a script, or the loader of an ELF file; false if it needs neither. */
static bool read_interpreter(const char *path, char out[PATH_SIZE], bool *is_script)
{
	int fd = file_open_regular(AT_FDCWD, path, true);
	Elf64_Phdr segment;
	Elf64_Ehdr header;
	char line[256] = "";

	memset(out, 0, PATH_SIZE);
	*is_script = pread(fd, line, sizeof(line) - 1, 0) > 2 && after_prefix(line, "#!");
	if (*is_script) {
		const char *start = line + 2 + strspn(line + 2, " \t");

		memcpy(out, start, strcspn(start, " \t\n"));
	} else if (file_read_at(fd, &header, sizeof(header), 0) &&
		   header.e_ident[EI_CLASS] == ELFCLASS64) {
		for (size_t i = 0; i < MIN(header.e_phnum, SEGMENTS_MAX); i++)
			if (file_read_at(fd, &segment, sizeof(segment),
					 header.e_phoff + i * sizeof(segment)) &&
			    segment.p_type == PT_INTERP)
				file_read_at(fd, out, MIN(segment.p_filesz, PATH_SIZE - 1),
					     segment.p_offset);
	}
	file_close_if_open(&fd);
	return *out;
}

static void offer_path(struct searcher *searcher, const char *path, bool is_program)
{
	const char *name = searcher->search->name;
	char *real = realpath(path, NULL);

	if (real && ((is_program && name && !*name) || libraries_name_fits(path, name) ||
		     libraries_name_fits(real, name)))
		offer(searcher, file_open_regular(AT_FDCWD, real, true), real);
	free(real);
}

/* "\tNAME => PATH (ADDRESS)", or "\tPATH (ADDRESS)" */
static int visit_listed(void *searcher, char *line, size_t size)
{
	char *arrow = strstr(line, "=> "), *end = strrchr(line, '(');

	if (end && end > line) {
		end[-1] = 0;
		offer_path(searcher, arrow ? arrow + strlen("=> ") : line + strspn(line, "\t "),
			   false);
	}
	return 0;
}

static void ask_loader(struct searcher *searcher, char *loader, char *program)
{
	char *argv[] = { loader, "--list", program, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC))
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn(&pid, loader, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	file_read_lines(ends[0], 2 * PATH_SIZE, LIST_SIZE_MAX, visit_listed, searcher);
	close(ends[0]);
	if (pid > 0)
		waitpid(pid, NULL, 0);
}

int libraries_of_program(const struct library_search *search, const char *path)
{
	struct searcher searcher = { search, .root = AT_FDCWD };
	char interpreter[PATH_SIZE], *program;
	bool is_script;

	read_interpreter(path, interpreter, &is_script);
	program = str_dup(is_script ? interpreter : path);
	offer_path(&searcher, program, true);
	if (read_interpreter(program, interpreter, &is_script) && !is_script)
		ask_loader(&searcher, interpreter, program);
	free(program);
	return searcher.count;
}

static void offer_installed(struct searcher *searcher, const char *directory, const char *name)
{
	char *path = str_format("%s/%s", directory, name);

	offer(searcher, file_open_regular(searcher->root, path, true), path);
	free(path);
}

static void search_directory(struct searcher *searcher, const char *directory)
{
	int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	int fd = searcher->tid ? file_open_in_root(searcher->root, directory, flags)
			       : open(directory, flags);
	DIR *list = fd < 0 ? NULL : fdopendir(fd);
	struct dirent *entry;

	for (int i = 0; list && i < DIRECTORY_ENTRIES_MAX && (entry = readdir(list)); i++)
		if (strstr(entry->d_name, ".so") &&
		    libraries_name_fits(entry->d_name, searcher->search->name))
			offer_installed(searcher, directory, entry->d_name);
	if (list)
		closedir(list);
}

/* It stops at the first directory that has any. Our environment says nothing of another process. */
static void search_directories(struct searcher *searcher, const char *variable, const char *usual,
			       bool for_programs)
{
	char *directories =
		str_format("%s:%s", (searcher->tid ? NULL : getenv(variable)) ?: "", usual);
	char *rest = directories;

	for (char *directory; !searcher->count && (directory = strsep(&rest, ":"));) {
		if (*directory && for_programs)
			offer_installed(searcher, directory, searcher->search->name);
		else if (*directory)
			search_directory(searcher, directory);
	}
	free(directories);
}

int libraries_installed(const struct library_search *search, u32 tid)
{
	struct searcher searcher = { search, tid, tid ? libraries_open_root(tid) : AT_FDCWD };

	if (searcher.root == -1 || !*search->name)
		return 0;
	if (strchr(search->name, '/')) {
		char *real = tid ? NULL : realpath(search->name, NULL);

		if (!tid || *search->name == '/')
			offer(&searcher, file_open_regular(searcher.root, search->name, true),
			      real ?: search->name);
		free(real);
	} else {
		search_directories(&searcher, "LD_LIBRARY_PATH", USUAL_DIRECTORIES, false);
		search_directories(&searcher, "PATH", USUAL_PROGRAM_DIRECTORIES, true);
	}
	file_close_if_open(&searcher.root);
	return searcher.count;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finds the files that a probe means, in the processes of the scope. */
#include "common/probes/attach_point.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/scope/scope_list.h"
#include "common/sys/libraries.h"

#define BINARIES_MAX 1024

struct finding {
	struct attach_points *points;
	binary_vec *binaries;
	int err;
};

/*
 * Containers show one file under a device number each, and probing it twice would count each call
 * twice. A copy has another time of change.
 */
struct file_identity file_identity_of(int fd)
{
	struct stat status = {};

	fstat(fd, &status);
	return (struct file_identity){ status.st_ino, status.st_size, timespec_ns(status.st_mtim),
				       timespec_ns(status.st_ctim) };
}

static struct binary *binary_for(struct attach_points *points, int fd)
{
	struct file_identity identity = file_identity_of(fd);

	if (dict_len(&points->binaries) == BINARIES_MAX &&
	    !dict_get(&points->binaries, &identity, sizeof(identity))) {
		error_set("no more than %d files are read: narrow the scope", BINARIES_MAX);
		return NULL;
	}
	return dict_put(&points->binaries, &identity, sizeof(identity), sizeof(struct binary));
}

static bool open_binary(struct binary *binary, int fd, const char *path)
{
	struct elf elf;

	elffile_open_fd(&elf, fcntl(fd, F_DUPFD_CLOEXEC, 0));
	return !binary_open(binary, elf, path);
}

int attach_points_open_binary(struct attach_points *points, int fd, const char *path,
			      struct binary **opened)
{
	struct binary *binary = binary_for(points, fd);

	*opened = binary && !binary->path ? binary : NULL;
	return !binary || (*opened && !open_binary(binary, fd, path)) ? -ENOEXEC : 0;
}

static void take_file(void *context, int fd, const char *path, int root)
{
	struct finding *finding = context;
	struct binary *binary = binary_for(finding->points, fd);
	bool is_new = binary && !binary->path;

	if (!binary || (is_new && !open_binary(binary, fd, path))) {
		attach_points_leave_out(finding->points, path);
		finding->err = fail(ENOEXEC, "cannot probe %s: %s", path, error_cause());
		return;
	}
	if (is_new)
		binary_add_debug_names(binary, root);
	vec_for_each(known, finding->binaries)
		if (*known == binary)
			return;
	if (binary->decode)
		vec_push(finding->binaries, binary);
}

/* With no scope, the installed file comes first: processes that start later will have that one. */
static void search_everywhere(struct finding *finding, const struct library_search *search)
{
	struct attach_points *points = finding->points;
	bool narrowed = points->scope->config.narrowed,
	     is_path = search->name && strchr(search->name, '/');
	bool has_name = search->name && *search->name;
	u32_vec pids = {};
	int found = 0;

	if (points->command)
		found = libraries_of_program(search, points->command);
	else if (!narrowed && has_name)
		found = libraries_installed(search, 0);
	if (!found && (narrowed || has_name))
		scope_list(points->scope, &pids);
	vec_for_each(pid, &pids) {
		int count = libraries_of_task(search, *pid);

		found += MAX(count, 0);
	}
	if (!found && narrowed && has_name) {
		found = (pids.len ? libraries_installed(search, pids.at[0]) : 0)
				?: is_path || !pids.len ? libraries_installed(search, 0)
							: 0;
		if (found && !is_path && !points->follows && finding->binaries->len)
			vec_push(
				&points->notes,
				str_format(
					"nothing in the scope has loaded '%s' yet, so %s is probed: give a path for another, or --follow",
					search->name, finding->binaries->at[0]->path));
	}
	vec_free(&pids);
}

int attach_points_find_binaries(struct attach_points *points, const char *name,
				binary_vec *binaries)
{
	struct finding finding = { points, binaries };
	struct library_search search = { streq(name, "*") ? NULL : name, take_file, &finding };

	if (points->offered) {
		if (streq(name, points->offered_name))
			vec_push(binaries, points->offered);
		return 0;
	}
	search_everywhere(&finding, &search);
	if (binaries->len || finding.err)
		return binaries->len ? 0 : finding.err;
	if (!search.name || !*name)
		return with_fix(
			fail(ENOENT, "there is no program in the scope to look into"),
			"name its file, or give a running process with --pid, or a command after --");
	if (strchr(name, '/'))
		return fail(ENOENT, "there is no ELF file at %s", name);
	return with_fix(
		fail(ENOENT, "no library or program named '%s' is %sinstalled", name,
		     points->scope->config.narrowed ? "loaded in the scope, or " : "running or "),
		"give its path, as in /usr/lib/libfoo.so.1:FUNCTION or ./server:FUNCTION%s",
		points->only_listed ? "" : "; --follow waits for it");
}

const binary_vec *attach_points_neighbours(struct attach_points *points)
{
	struct binary *offered = points->offered;
	size_t notes = points->notes.len;
	u32 left_out = points->left_out;

	if (points->has_neighbours)
		return &points->neighbours;
	points->has_neighbours = true;
	/* A file that cannot be read is nothing that the user asked for. */
	points->left_out = 1;
	points->offered = NULL;
	if (attach_points_find_binaries(points, "*", &points->neighbours))
		attach_points_find_binaries(points, "c", &points->neighbours);
	points->left_out = left_out;
	points->offered = offered;
	while (points->notes.len > notes)
		free(points->notes.at[--points->notes.len]);
	return &points->neighbours;
}

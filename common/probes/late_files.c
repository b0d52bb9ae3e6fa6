// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A file is held open only while it has attach points. The kernel ties a breakpoint to an inode
 * and an offset, so a file must never be probed twice, whatever its name or times have become, and
 * one that has been rewritten must lose its old breakpoints.
 */
#include "common/probes/late_files.h"

#include <fcntl.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/scope/scope_list.h"
#include "common/sys/fds.h"
#include "common/sys/file.h"
#include "common/sys/libraries.h"
#include "common/sys/proc.h"

#define EXAMINED_MAX 16384
/* Closing one can take a tenth of a second, in which no record is read. */
#define LINKS_CLOSED_AT_ONCE 16

struct late_file {
	struct binary binary;
	u64 opened_at;
};

static bool is_same(struct file_identity a, struct file_identity b)
{
	return !memcmp(&a, &b, sizeof(a));
}

static const struct file_identity *identity_at_open(const struct binary *binary)
{
	return dict_key(binary);
}

static bool has_points(const struct attach_points *points, const struct binary *binary,
		       const struct late_wish *wish)
{
	vec_for_each(point, &points->list)
		if (point->binary == binary && (!wish || point->spec_index == wish->spec_index))
			return true;
	return false;
}

static void close_binary(struct late_files *files, struct binary *binary)
{
	rewrites_forget(&files->rewrites, binary);
	file_close_if_open(&binary->elf.fd);
	binary_close(binary);
	dict_remove(&files->binaries, binary);
}

/* Those that were there at the start are not ours to close. */
static void close_if_unused(struct late_files *files, struct binary *binary)
{
	if (dict_get(&files->binaries, dict_key(binary), sizeof(struct file_identity)) == binary &&
	    !has_points(files->points, binary, NULL))
		close_binary(files, binary);
}

static size_t retire(struct late_files *files, struct binary *binary)
{
	struct attach_points *points = files->points;
	size_t links = attach_points_retire(points, binary), kept = 0;

	vec_for_each(point, &points->list)
		if (!point->is_retired || files->keeps_places)
			points->list.at[kept++] = *point;
	points->nr_tried = points->list.len = kept;
	close_if_unused(files, binary);
	dict_free(&files->examined);
	return links;
}

/* The probed file that this is, if it still has the contents that were read. */
static struct binary *find_probed(struct late_files *files, struct file_identity identity)
{
	const struct binary *last = NULL;

	vec_for_each(point, &files->points->list) {
		struct binary *binary = point->binary;

		if (!binary || binary == last || identity_at_open(binary)->inode != identity.inode)
			continue;
		last = binary;
		if (!is_same(file_identity_of(binary->elf.fd), identity))
			continue;
		if (!rewrites_has_changed(binary))
			return binary;
		retire(files, binary);
		break;
	}
	return NULL;
}

static int open_binary(struct late_files *files, struct binary *binary, int fd, const char *path,
		       int root)
{
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0), err;
	bool is_kept = own >= 0 && fd_keep(&own);
	struct elf elf;

	elffile_open_fd(&elf, own);
	err = binary_open(binary, elf, path);
	if (!is_kept)
		return fail(ENOSPC, "there are too few file descriptors: raise ulimit -Hn");
	if (!err && !files->only_exported)
		binary_add_debug_names(binary, root);
	return err;
}

/* What was read of them no longer says where their instructions start. */
static void drop_changed_neighbours(binary_vec *neighbours)
{
	size_t kept = 0;

	vec_for_each(binary, neighbours)
		if (!rewrites_has_changed(*binary))
			neighbours->at[kept++] = *binary;
	neighbours->len = kept;
}

static int add_points(struct late_files *files, const struct late_wish *wish, struct binary *binary)
{
	struct attach_points *points = files->points;
	struct matching matching = { points, wish->spec, wish->with_return };
	size_t notes = points->notes.len;
	int err = 0;

	drop_changed_neighbours(&points->neighbours);
	points->offered = binary;
	points->offered_name = wish->library;
	if (wish->spec)
		err = match_in_binaries(&matching);
	else
		wish->add(wish->context, binary);
	points->offered = NULL;
	for (size_t i = files->first; i < points->list.len; i++)
		points->list.at[i].spec_index = wish->spec_index;
	while (points->list.len == files->first && points->notes.len > notes)
		free(points->notes.at[--points->notes.len]);
	if (err || (wish->spec && !matching.count))
		return err == -ENOENT ? 0 : err;
	/* A tool's own functions are not counted past the limit. */
	if ((wish->spec ? files->first + matching.count > points->limit
			: points->list.len == points->limit) ||
	    dict_len(&points->names) > points->limit)
		return fail(ENOSPC, "the limit of %u attach points is reached", points->limit);
	if (points->list.len > files->first && dict_len(&files->binaries) > LATE_FILES_MAX)
		return fail(ENOSPC, "no more than %d new files are probed at once", LATE_FILES_MAX);
	return 0;
}

static void drop_added(struct late_files *files)
{
	struct attach_points *points = files->points;

	while (points->list.len > files->first)
		attach_point_free(&points->list.at[--points->list.len]);
	while (dict_len(&points->names) > files->first_name)
		dict_remove(&points->names, *vec_last(&points->names.values));
}

int late_files_match(struct late_files *files, struct late_wish *wish, int fd, const char *path,
		     int root)
{
	struct {
		struct file_identity file;
		const struct late_wish *wish;
	} pair = { file_identity_of(fd), wish };
	struct binary *binary = find_probed(files, pair.file);
	struct attach_points *points = files->points;
	int err = 0;

	files->first = points->list.len;
	files->first_name = dict_len(&points->names);
	if (dict_get(&files->examined, &pair, sizeof(pair)) ||
	    (binary && has_points(points, binary, wish)))
		return 0;
	if (!binary) {
		struct late_file *file =
			dict_put(&files->binaries, &pair.file, sizeof(pair.file), sizeof(*file));

		file->opened_at = monotonic_ns();
		binary = &file->binary;
		err = binary->path ? 0 : open_binary(files, binary, fd, path, root);
	}
	err = err ?: add_points(files, wish, binary);
	if (err)
		drop_added(files);
	wish->is_met |= points->list.len > files->first;
	if (err != -ENOSPC) {
		if (dict_len(&files->examined) == EXAMINED_MAX)
			dict_free(&files->examined);
		dict_put(&files->examined, &pair, sizeof(pair), 0);
	}
	close_if_unused(files, binary);
	return err;
}

void late_files_undo(struct late_files *files)
{
	const struct attach_points *points = files->points;
	struct binary *binary =
		points->list.len > files->first ? vec_last(&points->list)->binary : NULL;

	drop_added(files);
	if (binary)
		close_if_unused(files, binary);
}

static void note_mapped(void *mapped, int fd, const char *path, int root)
{
	struct file_identity identity = file_identity_of(fd);

	dict_put(mapped, &identity, sizeof(identity), 0);
}

static int oldest_first(const void *left, const void *right)
{
	return COMPARE((*(struct late_file *const *)left)->opened_at,
		       (*(struct late_file *const *)right)->opened_at);
}

bool late_files_make_room(struct late_files *files)
{
	size_t count = dict_len(&files->binaries), links = 0;
	struct dict mapped = {};
	u32_vec pids = {};
	void **sorted;

	if (!count || (files->keeps_places && count < LATE_FILES_MAX))
		return false;
	if (files->points->command)
		proc_list(&pids);
	else
		scope_list(files->points->scope, &pids);
	vec_for_each(pid, &pids)
		libraries_of_task(&(struct library_search){ NULL, note_mapped, &mapped }, *pid);
	sorted = dict_sorted(&files->binaries, oldest_first);
	for (size_t i = 0; i < count && links < LINKS_CLOSED_AT_ONCE; i++) {
		struct late_file *file = sorted[i];
		struct file_identity identity = file_identity_of(file->binary.elf.fd);

		if (!dict_get(&mapped, &identity, sizeof(identity)))
			links += retire(files, &file->binary);
	}
	free(sorted);
	dict_free(&mapped);
	vec_free(&pids);
	return dict_len(&files->binaries) < count;
}

void late_files_retire_rewritten(struct late_files *files, string_vec *paths)
{
	const struct attach_points *points = files->points;

	if (!rewrites_read(&files->rewrites))
		return;
	for (size_t i = 0; i < points->list.len;) {
		const struct binary *rewritten =
			rewrites_find(&files->rewrites, &points->list.at[i]);
		struct binary *probed = points->list.at[i++].binary;

		if (!rewritten)
			continue;
		vec_push(paths, rewritten == probed ? str_dup(probed->path)
						    : str_format("%s, or a file that it jumps to,",
								 probed->path));
		retire(files, probed);
		i = 0;
	}
	rewrites_forget_rewritten(&files->rewrites);
}

bool late_files_has_inode(const struct late_files *files, u64 inode)
{
	vec_for_each(point, &files->points->list)
		if (point->binary && identity_at_open(point->binary)->inode == inode)
			return true;
	return false;
}

void late_files_free(struct late_files *files)
{
	while (dict_len(&files->binaries))
		close_binary(files, *vec_last(&files->binaries.values));
	rewrites_free(&files->rewrites);
	dict_free(&files->binaries);
	dict_free(&files->examined);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A BPF object of its own sends a notice when a task in the scope first maps a file to run it.
 * Nothing holds that task, so its calls are missed until the file has been read and probed: that
 * is the gap. The file is opened through the task's mappings, or by its path if those are gone.
 */
#include "tools/lib/follow.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/path.h"
#include "common/loader/generation.h"
#include "common/run/job_group.h"
#include "common/run/loop.h"
#include "common/scope/scope_list.h"
#include "common/sys/file.h"
#include "common/sys/host.h"
#include "common/sys/libraries.h"
#include "tools/lib/probes.h"
#include "tools/lib/syscalls.h"

#define NOTICES_SIZE (256 << 10)
#define NOTED_MAX 8
#define ROOTS_MAX 16384
#define FULL_PATIENCE_NS NS_PER_SEC

/* One wish's search for files. */
struct search {
	struct job *job;
	struct late_wish *wish;
};

BPF_IMAGE(new_files);

static struct follow *follow_of(struct job *job)
{
	return &PART_STATE(job, probes)->follow;
}

int follow_configure(struct job *job)
{
	static const struct syscall_kind calls[] = { { SYSCALL_MMAP, "mmap mmap2" }, {} };
	struct follow *follow = follow_of(job);
	struct object *watcher = &follow->watcher;
	int err;

	follow->files.points = &PART_STATE(job, probes)->points;
	follow->files.keeps_places = follow->adopt || !follow->wishes.len;
	follow->file_noun = follow->file_noun ?: "file";
	follow->hit_noun = follow->hit_noun ?: "hit";
	if (!follow->wishes.len)
		return 0;
	err = object_open(watcher, &new_files_image);
	if (err)
		return err;
	scope_apply(job_scope(job), watcher);
	watcher->load_config.scope.skipped_pid = getpid();
	ring_configure(watcher, MAP_events, NOTICES_SIZE);
	return object_select_syscalls(watcher, calls) ?: object_adapt(watcher, job_kernel(job));
}

static void note_failure(struct job *job, const char *path)
{
	struct follow *follow = follow_of(job);

	if (follow->failures++ < NOTED_MAX)
		job_note(job, "each %s in %s is missed: %s", follow->hit_noun, path, error_cause());
}

static void note_gap(struct job *job, const char *path)
{
	struct follow *follow = follow_of(job);
	const struct new_file_notice *notice = follow->notice;
	u64 gap_ms = (host_bpf_time() - notice->first_load) / NS_PER_MS + 1;

	follow->longest_gap = MAX(follow->longest_gap, gap_ms);
	if (follow->arrivals++ < NOTED_MAX)
		job_note(job, "pid %u brought a new %s, %s: any %s in its first %llu ms was missed",
			 notice->header.pid, follow->file_noun, path, follow->hit_noun, gap_ms);
}

/* For files that are probed no more, and may be loaded again. */
static void hear_of_all_again(struct follow *follow)
{
	object_set_window(&follow->watcher, true, follow->watcher.window.generation + 1);
}

static int retire_rewritten(void *job, u32 events)
{
	struct follow *follow = follow_of(job);
	string_vec paths = {};

	late_files_retire_rewritten(&follow->files, &paths);
	vec_for_each(path, &paths)
		if (follow->rewritten++ < NOTED_MAX)
			job_note(job, "%s was rewritten, so each %s in it is missed %s", *path,
				 follow->hit_noun,
				 follow->wishes.len ? "until the scope loads it again"
						    : "from now on");
	if (paths.len && follow->wishes.len)
		hear_of_all_again(follow);
	strings_free(&paths);
	return 0;
}

/* It reads every process's mappings, so a search that found none is not repeated at once. */
static bool make_room(struct follow *follow)
{
	if (follow->found_full_at && monotonic_ns() - follow->found_full_at < FULL_PATIENCE_NS)
		return false;
	if (!late_files_make_room(&follow->files)) {
		follow->found_full_at = monotonic_ns();
		return false;
	}
	hear_of_all_again(follow);
	return true;
}

/* Returns 1 if any is now attached. */
static int attach_added(struct job *job)
{
	struct probes *probes = PART_STATE(job, probes);
	struct attach_points *points = &probes->points;
	struct follow *follow = &probes->follow;
	size_t first = follow->files.first;
	bool any = false;
	int err = 0;

	if (!probes->has_programs)
		attach_points_drop_repeats(points);
	if (follow->adopt && points->list.len > first)
		err = follow->adopt(job, first);
	if (err) {
		late_files_undo(&follow->files);
		return err;
	}
	rewrites_watch(&follow->files.rewrites, points);
	err = attach_points_attach(points);
	for (size_t i = first; i < points->list.len; i++)
		any |= points->list.at[i].attached;
	return err ?: any;
}

static bool probe_file(struct job *job, struct late_wish *wish, int fd, const char *path, int root)
{
	struct follow *follow = follow_of(job);
	struct late_files *files = &follow->files;
	int result = late_files_match(files, wish, fd, path, root);

	if (result == -ENOSPC && make_room(follow))
		result = late_files_match(files, wish, fd, path, root);
	if (!result && files->points->list.len > files->first)
		result = attach_added(job);
	if (result < 0)
		note_failure(job, path);
	follow->found_no_room |= result == -ENOSPC;
	return result > 0;
}

/* Whichever wish's search finds a file, its probes are added in the order in which they were given.
 */
static void take_file(void *context, int fd, const char *path, int root)
{
	const struct search *search = context;
	struct follow *follow = follow_of(search->job);
	bool is_new = false;

	vec_for_each(wish, &follow->wishes)
		if (streq(wish->library, search->wish->library) || streq(wish->library, "*") ||
		    libraries_name_fits(path, wish->library))
			is_new |= probe_file(search->job, wish, fd, path, root);
	if (is_new && follow->notice)
		note_gap(search->job, path);
	probes_note(search->job, follow->files.points);
	follow->has_met_file |=
		follow->notice && file_identity_of(fd).inode == follow->notice->key.number;
}

static struct library_search search_for(struct search *search)
{
	const char *library = search->wish->library;

	return (struct library_search){ streq(library, "*") ? NULL : library, take_file, search };
}

/* A container's next process then has no gap. The tool has looked under our own root. */
static void take_installed(struct job *job, u32 tid)
{
	struct follow *follow = follow_of(job);
	struct search search = { job, follow->wishes.at };
	int root = follow->installed ? libraries_open_root(tid) : -1;
	struct stat status = {}, ours;
	bool is_other = root >= 0 && !fstat(root, &status) && !stat("/", &ours) &&
			(status.st_dev != ours.st_dev || status.st_ino != ours.st_ino);
	u64 key[] = { status.st_dev, status.st_ino };

	file_close_if_open(&root);
	if (!is_other || dict_get(&follow->searched_roots, key, sizeof(key)))
		return;
	if (dict_len(&follow->searched_roots) == ROOTS_MAX)
		dict_free(&follow->searched_roots);
	dict_put(&follow->searched_roots, key, sizeof(key), 0);
	for (const char *const *name = follow->installed; *name; name++)
		libraries_installed(&(struct library_search){ *name, take_file, &search }, tid);
}

/* Another file may have that path by now, or under that root. */
static void take_by_path(struct search *search, const char *path, int root)
{
	struct follow *follow = follow_of(search->job);
	int fd = follow->has_met_file || root == -1 ? -1 : file_open_regular(root, path, true);
	struct file_identity identity = file_identity_of(fd);
	char magic[SELFMAG];

	if (fd >= 0 && identity.inode == follow->notice->key.number &&
	    identity.size == follow->notice->key.size) {
		if (file_read_at(fd, magic, sizeof(magic), 0) && !memcmp(magic, ELFMAG, SELFMAG))
			take_file(search, fd, path, MAX(root, -1));
		follow->has_met_file = true;
	}
	file_close_if_open(&fd);
}

static bool has_our_root(const struct new_file_notice *notice)
{
	struct stat status;

	return !stat("/", &status) && status.st_ino == notice->root_number;
}

/* A program brings its loader, which is musl's libc too, and is known only from its mappings. */
static bool has_unknown_loader(struct follow *follow, bool is_running)
{
	const u64 *root = &follow->notice->key.root;

	if (is_running && dict_len(&follow->roots) == ROOTS_MAX)
		dict_free(&follow->roots);
	if (is_running)
		dict_put(&follow->roots, root, sizeof(*root), 0);
	return !dict_get(&follow->roots, root, sizeof(*root)) && !has_our_root(follow->notice);
}

/* False if the notice may be about a file for this wish, which was out of reach. */
static bool look_for(struct job *job, struct late_wish *wish, const char *path, int root)
{
	struct follow *follow = follow_of(job);
	const struct new_file_notice *notice = follow->notice;
	struct search search = { job, wish };
	struct library_search files = search_for(&search);
	bool is_program = notice->key.root, is_running = false;
	bool fits = libraries_name_fits(path, files.name) || (is_program && !*wish->library);

	follow->has_met_file = false;
	if (fits || is_program)
		is_running = libraries_of_task(&files, notice->header.tid) >= 0;
	/* A path may lead to the file by symlinks, or from our own directory. */
	if (strchr(wish->library, '/'))
		libraries_installed(&files,
				    *wish->library != '/' || (root < 0 && has_our_root(notice))
					    ? 0
					    : notice->header.tid);
	if (fits) {
		take_by_path(&search, path, root);
		take_by_path(&search, path, AT_FDCWD);
	}
	if (is_program && libraries_name_fits("ld-musl-", files.name) &&
	    has_unknown_loader(follow, is_running))
		return false;
	/* A JIT compiler's code may be in a memfd, which is no ELF file and has no path. */
	return !fits || follow->has_met_file || (is_running && strstr(path, "memfd:")) ||
	       late_files_has_inode(&follow->files, notice->key.number);
}

static void take_notice(void *context, const void *data, size_t size)
{
	const struct new_file_notice *notice = data;
	struct follow *follow = follow_of(context);
	int root = libraries_open_root(notice->header.tid);
	bool is_reached = true;
	struct buf path = {};

	path_join(&path, notice->path.names, MIN(notice->path.size, sizeof(notice->path.names)));
	/* A write that came before this must not be held against the new contents. */
	retire_rewritten(context, 0);
	follow->notice = notice;
	follow->found_no_room = false;
	vec_for_each(wish, &follow->wishes)
		is_reached &= look_for(context, wish, buf_str(&path), root);
	if (notice->key.root)
		take_installed(context, notice->header.tid);
	follow->notice = NULL;
	if (is_reached && !follow->found_no_room)
		map_put(&follow->watcher, MAP_recent_files, &notice->key,
			&(struct new_file_times){ notice->first_load, NOTICE_NEVER });
	if (!is_reached && follow->failures++ < NOTED_MAX)
		job_note(
			context,
			"pid %u (%.16s) was gone before %s could be read, so each %s in its new files may be missed",
			notice->header.pid, notice->header.comm, buf_str(&path), follow->hit_noun);
	file_close_if_open(&root);
	buf_free(&path);
}

/* The watcher comes first, so that no file slips between it and the look at what runs now. */
int follow_attach(struct job *job)
{
	struct follow *follow = follow_of(job);
	u32_vec pids = {};
	int err;

	if (!follow->wishes.len)
		return 0;
	err = object_load(&follow->watcher, job_shared_maps(job))
		      ?: object_attach(&follow->watcher);
	err = err
		      ?: ring_open(&follow->notices, object_map_fd(&follow->watcher, MAP_events),
				   take_notice, job);
	if (!err)
		scope_list(job_scope(job), &pids);
	vec_for_each(pid, &pids) {
		vec_for_each(wish, &follow->wishes) {
			struct search search = { job, wish };
			struct library_search files = search_for(&search);

			if (*pid != (u32)getpid())
				libraries_of_task(&files, *pid);
		}
	}
	vec_for_each(pid, &pids)
		take_installed(job, *pid);
	vec_free(&pids);
	return err;
}

static int read_notices(void *follow, u32 events)
{
	ring_read(&((struct follow *)follow)->notices);
	return 0;
}

static bool probes_files(const struct follow *follow)
{
	vec_for_each(point, &follow->files.points->list)
		if (point->binary)
			return true;
	return follow->wishes.len;
}

/* Not with the run's ring buffers, which wait for a slow reader. */
int follow_begin(struct job *job)
{
	struct follow *follow = follow_of(job);
	struct rewrites *rewrites = &follow->files.rewrites;
	int err = 0;

	if (!probes_files(follow))
		return 0;
	rewrites_watch(rewrites, follow->files.points);
	if (rewrites->fd >= 0)
		err = loop_add_fd(job_loop(job), rewrites->fd, EPOLLIN, retire_rewritten, job);
	if (!err && follow->wishes.len)
		err = loop_add_fd(job_loop(job), follow->notices.fd, EPOLLIN, read_notices, follow);
	return err;
}

void follow_tick(struct job *job)
{
	retire_rewritten(job, 0);
}

static bool has_matched(const struct follow *follow, const struct late_wish *wish)
{
	vec_for_each(other, &follow->wishes)
		if (other->spec_index == wish->spec_index && other->is_met)
			return true;
	return !wish->spec && follow->files.points->list.len;
}

void follow_finish(struct job *job)
{
	struct follow *follow = follow_of(job);

	if (follow->rewritten > NOTED_MAX)
		job_note(job, "a probed file was rewritten %u times in all", follow->rewritten);
	if (!follow->wishes.len)
		return;
	object_detach(&follow->watcher);
	ring_drain(&follow->notices);
	if (follow->arrivals > NOTED_MAX)
		job_note(job, "%u new files were probed in all, and the longest gap was %llu ms",
			 follow->arrivals, follow->longest_gap);
	if (follow->failures > NOTED_MAX)
		job_note(job, "a new file could not be probed %u times in all", follow->failures);
	if (object_has_overflowed(&follow->watcher, OVERFLOW_OWN))
		job_note(
			job,
			"new files came faster than they could be read, so some may have gone unprobed");
	vec_for_each(wish, &follow->wishes)
		if (!has_matched(follow, wish))
			job_note(job, "no file that was loaded had %s%s",
				 wish->spec ? "" : "the functions of any ",
				 wish->spec ? wish->spec->text : follow->file_noun);
}

void follow_free(struct follow *follow)
{
	ring_close(&follow->notices);
	object_close(&follow->watcher);
	late_files_free(&follow->files);
	dict_free(&follow->roots);
	dict_free(&follow->searched_roots);
	vec_free(&follow->wishes);
}

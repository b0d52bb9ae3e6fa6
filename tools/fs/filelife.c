// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <unistd.h>

#include "bpf/abi/filelife.h"
#include "common/base/path.h"
#include "common/run/tool.h"
#include "common/sys/directories.h"
#include "common/sys/proc.h"
#include "tools/lib/file_syscalls.h"
#include "tools/lib/syscalls.h"

#define BYTES_MAX (64 << 20)
#define BYTES_PER_PATH 96

/* Keys are a mount namespace and a path. */
struct state {
	bool full_paths;
	struct dict births; /* of struct event_header */
	struct dict names;  /* how many births have each last name, as a u64 */
	struct directories directories;
	size_t bytes;
	u64 unmatched_deaths; /* that were put down to a missed birth */
	u64 unresolved;
	struct buf paths[2], key, resolved;
};

struct row {
	struct event_header header, creator;
	u64 age;
	const char *path, *shown, *ended_by;
};

BPF_IMAGE(filelife);

static const struct opt opts[] = {
	OPT_FLAG('F', "full-path", struct state, full_paths, "the file's path, not only its name"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, header),
	COLUMN_PID(struct row, header),
	COLUMN_COMM(struct row, header),
	COLUMN(struct row, age, COL_UINT, "age_ns", "AGE(s)", -7, SCALED(NS_PER_SEC, 2),
	       UNTIL_TIME),
	COLUMN(struct row, shown, COL_STRING, NULL, "FILE", 0),
	COLUMN(struct row, path, COL_STRING, "path", NULL, 0, IN_NAME(" ")),
	COLUMN(struct row, ended_by, COL_STRING, "ended_by", NULL, 0),
	COLUMN(struct row, creator.pid, COL_UINT, "creator_pid", NULL, 0),
	COLUMN(struct row, creator.comm, COL_CHARS, "creator_comm", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "", "each file that is made and then deleted" },
	{ "-F -- make", "a build's temporary files" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err =
		object_select_file_syscalls(&job->object, FILE_OPENS | FILE_UNLINKS | FILE_RENAMES);

	state->directories.own_namespace = proc_namespace(getpid(), "mnt");
	job_hook_only_selected_syscalls(job);
	return err;
}

static const struct buf *make_key(struct state *state, u32 namespace, const char *path,
				  size_t length)
{
	state->key.len = 0;
	buf_add(&state->key, &namespace, sizeof(namespace));
	buf_add(&state->key, path, length);
	return &state->key;
}

static struct event_header *find_birth(struct state *state, u32 namespace, const char *path)
{
	const struct buf *key = make_key(state, namespace, path, strlen(path));

	return dict_get(&state->births, key->data, key->len);
}

static void count_name(struct state *state, const char *path, int change)
{
	const char *name = base_name(path);
	u64 *count = dict_put(&state->names, name, strlen(name), sizeof(*count));

	*count += change;
	if (!*count)
		dict_remove(&state->names, count);
}

static size_t birth_size(const struct state *state, const char *path)
{
	return state->key.len + strlen(base_name(path)) + 2 * BYTES_PER_PATH;
}

static void add_birth(struct job *job, u32 namespace, const char *path,
		      const struct event_header *birth)
{
	struct state *state = job->state;
	struct event_header *known = find_birth(state, namespace, path);

	if (!known && state->bytes > BYTES_MAX) {
		job_note(
			job,
			"new files filled the %d MiB that filelife keeps for them, and later ones were not followed",
			BYTES_MAX >> 20);
		job_lose(job, LOSS_MAP_FULL, 1);
		return;
	}
	if (!known) {
		state->bytes += birth_size(state, path);
		count_name(state, path, 1);
	}
	*(struct event_header *)dict_put(&state->births, state->key.data, state->key.len,
					 sizeof(*birth)) = *birth;
}

/* Takes a file out of those followed. `birth->time` is 0 if it was not one. */
static void take_birth(struct state *state, u32 namespace, const char *path,
		       struct event_header *birth)
{
	struct event_header *known = find_birth(state, namespace, path);

	*birth = known ? *known : (struct event_header){};
	if (known) {
		state->bytes -= birth_size(state, path);
		count_name(state, path, -1);
		dict_remove(&state->births, known);
	}
}

/*
 * Follows the symlinks in a path's directory, if that can matter: when a followed file has this
 * last name, or `moves_here`. The path is the buffer's text.
 */
static const char *resolve(struct job *job, const struct file_change_event *event,
			   const struct path_texts *path, struct buf *buffer, bool moves_here)
{
	struct state *state = job->state;
	const char *name = base_name(path->full);
	bool may_be_followed = dict_get(&state->names, name, strlen(name));
	u32 namespace = event->mount_namespace;
	struct buf *resolved = &state->resolved;
	int err;

	if (!path->typed || !strchr(path->typed, '/') || (!may_be_followed && !moves_here) ||
	    find_birth(state, namespace, path->full))
		return path->full;
	if (!directories_recall(&state->directories, namespace, path->full, resolved) ||
	    !find_birth(state, namespace, buf_str(resolved))) {
		err = directories_resolve(&state->directories, namespace, path->full, resolved);
		if (err == -ETIMEDOUT)
			job_lose(job, LOSS_UNMATCHED, 1);
		state->unresolved += err && may_be_followed;
		if (err)
			return path->full;
	}
	buffer->len = 0;
	buf_puts(buffer, buf_str(resolved));
	return buf_str(buffer);
}

static bool in_same_directory(const char *a, const char *b)
{
	return base_name(a) - a == base_name(b) - b && !memcmp(a, b, base_name(a) - a);
}

static void report_death(struct job *job, const struct event_header *by,
			 const struct event_header *birth, const char *path, const char *how)
{
	const struct state *state = job->state;

	if (birth->time)
		job_emit(job,
			 &(struct row){ *by, *birth, by->time - MIN(birth->time, by->time), path,
					state->full_paths ? path : base_name(path), how });
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct file_change_event *event = data;
	const char *text = (const char *)(event + 1), *from, *to;
	struct state *state = job->state;
	struct path_texts path = typed_path_read(&event->path, &text, &state->paths[0]);
	struct path_texts other = typed_path_read(&event->other, &text, &state->paths[1]);
	u32 namespace = event->mount_namespace;
	struct event_header moved, replaced;

	if (!path.full || (event->change != FILE_UNLINKED && !other.full)) {
		job_lose(job, LOSS_UNMATCHED, 1);
		return;
	}
	if (event->change == FILE_CREATED) {
		directories_learn(&state->directories, namespace, path.full, other.full);
		add_birth(job, namespace, other.full, &event->header);
		return;
	}
	directories_see_change(&state->directories, path.full);
	from = resolve(job, event, &path, &state->paths[0], false);
	to = other.full;
	if (to) {
		bool moves = find_birth(state, namespace, from);

		directories_see_change(&state->directories, to);
		/* A followed file's path has no symlinks. */
		if (!moves || !in_same_directory(from, to))
			to = resolve(job, event, &other, &state->paths[1], moves);
	}
	take_birth(state, namespace, from, &moved);
	if (!to && !moved.time && state->unmatched_deaths < event->missed_births) {
		state->unmatched_deaths++;
		job_lose(job, LOSS_RING_FULL, 1);
	}
	if (!to) {
		report_death(job, &event->header, &moved, from, "unlink");
		return;
	}
	take_birth(state, namespace, to, &replaced);
	if (moved.time)
		add_birth(job, namespace, to, &moved);
	if (event->change == FILE_RENAMED)
		report_death(job, &event->header, &replaced, to, "rename");
	else if (replaced.time)
		add_birth(job, namespace, from, &replaced);
}

static int conclude(struct job *job)
{
	const struct state *state = job->state;

	if (state->unresolved)
		job_note(
			job,
			"could not follow the symlinks, if any, in %llu deleted or renamed path%s with the name of a new file: the directory was gone, did not answer, or is in another mount namespace",
			state->unresolved, plural(state->unresolved));
	return 0;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	dict_free(&state->births);
	dict_free(&state->names);
	directories_free(&state->directories);
	buf_free(&state->paths[0]);
	buf_free(&state->paths[1]);
	buf_free(&state->key);
	buf_free(&state->resolved);
	return 0;
}

const struct tool filelife_tool = {
	.name = "filelife",
	.summary = "short-lived files: each that is made and then deleted, with its age",
	.cost = "runs at the end of each open, unlink and rename. Where it cannot use fentry, it also runs briefly after every other system call on the host.",
	.subject = "short-lived files",
	.if_empty = "a file must be both made and deleted during the trace, by tasks in the scope",
	.if_full =
		"every unlink or rename that was missed counts as lost, even of an older file, and a name that was used again meanwhile may show too great an age",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &filelife_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .configure = configure, .conclude = conclude, .release = release },
	.event = event,
};

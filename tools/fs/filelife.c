// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>
#include <unistd.h>

#include "bpf/filelife.h"
#include "common/base/path.h"
#include "common/run/tool.h"
#include "common/sys/proc.h"
#include "common/trace/file_calls.h"

#define BYTES_MAX (64 << 20)
#define BYTES_PER_PATH 96

/* Keys are a mount namespace and a path. */
struct state {
	bool full_paths;
	struct dict births;  /* of struct event_header */
	struct dict folders; /* from a path through links, to the true one in `true_folders` */
	struct dict true_folders;
	size_t bytes;
	u32 own_namespace;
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
	COLUMN(struct row, age, COL_UINT, "age_ns", "AGE(s)", -7, SCALED(NS_PER_SEC, 2)),
	COLUMN(struct row, shown, COL_STRING, NULL, "FILE", 0),
	COLUMN(struct row, path, COL_STRING, "path", NULL, 0),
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

	state->own_namespace = proc_namespace(getpid(), "mnt");
	return probe_select_file_calls(&job->probe, FILE_OPENS | FILE_UNLINKS | FILE_RENAMES);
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
	state->bytes += known ? 0 : state->key.len + BYTES_PER_PATH;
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
		state->bytes -= state->key.len + BYTES_PER_PATH;
		dict_remove(&state->births, known);
	}
}

static size_t folder_length(const char *path)
{
	return base_name(path) - path;
}

/* A new file shows where the links in its typed folder lead, in any namespace. */
static void learn_folder(struct state *state, u32 namespace, const char *typed,
			 const char *true_path)
{
	const struct buf *key = make_key(state, namespace, typed, folder_length(typed));
	size_t before = dict_len(&state->folders) + dict_len(&state->true_folders);
	char *folder;

	if (state->bytes > BYTES_MAX || !streq(base_name(typed), base_name(true_path)) ||
	    (streq(typed, true_path) && !dict_get(&state->folders, key->data, key->len)))
		return;
	folder = str_format("%.*s", (int)folder_length(true_path), true_path);
	*(const char **)dict_put(&state->folders, key->data, key->len, sizeof(char *)) =
		dict_intern(&state->true_folders, folder);
	if (dict_len(&state->folders) + dict_len(&state->true_folders) > before)
		state->bytes += key->len + strlen(folder) + BYTES_PER_PATH;
	free(folder);
}

/* Follows the links in a path's folder, as far as they are known. The path is the buffer's text. */
static const char *resolve(struct state *state, u32 namespace, const struct path_texts *path,
			   struct buf *buffer)
{
	const struct buf *key;
	const char *const *learnt;
	char folder[PATH_MAX];

	if (!path->typed || !strchr(path->typed, '/') || !dict_len(&state->births) ||
	    find_birth(state, namespace, path->full))
		return path->full;
	key = make_key(state, namespace, path->full, folder_length(path->full));
	learnt = dict_get(&state->folders, key->data, key->len);
	if (!learnt && (namespace != state->own_namespace ||
			!realpath(buf_str(&state->key) + sizeof(namespace), folder)))
		return path->full;
	state->resolved.len = 0;
	buf_puts(&state->resolved, learnt ? *learnt : folder);
	path_append(&state->resolved, base_name(path->full));
	buffer->len = 0;
	buf_puts(buffer, buf_str(&state->resolved));
	return buf_str(buffer);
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
		learn_folder(state, namespace, path.full, other.full);
		add_birth(job, namespace, other.full, &event->header);
		return;
	}
	from = resolve(state, namespace, &path, &state->paths[0]);
	to = other.full ? resolve(state, namespace, &other, &state->paths[1]) : NULL;
	take_birth(state, namespace, from, &moved);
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

static int release(struct job *job)
{
	struct state *state = job->state;

	dict_free(&state->births);
	dict_free(&state->folders);
	dict_free(&state->true_folders);
	buf_free(&state->paths[0]);
	buf_free(&state->paths[1]);
	buf_free(&state->key);
	buf_free(&state->resolved);
	return 0;
}

const struct tool filelife_tool = {
	.name = "filelife",
	.summary = "short-lived files: each that is made and then deleted, with its age",
	.cost = "runs at the end of every system call on the host, and reports each creation, unlink and rename.",
	.subject = "short-lived files",
	.if_empty = "a file must be both made and deleted during the trace, by tasks in the scope",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &filelife_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .configure = configure, .release = release },
	.event = event,
};

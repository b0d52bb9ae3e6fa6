// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fcntl.h>

#include "bpf/abi/opensnoop.h"
#include "common/base/path.h"
#include "common/run/stacks.h"
#include "tools/fs/lib/unseen_io.h"
#include "tools/lib/async_io.h"
#include "tools/lib/file_syscalls.h"
#include "tools/lib/syscalls.h"

struct state {
	struct opensnoop_config config;
	struct async_io async;
	struct unseen_io unseen;
	bool elapsed, uid, extended, callers, by_thread;
	struct opt_regex name;
	struct buf full_path, shown;
};

struct row {
	struct open_event event;
	s32 fd, error;
	struct path_texts path;
	const char *shown, *via;
};

BPF_IMAGE(opensnoop);
BPF_IMAGE(opensnoop_callers);

static const char *const flag_names[] = { "O_RDONLY",	 "O_WRONLY",   "O_RDWR",     "O_APPEND",
					  "O_ASYNC",	 "O_CLOEXEC",  "O_CREAT",    "O_DIRECT",
					  "O_DIRECTORY", "O_DSYNC",    "O_EXCL",     "O_NOATIME",
					  "O_NOCTTY",	 "O_NOFOLLOW", "O_NONBLOCK", "O_PATH",
					  "O_SYNC",	 "O_TMPFILE",  "O_TRUNC",    NULL };
/* O_SYNC and O_TMPFILE each include another flag. */
static const u32 flag_values[] = { O_RDONLY,
				   O_WRONLY,
				   O_RDWR,
				   O_APPEND,
				   O_ASYNC,
				   O_CLOEXEC,
				   O_CREAT,
				   O_DIRECT,
				   O_DIRECTORY,
				   O_DSYNC,
				   O_EXCL,
				   O_NOATIME,
				   O_NOCTTY,
				   O_NOFOLLOW,
				   O_NONBLOCK,
				   O_PATH,
				   O_SYNC & ~O_DSYNC,
				   O_TMPFILE & ~O_DIRECTORY,
				   O_TRUNC };

static int opt_parse_open_flag(const struct opt *opt, const char *text, void *field)
{
	struct opensnoop_config *config = field;
	u32 index = 0;
	int err = opt_parse_choice(&(struct opt){ .choices = flag_names, .size = sizeof(index) },
				   text, &index);

	if (flag_values[index] <= O_ACCMODE)
		config->access_wanted |= 1U << flag_values[index];
	else
		config->flags_wanted |= flag_values[index];
	return err;
}

static const struct opt opts[] = {
	OPT_FLAG('x', "failed", struct state, config.only_failures, "only failed opens"),
	OPT_REGEX('n', "name", struct state, name, "only tasks whose name matches"),
	OPT('f', "flag-filter", "O_NAME", open_flag, struct state, config,
	    "only opens with this flag; with several, any of them", .adds_up = true),
	OPT_FLAG('F', "full-path", struct state, config.full_paths,
		 "the path of the file that was really opened"),
	OPT_FLAG('e', "extended-fields", struct state, extended, "add the flags and the mode"),
	OPT_FLAG('c', "callers", struct state, callers, "add each open's user stack"),
	OPT_FLAG('T', "timestamp", struct state, elapsed, "add the seconds since the start"),
	OPT_FLAG('U', "print-uid", struct state, uid, "add the user id"),
	OPT_ALIAS('t', NULL, "tid"),
	OPT_ALIAS('u', NULL, "uid"),
	OPT_ALIAS('d', NULL, "duration"),
	OPT_ALIAS(0, "flag_filter", "flag-filter"),
	OPT_ALIAS(0, "extended_fields", "extended-fields"),
	OPT_REFUSED('b', "buffer-pages", "use --buffer-size SIZE"),
	OPT_EXEC,
	OPTS_BCC_MAPS,
	{},
};

static const struct column columns[] = {
	COLUMN_ELAPSED(struct row, event.header, SHOWN_IF(struct state, elapsed), .decimals = 6),
	COLUMN(struct row, event.uid, COL_UINT, "uid", "UID", -5, SHOWN_IF(struct state, uid)),
	COLUMN(struct row, event.header.pid, COL_UINT, NULL, "PID", -7,
	       HIDDEN_IF(struct state, by_thread)),
	COLUMN(struct row, event.header.tid, COL_UINT, NULL, "TID", -7,
	       SHOWN_IF(struct state, by_thread)),
	COLUMN_COMM(struct row, event.header),
	COLUMN(struct row, fd, COL_INT, "fd", "FD", 4),
	COLUMN(struct row, error, COL_INT, "errno", "ERR", 3),
	COLUMN(struct row, error, COL_ERROR, "error", NULL, 0),
	COLUMN(struct row, event.flags, COL_OCTAL, "flags", "FLAGS", -8,
	       SHOWN_IF(struct state, extended)),
	COLUMN(struct row, event.mode, COL_OCTAL, "mode", "MODE", -4,
	       SHOWN_IF(struct state, extended)),
	COLUMN(struct row, shown, COL_STRING, NULL, "PATH", 0),
	COLUMN(struct row, path.typed, COL_STRING, "path", NULL, 0, IN_NAME(" open ")),
	COLUMN(struct row, path.full, COL_STRING, "full_path", NULL, 0),
	COLUMN(struct row, path.truncated, COL_BOOL, "truncated", NULL, 0),
	COLUMN_VIA(struct row, via),
	COLUMN(struct row, event.is_direct, COL_BOOL, "direct_descriptor", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "", "every open" },
	{ "-F -- ./server", "the files that a program really uses" },
	{ "-x --count-by comm,error,path", "what is not found or refused, and how often" },
	{ "-f O_WRONLY -f O_RDWR --unit cron", "what a service opens for writing" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	state->by_thread = job_scope(job)->options.tids.len;
	if (state->callers)
		job->bpf = &opensnoop_callers_image;
	job_take_stacks(job, state->callers, false);
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err = object_select_file_syscalls(&job->object, FILE_OPENS);

	state->config.full_paths |= job_counts_by(job, "full_path");
	job->name_filter = &state->name;
	state->async.config.ops = ASYNC_OPEN;
	state->async.config.only_failures = state->config.only_failures;
	/* Failures include seccomp's refusals, and the unwinder is too large to copy. */
	if (!state->config.only_failures && !state->callers)
		job_hook_only_selected_syscalls(job);
	return err ?: object_configure(&job->object, &state->config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const char *text = (const char *)data + sizeof(struct open_event);
	struct row row = { .event = *(const struct open_event *)data };
	struct state *state = job->state;
	struct stack_owner callers = {};

	if (!opt_regex_matches(&state->name, row.event.header.comm))
		return;
	row.fd = MAX(row.event.result, -1);
	row.error = MAX(-row.event.result, 0);
	row.path = typed_path_read(&row.event.path, &text, &state->full_path);
	row.via = io_via_name(row.event.via);
	if (state->callers) {
		memcpy(&callers, text, sizeof(callers));
		text += sizeof(callers);
	}
	if (row.event.opened_size)
		row.path.full = path_text(&state->full_path, text, row.event.opened_size);
	row.shown = path_for_people(&row.path, &state->shown);
	job_emit_with_stack(job, &row, &callers);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	opt_regex_free(&state->name);
	buf_free(&state->full_path);
	buf_free(&state->shown);
	return 0;
}

const struct tool opensnoop_tool = {
	.name = "opensnoop",
	.summary = "every file that is opened, or fails to open",
	.cost = "runs at the end of each open. Where it cannot use fentry, it also runs briefly after every other system call on the host.",
	.subject = "opens",
	.if_empty = "a program may keep its files open",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &opensnoop_image,
	.opts = opts,
	.columns = columns,
	.takes_stacks = true,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(async_io, struct state, async), PART(unseen_io, struct state, unseen)),
	.stages = { .prepare = prepare, .configure = configure, .release = release },
	.event = event,
	.buffer_size = 16 << 20,
};

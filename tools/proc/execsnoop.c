// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>

#include "bpf/abi/execsnoop.h"
#include "common/base/escape.h"
#include "common/record/cell.h"
#include "common/run/tool.h"
#include "tools/lib/syscalls.h"

struct state {
	bool failures, quote;
	bool clock, elapsed, uid, cpu, parent_comm;
	struct opt_number ppid;
	u32 max_args;
	struct opt_regex name, line;
	struct buf command_line;
};

struct row {
	struct exec_event event;
	const char *filename, *result, *command_line;
	struct words args;
};

BPF_IMAGE(execsnoop);

static const struct opt opts[] = {
	OPT_FLAG('x', "fails", struct state, failures, "show failed execs too"),
	OPT_REGEX('n', "name", struct state, name, "only programs whose name matches"),
	OPT_REGEX('l', "line", struct state, line, "only command lines that match"),
	OPT_NUMBER('P', "ppid", "PID", struct state, ppid, INT_MAX,
		   "only children of this process"),
	OPT_UINT(0, "max-args", "N", struct state, max_args, 1, UINT_MAX,
		 "truncate after this many arguments"),
	OPT_FLAG('q', "quote", struct state, quote,
		 "quote every argument, not only those that need it"),
	OPT_FLAG('T', "time", struct state, clock, "add the time of day"),
	OPT_FLAG('t', "timestamp", struct state, elapsed, "add the seconds since the start"),
	OPT_FLAG('U', "print-uid", struct state, uid, "add the user id"),
	OPT_FLAG('C', "print-cpu", struct state, cpu, "add the CPU"),
	OPT_FLAG('M', "print-pcomm", struct state, parent_comm, "add the parent's name"),
	OPT_ALIAS('u', NULL, "uid"),
	OPT_BCC_CGROUP,
	OPTS_BCC_MAPS,
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.header, SHOWN_IF(struct state, clock)),
	COLUMN_ELAPSED(struct row, event.header, SHOWN_IF(struct state, elapsed)),
	COLUMN(struct row, event.uid, COL_UINT, "uid", "UID", -5, SHOWN_IF(struct state, uid)),
	COLUMN_COMM(struct row, event.header),
	COLUMN_PID(struct row, event.header),
	COLUMN(struct row, event.parent_comm, COL_CHARS, "pcomm", "PCOMM", -16,
	       SHOWN_IF(struct state, parent_comm)),
	COLUMN(struct row, event.ppid, COL_UINT, "ppid", "PPID", -7),
	COLUMN(struct row, event.cpu, COL_UINT, "cpu", "CPU", -3, SHOWN_IF(struct state, cpu)),
	COLUMN(struct row, result, COL_STRING, NULL, "RET", 3, HIDDEN_IF(struct state, failures)),
	COLUMN(struct row, result, COL_STRING, NULL, "RET", 7, SHOWN_IF(struct state, failures)),
	COLUMN(struct row, command_line, COL_STRING, NULL, "ARGS", 0),
	COLUMN(struct row, filename, COL_STRING, "filename", NULL, 0, IN_NAME(" exec ")),
	COLUMN(struct row, args, COL_WORDS, "args", NULL, 0),
	COLUMN(struct row, event.truncated, COL_BOOL, "truncated", NULL, 0),
	COLUMNS_ERROR(struct row, event.error),
	{},
};

static const struct example examples[] = {
	{ "", "every program that starts" },
	{ "-xT", "failures too, with the time" },
	{ "--unit cron -l backup", "a service's commands that mention backup" },
	{ "-o build.json -- make", "all that a build runs, as JSON" },
	{},
};

static const struct syscall_kind calls[] = {
	{ SYSCALL_EXECVE, "execve" },
	{ SYSCALL_EXECVEAT, "execveat" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct execsnoop_config config = { .ppid = state->ppid.value,
					   .by_ppid = state->ppid.given };

	job->has_other_filter = state->name.given || state->line.given;
	object_enable(&job->object, PROG_failed, state->failures);
	/* Their arguments are copied one by one, and the verifier cannot relate an offset to a
	 * length. */
	if (state->failures)
		object_grow_values(&job->object, MAP_event_buffer_scratch, EXEC_ARGS_SIZE);
	else
		job->object.load_config.scratch_slots = 1;
	return object_select_syscalls(&job->object, calls)
		       ?: object_configure(&job->object, &config);
}

static void keep_first_args(struct row *row, u32 count)
{
	struct words rest = row->args, word;

	while (count-- && cell_words_next(&rest, &word))
		;
	row->args.size -= rest.size;
	row->event.truncated |= rest.size > 0;
}

/*
 * The path takes argv[0]'s place, as in BCC, unless that would hide something: a script's
 * interpreter, or a program that goes by another name.
 */
static const char *quote_command_line(struct state *state, const struct row *row)
{
	struct buf *line = &state->command_line;
	struct words rest = row->args, word = {};
	bool has_first = cell_words_next(&rest, &word) && word.size < row->args.size;

	line->len = 0;
	if (!has_first || row->event.error || streq(base_name(word.data), base_name(row->filename)))
		word = (struct words){ row->filename, strlen(row->filename) };
	escape_shell(line, word.data, word.size, state->quote);
	while (cell_words_next(&rest, &word)) {
		buf_putc(line, ' ');
		escape_shell(line, word.data, word.size, state->quote);
	}
	/* An argument that read like this would be in quotes. */
	if (row->event.truncated)
		buf_puts(line, " ... [truncated]");
	return buf_str(line);
}

static void event(struct job *job, const void *data, size_t size)
{
	const char *text = (const char *)data + sizeof(struct exec_event);
	struct state *state = job->state;
	struct row row = { .event = *(const struct exec_event *)data, .filename = text };

	row.args = (struct words){ text + row.event.filename_size, row.event.args_size };
	if (!opt_regex_matches(&state->name,
			       row.event.error ? base_name(row.filename) : row.event.header.comm))
		return;
	if (state->max_args)
		keep_first_args(&row, state->max_args);
	row.command_line = quote_command_line(state, &row);
	row.result = row.event.error ? errno_name(row.event.error) : "0";
	if (opt_regex_matches(&state->line, row.command_line))
		job_emit(job, &row);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	buf_free(&state->command_line);
	opt_regex_free(&state->name);
	opt_regex_free(&state->line);
	return 0;
}

const struct tool execsnoop_tool = {
	.name = "execsnoop",
	.summary = "every program that starts, with its arguments",
	.cost = "runs once for each exec. With -x it also runs briefly at the end of every system call on the host.",
	.subject = "execs",
	.if_empty = "a process that only forks starts no program, and failures need -x",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &execsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .configure = configure, .release = release },
	.event = event,
};

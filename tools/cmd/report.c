// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Ranks, converts, merges and compares saved profiles. It needs no privileges. */
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/out/hottest.h"
#include "common/profile/archive.h"
#include "common/run/query_options.h"
#include "common/sys/file.h"
#include "tools/cmd/report_snapshots.h"
#include "tools/cmd/table.h"
#include "tools/registry.h"

#define DEFAULT_TOP 20

struct options {
	struct output_options output;
	struct query_options asked;
	u32 top, folded_unit;
	enum input_format input_format;
	const char *sample_type;
	bool diff, annotated, lines, by_period;
};

static const char *const folded_units[] = { "samples", "us", "ns", "bytes", NULL };

static const struct opt opts[] = {
	OPT_UINT(0, "top", "N", struct options, top, 1, UINT_MAX,
		 "a table of the N hottest functions (20 in text)"),
	OPTS_QUERY(struct options),
	OPT_FLAG(0, "diff", struct options, diff,
		 "compare two files, BEFORE and AFTER, by share of their totals"),
	OPT_CHOICE(0, "format", "FORMAT", struct options, output.format, output_format_names,
		   "text, json, csv, folded, html, svg or pprof"),
	OPT_FLAG(0, "json", struct options, output.json, "the same as --format json"),
	OPT_FLAG('f', "folded", struct options, output.folded, "the same as --format folded"),
	OPT_TEXT('o', "output", "FILE", struct options, output.path,
		 "write here; without --format, the extension decides"),
	OPT_FLAG('a', "annotations", struct options, annotated, FRAME_SUFFIXES_HELP),
	OPT_FLAG(0, "lines", struct options, lines, FRAME_LINES_HELP),
	OPT_CHOICE(0, "folded-unit", "UNIT", struct options, folded_unit, folded_units,
		   "what folded, DTrace or bpftrace input counts: samples, us, ns or bytes"),
	OPT_TEXT(0, "sample-type", "NAME", struct options, sample_type,
		 "which of pprof's types, perf's events or bpftrace's maps to read"),
	OPT_FLAG(0, "by-period", struct options, by_period,
		 "weigh perf's samples by their periods, as perf report does"),
	OPT_CHOICE(0, "input-format", "FORMAT", struct options, input_format, input_format_names,
		   "auto, folded, diff-folded, perf-script, dtrace, bpftrace, json or pprof"),
	{},
};

static const struct example examples[] = {
	{ "cpu.pb.gz", "the hottest functions" },
	{ "/var/lib/bpflight", "a recorder's snapshots" },
	{ "--callers malloc cpu.pb.gz", "who calls it" },
	{ "--focus ^parse --call-tree perf.txt", "part of perf script's output, as a tree" },
	{ "-o all.html web*.folded", "many hosts in one flame graph" },
	{ "--diff old.pb.gz new.pb.gz", "what changed" },
	{ "-o cpu.pb.gz - <cpu.folded", "convert from standard input" },
	{},
};

static int read_file(struct archive *archive, const char *path)
{
	bool is_stdin = streq(path, "-");
	const char *name = is_stdin ? "standard input" : path;
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC), err;
	struct buf data = {};

	if (fd < 0 || file_read_all(fd, &data, ARCHIVE_FILE_MAX))
		err = errno == EFBIG ? fail(EFBIG, "%s is over 1 GiB", name)
				     : fail_errno("cannot read %s", name);
	else
		err = archive_add_file(archive, name, &data);
	if (!is_stdin)
		file_close_if_open(&fd);
	buf_free(&data);
	return err;
}

static int read_files(struct archive *archive, const struct options *options,
		      const string_vec *paths)
{
	static const enum unit units[] = { UNIT_SAMPLES, UNIT_NS, UNIT_NS, UNIT_BYTES };
	int err = 0;

	if (!paths->len)
		return with_fix(
			fail(EUSAGE, "report needs a file of stacks, such as folded or pprof"),
			"see bpflight help report");
	if (options->diff && paths->len != 2)
		return fail(EUSAGE, "--diff needs two files: before and after");
	archive->lines = options->lines;
	archive->format = options->input_format;
	archive->wanted_type = options->sample_type;
	archive->by_period = options->by_period;
	archive->folded_unit = units[options->folded_unit];
	archive->folded_scale = streq(folded_units[options->folded_unit], "us") ? NS_PER_US : 1;
	for (size_t i = 0; !err && i < paths->len; i++) {
		archive->baseline = options->diff && !i;
		err = read_file(archive, paths->at[i]);
	}
	if (!err && archive->has_paired && paths->len > 1)
		return with_fix(
			fail(EINVAL,
			     "a folded file with two values is a comparison already, and is read alone"),
			"if its frames only end in numbers, add --input-format folded");
	if (!err)
		archive_finish(archive);
	if (archive->periods_differ && !options->diff)
		vec_push(
			&archive->notes,
			str_dup("the files were sampled at different rates, so their samples do not weigh the same"));
	return err;
}

static int check_grouping(struct archive *archive, enum grouping grouping)
{
	bool has_ids = grouping == GROUP_BY_THREAD ? archive->has_tids : archive->has_pids;
	const char *group = query_groupings[grouping];

	if (!grouping || !archive->total)
		return 0;
	if (archive->has_folded)
		return with_fix(
			fail(EINVAL, "folded stacks do not say which %s a sample is in", group),
			"use pprof, JSON or perf script's text; --call-tree sums by the first frame");
	if (grouping == GROUP_BY_MODULE ? !archive->has_modules : !has_ids && !archive->has_names)
		return fail(EINVAL, "the input does not say which %s a sample is in", group);
	if (grouping != GROUP_BY_MODULE && !has_ids)
		archive_note(archive, "the input has no %s ids, so it is grouped by name%s", group,
			     archive->has_tids ? "; perf script writes them with -F +pid" : "");
	return 0;
}

static bool is_timeline(enum format format)
{
	return format == FORMAT_PERFETTO || format == FORMAT_PERF_SCRIPT;
}

static void emit(void *context, const struct record *record)
{
	struct table *table = context;
	struct stack stack = *record->stack;

	if (!stack.task.pid && is_timeline(table->output.format))
		stack.task.pid = stack.task.tid;
	if (query_keeps(table->view.query, &table->view, &stack))
		output_record(&table->output, &table->view,
			      &(struct record){ .stack = &stack, .time = record->time });
}

static int write_report(struct archive *archive, const struct options *options, struct table *table)
{
	enum format format = table->output.format;
	bool compared = options->diff || archive->compared;
	u32 top = options->top;
	int err;

	table->view.unit = archive->unit;
	table->view.period_ns = archive->period_ns;
	table->view.style.annotated = options->annotated || archive->has_annotations;
	table->view.style.lines = options->lines;
	table->view.style.by_thread |= archive->has_tids;
	if (archive->counts && !streq(archive->counts, "samples"))
		table->view.sample_type = archive->counts;
	if (!top && (query_options_want_table(&options->asked, format) ||
		     (compared && (format == FORMAT_JSON || format == FORMAT_CSV))))
		top = HOTTEST_ALL;
	else if (!top && format == FORMAT_TEXT)
		top = DEFAULT_TOP;
	if (top)
		hottest_view(&table->view, top, compared);
	table->view.timed = !top && archive_is_timed(archive);
	if (!top && !table->view.timed && is_timeline(format))
		return with_fix(
			fail(EUSAGE, "%s needs the time of each sample, from a single file",
			     output_format_names[format]),
			"perf script's text has times, but folded stacks and pprof have only sums");
	if (is_timeline(format) && archive->has_tids && !archive->has_pids)
		archive_note(
			archive,
			"the input has no process ids, so each thread is shown as a process; perf script writes them with -F +pid");
	memcpy(table->summary.lost_by, archive->lost_by, sizeof(archive->lost_by));
	table->summary.lost_in_input = archive->lost_otherwise;
	err = table_open(table);
	if (!err) {
		archive_each(archive, emit, table);
		query_explain(table->view.query, archive->unit, &archive->notes);
	}
	vec_for_each(note, &archive->notes) {
		say("%s", *note);
		vec_push(&table->summary.notes, str_dup(*note));
	}
	return table_close(table, err);
}

static int report_profiles(struct options *options, const string_vec *paths)
{
	struct table table = { .options = options->output,
			       .view = { .tool = "report", .kind = RECORD_STACK } };
	struct archive archive = {};
	int err = output_choose(&table.output, &options->output);

	err = err ?: query_options_apply(&options->asked, &table.view);
	/* The other formats are better off with sums. */
	archive.keeps_times = paths->len == 1 && (table.output.format == FORMAT_HTML ||
						  is_timeline(table.output.format));
	err = err ?: read_files(&archive, options, paths);
	err = err ?: check_grouping(&archive, options->asked.query.grouping);
	for (size_t i = 0; !err && options->diff && i < paths->len; i++)
		table.view.compared[i] = paths->at[i];
	err = err ?: write_report(&archive, options, &table);
	archive_free(&archive);
	return err;
}

static int report_main(int argc, char *const *argv)
{
	struct options options = { .output.format = FORMAT_UNSET };
	string_vec paths = {};
	struct stat status;
	int err = command_parse(&report_command, &options, &paths, argc, argv);

	if (!err && paths.len == 1 && !stat(paths.at[0], &status) && S_ISDIR(status.st_mode))
		err = report_snapshots(paths.at[0], &options.output);
	else if (!err)
		err = report_profiles(&options, &paths);
	query_options_free(&options.asked);
	strings_free(&paths);
	return MIN(err, 0);
}

const struct command report_command = {
	.name = "report",
	.help = { .summary = "rank, convert, merge or compare saved profiles, ours or other tools'",
		  .operands = "FILE... | DIR",
		  .cost = "needs no privileges. Each file is read whole, up to 1 GiB.",
		  .examples = examples },
	.opts = opts,
	.main = report_main,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Ranks, converts, merges and compares saved profiles. It needs no privileges. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "common/out/archive.h"
#include "common/out/hottest.h"
#include "common/sys/file.h"
#include "tools/cmd/table.h"
#include "tools/registry.h"

#define DEFAULT_TOP 20

struct options {
	struct output_options output;
	u32 top, folded_unit;
	bool diff, annotated;
};

static const char *const folded_units[] = { "samples", "us", "ns", "bytes", NULL };

static const struct opt opts[] = {
	OPT_UINT(0, "top", "N", struct options, top, 1, UINT_MAX,
		 "a table of the N hottest functions (20 in text)"),
	OPT_FLAG(0, "diff", struct options, diff,
		 "compare two files, BEFORE and AFTER, by share of their totals"),
	OPT_CHOICE(0, "format", "FORMAT", struct options, output.format, format_names,
		   "text, json, csv, folded, html, svg or pprof"),
	OPT_FLAG(0, "json", struct options, output.json, "the same as --format json"),
	OPT_FLAG('f', "folded", struct options, output.folded, "the same as --format folded"),
	OPT_TEXT('o', "output", "FILE", struct options, output.path,
		 "write here; without --format, the ending decides"),
	OPT_FLAG('a', "annotations", struct options, annotated,
		 "end kernel, JIT and Python frames in _[k], _[j] and _[p]"),
	OPT_CHOICE(0, "folded-unit", "UNIT", struct options, folded_unit, folded_units,
		   "what folded input counts: samples, us, ns or bytes"),
	{},
};

static const struct example examples[] = {
	{ "cpu.pb.gz", "the hottest functions" },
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

	if (fd < 0 || read_all(fd, &data, ARCHIVE_FILE_MAX))
		err = errno == EFBIG ? fail(EFBIG, "%s is over 1 GiB", name)
				     : fail_errno("cannot read %s", name);
	else
		err = archive_add_file(archive, name, &data);
	if (!is_stdin)
		close_if_open(&fd);
	buf_free(&data);
	return err;
}

static int read_files(struct archive *archive, const struct options *options,
		      const string_vec *paths)
{
	static const enum unit units[] = { UNIT_SAMPLES, UNIT_NS, UNIT_NS, UNIT_BYTES };
	int err = 0;

	if (!paths->len)
		return with_fix(fail(EUSAGE, "report needs a folded or pprof file"),
				"see bpflight help report");
	if (options->diff && paths->len != 2)
		return fail(EUSAGE, "--diff needs two files: before and after");
	archive->folded_unit = units[options->folded_unit];
	archive->folded_scale = streq(folded_units[options->folded_unit], "us") ? NS_PER_US : 1;
	for (size_t i = 0; !err && i < paths->len; i++) {
		archive->baseline = options->diff && !i;
		err = read_file(archive, paths->at[i]);
	}
	if (archive->periods_differ && !options->diff)
		vec_push(
			&archive->notes,
			str_dup("the files were sampled at different rates, so their samples do not weigh the same"));
	return err;
}

static void emit(void *context, const struct stack *stack)
{
	struct table *table = context;

	output_record(&table->output, &table->view, &(struct record){ .stack = stack });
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
	if (!top && format == FORMAT_TEXT)
		top = DEFAULT_TOP;
	else if (!top && compared && (format == FORMAT_JSON || format == FORMAT_CSV))
		top = UINT_MAX;
	if (top)
		hottest_view(&table->view, top, compared);
	vec_for_each(note, &archive->notes) {
		say("%s", *note);
		vec_push(&table->summary.notes, str_dup(*note));
	}
	err = table_open(table);
	if (!err)
		archive_each(archive, emit, table);
	return table_close(table, err);
}

static int report_main(int argc, char *const *argv)
{
	struct options options = { .output.format = FORMAT_UNSET };
	struct table table = { .view = { .tool = "report", .kind = RECORD_STACK } };
	struct archive archive = {};
	string_vec paths = {};
	int err = command_parse(&report_command, &options, &paths, argc, argv);

	table.options = options.output;
	err = err ?: output_choose(&table.output, &options.output);
	err = err ?: read_files(&archive, &options, &paths);
	err = err ?: write_report(&archive, &options, &table);
	archive_free(&archive);
	strings_free(&paths);
	return MIN(err, 0);
}

const struct command report_command = {
	.name = "report",
	.help = { .summary = "rank, convert, merge or compare folded and pprof files",
		  .operands = "FILE...",
		  .cost = "needs no privileges. Each file is read whole, up to 1 GiB.",
		  .examples = examples },
	.opts = opts,
	.main = report_main,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cmd/table.h"

const struct opt table_opts[] = {
	OPT_CHOICE(0, "format", "FORMAT", struct output_options, format, output_format_names,
		   "text, json or csv"),
	OPT_FLAG(0, "json", struct output_options, json, "the same as --format json"),
	OPT_TEXT('o', "output", "FILE", struct output_options, path,
		 "write here; without --format, the extension decides"),
	{},
};

int table_open(struct table *table)
{
	struct output *output = &table->output;
	const struct view *view = &table->view;
	int err = output_choose(output, &table->options);

	err = err ?: output_check(output, view);
	err = err ?: output_open(output, table->options.path);
	if (err)
		return err;
	output_start(output, &view, 1);
	output_begin(output, view);
	return 0;
}

void table_add(struct table *table, const void *row)
{
	output_record(&table->output, &table->view, &(struct record){ .row = row });
}

int table_close(struct table *table, int err)
{
	int close_err;

	if (!err) {
		output_end(&table->output, &table->view);
		output_finish(&table->output, &table->summary);
		err = stream_drain(&table->output.stream, -1);
	}
	close_err = output_close(&table->output);
	strings_free(&table->summary.notes);
	return err ? err : close_err;
}

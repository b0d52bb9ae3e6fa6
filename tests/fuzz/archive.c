// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads the input with any of report's readers, and writes what it held as a format or a table. */
#include "tests/fuzz/fuzz.h"

#include "common/out/hottest.h"
#include "common/profile/archive.h"
#include "common/profile/query.h"

static struct view view;

static void emit(void *output, const struct record *record)
{
	output_record(output, &view, record);
}

static void write_as(struct archive *archive, enum format format, size_t choice)
{
	struct stack_query query = { .callers = choice % 7 == 1 ? "main" : NULL,
				     .callees = choice % 7 == 2 ? "main" : NULL,
				     .call_tree = choice % 7 == 3,
				     .grouping = choice % 7 < 3 ? 0 : choice % 4 };
	const struct view *views[] = { &view };
	struct output output = {};

	view = (struct view){ .tool = "report",
			      .kind = RECORD_STACK,
			      .unit = archive->unit,
			      .query = &query,
			      .sample_type = archive->counts };
	if (format == FORMAT_PROM) {
		hottest_view(&view, 10, archive->compared);
		format = FORMAT_TEXT;
	}
	output_choose(&output, &(struct output_options){ .format = format });
	output_start(&output, views, 1);
	output_begin(&output, &view);
	archive_each(archive, emit, &output);
	output_end(&output, &view);
	output_finish(&output, &(struct summary){});
	REQUIRE(format == FORMAT_PPROF || format == FORMAT_PERFETTO ||
		!strchr(buf_str(&output.stream.pending), '\033'));
	output_close(&output);
	query_free(&query);
}

static void read_as(const uint8_t *data, size_t size, enum input_format format)
{
	struct archive archive = { .format = format,
				   .folded_scale = 1,
				   .keeps_times = size % 5 == 0 };
	struct buf file = {};

	buf_add(&file, data, size);
	if (!archive_add_file(&archive, "input", &file)) {
		archive_finish(&archive);
		write_as(&archive, size % FORMAT_UNSET, size / FORMAT_UNSET);
	}
	archive_free(&archive);
	buf_free(&file);
}

/* --input-format lets any reader meet any input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as(data, size, INPUT_AUTO);
	read_as(data, size, 1 + size % INPUT_PPROF);
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reads the input as folded stacks or pprof, and writes what it held in one of the formats. */
#include "tests/fuzz/fuzz.h"

#include "common/out/archive.h"
#include "common/out/hottest.h"

static struct view view;

static void emit(void *output, const struct stack *stack)
{
	output_record(output, &view, &(struct record){ .stack = stack });
}

static void write_as(struct archive *archive, enum format format)
{
	const struct view *views[] = { &view };
	struct output output = {};

	view = (struct view){ .tool = "report", .kind = RECORD_STACK, .unit = archive->unit };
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
	REQUIRE(format == FORMAT_PPROF || !strchr(buf_str(&output.stream.pending), '\033'));
	output_close(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct archive archive = { .folded_scale = 1 };
	struct buf file = {};

	buf_add(&file, data, size);
	if (!archive_add_file(&archive, "input", &file))
		write_as(&archive, size % FORMAT_UNSET);
	archive_free(&archive);
	buf_free(&file);
	return 0;
}

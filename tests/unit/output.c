// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/out/output.h"
#include "common/profile/archive.h"
#include "common/record/cell.h"

struct row {
	char comm[4];
	s32 error;
	struct words args;
};

static const struct column columns[] = {
	COLUMN(struct row, comm, COL_CHARS, "comm", "COMM", -6),
	COLUMN(struct row, error, COL_ERROR, "error", "ERR", 7),
	COLUMN(struct row, args, COL_WORDS, "args", "ARGS", 0),
	{},
};

/* Writes one report, and returns it without the records that start and end it in JSON. */
static struct buf render(enum format format, const struct view *view, const struct record *records,
			 size_t count)
{
	struct output output = {};
	struct buf text = {};

	output_choose(&output, &(struct output_options){ .format = format });
	output_start(&output, &view, 1);
	if (format == FORMAT_JSON)
		output.stream.pending.len = 0;
	output_begin(&output, view);
	for (size_t i = 0; i < count; i++)
		output_record(&output, view, &records[i]);
	output_end(&output, view);
	if (format != FORMAT_JSON)
		output_finish(&output, &(struct summary){});
	buf_add(&text, output.stream.pending.data, output.stream.pending.len);
	output_close(&output);
	return text;
}

TEST(one_schema_gives_text_json_and_csv)
{
	const struct view view = { .tool = "t", .kind = RECORD_ROW, .columns = columns };
	const struct row rows[] = { { { 'f', 'u', 'l', 'l' }, ENOENT, { "a b\0c", 6 } },
				    { "é", 0, { "=x", 2 } } };
	const struct record records[] = { { &rows[0] }, { &rows[1] } };
	struct buf text = render(FORMAT_TEXT, &view, records, 2);

	assert_buf(&text, "COMM       ERR ARGS\n"
			  "full    ENOENT 'a b' c\n"
			  "é            - =x\n");
	text = render(FORMAT_JSON, &view, records, 2);
	assert_buf(
		&text,
		"{\"type\":\"row\",\"comm\":\"full\",\"error\":\"ENOENT\",\"args\":[\"a b\",\"c\"]}\n"
		"{\"type\":\"row\",\"comm\":\"é\",\"error\":null,\"args\":[\"=x\"]}\n");
	text = render(FORMAT_CSV, &view, records, 2);
	assert_buf(&text, "comm,error,args\nfull,ENOENT,'a b' c\né,,'=x\n");
}

TEST(a_histogram_has_bccs_layout)
{
	const struct view view = { .tool = "t", .kind = RECORD_HIST, .unit = UNIT_NS };
	struct hist hist = { NS_PER_US, 25, 110000, 5000 };
	struct buf text;

	hist.counts[hist_bucket(2000, NS_PER_US)] = 5;
	hist.counts[hist_bucket(5000, NS_PER_US)] = 20;
	text = render(FORMAT_TEXT, &view, &(struct record){ .hist = &hist }, 1);
	assert_buf(
		&text,
		"\n     usecs               : count     distribution\n"
		"         0 -> 1          : 0        |                                        |\n"
		"         2 -> 3          : 5        |**********                              |\n"
		"         4 -> 7          : 20       |****************************************|\n"
		"count 25, mean 4.40 us, p50 5.00 us, p90 5.00 us, p99 5.00 us, max 5.00 us\n");
	text = render(FORMAT_JSON, &view, &(struct record){ .hist = &hist }, 1);
	assert_non_null(strstr(
		buf_str(&text),
		"[{\"lo\":2000,\"hi\":2125,\"count\":5},{\"lo\":5000,\"hi\":5250,\"count\":20}]"));
	buf_free(&text);
}

TEST(times_and_amounts_are_written_for_people)
{
	struct buf text = {};

	cell_write_time(&text, 1700000000000042999);
	assert_buf(&text, "2023-11-14T22:13:20.000042Z");
	cell_write_amount(&text, 999600, UNIT_NS);
	assert_buf(&text, "1.00 ms");
	cell_write_amount(&text, 3 << 20, UNIT_BYTES);
	assert_buf(&text, "3.00 MiB");
}

static void add_up(void *context, const struct record *record)
{
	const struct stack *stack = record->stack;
	u64 *sums = context;

	sums[0] += stack->value;
	sums[1] += stack->value * (stack->task.user.len + (stack->task.comm != NULL));
}

TEST(stacks_with_any_names_survive_folded_and_pprof)
{
	const struct view view = { .tool = "t", .kind = RECORD_STACK };

	for (int round = 0; round < 400; round++) {
		struct buf names[6] = {}, file;
		struct frame frames[ARRAY_SIZE(names)];
		const struct frame *pointers[ARRAY_SIZE(names)];
		struct stack stacks[ARRAY_SIZE(names)];
		struct record records[ARRAY_SIZE(names)];
		struct archive archive = { .folded_scale = 1 };
		u64 written[2] = {}, read[2] = {};

		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			random_text(&names[i], 12);
			buf_putc(&names[i], 'x');
			frames[i] = (struct frame){ buf_str(&names[i]), "/lib/a.so", "ab12",
						    random_magnitude(32) };
			pointers[i] = &frames[i];
			stacks[i] = (struct stack){ .task = { .comm = frames[i].name,
							      .user = { pointers, i } },
						    .value = 1 + random_magnitude(40) };
			records[i] = (struct record){ .stack = &stacks[i] };
			add_up(written, &records[i]);
		}
		file = render(round % 2 ? FORMAT_FOLDED : FORMAT_PPROF, &view, records,
			      ARRAY_SIZE(records));
		assert_int_equal(archive_add_file(&archive, "file", &file), 0);
		archive_each(&archive, add_up, read);
		assert_memory_equal(read, written, sizeof(read));
		archive_free(&archive);
		buf_free(&file);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			buf_free(&names[i]);
	}
}

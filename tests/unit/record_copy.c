// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Each original is on the heap and freed before its copy is read, so ASan sees what is shared. */
#include "tests/unit/unit.h"

#include "common/record/cell.h"
#include "common/record/copy.h"

static VEC(void *) originals;

static void *borrow(const void *data, size_t size)
{
	vec_push(&originals, mem_dup(data, size));
	return *vec_last(&originals);
}

#define BORROW(type, ...) ((type *)borrow(&(type){ __VA_ARGS__ }, sizeof(type)))

static const char *text(const char *string)
{
	return borrow(string, strlen(string) + 1);
}

static struct record *copy_and_free(const struct view *view, const struct record *record)
{
	struct record *copy = record_copy(view, record);

	vec_for_each(original, &originals)
		free(*original);
	vec_free(&originals);
	return copy;
}

static void assert_cells(const struct view *view, const struct record *record, const char *expected)
{
	struct buf out = {};

	column_for_each(column, view) {
		struct cell cell = cell_read(view, column, record);

		cell_write(&out, &cell);
		buf_putc(&out, '|');
	}
	assert_buf(&out, expected);
}

struct row {
	struct event_header header;
	s32 error;
	const char *path, *absent, *unsplit;
	struct words args;
	struct cell text, number;
	char tail[256];
};

struct switches {
	bool split;
};

static const struct column columns[] = {
	COLUMN(struct row, error, COL_ERROR, "error", NULL, 0),
	COLUMN(struct row, path, COL_STRING, "path", NULL, 0),
	COLUMN(struct row, absent, COL_STRING, "absent", NULL, 0),
	COLUMN(struct row, unsplit, COL_STRING, "unsplit", NULL, 0,
	       SPLIT_IF(struct switches, split)),
	COLUMN(struct row, args, COL_WORDS, "args", NULL, 0),
	COLUMN(struct row, text, COL_CELL, "text", NULL, 0),
	COLUMN(struct row, number, COL_CELL, "number", NULL, 0),
	COLUMN(struct row, tail, COL_CHARS, "tail", NULL, 0),
	COLUMN(struct container_labels, unit, COL_STRING, "unit", NULL, 0, .of_labels = true),
	{},
};

TEST(a_copied_event_owns_its_strings)
{
	struct view view = { .kind = RECORD_EVENT,
			     .columns = columns,
			     .switches = &(struct switches){} };
	struct row row = { .header = { .time = 5, .pid = 7, .comm = "cat" },
			   .error = ENOENT,
			   .path = text("/etc/motd"),
			   .unsplit = (const char *)&view + (1L << 40),
			   .args = { borrow("ls\0-l", 5), 5 },
			   .text = { CELL_TEXT, .text = { borrow("abc", 3), 3 } },
			   .number = { CELL_INT, .sint = -4 },
			   .tail = "end" };
	/* As in a ring buffer, the event stops where its last text does. */
	struct record record = { borrow(&row, offsetof(struct row, tail) + 4), .time = 5,
				 .labels = BORROW(struct container_labels,
						  .unit = text("a.service")) };
	struct record *copy = copy_and_free(&view, &record);

	assert_cells(&view, copy, "ENOENT|/etc/motd|||ls -l|abc|-4|end|a.service|");
	assert_memory_equal(copy->row, &row.header, sizeof(row.header));
	assert_int_equal(copy->time, 5);
	free(copy);
}

static struct frames one_frame(const char *name)
{
	const struct frame *frame =
		BORROW(struct frame, .name = text(name), .module = text("/bin/a"),
		       .file = text("a.c"), .build_id = text("c0de"), .offset = 9);

	return (struct frames){ borrow(&frame, sizeof(void *)), 1 };
}

static void assert_frame(struct frames frames, const char *name)
{
	assert_int_equal(frames.len, 1);
	assert_string_equal(frames.at[0]->name, name);
	assert_string_equal(frames.at[0]->module, "/bin/a");
	assert_string_equal(frames.at[0]->file, "a.c");
	assert_string_equal(frames.at[0]->build_id, "c0de");
	assert_int_equal(frames.at[0]->offset, 9);
}

TEST(a_copied_stack_outlives_its_frames)
{
	struct record record = {
		.hist = BORROW(struct hist, .count = 3),
		.stack =
			BORROW(struct stack,
			       .task = { .comm = text("db"),
					 .user = one_frame("main"),
					 .kernel = one_frame("schedule"),
					 .cut_by = text("depth") },
			       .waker = BORROW(struct task_stack, .interrupt = text("timer"),
					       .kernel = one_frame("wake")),
			       .state = text("sleep"), .container_label = text("web"), .value = 11),
	};
	struct record *copy = copy_and_free(&(struct view){ .kind = RECORD_HIST }, &record);
	const struct stack *stack = copy->stack;

	assert_int_equal(copy->hist->count, 3);
	assert_frame(stack->task.user, "main");
	assert_frame(stack->task.kernel, "schedule");
	assert_frame(stack->waker->kernel, "wake");
	assert_int_equal(stack->waker->user.len, 0);
	assert_string_equal(stack->task.comm, "db");
	assert_string_equal(stack->task.cut_by, "depth");
	assert_string_equal(stack->waker->interrupt, "timer");
	assert_string_equal(stack->state, "sleep");
	assert_string_equal(stack->container_label, "web");
	assert_int_equal(stack->value, 11);
	assert_null(copy->row);
	free(copy);
}

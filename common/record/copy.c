// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A row has no declared size and may point anywhere, so it is copied by its columns, which say
 * where its strings are. Frames are copied rather than pinned: the symbolizer may then forget a
 * file whenever it likes. The same code runs twice, first to measure the block and then to fill it.
 */
#include "common/record/copy.h"

#include "common/record/cell.h"

#define ALIGNMENT sizeof(u64)

struct block {
	char *data; /* zeroed; NULL while measuring */
	size_t used;
};

/* Returns zeroed room, or while measuring, NULL. */
static void *take(struct block *block, size_t size)
{
	void *room = block->data ? block->data + block->used : NULL;

	block->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	return room;
}

/* With `padding` zeros after it. */
static void *copy_bytes(struct block *block, const void *data, size_t size, size_t padding)
{
	void *room = data ? take(block, size + padding) : NULL;

	return room ? memcpy(room, data, size) : NULL;
}

#define copy_value(block, pointer) copy_bytes(block, pointer, sizeof(*(pointer)), 0)

static void own_string(struct block *block, const char **string)
{
	if (*string)
		*string = copy_bytes(block, *string, strlen(*string), 1);
}

_Static_assert(sizeof(struct frame) == 8 * sizeof(u64), "own_frames() must know each string");

static void own_frames(struct block *block, struct frames *frames)
{
	const struct frame **copies = take(block, frames->len * sizeof(void *));

	for (size_t i = 0; i < frames->len; i++) {
		struct frame frame = *frames->at[i];
		const struct frame *copy;

		own_string(block, &frame.name);
		own_string(block, &frame.qualifier);
		own_string(block, &frame.module);
		own_string(block, &frame.file);
		own_string(block, &frame.build_id);
		copy = copy_value(block, &frame);
		if (copies)
			copies[i] = copy;
	}
	frames->at = copies;
}

static void own_task(struct block *block, struct task_stack *task)
{
	own_string(block, &task->comm);
	own_string(block, &task->interrupt);
	own_string(block, &task->cut_by);
	own_frames(block, &task->user);
	own_frames(block, &task->kernel);
}

static const struct stack *copy_stack(struct block *block, struct stack stack)
{
	own_task(block, &stack.task);
	own_string(block, &stack.state);
	own_string(block, &stack.container_label);
	if (stack.waker) {
		struct task_stack waker = *stack.waker;

		own_task(block, &waker);
		stack.waker = copy_value(block, &waker);
	}
	return copy_value(block, &stack);
}

static const struct container_labels *copy_labels(struct block *block,
						  struct container_labels labels)
{
	own_string(block, &labels.container);
	own_string(block, &labels.unit);
	own_string(block, &labels.name);
	own_string(block, &labels.container_name);
	own_string(block, &labels.pod_name);
	own_string(block, &labels.pod_namespace);
	return copy_value(block, &labels);
}

/* Otherwise cell_read() never looks at its member, which may hold anything. */
static bool is_in_row(const struct view *view, const struct column *column,
		      const struct record *record)
{
	if (column->of_labels || (column->null_when_off && !column_is_on(view, column)))
		return false;
	return !record->other || column->role != COLUMN_KEY || column->type == COL_CELL;
}

static void copy_member(struct block *block, const struct view *view, const struct column *column,
			const struct record *record, char *row)
{
	struct cell cell = cell_read(view, column, record);
	const void *value = (const char *)record->row + column->offset;
	size_t size = column->size;
	bool has_text = cell.type == CELL_TEXT || cell.type == CELL_WORDS;

	switch (column->type) {
	case COL_CHARS:
		/* An event may end with its text. */
		size = cell.text.size;
		break;
	case COL_STRING:
	case COL_WORDS:
	case COL_CELL:
		if (!has_text)
			break;
		cell.text.data = copy_bytes(block, cell.text.data, cell.text.size, 1);
		/* A string is the first member of struct words. */
		value = column->type == COL_CELL ? (const void *)&cell : &cell.text;
		break;
	default:
		break;
	}
	if (row)
		memcpy(row + column->offset, value, size);
}

static const void *copy_row(struct block *block, const struct view *view,
			    const struct record *record)
{
	size_t header_size = view->kind == RECORD_EVENT ? sizeof(struct event_header) : 0;
	size_t size = header_size;
	char *row;

	column_for_each(column, view)
		if (!column->of_labels)
			size = MAX(size, column->offset + column->size);
	row = take(block, size);
	if (row)
		memcpy(row, record->row, header_size);
	column_for_each(column, view)
		if (is_in_row(view, column, record))
			copy_member(block, view, column, record, row);
	return row;
}

static void fill(struct block *block, const struct view *view, const struct record *record)
{
	struct record copy = *record, *head = take(block, sizeof(*head));

	copy.hist = copy_value(block, record->hist);
	if (record->row)
		copy.row = copy_row(block, view, record);
	if (record->stack)
		copy.stack = copy_stack(block, *record->stack);
	if (record->labels)
		copy.labels = copy_labels(block, *record->labels);
	if (head)
		*head = copy;
}

struct record *record_copy(const struct view *view, const struct record *record)
{
	struct block block = {};

	if (record->incident)
		return NULL;
	fill(&block, view, record);
	block = (struct block){ mem_zalloc(block.used) };
	fill(&block, view, record);
	return (struct record *)block.data;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Stacks in BCC's multi-line layout. */
#include "common/out/text.h"

#include "common/base/escape.h"
#include "common/profile/flat.h"

struct totals {
	u64 value, count;
};

static void add_text(struct buf *out, const char *text)
{
	escape_text(out, text, strlen(text));
}

static void add_frame(struct buf *out, const struct view *view, const struct frame *frame)
{
	struct buf label = {};

	buf_puts(out, "    ");
	add_text(out, frame_label(&label, frame, view->style.lines));
	buf_free(&label);
	if (view->style.annotated)
		buf_puts(out, frame_formats[frame->kind].suffix);
	if (view->style.offsets && frame_module(frame)) {
		buf_puts(out, " (");
		add_text(out, frame_module(frame));
		if (!frame_formats[frame->kind].is_interpreted)
			buf_printf(out, " 0x%llx", frame->offset);
		buf_putc(out, ')');
	}
	buf_putc(out, '\n');
}

static void add_frames(struct buf *out, const struct view *view, const struct task_stack *task,
		       bool root_first)
{
	struct flat flat = {};

	flat_add_frames(&flat, task, view->style.delimited ? "--" : NULL);
	for (size_t i = 0; i < flat.len; i++)
		add_frame(out, view, &flat.at[root_first ? i : flat.len - 1 - i]);
	vec_free(&flat);
}

void text_write_frames(struct buf *out, const struct view *view, const struct task_stack *task)
{
	add_frames(out, view, task, false);
}

static void add_waker(struct buf *out, const struct task_stack *waker)
{
	buf_printf(out, "    %-16s ", "waker:");
	add_text(out, waker->comm);
	if (waker->tid)
		buf_printf(out, " (%u)", waker->tid);
	buf_putc(out, '\n');
}

static void add_owner(struct buf *out, const struct view *view, const struct stack *stack)
{
	const struct task_stack *task = &stack->task;

	if (!task->comm)
		return;
	buf_printf(out, "    %-16s ", stack->waker ? "target:" : "-");
	add_text(out, task->comm);
	buf_printf(out, " (%u)", view->style.by_thread ? task->tid : task->pid);
	if (stack->container_label) {
		buf_puts(out, " in ");
		add_text(out, stack->container_label);
	}
	if (stack->state)
		buf_printf(out, " [%s%s]", stack->state, stack->ongoing ? ", ongoing" : "");
	buf_putc(out, '\n');
}

void text_collect_stack(struct dict *blocks, const struct view *view, const struct stack *stack)
{
	const struct task_stack *waker = stack->waker;
	struct buf block = {};
	struct totals *totals;

	if (waker && view->style.waker_only) {
		add_owner(&block, view, stack);
		add_frames(&block, view, waker, false);
		add_waker(&block, waker);
	} else {
		if (waker) {
			add_waker(&block, waker);
			add_frames(&block, view, waker, true);
			buf_printf(&block, "    %-16s --\n", "--");
		}
		add_frames(&block, view, &stack->task, false);
		add_owner(&block, view, stack);
	}
	totals = dict_put(blocks, block.data, block.len, sizeof(*totals));
	totals->value += stack->value;
	totals->count += stack->count;
	buf_free(&block);
}

static int compare_blocks(const void *left, const void *right)
{
	const u64 *a = *(u64 *const *)left, *b = *(u64 *const *)right;

	return *a != *b ? COMPARE(*a, *b) : strcmp(dict_key(a), dict_key(b));
}

void text_write_stacks(struct buf *out, const struct view *view, struct dict *blocks)
{
	void **sorted = dict_sorted(blocks, compare_blocks);

	for (size_t i = 0; i < dict_len(blocks); i++) {
		const struct totals *totals = sorted[i];
		const char *block = dict_key(totals);

		if (totals->count)
			buf_printf(out, "%llu bytes in %llu allocations from stack\n%s\n",
				   totals->value, totals->count, block);
		else
			buf_printf(out, "%s        %llu\n\n", block,
				   flat_value(totals->value, view->unit));
	}
	free(sorted);
	dict_free(blocks);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/profile/flat.h"

#include <stdio.h>

#include "common/base/escape.h"

static const char *const state_labels[] = { "[sleep]", "[io]", "[preempted]", "[throttled]" };

bool flat_is_mark(const char *name)
{
	for (size_t i = 0; *name == '[' && i < ARRAY_SIZE(state_labels); i++)
		if (streq(name, state_labels[i]))
			return true;
	return streq(name, "[truncated]") || streq(name, "-") || streq(name, "--");
}

static void add_label(struct flat *flat, const char *name)
{
	if (name)
		vec_push(flat, (struct frame){ .name = name, .kind = FRAME_LABEL });
}

static void add_all(struct flat *flat, const struct frames *frames)
{
	for (size_t i = 0; i < frames->len; i++)
		vec_push(flat, *frames->at[i]);
}

/* By [exec] or [exit], or in a saved profile by the mark that it was saved with. */
static bool explains_itself(const struct frames *user)
{
	for (size_t i = 0; i < MIN(user->len, 2); i++)
		if (user->at[i]->kind == FRAME_LABEL)
			return true;
	return false;
}

void flat_add_frames(struct flat *flat, const struct task_stack *task, const char *delimiter)
{
	if (task->cut_by && !explains_itself(&task->user))
		add_label(flat, "[truncated]");
	add_all(flat, &task->user);
	if (task->user.len && task->kernel.len)
		add_label(flat, delimiter);
	add_all(flat, &task->kernel);
}

static void add_task(struct flat *flat, const struct task_stack *task,
		     const struct stack_style *style)
{
	const char *name = task->comm && !*task->comm ? "[unnamed]" : task->comm;

	/* A thread's states sum to the wall time, which merging its namesakes would multiply. */
	if (name && style->by_thread && style->with_state) {
		snprintf(flat->thread, sizeof(flat->thread), "%s-%u", name, task->tid);
		name = flat->thread;
	}
	add_label(flat, name);
	flat_add_frames(flat, task, style->delimited ? "-" : NULL);
}

static const char *state_label(const char *state)
{
	for (size_t i = 0; state && i < ARRAY_SIZE(state_labels); i++)
		if (after_prefix(state_labels[i] + 1, state))
			return state_labels[i];
	return NULL;
}

void flat_set(struct flat *flat, const struct stack *stack, const struct stack_style *style)
{
	size_t first;

	flat->len = 0;
	add_label(flat, stack->container_label);
	if (style->waker_only && stack->waker) {
		add_task(flat, stack->waker, style);
		add_label(flat, stack->task.comm);
		return;
	}
	add_task(flat, &stack->task, style);
	if (style->with_state || style->annotated)
		add_label(flat, state_label(stack->state));
	if (!stack->waker)
		return;
	/* The waker's stack hangs upside down from the top, so that the two leaves meet. */
	add_label(flat, "--");
	first = flat->len;
	add_task(flat, stack->waker, style);
	for (size_t last = flat->len - 1; first < last; first++, last--) {
		struct frame swapped = flat->at[first];

		flat->at[first] = flat->at[last];
		flat->at[last] = swapped;
	}
}

void flat_set_frames(struct flat *flat, const struct stack *stack, const struct stack_style *style)
{
	flat->len = 0;
	add_label(flat, stack->container_label);
	flat_add_frames(flat, &stack->task, style->delimited ? "-" : NULL);
}

void flat_write(struct buf *out, const struct flat *flat, const struct stack_style *style)
{
	struct buf label = {};

	vec_for_each(frame, flat) {
		if (frame != flat->at)
			buf_putc(out, ';');
		frame_label(&label, frame, style->lines);
		escape_folded(out, label.data, label.len);
		if (style->annotated)
			buf_puts(out, frame_formats[frame->kind].suffix);
	}
	buf_free(&label);
}

const struct task_stack *flat_code_of(const struct stack *stack)
{
	return stack->waker && !stack->task.user.len && !stack->task.kernel.len ? stack->waker
										: &stack->task;
}

u64 flat_value(u64 value, enum unit unit)
{
	return unit == UNIT_NS ? value / NS_PER_US + (value % NS_PER_US >= NS_PER_US / 2) : value;
}

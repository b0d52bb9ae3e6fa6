// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/profile/query.h"

#include "common/record/cell.h"

#define MATCHES_MAX (1 << 18)
#define SIMILAR_MAX 4

enum {
	TESTED = 1,
	FOCUSED = 2,
	IGNORED = 4,
};

static u8 test_name(struct stack_query *query, const char *name)
{
	u8 *result;

	/* A long trace of generated code meets new names for ever. */
	if (dict_len(&query->matches) >= MATCHES_MAX)
		dict_free(&query->matches);
	result = dict_put(&query->matches, name, strlen(name), sizeof(*result));
	if (!*result && query->focus && !regexec(query->focus, name, 0, NULL, 0))
		*result = FOCUSED;
	if (!(*result & TESTED) && query->ignore && !regexec(query->ignore, name, 0, NULL, 0))
		*result |= IGNORED;
	return *result |= TESTED;
}

bool query_keeps(struct stack_query *query, const struct view *view, const struct stack *stack)
{
	u8 result = 0;

	if (!query_filters(query))
		return true;
	flat_set(&query->flat, stack, &view->style);
	vec_for_each(frame, &query->flat) {
		result |= test_name(query, frame->name);
		if (frame->qualifier || (view->style.lines && frame->line))
			result |= test_name(query,
					    frame_label(&query->label, frame, view->style.lines));
	}
	query->offered += stack->value;
	if (result & IGNORED || (query->focus && !(result & FOCUSED)))
		return false;
	query->kept += stack->value;
	return true;
}

/* Makes the first frames of `flat` a task's only ones. */
static void set_frames(struct stack_query *query, struct task_stack *task, size_t count)
{
	query->frames.len = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(&query->frames, &query->flat.at[i]);
	task->user = (struct frames){ query->frames.at, count };
	task->kernel = (struct frames){};
}

/* Calls within a module become one frame. */
static void name_modules(struct stack_query *query, struct task_stack *task)
{
	struct frame *frames;
	size_t count = 0;

	query->flat.len = 0;
	flat_add_frames(&query->flat, task, NULL);
	frames = query->flat.at;
	vec_for_each(frame, &query->flat) {
		const char *name = frame->kind == FRAME_LABEL ? frame->name : frame_module(frame);

		name = name ?: frame->kind == FRAME_KERNEL ? "[kernel]" : "[unknown]";
		if (!count || !streq(frames[count - 1].name, name))
			frames[count++] = (struct frame){ .name = name, .kind = frame->kind };
	}
	set_frames(query, task, count);
}

struct stack query_regroup(struct stack_query *query, const struct stack *stack)
{
	struct stack grouped = *stack;
	const struct task_stack *task = &stack->task;
	u32 id = query->grouping == GROUP_BY_THREAD ? task->tid : task->pid;

	if (query->grouping == GROUP_BY_MODULE) {
		grouped.task = *flat_code_of(stack);
		grouped.waker = NULL;
		name_modules(query, &grouped.task);
	} else if (query->grouping && id) {
		query->label.len = 0;
		if (stack->container_label)
			buf_printf(&query->label, "%s ", stack->container_label);
		buf_printf(&query->label, "%s %u",
			   query->grouping == GROUP_BY_THREAD ? "thread" : "process", id);
		grouped.container_label = buf_str(&query->label);
	}
	return grouped;
}

static void note_similar(struct stack_query *query, const char *name)
{
	vec_for_each(known, &query->similar)
		if (streq(*known, name))
			return;
	vec_push(&query->similar, str_dup(name));
}

static bool is_function(struct stack_query *query, const struct frame *frame)
{
	const char *wanted = query_function(query), *rest = after_prefix(wanted, frame->name);

	if (frame->kind == FRAME_LABEL)
		return false;
	if (!query->has_function && query->similar.len < SIMILAR_MAX &&
	    strcasestr(frame->name, wanted))
		note_similar(query, frame->name);
	return rest && (!*rest || streq(wanted, frame_label(&query->label, frame, false)) ||
			streq(wanted, frame_label(&query->label, frame, true)));
}

struct stack query_neighbours(struct stack_query *query, const struct stack *stack,
			      bool *has_function)
{
	struct stack found = { .value = stack->value, .baseline = stack->baseline };
	const struct frame *before = NULL;
	bool was_function = false;

	*has_function = false;
	query->flat.len = query->frames.len = 0;
	flat_add_frames(&query->flat, flat_code_of(stack), NULL);
	vec_for_each(frame, &query->flat) {
		bool is_wanted = is_function(query, frame);
		const struct frame *other = query->callers ? before : frame;

		if (frame->kind == FRAME_LABEL && streq(frame->name, "-"))
			continue;
		/* Of the labels, only the mark of a cut stands for code. */
		if (other && is_wanted != was_function && is_wanted == !!query->callers &&
		    (other->kind != FRAME_LABEL || streq(other->name, "[truncated]")))
			vec_push(&query->frames, other);
		*has_function |= is_wanted;
		was_function = is_wanted;
		before = frame;
	}
	query->has_function |= *has_function;
	query->has_neighbour |= query->frames.len > 0;
	found.task.user = (struct frames){ query->frames.at, query->frames.len };
	return found;
}

static char *explain_filters(const struct stack_query *query, enum unit unit)
{
	struct buf text = {};

	buf_printf(&text, "%s%s%s kept ", query->focus ? "--focus" : "",
		   query->focus && query->ignore ? " and " : "", query->ignore ? "--ignore" : "");
	if (query->kept)
		buf_printf(&text, "%.2f%%", 100 * (double)query->kept / (double)query->offered);
	else
		buf_puts(&text, "none");
	buf_puts(&text, " of ");
	cell_write_amount(&text, query->offered, unit);
	buf_puts(&text, query->kept ? "; shares are of what was kept" : "");
	return buf_str(&text);
}

static char *explain_no_neighbours(const struct stack_query *query)
{
	struct buf text = {};

	if (query->has_function)
		return str_format("%s has no %s in these stacks", query_function(query),
				  query->callers ? "callers" : "callees");
	buf_printf(&text, "no stack has a function named %s", query_function(query));
	vec_for_each(name, &query->similar)
		buf_printf(&text, "%s%s", name == query->similar.at ? "; similar: " : ", ", *name);
	return buf_str(&text);
}

void query_explain(const struct stack_query *query, enum unit unit, string_vec *notes)
{
	if (query->kept != query->offered)
		vec_push(notes, explain_filters(query, unit));
	if (query_function(query) && !query->has_neighbour)
		vec_push(notes, explain_no_neighbours(query));
}

void query_free(struct stack_query *query)
{
	strings_free(&query->similar);
	dict_free(&query->matches);
	vec_free(&query->flat);
	vec_free(&query->frames);
	buf_free(&query->label);
}

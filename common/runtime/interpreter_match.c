// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Matches an interpreter's frames with the native calls that run them: those of its evaluator.
 *
 * Whether a function is interpreted or compiled changes from one sample to the next. So that a
 * flame graph does not fork there, the frames of compiled code and of the loop over instructions
 * make way for the functions that they run.
 */
#include "common/runtime/interpreter.h"

/* No other function that an evaluator calls is nearly as large. */
#define LOOP_SIZE_MIN (8 << 10)

static struct runtime_file *interpreter_of(const struct location *location)
{
	struct runtime_file *file =
		location->frame.kind == FRAME_NATIVE ? location->module->runtime : NULL;

	return file && file->runtime->unwind ? file : NULL;
}

/* unwind_add_frame() has left a label for it. */
static bool is_compiled(const struct unwound_location *frame)
{
	return frame->location->frame.kind == FRAME_LABEL;
}

/* The first of the interpreter's functions that lead from an evaluator to this frame, or itself. */
static size_t last_below_evaluator(const unwound_vec *native, size_t index)
{
	for (size_t i = index + 1; i < native->len && interpreter_of(native->at[i].location); i++)
		if (unwind_is_evaluator(native->at[i].location))
			return i - 1;
	return index;
}

static bool is_loop(const unwound_vec *native, size_t index)
{
	struct location *location = native->at[index].location;
	const struct runtime_file *file = interpreter_of(location);
	const struct code_range *function;

	if (!file || file->runtime->evaluator_is_loop || index + 1 == native->len ||
	    unwind_is_evaluator(location) || !unwind_is_evaluator(native->at[index + 1].location))
		return false;
	function = unwind_table_function(&location->module->table, location->frame.offset);
	return function && function->end - function->start >= LOOP_SIZE_MIN;
}

static void fold_native(struct unwind *unwind)
{
	unwound_vec *native = &unwind->native;
	size_t kept = 0;

	for (size_t i = 0; i < native->len; i++) {
		struct unwound_location frame = native->at[i];
		const struct location *caller =
			i + 1 < native->len ? native->at[i + 1].location : NULL;
		const struct runtime_file *file = caller ? interpreter_of(caller) : NULL;

		if (is_compiled(&frame) && file && file->runtime->evaluator_is_loop) {
			/* It has jumped there, so the frame is still its own. */
			frame.location = symbolizer_native(unwind->symbolizer, caller->module,
							   file->evaluator);
		} else if (is_compiled(&frame) && file) {
			i = last_below_evaluator(native, i);
			continue;
		} else if (is_loop(native, i) ||
			   (is_compiled(&frame) && caller && is_compiled(&native->at[i + 1]))) {
			continue;
		}
		native->at[kept++] = frame;
	}
	native->len = kept;
}

static size_t count_evaluators(const unwound_vec *native)
{
	size_t count = 0;

	vec_for_each(frame, native)
		count += unwind_is_evaluator(frame->location);
	return count;
}

/*
 * Runs with ANCHOR_UNKNOWN are dealt out from the leaf. While a call begins or ends, the lists
 * disagree there, which would move every run; so their numbers are made equal at that end.
 */
static void match_runs(unwound_vec *interpreted, size_t runs, size_t evaluators)
{
	size_t len = interpreted->len, idle = evaluators > runs ? evaluators - runs : 0;

	for (size_t i = 0; runs > evaluators; i++) {
		if (interpreted->at[i].sp == ANCHOR_UNKNOWN)
			interpreted->at[i].sp = --runs ? 0 : ANCHOR_LEAF;
	}
	for (size_t i = 0; i < idle; i++)
		vec_push(interpreted, (struct unwound_location){});
	memmove(interpreted->at + idle, interpreted->at, len * sizeof(*interpreted->at));
	for (size_t i = 0; i < idle; i++)
		interpreted->at[i] = (struct unwound_location){ NULL, ANCHOR_UNKNOWN };
}

/* Whether generated code has the frame that is an evaluator's: a frame pointer led past that. */
static bool skips_evaluator(const struct unwind *unwind)
{
	const unwound_vec *native = &unwind->native;

	for (size_t i = 0; unwind->has_other_code && i + 1 < native->len; i++) {
		if (native->at[i].location->frame.kind != FRAME_JIT)
			continue;
		vec_for_each(frame, &unwind->interpreted)
			if (frame->sp >= native->at[i].sp && frame->sp < native->at[i + 1].sp)
				return true;
	}
	return false;
}

/* Returns whether frames are missing. With no name at all, the list is not believed. */
static bool judge_list(struct unwind *unwind)
{
	struct runtime_file *file = NULL;
	bool has_name = false;

	vec_for_each(frame, &unwind->interpreted)
		has_name |= frame->location && !interpreter_is_unknown(frame->location);
	vec_for_each(frame, &unwind->native)
		if (!file && interpreter_of(frame->location) &&
		    unwind_is_evaluator(frame->location))
			file = interpreter_of(frame->location);
	if (!has_name)
		unwind->interpreted.len = 0;
	if (!file)
		return has_name && unwind->in_doubt;
	file->stacks += unwind->has_list;
	file->doubted_stacks += unwind->has_list && (unwind->in_doubt || !has_name);
	return unwind->in_doubt || !has_name;
}

enum stack_end interpreter_match_frames(struct unwind *unwind, enum stack_end end)
{
	size_t runs = 0, evaluators;
	bool lacks_frames;

	fold_native(unwind);
	/* BPF reads no list for such a stack, and the others have theirs cut. */
	if (end == END_TABLE_PENDING || end == END_DEPTH || end == END_WOKE || end == END_COMPAT)
		return end;
	lacks_frames = judge_list(unwind);
	vec_for_each(frame, &unwind->interpreted)
		runs += frame->sp == ANCHOR_UNKNOWN;
	evaluators = runs ? count_evaluators(&unwind->native) : 0;
	/* No table marks a fiber's root, but it is the interpreter's, and below all of its calls.
	 */
	if ((end == END_BAD_ADDRESS || end == END_NO_TABLE) && runs && evaluators >= runs &&
	    interpreter_of(vec_last(&unwind->native)->location))
		end = END_COMPLETE;
	if (end != END_COMPLETE)
		return end;
	if (runs)
		match_runs(&unwind->interpreted, runs, evaluators);
	if (lacks_frames)
		return END_UNREAD_RUNTIME;
	return skips_evaluator(unwind) ? END_MAY_SKIP : end;
}

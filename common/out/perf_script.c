// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Timed stacks as `perf script -F +pid` prints them: a heading, a line for each frame from the
 * leaf, and an empty line. Its readers match lines by pattern, so whatever in a name could pass
 * for the next field is escaped. Losses and notes are comments.
 */
#include "common/out/sink.h"

#include <ctype.h>

#include "common/base/escape.h"
#include "common/profile/flat.h"
#include "common/record/cell.h"

struct script {
	struct flat flat;
	struct buf label, escaped;
};

static const char *escaped(struct script *script, const char *text)
{
	script->escaped.len = 0;
	escape_text(&script->escaped, text, strlen(text));
	return buf_str(&script->escaped);
}

/* It must not start a comment or a frame, and a number after a space would be taken for the pid. */
static void write_comm(struct buf *out, const char *comm)
{
	for (const char *at = comm; *at; at++) {
		if (at == comm ? *at == '#' || *at == ' ' : *at == ' ' && isdigit((u8)at[1]))
			buf_printf(out, "\\x%02x", *at);
		else
			buf_putc(out, *at);
	}
}

static void write_frame(struct buf *out, struct script *script, const struct frame *frame,
			bool with_line)
{
	const char *module = frame_formats[frame->kind].mapping ?: frame->module ?: "[unknown]";
	const char *name = escaped(script, frame_label(&script->label, frame, with_line));

	/* Readers drop the last offset, and that of a frame with no symbol is its name. */
	buf_printf(out, "\t%16llx %s%s (", frame->offset, name, strstr(name, "+0x") ? "+0x0" : "");
	for (const char *at = escaped(script, module); *at; at++) {
		if (*at == ' ')
			buf_puts(out, "\\x20");
		else
			buf_putc(out, *at);
	}
	buf_puts(out, ")\n");
}

static const char *event_of(const struct view *view, const struct stack *stack)
{
	return stack_is_wait(view, stack) ? "offcpu-time" : view->sample_type ?: "cpu-clock";
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	const struct stack *stack = record->stack;
	const struct task_stack *task = &stack->task;
	struct script *script = output->state;
	struct buf *out = sink_buf(output);

	write_comm(out, escaped(script, task->comm && *task->comm ? task->comm : "[unnamed]"));
	buf_printf(out, "  %u/%u [%03u] ", task->pid, task->tid, stack->cpu);
	cell_write_scaled(out, record->time, NS_PER_SEC, 6);
	buf_printf(out, ": %10llu %s:\n", stack->value * (view->period_ns ?: 1),
		   escaped(script, event_of(view, stack)));
	flat_set_frames(&script->flat, stack, &view->style);
	for (size_t i = script->flat.len; i--;)
		write_frame(out, script, &script->flat.at[i], view->style.lines);
	buf_putc(out, '\n');
}

static void losses(struct output *output, const u64 lost_by[LOSS_REASONS], u64 total)
{
	buf_printf(sink_buf(output), "# [lost events] %llu\n", total);
}

static void finish(struct output *output, const struct summary *summary)
{
	output_losses(output, summary->lost_by);
	vec_for_each(note, &summary->notes)
		buf_printf(sink_buf(output), "# %s\n", escaped(output->state, *note));
}

static void release(struct output *output)
{
	struct script *script = output->state;

	vec_free(&script->flat);
	buf_free(&script->label);
	buf_free(&script->escaped);
}

const struct sink perf_script_sink = {
	.kinds = KIND(RECORD_STACK),
	.one_view = true,
	.needs_times = true,
	.state_size = sizeof(struct script),
	.record = record,
	.losses = losses,
	.finish = finish,
	.release = release,
};

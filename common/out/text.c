// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Text: aligned columns here, histograms and stacks in files of their own. */
#include "common/out/text.h"

#include <sys/ioctl.h>

#include "common/base/escape.h"
#include "common/record/cell.h"

#define CLEAR_SCREEN "\033[H\033[2J"

struct text {
	struct buf value, escaped;
	struct dict stacks;
	bool has_header;
	struct winsize screen; /* zero unless the report is drawn over the last */
	u32 lines;
};

static bool is_shown(const struct view *view, const struct column *column)
{
	return column->title && column_is_on(view, column);
}

static void write_value(struct output *output, const struct view *view, const struct column *column,
			const struct record *record)
{
	struct text *text = output->state;
	struct cell cell = cell_read(view, column, record);

	if (column->type == COL_REPORT_CLOCK)
		cell_write_clock(&text->value, output->report_time);
	else if (cell.type == CELL_NULL)
		buf_puts(&text->value, *column->title ? "-" : "");
	else if (column->type == COL_CLOCK)
		cell_write_clock(&text->value, cell.uint + output->realtime_offset);
	else if (column->type == COL_ELAPSED)
		cell_write_scaled(&text->value, cell.uint - MIN(cell.uint, output->started),
				  NS_PER_SEC, column->decimals ? column->decimals : 3);
	else if (column->type == COL_OCTAL)
		buf_printf(&text->value, "%0*llo", abs(column->width), cell.uint);
	else if (column->per && cell.type == CELL_UINT)
		cell_write_scaled(&text->value, cell.uint, column->per, column->decimals);
	else
		cell_write(&text->value, &cell);
}

/* A line that wrapped would scroll the top of the report away. */
static void fit_to_screen(struct buf *out, size_t line, size_t columns)
{
	size_t at = line + utf8_prefix(buf_str(out) + line, columns - 1);
	if (utf8_length(out->data + at, out->len - at) > 1) {
		out->len = at;
		buf_putc(out, '>');
	}
}

static bool screen_is_full(struct text *text)
{
	return text->screen.ws_row && ++text->lines >= text->screen.ws_row;
}

static void end_line(struct output *output, size_t line)
{
	const struct text *text = output->state;

	if (text->screen.ws_col)
		fit_to_screen(sink_buf(output), line, text->screen.ws_col);
	buf_putc(sink_buf(output), '\n');
}

/* The header if there is no record; none if every title is empty. */
static void write_line(struct output *output, const struct view *view, const struct record *record)
{
	struct text *text = output->state;
	struct buf *out = sink_buf(output);
	size_t line = out->len, owed = 0;

	if (screen_is_full(text))
		return;
	column_for_each(column, view) {
		size_t length, padding;

		if (!is_shown(view, column))
			continue;
		text->value.len = text->escaped.len = 0;
		if (record)
			write_value(output, view, column, record);
		else
			buf_puts(&text->value, column->title);
		escape_text(&text->escaped, text->value.data, text->value.len);
		length = utf8_length(text->escaped.data, text->escaped.len);
		padding = MAX((size_t)abs(column->width), length) - length;
		/* Spaces are written only once something follows them. */
		owed += column->width > 0 ? padding : 0;
		if (length) {
			buf_fill(out, ' ', owed);
			buf_add(out, text->escaped.data, text->escaped.len);
			owed = 0;
		}
		owed += (length || *column->title) + (column->width < 0 ? padding : 0);
	}
	if (record || out->len > line)
		end_line(output, line);
}

static bool is_one_table(const struct output *output, const struct view *view)
{
	return view->running && output->nr_views == 1;
}

static void start(struct output *output, const struct view *const *views)
{
	for (size_t i = 0; i < output->nr_views; i++)
		if (views[i]->kind == RECORD_EVENT || is_one_table(output, views[i]))
			write_line(output, views[i], NULL);
}

static bool can_redraw(const struct output *output)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return output->stream.terminal && !(no_color && *no_color) &&
	       !(terminal && streq(terminal, "dumb"));
}

static void begin(struct output *output, const struct view *view)
{
	struct text *text = output->state;
	struct buf *out = sink_buf(output);

	text->has_header = is_one_table(output, view);
	if (text->has_header)
		return;
	text->lines = view->timestamp;
	if (view->redraw && can_redraw(output)) {
		ioctl(output->stream.fd, TIOCGWINSZ, &text->screen);
		buf_puts(out, CLEAR_SCREEN);
	} else if (output->periodic || view->kind == RECORD_HIST || view->has_extra_table ||
		   output->nr_views > 1) {
		buf_putc(out, '\n');
	}
	if (output->nr_views > 1)
		buf_printf(out, "%s:\n", view->tool);
	if (view->timestamp) {
		cell_write_clock(out, output->report_time);
		buf_putc(out, '\n');
	}
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	struct text *text = output->state;

	if (view->kind == RECORD_INCIDENT) {
		text_write_incident(sink_buf(output), record->incident);
	} else if (view->kind == RECORD_HIST) {
		text_write_hist(sink_buf(output), view, record);
	} else if (view->kind == RECORD_STACK) {
		text_collect_stack(&text->stacks, view, record->stack);
	} else if (!view->text_is_remarks) {
		if (view->kind == RECORD_ROW && !text->has_header)
			write_line(output, view, NULL);
		text->has_header = true;
		write_line(output, view, record);
		if (record->stack) {
			text_write_frames(sink_buf(output), view, &record->stack->task);
			buf_putc(sink_buf(output), '\n');
		}
	}
}

static void remark(struct output *output, const char *words)
{
	size_t line = sink_buf(output)->len;

	if (screen_is_full(output->state))
		return;
	escape_text(sink_buf(output), words, strlen(words));
	end_line(output, line);
}

static void end(struct output *output, const struct view *view)
{
	struct text *text = output->state;

	text_write_stacks(sink_buf(output), view, &text->stacks);
	text->screen = (struct winsize){};
}

/* A stream's lines are all events, so its losses are on stderr alone. */
static void losses(struct output *output, const u64 lost_by[LOSS_REASONS], u64 total)
{
	if (output->periodic)
		buf_printf(sink_buf(output), "(lost %llu event%s)\n", total, plural(total));
}

static void release(struct output *output)
{
	struct text *text = output->state;

	buf_free(&text->value);
	buf_free(&text->escaped);
	dict_free(&text->stacks);
}

const struct sink text_sink = {
	.kinds = ALL_KINDS,
	.state_size = sizeof(struct text),
	.start = start,
	.begin = begin,
	.record = record,
	.remark = remark,
	.end = end,
	.losses = losses,
	.release = release,
};

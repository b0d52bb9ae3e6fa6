// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The interactive flame graph: one page, with the profile as JSON and the scripts of flame/ to draw
 * it. The long lists are flat arrays of numbers, whose fields flame/profile.js names.
 */
#include "common/out/flame.h"

#include "common/base/escape.h"
#include "common/out/page.h"
#include "common/record/cell.h"

PAGE_PART(flame_style, "flame.css.gz");
PAGE_PART(flame_body, "flame.html.gz");
PAGE_PART(flame_script, "flame.js.gz");

#define UNUSED (~0U)

/* What is written, and the index in the page of each path and stack, or else UNUSED. */
struct page {
	struct buf *out;
	struct flame *flame;
	u32 *paths, *stacks;
};

static void record(struct output *output, const struct view *view, const struct record *record)
{
	struct flame *flame = output->state;

	flame->profile.by_module = flame->profile.by_line = true;
	flame_samples_add(&flame->samples, record->stack, flame_add(flame, view, record->stack),
			  view->timed ? &record->time : NULL);
}

/* A JSON string that cannot end the script element around it, and a comma. */
static void write_string(struct buf *out, const char *text)
{
	struct buf escaped = {}, json = {};

	escape_text(&escaped, text, strlen(text));
	escape_json(&json, buf_str(&escaped), escaped.len);
	for (size_t i = 0; i < json.len; i++) {
		if (json.data[i] == '<')
			buf_puts(out, "\\u003c");
		else
			buf_putc(out, json.data[i]);
	}
	buf_putc(out, ',');
	buf_free(&escaped);
	buf_free(&json);
}

static void write_number(struct buf *out, u64 number)
{
	buf_u64(out, number);
	buf_putc(out, ',');
}

static void end_list(struct buf *out)
{
	out->len -= out->data[out->len - 1] == ',';
	buf_puts(out, "],\n");
}

static void write_kinds(struct buf *out)
{
	buf_puts(out, "\"kinds\":[");
	for (int kind = 0; kind < FRAME_KINDS; kind++) {
		const struct frame_colour *colour = &frame_formats[kind].colour;
		bool is_runtime = kind == FRAME_JIT || frame_formats[kind].is_interpreted;

		buf_printf(out, "{\"name\":\"%s\",\"hue\":%d,\"saturation\":%d,\"role\":\"%s\"},",
			   colour->name, colour->hue, colour->saturation,
			   is_runtime ? "runtime" : frame_formats[kind].name);
	}
	end_list(out);
}

static size_t string_index(struct dict *strings, const char *text)
{
	return dict_index(dict_put(strings, text, strlen(text), 0));
}

static void write_locations(struct buf *out, const struct profile *profile)
{
	const struct function *function;
	struct dict strings = {};
	const void *string;

	buf_puts(out, "\"locations\":[");
	dict_for_each(function, &profile->functions) {
		write_number(out, string_index(&strings, function->name));
		write_number(out, function->kind);
		write_number(out, string_index(&strings, function->module));
		write_number(out, string_index(&strings, function->file));
		write_number(out, function->line);
	}
	end_list(out);
	buf_puts(out, "\"strings\":[");
	dict_for_each(string, &strings)
		write_string(out, dict_key(string));
	end_list(out);
	dict_free(&strings);
}

/* Each is how many frames it shares with the last one, how many more it has, and those. */
static void write_paths(struct page *page)
{
	struct profile *profile = &page->flame->profile;
	struct path **paths = profile_sorted(profile);

	buf_puts(page->out, "\"paths\":[");
	for (size_t i = 0; i < dict_len(&profile->paths); i++) {
		size_t shared = profile_paths_shared(i ? paths[i - 1] : NULL, paths[i]);

		page->paths[dict_index(paths[i])] = i;
		write_number(page->out, shared);
		write_number(page->out, path_depth(paths[i]) - shared);
		for (size_t level = shared; level < path_depth(paths[i]); level++)
			write_number(page->out, path_index(paths[i], level));
	}
	end_list(page->out);
	free(paths);
}

/* The two sides of a comparison share names, and not ids. */
static void write_tasks(struct buf *out, const struct flame *flame)
{
	bool has_ids = !flame->profile.compared;
	const struct flame_task *task;

	buf_puts(out, "\"tasks\":[");
	dict_for_each(task, &flame->samples.tasks) {
		buf_puts(out, "{\"name\":");
		write_string(out, task->name);
		buf_printf(out, "\"pid\":%u,\"tid\":%u},", has_ids ? task->pid : 0,
			   has_ids ? task->tid : 0);
	}
	end_list(out);
}

static void write_stacks(struct page *page)
{
	const struct flame_samples *samples = &page->flame->samples;
	const struct flame_stack *stack;
	u32 count = 0;

	buf_puts(page->out, "\"stacks\":[");
	dict_for_each(stack, &samples->stacks) {
		const struct flame_task *task = samples->tasks.values.at[stack->task];

		page->stacks[dict_index(stack)] = task->left_out ? UNUSED : count++;
		if (task->left_out)
			continue;
		write_number(page->out, page->paths[stack->path]);
		write_number(page->out, stack->task);
		write_number(page->out, stack->values[SIDE_NOW]);
		write_number(page->out, stack->values[SIDE_BASELINE]);
	}
	end_list(page->out);
}

static void write_samples(struct page *page)
{
	u64 cell = 0;

	buf_puts(page->out, "\"samples\":[");
	vec_for_each(sample, &page->flame->samples.timed) {
		if (page->stacks[sample->stack] == UNUSED)
			continue;
		write_number(page->out, sample->cell - cell);
		write_number(page->out, page->stacks[sample->stack]);
		write_number(page->out, sample->value);
		cell = sample->cell;
	}
	end_list(page->out);
}

static void write_caption(struct buf *out, const struct output *output,
			  const struct summary *summary)
{
	const struct flame *flame = output->state;
	string_vec lines = {};
	struct buf totals = {};

	flame_caption(output, summary, &lines);
	buf_puts(&totals, lines.at[0]);
	if (flame->samples.timed.len && flame->samples.doubled) {
		buf_puts(&totals, "; times are coarsened to ");
		cell_write_amount(&totals, flame_cell_ns(&flame->samples), UNIT_NS);
	}
	buf_puts(out, "\"caption\":[");
	vec_for_each(line, &lines)
		write_string(out, line == lines.at ? buf_str(&totals) : *line);
	end_list(out);
	strings_free(&lines);
	buf_free(&totals);
}

void flame_write_page(struct buf *out, struct output *output, const struct summary *summary)
{
	struct flame *flame = output->state;
	struct flame_samples *samples = &flame->samples;
	struct page page = { out, flame, mem_zalloc(dict_len(&flame->profile.paths) * sizeof(u32)),
			     mem_zalloc(dict_len(&samples->stacks) * sizeof(u32)) };
	char *title = flame_title(output);

	/* The two sides of a comparison have no time in common. */
	if (flame->profile.compared)
		samples->timed.len = 0;
	flame_samples_finish(samples);
	page_begin(out, title, flame_style);
	page_write_part(out, flame_body);
	buf_puts(out, "<script type=\"application/json\" id=\"profile\">\n{");
	write_caption(out, output, summary);
	write_kinds(out);
	write_locations(out, &flame->profile);
	write_paths(&page);
	write_tasks(out, flame);
	write_stacks(&page);
	write_samples(&page);
	buf_printf(out, "\"cellNs\":%llu,\"cellsPerColumn\":%d,\"startMs\":%llu,",
		   flame_cell_ns(samples), CELLS_PER_COLUMN,
		   output->traced ? (samples->origin + output->realtime_offset) / NS_PER_MS : 0);
	buf_printf(out, "\"unit\":\"%s\",\"compared\":%s}\n</script>\n",
		   unit_name(flame->view->unit), flame->profile.compared ? "true" : "false");
	page_end(out, flame_script);
	free(page.paths);
	free(page.stacks);
	free(title);
}

static void finish(struct output *output, const struct summary *summary)
{
	flame_write_page(sink_buf(output), output, summary);
}

const struct sink html_sink = FLAME_SINK(record, finish);

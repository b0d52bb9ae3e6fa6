// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A flame graph as a picture: no script, and each box's figures in its tooltip. */
#include "common/out/flame.h"

#include <math.h>

#include "common/base/escape.h"
#include "common/out/cell.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW_HEIGHT 16
#define CHARACTER_WIDTH 6.7
#define CAPTION_CHARACTERS 175
#define NARROWEST_BOX 0.1

struct box {
	const struct function *function;
	size_t level;
	u64 left[SIDES], values[SIDES];
};

typedef VEC(struct box) box_vec;

static double pixels(const struct profile *profile, u64 value)
{
	return (double)value * (WIDTH - 2 * MARGIN) / (double)MAX(profile->totals[SIDE_NOW], 1);
}

static void close_boxes(const struct profile *profile, box_vec *open, size_t keep,
			const u64 right[SIDES], box_vec *closed)
{
	while (open->len > keep) {
		struct box box = open->at[--open->len];

		for (int side = 0; side < SIDES; side++)
			box.values[side] = right[side] - box.left[side];
		if (pixels(profile, box.values[SIDE_NOW]) >= NARROWEST_BOX)
			vec_push(closed, box);
	}
}

/* In sorted order, the paths that pass through a box are neighbours. */
static void lay_out(struct profile *profile, box_vec *boxes)
{
	static const struct function all = { .name = "all", .kind = FRAME_LABEL };
	struct path **paths = profile_sorted(profile);
	u64 edge[SIDES] = {};
	box_vec open = {};

	vec_push(&open, (struct box){ .function = &all });
	for (size_t i = 0; i < dict_len(&profile->paths); i++) {
		size_t shared = paths_shared(i ? paths[i - 1] : NULL, paths[i]);

		close_boxes(profile, &open, shared + 1, edge, boxes);
		for (size_t level = shared; level < path_depth(paths[i]); level++)
			vec_push(&open, (struct box){ path_function(profile, paths[i], level),
						      level + 1, .left = { edge[0], edge[1] } });
		for (int side = 0; side < SIDES; side++)
			edge[side] += paths[i]->values[side];
	}
	close_boxes(profile, &open, 0, edge, boxes);
	vec_free(&open);
	free(paths);
}

/* In #rrggbb, as some viewers know no hsl(). */
static void write_colour(struct buf *out, int hue, int saturation, int lightness)
{
	static const int phases[] = { 0, 240, 120 };
	double reach = saturation * MIN(lightness, 100 - lightness) / 100.0;

	buf_putc(out, '#');
	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		double position = (phases[i] + hue) % 360 / 30.0;
		double slope = MAX(-1, MIN(MIN(position - 3, 9 - position), 1));

		buf_printf(out, "%02x", (int)((lightness - reach * slope) * 2.55));
	}
}

static double share(const struct profile *profile, const struct box *box, enum side side)
{
	return 100 * (double)box->values[side] / (double)MAX(profile->totals[side], 1);
}

static void write_fill(struct buf *out, const struct profile *profile, const struct box *box)
{
	const struct flame_colour *colour = &flame_colours[box->function->kind];
	double now = share(profile, box, SIDE_NOW), before = share(profile, box, SIDE_BASELINE);
	u32 hash = 0;

	if (profile->compared) {
		write_colour(out, now > before ? 0 : 215, 85,
			     94 - (int)(34 * fabs(now - before) / MAX(now, before)));
		return;
	}
	for (const char *byte = box->function->name; *byte; byte++)
		hash = hash * 31 + (u8)*byte;
	write_colour(out, colour->hue, colour->saturation, 62 + (int)(hash % 16));
}

/* Escapes as much of the text as fits. */
static void write_fitted(struct buf *out, const char *text, size_t characters)
{
	struct buf inert = {};
	size_t size = 0;

	escape_text(&inert, text, strlen(text));
	if (utf8_length(inert.data, inert.len) > characters) {
		for (size_t seen = 0; (inert.data[size] & 0xc0) == 0x80 || seen++ < characters - 2;)
			size++;
		inert.len = size;
		buf_puts(&inert, "..");
	}
	escape_xml(out, inert.data, inert.len);
	buf_free(&inert);
}

static void write_box(struct buf *out, const struct flame *flame, const struct box *box,
		      size_t floor)
{
	const struct profile *profile = &flame->profile;
	double x = MARGIN + pixels(profile, box->left[SIDE_NOW]);
	double width = pixels(profile, box->values[SIDE_NOW]);
	size_t y = floor - (box->level + 1) * ROW_HEIGHT;
	const char *name = box->function->name;

	buf_puts(out, "<g><title>");
	escape_xml(out, name, strlen(name));
	buf_puts(out, " (");
	write_amount(out, box->values[SIDE_NOW], flame->view->unit);
	buf_printf(out, ", %.2f%%", share(profile, box, SIDE_NOW));
	if (profile->compared)
		buf_printf(out, ", before %.2f%%", share(profile, box, SIDE_BASELINE));
	buf_printf(out, ")</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"",
		   x, y, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1);
	write_fill(out, profile, box);
	buf_puts(out, "\"/>");
	if (width >= 4 * CHARACTER_WIDTH + 4) {
		buf_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + 2, y + ROW_HEIGHT - 5);
		write_fitted(out, name, (size_t)((width - 4) / CHARACTER_WIDTH));
		buf_puts(out, "</text>");
	}
	buf_puts(out, "</g>\n");
}

static void write_legend(struct buf *out, size_t y)
{
	for (int kind = 0; kind < FRAME_KINDS; kind++) {
		const struct flame_colour *colour = &flame_colours[kind];
		int x = MARGIN + kind * 80;

		buf_printf(out, "<rect x=\"%d\" y=\"%zu\" width=\"10\" height=\"10\" fill=\"", x,
			   y - 9);
		write_colour(out, colour->hue, colour->saturation, 68);
		buf_printf(out, "\"/><text x=\"%d\" y=\"%zu\">%s</text>\n", x + 14, y,
			   colour->name);
	}
}

static void finish(struct output *output, const struct summary *summary)
{
	struct flame *flame = output->state;
	struct buf *out = sink_buf(output);
	char *title = flame_title(output);
	size_t levels = 1, y = ROW_HEIGHT + MARGIN, floor;
	string_vec caption = {};
	box_vec boxes = {};

	flame_caption(output, summary, &caption);
	lay_out(&flame->profile, &boxes);
	vec_for_each(box, &boxes)
		levels = MAX(levels, box->level + 1);
	floor = y + (caption.len + 2 + levels) * ROW_HEIGHT;
	buf_printf(out,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
		   "viewBox=\"0 0 %d %zu\" font-family=\"monospace\" font-size=\"11\">\n"
		   "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		   "<text x=\"%d\" y=\"%zu\" font-size=\"16\">",
		   WIDTH, floor + MARGIN, WIDTH, floor + MARGIN, MARGIN, y - 4);
	escape_xml(out, title, strlen(title));
	buf_puts(out, "</text>\n");
	vec_for_each(line, &caption) {
		buf_printf(out, "<text x=\"%d\" y=\"%zu\" fill=\"#555\">", MARGIN, y += ROW_HEIGHT);
		write_fitted(out, *line, CAPTION_CHARACTERS);
		buf_puts(out, "</text>\n");
	}
	if (!flame->profile.compared)
		write_legend(out, y + ROW_HEIGHT);
	vec_for_each(box, &boxes)
		write_box(out, flame, box, floor);
	buf_puts(out, "</svg>\n");
	vec_free(&boxes);
	strings_free(&caption);
	free(title);
}

const struct sink svg_sink = FLAME_SINK(finish);

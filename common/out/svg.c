// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A flame graph as a picture: no script, and each box's figures in its tooltip. Its size is
 * bounded: neighbours that are too thin to see make one box, and so do all frames past the last
 * row.
 */
#include "common/out/flame.h"

#include <math.h>

#include "common/base/escape.h"
#include "common/record/cell.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW_HEIGHT 16
#define CHARACTER_WIDTH 6.7
#define CAPTION_CHARACTERS 175
#define TOOLTIP_CHARACTERS 1000
#define NARROWEST_BOX 0.5
#define ROWS_MAX 1024
#define BOXES_MAX 50000
#define ROWS_ON_A_SCREEN 40 /* a taller graph hangs from its root, so that it opens there */
#define LEAST_POINTS 1.0    /* a smaller change never gets the deepest colour */

static const struct function all = { .name = "all", .kind = FRAME_LABEL };
static const struct function thin = { .name = "[frames too thin to draw]", .kind = FRAME_LABEL };
static const struct function deeper = { .name = "[deeper frames]", .kind = FRAME_LABEL };

struct box {
	const struct function *function;
	size_t level;
	u64 left, values[SIDES];
};

struct open_box {
	struct box box;
	struct box thin; /* its latest children, while they are */
};

struct picture {
	const struct flame *flame;
	VEC(struct open_box) open;
	VEC(struct box) boxes;
	size_t top, rows;
	bool is_cut;
	double largest_change;
};

static void record(struct output *output, const struct view *view, const struct record *record)
{
	flame_add(output->state, view, record->stack);
}

static double pixels(const struct picture *picture, u64 value)
{
	return (double)value * (WIDTH - 2 * MARGIN) /
	       (double)MAX(picture->flame->profile.totals[SIDE_NOW], 1);
}

static double share(const struct picture *picture, const struct box *box, enum side side)
{
	return 100 * (double)box->values[side] /
	       (double)MAX(picture->flame->profile.totals[side], 1);
}

static double change(const struct picture *picture, const struct box *box)
{
	return share(picture, box, SIDE_NOW) - share(picture, box, SIDE_BASELINE);
}

static bool is_visible(const struct picture *picture, const struct box *box)
{
	return pixels(picture, box->values[SIDE_NOW]) >= NARROWEST_BOX;
}

static void keep_box(struct picture *picture, const struct box *box)
{
	if (!is_visible(picture, box))
		return;
	vec_push(&picture->boxes, *box);
	picture->rows = MAX(picture->rows, box->level + 1);
	picture->is_cut |= box->function == &deeper;
	if (box->function != &thin)
		picture->largest_change = MAX(picture->largest_change, fabs(change(picture, box)));
}

static void add_values(struct box *box, const u64 values[SIDES])
{
	for (int side = 0; side < SIDES; side++)
		box->values[side] += values[side];
}

static void close_box(struct picture *picture)
{
	struct open_box child = picture->open.at[--picture->open.len], *parent;

	keep_box(picture, &child.thin);
	keep_box(picture, &child.box);
	if (!picture->open.len)
		return;
	parent = vec_last(&picture->open);
	add_values(&parent->box, child.box.values);
	if (is_visible(picture, &child.box)) {
		keep_box(picture, &parent->thin);
		parent->thin = (struct box){};
		return;
	}
	if (!parent->thin.function)
		parent->thin = (struct box){ &thin, child.box.level, child.box.left };
	add_values(&parent->thin, child.box.values);
}

/* In sorted order, the paths that pass through a box are neighbours. */
static void lay_out(struct picture *picture, struct path **paths, size_t depth_max)
{
	const struct profile *profile = &picture->flame->profile;
	u64 edge = 0;

	picture->boxes.len = picture->rows = 0;
	vec_push(&picture->open, (struct open_box){ { &all } });
	for (size_t i = 0; i < dict_len(&profile->paths); i++) {
		size_t shared = profile_paths_shared(i ? paths[i - 1] : NULL, paths[i]);
		size_t depth = MIN(path_depth(paths[i]), depth_max + 1);

		while (shared < depth_max && picture->open.len > shared + 1)
			close_box(picture);
		for (size_t level = picture->open.len - 1; level < depth; level++)
			vec_push(&picture->open,
				 (struct open_box){
					 { level < depth_max
						   ? path_function(profile, paths[i], level)
						   : &deeper,
					   level + 1, edge } });
		add_values(&vec_last(&picture->open)->box, paths[i]->values);
		edge += paths[i]->values[SIDE_NOW];
	}
	while (picture->open.len)
		close_box(picture);
}

static void lay_out_within_limits(struct picture *picture, struct profile *profile)
{
	struct path **paths = profile_sorted(profile);

	lay_out(picture, paths, ROWS_MAX);
	while (picture->boxes.len > BOXES_MAX)
		lay_out(picture, paths, picture->rows * 3 / 4 - 2);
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

/* From -1, the largest fall, to 1, the largest rise. */
static void write_change_colour(struct buf *out, double part)
{
	double strength = MIN(fabs(part), 1);

	write_colour(out, part > 0 ? 4 : 215, (int)(90 * strength * (2 - strength)),
		     91 - (int)(27 * strength));
}

static void write_fill(struct buf *out, const struct picture *picture, const struct box *box)
{
	const struct frame_colour *colour = &frame_formats[box->function->kind].colour;
	u32 hash = 0;

	for (const char *byte = box->function->name; *byte; byte++)
		hash = hash * 31 + (u8)*byte;
	if (box->function == &thin)
		buf_puts(out, "#e4e7ec");
	else if (picture->flame->profile.compared)
		write_change_colour(out, change(picture, box) / picture->largest_change);
	else
		write_colour(out, colour->hue + (int)(hash % 13), colour->saturation,
			     68 + (int)(hash % 11));
}

/* Escapes as much of the text as fits. */
static void write_fitted(struct buf *out, const char *text, size_t characters)
{
	struct buf escaped = {};
	size_t size = 0;

	escape_text(&escaped, text, strlen(text));
	if (utf8_length(escaped.data, escaped.len) > characters) {
		for (size_t seen = 0;
		     (escaped.data[size] & 0xc0) == 0x80 || seen++ < characters - 2;)
			size++;
		escaped.len = size;
		buf_puts(&escaped, "..");
	}
	escape_xml(out, escaped.data, escaped.len);
	buf_free(&escaped);
}

static void write_box(struct buf *out, const struct picture *picture, const struct box *box)
{
	const struct flame *flame = picture->flame;
	double x = MARGIN + pixels(picture, box->left);
	double width = pixels(picture, box->values[SIDE_NOW]);
	size_t row = picture->rows > ROWS_ON_A_SCREEN ? box->level : picture->rows - 1 - box->level;
	size_t y = picture->top + row * ROW_HEIGHT;
	const char *name = box->function->name;

	buf_puts(out, "<g><title>");
	write_fitted(out, name, TOOLTIP_CHARACTERS);
	buf_puts(out, " (");
	cell_write_amount(out, box->values[SIDE_NOW], flame->view->unit);
	buf_printf(out, ", %.2f%%", share(picture, box, SIDE_NOW));
	if (flame->profile.compared)
		buf_printf(out, ", before %.2f%%, %+.2f points", share(picture, box, SIDE_BASELINE),
			   change(picture, box));
	buf_printf(out, ")</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"",
		   x, y, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1);
	write_fill(out, picture, box);
	buf_puts(out, "\"/>");
	if (width >= 4 * CHARACTER_WIDTH + 4) {
		buf_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + 2, y + ROW_HEIGHT - 5);
		write_fitted(out, name, (size_t)((width - 4) / CHARACTER_WIDTH));
		buf_puts(out, "</text>");
	}
	buf_puts(out, "</g>\n");
}

/* The caller writes the colour between these two. */
static void begin_key(struct buf *out, int x, size_t y)
{
	buf_printf(out, "<rect x=\"%d\" y=\"%zu\" width=\"10\" height=\"10\" fill=\"", x, y - 9);
}

static void end_key(struct buf *out, int x, size_t y)
{
	buf_printf(out, "\"/><text x=\"%d\" y=\"%zu\">", x + 14, y);
}

static void write_legend(struct buf *out, size_t y)
{
	for (int kind = 0, x = MARGIN; kind < FRAME_KINDS; kind++, x += 90) {
		const struct frame_colour *colour = &frame_formats[kind].colour;

		begin_key(out, x, y);
		write_colour(out, colour->hue + 4, colour->saturation, 72);
		end_key(out, x, y);
		buf_printf(out, "%s</text>\n", colour->name);
	}
}

static void write_change_legend(struct buf *out, size_t y, double largest)
{
	for (int half = -2, x = MARGIN; half <= 2; half++, x += 120) {
		begin_key(out, x, y);
		write_change_colour(out, half / 2.0);
		end_key(out, x, y);
		buf_printf(out, "%+.2f points</text>\n", largest * half / 2);
	}
}

static void finish(struct output *output, const struct summary *summary)
{
	struct flame *flame = output->state;
	struct buf *out = sink_buf(output);
	char *title = flame_title(output);
	struct picture picture = { flame, .largest_change = LEAST_POINTS };
	size_t y = ROW_HEIGHT + MARGIN, floor;
	string_vec caption = {};

	flame_caption(output, summary, &caption);
	lay_out_within_limits(&picture, &flame->profile);
	if (picture.is_cut)
		vec_push(&caption,
			 str_format(
				 "Stacks are cut after %zu frames; the html format has them whole",
				 picture.rows - 2));
	picture.top = y + (caption.len + 2) * ROW_HEIGHT;
	floor = picture.top + picture.rows * ROW_HEIGHT;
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
	if (flame->profile.compared)
		write_change_legend(out, y + ROW_HEIGHT, picture.largest_change);
	else
		write_legend(out, y + ROW_HEIGHT);
	vec_for_each(box, &picture.boxes)
		write_box(out, &picture, box);
	buf_puts(out, "</svg>\n");
	vec_free(&picture.boxes);
	vec_free(&picture.open);
	strings_free(&caption);
	free(title);
}

const struct sink svg_sink = FLAME_SINK(record, finish);

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* An incident as one page with no outside references. Its flame graphs are pages within it. */
#include "common/out/sink.h"

#include "common/base/embed.h"
#include "common/base/escape.h"
#include "common/out/incident.h"
#include "common/out/text.h"

#define ROW_HEIGHT 16
#define AXIS_WIDTH 70
#define MAP_WIDTH 640
#define BARS_X (AXIS_WIDTH + MAP_WIDTH + 24)
#define BARS_WIDTH 220

EMBED(incident_head, "common/out/incident.html");

static void write_element(struct buf *out, const char *tag, const char *text)
{
	buf_printf(out, "<%s>", tag);
	escape_xml(out, text, strlen(text));
	buf_printf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

/* For text that is inert already, and whose lines must stay lines. */
static void write_quoted(struct buf *out, const struct buf *text)
{
	for (size_t i = 0; i < text->len; i++) {
		char byte = text->data[i];

		if (byte == '&' || byte == '"' || byte == '<')
			buf_puts(out, byte == '&' ? "&amp;" : byte == '"' ? "&quot;" : "&lt;");
		else
			buf_putc(out, byte);
	}
}

static void write_finding(struct buf *out, const struct finding *finding)
{
	const char *severity = severity_names[finding->severity];

	buf_printf(out, "<article class=\"%s\">\n<b>%s</b> <i>%s</i>\n", severity, severity,
		   finding->kind);
	write_element(out, "h3", finding->title);
	write_element(out, "p", finding->detail);
	if (finding->follows_from)
		buf_printf(out, "<p>It may follow from the %s above.</p>\n", finding->follows_from);
	vec_for_each(command, &finding->next)
		write_element(out, "code", *command);
	buf_puts(out, "</article>\n");
}

/* Row 0 is below 2 us; row N starts at 2^N us. */
static void write_row_range(struct buf *out, int row)
{
	write_amount(out, row ? NS_PER_US << row : 0, UNIT_NS);
	buf_puts(out, " to ");
	write_amount(out, 2 * NS_PER_US << row, UNIT_NS);
}

struct extent {
	u64 totals[HEAT_ROWS], largest_total, largest_cell;
	int low, high;
};

static struct extent measure(const struct latency_figure *figure)
{
	struct extent extent = { .low = HEAT_ROWS };

	vec_for_each(column, &figure->columns) {
		for (int row = 0; row < HEAT_ROWS; row++) {
			if (!column->counts[row])
				continue;
			extent.totals[row] += column->counts[row];
			extent.largest_total = MAX(extent.largest_total, extent.totals[row]);
			extent.largest_cell = MAX(extent.largest_cell, column->counts[row]);
			extent.low = MIN(extent.low, row);
			extent.high = MAX(extent.high, row);
		}
	}
	return extent;
}

/* Shades follow the logarithm, so that one outlier shows beside a million others. */
static void write_cells(struct buf *out, const struct latency_figure *figure,
			const struct extent *extent, int row, int y)
{
	double scale = MAP_WIDTH / (double)MAX(vec_last(&figure->columns)->end_ns, 1);
	u64 start = 0;

	vec_for_each(column, &figure->columns) {
		u64 count = column->counts[row];

		if (count) {
			buf_printf(
				out,
				"<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" opacity=\"%.2f\"><title>%llu of ",
				AXIS_WIDTH + (double)start * scale, y,
				(double)(column->end_ns - start) * scale, ROW_HEIGHT,
				0.15 + 0.85 * (double)log2_floor(count) /
						(double)MAX(log2_floor(extent->largest_cell), 1),
				count);
			write_row_range(out, row);
			buf_printf(out, ", at %.1f s</title></rect>\n",
				   (double)column->end_ns / NS_PER_SEC);
		}
		start = column->end_ns;
	}
}

static void write_figure(struct buf *out, const struct latency_figure *figure)
{
	struct extent extent = measure(figure);
	int bottom = (extent.high - extent.low + 1) * ROW_HEIGHT;

	write_element(out, "h3", figure->title);
	if (!figure->hist.count) {
		buf_puts(out,
			 figure->failed ? "<p>Not traced.</p>\n" : "<p>There were none.</p>\n");
		return;
	}
	buf_printf(out, "<p>count %llu", figure->hist.count);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		buf_printf(out, ", %s ", percentiles[i].name);
		write_amount(out, hist_percentile(&figure->hist, percentiles[i].permille), UNIT_NS);
	}
	buf_puts(out, ", max ");
	write_amount(out, figure->hist.max, UNIT_NS);
	buf_printf(
		out,
		"</p>\n<svg viewBox=\"0 0 1040 %d\" role=\"img\" aria-label=\"Heat map and histogram\">\n<rect class=\"frame\" x=\"%d\" width=\"%d\" height=\"%d\"/>\n",
		bottom + 20, AXIS_WIDTH, MAP_WIDTH, bottom);
	for (int row = extent.high, y = 0; row >= extent.low; row--, y += ROW_HEIGHT) {
		double width =
			BARS_WIDTH * (double)extent.totals[row] / (double)extent.largest_total;

		buf_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">", AXIS_WIDTH - 6,
			   y + 12);
		write_amount(out, row ? NS_PER_US << row : 0, UNIT_NS);
		buf_puts(out, "</text>\n");
		write_cells(out, figure, &extent, row, y);
		buf_printf(
			out,
			"<rect class=\"bar\" x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\"/><text x=\"%.1f\" y=\"%d\">%llu</text>\n",
			BARS_X, y + 1, width, ROW_HEIGHT - 2, BARS_X + width + 4, y + 12,
			extent.totals[row]);
	}
	buf_printf(
		out,
		"<text x=\"%d\" y=\"%d\">0 s</text><text x=\"%d\" y=\"%d\" text-anchor=\"end\">%.1f s</text><text x=\"%d\" y=\"%d\">in all</text>\n</svg>\n",
		AXIS_WIDTH, bottom + 14, AXIS_WIDTH + MAP_WIDTH, bottom + 14,
		(double)vec_last(&figure->columns)->end_ns / NS_PER_SEC, BARS_X, bottom + 14);
}

static void write_section(struct buf *out, const struct incident *incident, enum section section)
{
	struct buf text = {};

	text_write_section(&text, incident, section);
	write_element(out, "h2", section_titles[section]);
	buf_puts(out, "<pre>");
	write_quoted(out, &text);
	buf_puts(out, "</pre>\n");
	buf_free(&text);
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	const struct incident *incident = record->incident;
	struct buf *out = sink_buf(output);

	buf_puts(out, incident_head);
	write_element(out, "title", incident->heading);
	buf_puts(out, "</head>\n<body>\n");
	write_element(out, "h1", incident->heading);
	write_element(out, "h2", "Findings");
	vec_for_each(finding, &incident->findings)
		write_finding(out, *finding);
	if (!incident->findings.len)
		write_element(out, "p", incident->if_no_findings);
	for (int section = 0; section < SECTIONS; section++)
		write_section(out, incident, section);
	if (incident->latencies.len)
		write_element(out, "h2", "Latency over time");
	vec_for_each(figure, &incident->latencies)
		write_figure(out, *figure);
	vec_for_each(flame, &incident->flames) {
		write_element(out, "h2", flame->title);
		buf_printf(out, "<iframe title=\"%s\" srcdoc=\"", flame->title);
		write_quoted(out, &flame->page);
		buf_puts(out, "\"></iframe>\n");
	}
	buf_puts(out, "</body>\n</html>\n");
}

const struct sink incident_page_sink = {
	.kinds = KIND(RECORD_INCIDENT), .one_view = true, .one_report = true, .record = record
};

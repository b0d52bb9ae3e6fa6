// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An incident as one page with no outside references. It is whole without its script, which only
 * copies and reads out values. Its flame graphs are pages within it.
 */
#include "common/out/incident_page.h"

#include <ctype.h>

#include "common/out/flame.h"
#include "common/out/text.h"

/* A thread is idle if it was in interruptible sleep for this much of the window. */
#define IDLE_PERCENT 95

PAGE_PART(incident_style, "incident.css.gz");
PAGE_PART(incident_script, "incident.js.gz");

struct page {
	const struct incident *incident;
	struct buf links, sections;
	struct buf contents; /* of the next section */
	struct buf notes;
	size_t count;
};

/* One without contents is left out. */
static void end_section(struct page *page, const char *title)
{
	if (!page->contents.len)
		return;
	buf_printf(&page->links, "<a href=\"#section%zu\">%s</a>\n", ++page->count, title);
	buf_printf(&page->sections, "<section id=\"section%zu\">\n<h2>%s</h2>\n%s</section>\n",
		   page->count, title, buf_str(&page->contents));
	page->contents.len = 0;
}

static void add_tables(struct page *page, enum section section)
{
	incident_write_tables(&page->contents, page->incident, section);
	end_section(page, incident_section_titles[section]);
}

static void add_charts(struct page *page)
{
	incident_write_charts(&page->contents, page->incident);
	end_section(page, "Latency over time");
	vec_for_each(figure, &page->incident->latencies)
		if (!(*figure)->hist.count)
			buf_printf(&page->notes, "<li>%s: %s, so there is no chart</li>\n",
				   (*figure)->title,
				   (*figure)->failed ? "not traced" : "there were none");
}

static bool is_party(const fact_vec *party, const struct flame_task *task)
{
	const struct cell *pid = fact_named(party, "pid"), *comm = fact_named(party, "comm");

	return (pid && pid->uint == task->pid) || (comm && streq(comm->text.data, task->name));
}

/* A hung thread looks idle, so those that a finding names stay. */
static bool is_idle(const struct incident *incident, const struct flame_task *task, u64 window)
{
	if (!task->asleep || task->asleep < window / 100 * IDLE_PERCENT)
		return false;
	vec_for_each(finding, &incident->findings) {
		if (is_party(&(*finding)->subject, task))
			return false;
		vec_for_each(victim, &(*finding)->victims)
			if (is_party(victim, task))
				return false;
	}
	return true;
}

/* Returns how many there are. */
static size_t leave_out_idle_threads(const struct incident *incident, struct flame *flame,
				     u64 span_ns)
{
	struct flame_task *task;
	u64 window = span_ns / 10 * 9;
	size_t count = 0;

	/* On a slow host the tracer's window falls short of the report's, and the longest sleep
	 * tells it. */
	dict_for_each(task, &flame->samples.tasks)
		window = MAX(window, MIN(task->asleep, span_ns));
	dict_for_each(task, &flame->samples.tasks) {
		if (!task->left_out && is_idle(incident, task, window)) {
			task->left_out = true;
			flame->profile.totals[SIDE_NOW] -= task->value;
		}
		count += task->left_out;
	}
	return count;
}

static void add_flame(struct page *page, const struct flame_figure *figure)
{
	struct summary summary = { .duration_ns = figure->span_ns ?: page->incident->span_ns,
				   .lost_by = { figure->lost } };
	struct flame *flame = figure->output->state;
	size_t idle = leave_out_idle_threads(page->incident, flame, summary.duration_ns);
	struct buf graph = {};

	if (!flame->profile.totals[SIDE_NOW]) {
		buf_printf(&page->notes, "<li>%s: left out, as %s</li>\n", figure->title,
			   idle ? "every thread was idle" : "there were no stacks");
		return;
	}
	if (idle)
		buf_printf(
			&page->contents,
			"<p class=\"aside\">Without %zu idle thread%s, which slept for %d%% of the time or more.</p>\n",
			idle, plural(idle), IDLE_PERCENT);
	figure->output->started =
		page->incident->began_at + figure->start_ns - figure->output->realtime_offset;
	flame_write_page(&graph, figure->output, &summary);
	buf_printf(&page->contents, "<iframe title=\"%s\" srcdoc=\"", figure->title);
	page_write_quoted(&page->contents, &graph);
	buf_puts(&page->contents, "\"></iframe>\n");
	end_section(page, figure->title);
	buf_free(&graph);
}

static void add_sections(struct page *page)
{
	const struct incident *incident = page->incident;

	incident_write_findings(&page->contents, incident);
	end_section(page, "Other findings");
	add_tables(page, SECTION_CHANGES);
	add_tables(page, SECTION_TIME);
	add_charts(page);
	add_tables(page, SECTION_CHECKLIST);
	vec_for_each(flame, &incident->flames)
		add_flame(page, flame);
	incident_write_checks(&page->contents, incident);
	end_section(page, incident_section_titles[SECTION_CHECKS]);
	vec_for_each(note, &incident->notes)
		page_write_element(&page->notes, "li", *note);
	if (page->notes.len)
		buf_printf(&page->contents, "<ul class=\"notes\">\n%s</ul>\n",
			   buf_str(&page->notes));
	end_section(page, "Notes");
}

/* Percent-encoded, so that it can only name a file. */
static void write_timeline_link(struct buf *out, const char *name)
{
	buf_puts(out, "<span>Timeline: <a download href=\"");
	for (const char *byte = name; *byte; byte++)
		buf_printf(out, isalnum((u8)*byte) || strchr("-_.", *byte) ? "%c" : "%%%02X",
			   (u8)*byte);
	buf_puts(out, "\">");
	page_write_text(out, name);
	buf_puts(out, "</a>, which Perfetto opens</span>\n");
}

static void write_recording(struct buf *out, const struct incident *incident)
{
	if (!incident->trigger && !incident->timeline)
		return;
	buf_puts(out, "<p class=\"recording\">");
	if (incident->trigger) {
		buf_puts(out, "<span><b>Trigger</b> at ");
		incident_write_clock(out, incident, incident->trigger_ns, 2);
		buf_puts(out, " UTC: ");
		page_write_text(out, incident->trigger);
		buf_puts(out, "</span>\n");
	}
	if (incident->timeline)
		write_timeline_link(out, incident->timeline);
	buf_puts(out, "</p>\n");
}

static void write_header(struct buf *out, const struct incident *incident)
{
	struct buf text = {};

	buf_puts(out, "<header>\n");
	page_write_element(out, "p", incident->heading);
	text_write_incident(&text, incident);
	buf_puts(out, "<pre hidden>");
	page_write_quoted(out, &text);
	buf_puts(
		out,
		"</pre><button type=\"button\" class=\"copy\" hidden>Copy as text</button>\n</header>\n");
	buf_free(&text);
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	struct page page = { record->incident };
	struct buf *out = sink_buf(output);

	add_sections(&page);
	page_begin(out, page.incident->heading, incident_style);
	write_header(out, page.incident);
	incident_write_verdict(out, page.incident);
	write_recording(out, page.incident);
	buf_printf(out, "<nav aria-label=\"Sections\">\n%s</nav>\n%s", buf_str(&page.links),
		   buf_str(&page.sections));
	page_end(out, incident_script);
	buf_free(&page.links);
	buf_free(&page.sections);
	buf_free(&page.contents);
	buf_free(&page.notes);
}

const struct sink incident_page_sink = {
	.kinds = KIND(RECORD_INCIDENT), .one_view = true, .one_report = true, .record = record
};

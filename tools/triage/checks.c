// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The last section: what was healthy, what could not be checked, what was lost, and the cost. */
#include "tools/triage/triage.h"

#define NOTES_SHOWN 3

static struct line *add_line(struct triage *triage, const char *type, const char *label,
			     const char *text)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_CHECKS, type);

	line->label = label;
	line->text = text;
	return line;
}

static void list_kinds(struct triage *triage, const char *status)
{
	struct buf kinds = {};

	vec_for_each(each, &triage->incident.lines) {
		const struct cell *has = fact_named(&(*each)->facts, "status");

		if (has && streq(has->text.data, status))
			buf_join(&kinds, " ", fact_named(&(*each)->facts, "kind")->text.data);
	}
	if (kinds.len)
		add_line(triage, NULL, status, words(triage, "%s", buf_str(&kinds)));
	buf_free(&kinds);
}

static bool fail_alike(const struct job *a, const struct job *b)
{
	return a && b && a->failure && b->failure && streq(a->failure, b->failure);
}

/* Tools that failed for one reason share a line. */
static void list_skipped(struct triage *triage, int first)
{
	const struct job *job = triage->sources[first].job;
	struct buf names = {};

	for (int id = 0; id < SOURCES; id++) {
		if (!fail_alike(job, triage->sources[id].job))
			continue;
		if (id < first)
			return;
		buf_join(&names, " ", triage->sources[id].job->tool->name);
	}
	if (names.len)
		add_line(triage, NULL, "skipped",
			 words(triage, "%s: %s%s%s", buf_str(&names), job->failure,
			       *job->fix ? "; " : "", job->fix));
	buf_free(&names);
}

static void list_tools(struct triage *triage)
{
	struct buf losses = {};
	bool any_ran = false;

	for (int id = 0; id < SOURCES; id++) {
		const struct source *source = &triage->sources[id];
		struct line *line;

		if (!source->job)
			continue;
		job_lose(source->job, LOSS_MAP_FULL, source->tally.left_out);
		line = add_line(triage, "tool", NULL, NULL);
		fact_text(&line->facts, "name", source->job->tool->name);
		fact_text(&line->facts, "skipped", source->job->failure);
		fact_number(&line->facts, "lost", source->job->lost);
		list_skipped(triage, id);
		any_ran |= !source->job->failure;
		if (source->job->lost)
			buf_join(&losses, ", ",
				 words(triage, "%llu of %s's", source->job->lost,
				       source->job->tool->name));
	}
	if (any_ran)
		add_line(triage, NULL, "lost",
			 losses.len ? words(triage, "events: %s", buf_str(&losses)) : "nothing");
	else
		add_line(
			triage, NULL, "root adds",
			"the unchecked kinds, the process behind each finding, and where time goes");
	buf_free(&losses);
}

static void list_notes(struct triage *triage)
{
	const string_vec *notes = &job_summary(triage->job)->notes;

	for (size_t i = 0; i < MIN(notes->len, NOTES_SHOWN); i++)
		add_line(triage, NULL, i ? "" : "notes", notes->at[i]);
	if (notes->len > NOTES_SHOWN)
		add_line(triage, NULL, "",
			 words(triage, "and %zu more, which --json has", notes->len - NOTES_SHOWN));
}

void write_checks(struct triage *triage)
{
	struct run_cost cost = job_run_cost(triage->job);
	struct line *line;

	list_kinds(triage, "healthy");
	list_kinds(triage, "unchecked");
	list_tools(triage);
	if (triage->pacer.rested_ns)
		add_line(triage, NULL, "sampled",
			 words(triage, "system calls for %.0f%% of the run, to spare a busy host",
			       100 * pacer_coverage(triage)));
	list_notes(triage);
	line = add_line(triage, "cost", "own cost",
			words(triage, "%s of CPU outside its hooks, %s resident, %s in maps",
			      duration(triage, cost.cpu_ns), size(triage, cost.resident_bytes),
			      size(triage, cost.map_bytes)));
	fact_number(&line->facts, "cpu_ns", cost.cpu_ns);
	fact_number(&line->facts, "resident_bytes", cost.resident_bytes);
	fact_number(&line->facts, "map_bytes", cost.map_bytes);
	fact_real(&line->facts, "syscalls_watched_percent",
		  source_ran(triage, FROM_SYSCOUNT) ? 100 * pacer_coverage(triage) : 0);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The last section, after the rules' checks: what was skipped, what was lost, and the cost. */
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

static const char *name_of(struct triage *triage, const struct job *job)
{
	return job->whole_host ? triage_format(triage, "host-wide %s", job->tool->name)
			       : job->tool->name;
}

/* A tool that runs twice is listed once, unless its second job has something of its own to say. */
static const struct job *listed_job(const struct triage *triage, int id)
{
	const struct job *job = triage->sources[id].job;

	if (!job || !job->whole_host || triage->sources[id].losses.lost)
		return job;
	for (int twin = 0; job->failure && twin < id; twin++)
		if (source_ran(triage, twin) && triage->sources[twin].job->tool == job->tool)
			return job;
	return NULL;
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
		if (!fail_alike(job, listed_job(triage, id)))
			continue;
		if (id < first)
			return;
		buf_join(&names, " ", name_of(triage, triage->sources[id].job));
	}
	if (names.len)
		add_line(triage, NULL, "skipped",
			 triage_format(triage, "%s: %s%s%s", buf_str(&names), job->failure,
				       *job->fix ? "; " : "", job->fix));
	buf_free(&names);
}

static void add_loss(struct triage *triage, struct buf *losses, const struct job *job,
		     struct job_losses its)
{
	const char *text;

	if (!its.lost)
		return;
	text = triage_format(triage, "%llu of %s's", its.lost, name_of(triage, job));
	if (losses_are_negligible(its))
		text = triage_format(triage, "%s (too few to matter)", text);
	else if (its.written)
		text = triage_format(triage, "%s (%.3g%%)", text, losses_percent(its));
	buf_join(losses, ", ", text);
}

static void list_tools(struct triage *triage)
{
	struct buf losses = {};
	bool any_ran = false;

	for (int id = 0; id < SOURCES; id++) {
		const struct source *source = &triage->sources[id];
		struct line *line;

		if (!listed_job(triage, id))
			continue;
		line = add_line(triage, "tool", NULL, NULL);
		fact_text(&line->facts, "name", name_of(triage, source->job));
		fact_text(&line->facts, "skipped", source->job->failure);
		fact_number(&line->facts, "lost", source->losses.lost);
		list_skipped(triage, id);
		any_ran |= source->job->bpf && !source->job->failure;
		add_loss(triage, &losses, source->job, source->losses);
	}
	for (int id = 0; id < SOURCES; id++)
		if (triage->sources[id].left_out)
			add_line(triage, NULL, "skipped", triage->sources[id].left_out);
	add_loss(triage, &losses, triage->job, triage->own_losses);
	if (any_ran)
		add_line(triage, NULL, "lost",
			 losses.len ? triage_format(triage, "events: %s", buf_str(&losses))
				    : "nothing");
	else
		add_line(
			triage, NULL, "root adds",
			"the unchecked kinds, the process behind each finding, and where time goes");
	buf_free(&losses);
}

static void list_notes(struct triage *triage)
{
	const string_vec *notes = triage->notes;

	vec_for_each(note, notes)
		vec_push(&triage->incident.notes, triage_format(triage, "%s", *note));
	for (size_t i = 0; i < MIN(notes->len, NOTES_SHOWN); i++)
		add_line(triage, NULL, i ? "" : "notes", notes->at[i])->text_only = true;
	if (notes->len > NOTES_SHOWN)
		add_line(triage, NULL, "",
			 triage_format(triage, "and %zu more, which --json has",
				       notes->len - NOTES_SHOWN))
			->text_only = true;
}

void triage_write_checks(struct triage *triage)
{
	struct run_cost cost = job_run_cost(triage->job);
	struct line *line;

	list_tools(triage);
	if (triage->duty_cycle.rested_ns)
		add_line(triage, NULL, "sampled",
			 triage_format(triage,
				       "system calls for %.0f%% of the run, to spare a busy host",
				       100 * duty_cycle_coverage(triage)));
	if (triage->paused_ns)
		add_line(triage, NULL, "sampled",
			 triage_format(triage,
				       "requests for %.0f%% of the run, to spare a busy host",
				       100 * packet_load_coverage(triage)));
	list_notes(triage);
	line = add_line(triage, "cost", "own cost",
			triage_format(triage,
				      "%s of CPU outside its BPF programs, %s resident, %s in maps",
				      format_duration(&triage->incident, cost.cpu_ns),
				      format_size(&triage->incident, cost.resident_bytes),
				      format_size(&triage->incident, cost.map_bytes)));
	fact_number(&line->facts, "cpu_ns", cost.cpu_ns);
	fact_number(&line->facts, "resident_bytes", cost.resident_bytes);
	fact_number(&line->facts, "map_bytes", cost.map_bytes);
	fact_real(&line->facts, "syscalls_watched_percent",
		  source_ran(triage, FROM_SYSCOUNT) ? 100 * duty_cycle_coverage(triage) : 0);
	fact_real(&line->facts, "requests_watched_percent",
		  source_ran(triage, FROM_REQSLOWER) ? 100 * packet_load_coverage(triage) : 0);
}

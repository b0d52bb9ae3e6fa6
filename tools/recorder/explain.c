// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A snapshot's report is triage's, of the seconds in which the incident shows best: over the whole
 * window a two-second fault would fall below every threshold. The rules are cheap and have no side
 * effects, so they are tried on each short stretch near the trigger.
 */
#include "tools/recorder/recorder.h"

#include "common/sys/host.h"
#include "tools/lib/snapshots.h"
#include "tools/triage/rule.h"

#define STRETCH_MAX 4 /* slices; beyond that, only all that there are */

struct stretch {
	size_t first, len;
	bool has_finding, is_new, names_cause;
	enum severity severity;
	size_t symptoms;
	u64 cost_ns;
};

static const struct finding *root_of(const struct finding *finding)
{
	while (finding->cause)
		finding = finding->cause;
	return finding;
}

static bool is_new(const struct recorder *recorder, const struct finding *finding)
{
	return finding_is_worth_a_snapshot(finding) &&
	       !faults_knew(&recorder->faults, finding, recorder->trigger.began);
}

/* A fault that has stood for days, however grave, is not what this snapshot is about. */
static void put_new_first(const struct recorder *recorder, struct incident *incident)
{
	struct dict roots = {};
	finding_vec sorted = {};

	vec_for_each(finding, &incident->findings)
		if (is_new(recorder, *finding) &&
		    (!(*finding)->cause || !finding_is_lateness(*finding)))
			dict_add_address(&roots, root_of(*finding));
	for (int wanted = 1; wanted >= 0; wanted--)
		vec_for_each(finding, &incident->findings)
			if (dict_has_address(&roots, root_of(*finding)) == wanted)
				vec_push(&sorted, *finding);
	vec_free(&incident->findings);
	incident->findings = sorted;
	dict_free(&roots);
}

static struct stretch judge(const struct recorder *recorder, size_t first, size_t len)
{
	struct stretch stretch = { first, len };
	struct window_of_slices window;
	struct incident trial = {};
	const struct finding *top;

	window_merge(&window, recorder->slices.at + first, len);
	rules_apply(&window.snapshot, &trial);
	put_new_first(recorder, &trial);
	top = trial.findings.len ? trial.findings.at[0] : NULL;
	if (top && finding_is_worth_a_snapshot(top)) {
		stretch = (struct stretch){ first,
					    len,
					    true,
					    is_new(recorder, top),
					    .severity = top->severity,
					    .cost_ns = top->rank_ns };
		vec_for_each(finding, &trial.findings)
			stretch.symptoms += *finding != top && root_of(*finding) == top;
		stretch.names_cause = !finding_is_lateness(top) && !streq(top->kind, "unexplained");
	}
	incident_free(&trial);
	window_free(&window);
	return stretch;
}

/* A finding that accounts for others is nearer the cause. A longer stretch must add a tenth. */
static bool is_better(const struct stretch *a, const struct stretch *b)
{
	return (COMPARE(a->has_finding, b->has_finding) ?: COMPARE(a->is_new, b->is_new) ?:
		COMPARE(a->names_cause, b->names_cause) ?: COMPARE(a->symptoms, b->symptoms) ?:
		COMPARE(a->severity, b->severity) ?:
		COMPARE(a->cost_ns, b->cost_ns + (a->len > b->len ? b->cost_ns / 10 : 0))) > 0;
}

/* The first that ends after that time, or else the last. */
static size_t slice_at(const slice_vec *slices, u64 time)
{
	size_t index = 0;

	while (index + 1 < slices->len && slices->at[index]->end <= time)
		index++;
	return index;
}

static bool any_has_findings(const slice_vec *slices, size_t first, size_t len)
{
	while (len && !slices->at[first + len - 1]->has_findings)
		len--;
	return len;
}

static struct stretch choose_stretch(const struct recorder *recorder)
{
	const slice_vec *slices = &recorder->slices;
	const struct trigger *trigger = &recorder->trigger;
	size_t from = slice_at(slices, trigger->from), at = slice_at(slices, trigger->time);
	struct stretch whole = judge(recorder, from, slices->len - from), best = {}, other;

	for (size_t len = SHORT_WINDOW; len <= STRETCH_MAX; len++) {
		for (size_t first = from; first + len <= slices->len; first++) {
			if (!any_has_findings(slices, first, len))
				continue;
			other = judge(recorder, first, len);
			best = is_better(&other, &best) ? other : best;
		}
	}
	if (trigger->long_from) {
		size_t first = slice_at(slices, trigger->long_from);

		other = judge(recorder, first, MIN(slices->len - first, LONG_WINDOW));
		best = is_better(&other, &best) ? other : best;
	}
	if (is_better(&whole, &best) || (!best.has_finding && trigger->asker != BY_RULE))
		return whole;
	if (best.has_finding)
		return best;
	at -= !!at;
	return (struct stretch){ at, MIN(slices->len - at, SHORT_WINDOW + 1) };
}

/* The latest run of slices with no finding; or under a standing fault, all that came before. */
static void compare_with_quiet(struct explanation *explanation, const struct recorder *recorder,
			       size_t end)
{
	struct slice *const *slices = recorder->slices.at;
	struct window_of_slices before;
	size_t last = end, first;

	while (last && slices[last - 1]->has_findings)
		last--;
	for (first = last; first && !slices[first - 1]->has_findings;)
		first--;
	last = last ?: end;
	if (last) {
		window_merge(&before, slices + first, last - first);
		explanation->quiet_from = before.start;
		explanation->quiet_to = before.end;
	}
	changes_write(&explanation->triage.incident, last ? &before : NULL, &explanation->window);
	if (last)
		window_free(&before);
}

static void add_losses(struct job_losses *sum, struct job_losses more)
{
	*sum = (struct job_losses){ sum->lost + more.lost, sum->unmatched + more.unmatched,
				    sum->written + more.written,
				    sum->is_inexact || more.is_inexact };
}

static void add_notes(string_vec *notes, const string_vec *more, struct dict *known)
{
	vec_for_each(note, more) {
		if (dict_get(known, *note, strlen(*note)))
			continue;
		dict_intern(known, *note);
		vec_push(notes, str_dup(*note));
	}
}

static void count_leaf(void *triage, const struct view *view, const struct record *record)
{
	sources_count_leaf(triage, record->stack);
}

/* As if a run of triage had been just these seconds. */
static void stand_in_for_run(struct explanation *explanation, struct recorder *recorder)
{
	const struct window_of_slices *window = &explanation->window;
	const struct triage *live = &recorder->triage;
	struct triage *triage = &explanation->triage;
	struct summary *summary = &explanation->summary;
	struct dict known = {};

	*triage = (struct triage){ live->with_args,
				   .job = live->job,
				   .scope_options = live->scope_options,
				   .began_at = window->start + host_realtime_offset(),
				   .span_ns = window->end - window->start,
				   .paused_ns = window->paused_ns,
				   .notes = &summary->notes,
				   .counters = window->counters,
				   .snapshot = window->snapshot };
	summary->duration_ns = triage->span_ns;
	add_notes(&summary->notes, &recorder->notes, &known);
	for (size_t i = 0; i < window->len; i++) {
		const struct slice *slice = window->slices[i];

		for (int id = 0; id < SOURCES; id++) {
			triage->sources[id].job = live->sources[id].job;
			triage->sources[id].left_out = live->sources[id].left_out;
			add_losses(&triage->sources[id].losses, slice->losses[id]);
		}
		add_losses(&triage->own_losses, slice->own_losses);
		for (int reason = 0; reason < LOSS_REASONS; reason++)
			summary->lost_by[reason] += slice->lost_by[reason];
		add_notes(&summary->notes, &slice->notes, &known);
	}
	dict_free(&known);
	if (source_ran(live, FROM_PROFILE))
		flight_replay(recorder->flight, live->sources[FROM_PROFILE].job, window->start,
			      window->end, &(struct consumer){ .record = count_leaf }, triage);
}

static struct latency_figure *add_figure(struct explanation *explanation, const char *title,
					 enum source_id id)
{
	struct latency_figure figure = { title, .failed = !source_ran(&explanation->triage, id) };

	vec_push(&explanation->triage.incident.latencies, mem_dup(&figure, sizeof(figure)));
	return *vec_last(&explanation->triage.incident.latencies);
}

/* These cover the whole snapshot, with the trigger marked. */
static void add_heat_maps(struct explanation *explanation, const slice_vec *slices)
{
	struct latency_figure *disks = add_figure(explanation, "Block requests", FROM_BIOLATENCY);
	struct latency_figure *waits = add_figure(explanation, "Waits for a CPU", FROM_RUNQLAT);

	for (size_t i = slice_at(slices, explanation->from); i < slices->len; i++) {
		const struct slice *slice = slices->at[i];
		u64 start = slice->start - explanation->from, end = slice->end - explanation->from;

		figure_add(waits, start, end, slice->waits);
		figure_add(disks, start, end, NULL);
		vec_for_each(row, &slice->snapshot.biolatency)
			figure_add(disks, start, end, row->hist);
	}
}

static void describe_trigger(struct explanation *explanation, const struct trigger *trigger)
{
	struct incident *incident = &explanation->triage.incident;
	struct line *line = incident_add_line(incident, SECTION_CHECKS, "trigger");
	u64 offset = host_realtime_offset();

	explanation->name = trigger->name;
	explanation->kind = trigger->kind;
	if (trigger->asker == BY_FINDING && incident->findings.len)
		explanation->name = explanation->kind = incident->findings.at[0]->kind;
	incident->began_at = explanation->from + offset;
	incident->span_ns = explanation->to - explanation->from;
	incident->trigger = explanation->name;
	incident->trigger_ns = trigger->time - MIN(trigger->time, explanation->from);
	incident->timeline = SNAPSHOT_TIMELINE;
	fact_text(&line->facts, "trigger", explanation->name);
	fact_text(&line->facts, "time", format_time(incident, trigger->time + offset));
	fact_text(&line->facts, "start", format_time(incident, explanation->from + offset));
	fact_text(&line->facts, "end", format_time(incident, explanation->to + offset));
}

void explain_trigger(struct explanation *explanation, struct recorder *recorder)
{
	const slice_vec *slices = &recorder->slices;
	const struct trigger *trigger = &recorder->trigger;
	struct stretch stretch = choose_stretch(recorder);
	size_t first = slice_at(slices, trigger->began - MIN(trigger->began, recorder->window_ns));

	*explanation = (struct explanation){ .from = slices->at[MIN(first, stretch.first)]->start,
					     .to = recorder->sliced_at };
	window_merge(&explanation->window, slices->at + stretch.first, stretch.len);
	stand_in_for_run(explanation, recorder);
	triage_write_report(&explanation->triage);
	put_new_first(recorder, &explanation->triage.incident);
	compare_with_quiet(explanation, recorder, stretch.first);
	add_heat_maps(explanation, slices);
	describe_trigger(explanation, trigger);
}

void explanation_free(struct explanation *explanation)
{
	explanation->window.snapshot = explanation->triage.snapshot;
	incident_free(&explanation->triage.incident);
	dict_free(&explanation->triage.leaves);
	strings_free(&explanation->summary.notes);
	window_free(&explanation->window);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Writes what a held flight has. Whatever part of the time it lacks is marked, with the reason. */
#include "tools/timeline/flight_state.h"
#include "tools/timeline/schedule.h"

struct span {
	u64 from, to;
};

static void mark_within(struct output *output, struct span span, u64 from, u64 to, const char *text,
			const char *subject)
{
	char *words = str_format("%s%s", text, subject);

	from = MAX(from, span.from);
	to = MIN(to, span.to);
	if (from < to)
		perfetto_lost(perfetto_of(output), from, to, words);
	free(words);
}

/* The part of the time for which every CPU has its records. */
static struct span span_of_logs(const struct switches *switches, u64 end)
{
	struct span span = { 0, end };

	for (const struct cpu_log *log = switches->logs; log < switches->logs + switches->nr_cpus;
	     log++) {
		if (log->wrapped && log->len)
			span.from = MAX(span.from, log->at[0].time);
		if (log->full)
			span.to = MIN(span.to, log->read_at);
	}
	return span;
}

/* Of what is earlier, only the last switch holds: it says who was running. */
static void skip_to(struct cpu_log *log, u64 time)
{
	size_t last_switch = log->len;

	for (log->next = 0; log->next < log->len && log->at[log->next].time < time; log->next++)
		if (log->at[log->next].facts.kind == SCHED_SWITCH)
			last_switch = log->next;
	if (last_switch < log->len)
		log->at[--log->next] = log->at[last_switch];
}

static void write_schedule(struct flight *flight, struct output *output, struct span asked)
{
	struct switches *switches = &flight->switches;
	struct span whole = span_of_logs(switches, asked.to);
	struct span span = { MAX(whole.from, asked.from), whole.to };
	task_event_vec events = {};
	struct schedule schedule;

	mark_within(output, asked, 0, span.from,
		    "not kept, as a CPU's ring wrapped: ", "CPU tracks and thread states");
	mark_within(output, asked, span.to, ~0ULL,
		    "not kept, for lack of room: ", "CPU tracks and thread states");
	if (span.from >= span.to)
		return;
	for (u64 i = circle_oldest(&flight->events); i < flight->events.count; i++)
		vec_push(&events, *circle_at(&flight->events, i));
	task_events_sort(&events);
	if (circle_oldest(&flight->events) && events.len)
		mark_within(output, span, 0, events.at[0].header.time,
			    "not kept, for lack of room: ", "the names of threads that exited");
	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++)
		skip_to(&switches->logs[cpu], whole.from);
	schedule_init(&schedule, output, switches->nr_cpus, span.from);
	schedule_seed(&schedule, &flight->listed);
	schedule_rewind(&schedule, switches, &events, flight->listed_at);
	schedule_replay(&schedule, switches, &events, span.to);
	schedule_finish(&schedule, span.to);
	schedule_free(&schedule);
	vec_free(&events);
}

static void replay_store(const struct kept_lane *kept, struct span span,
			 const struct consumer *consumer, void *self)
{
	store_for_each(each, &kept->store) if (each->record->time >= span.from &&
					       each->record->time <= span.to)
		consumer->record(self, &kept->lane->view, each->record);
}

void flight_replay(struct flight *flight, struct job *child, u64 from, u64 to,
		   const struct consumer *consumer, void *self)
{
	for (const struct kept_lane *kept = flight->kept; kept < flight->kept + LANES; kept++) {
		if (!kept->lane || kept->lane->job != child || child->failure)
			continue;
		if (consumer->begin)
			consumer->begin(self, &kept->lane->view);
		if (consumer->record)
			replay_store(kept, (struct span){ from, to }, consumer, self);
		if (consumer->end)
			consumer->end(self, &kept->lane->view);
	}
}

static void write_record(void *output, const struct view *view, const struct record *record)
{
	output_record(output, view, record);
}

static void write_lane(const struct kept_lane *kept, struct output *output, struct span span)
{
	const char *subject = kept->lane->job->tool->subject;
	const struct store *store = &kept->store;

	mark_within(output, span, 0, store->dropped_until, "not kept, for lack of room: ", subject);
	if (store->refused_since)
		mark_within(output, span, store->refused_since, store->gap_until ?: ~0ULL,
			    "not kept, for lack of room: ", subject);
	replay_store(kept, span, &(struct consumer){ .record = write_record }, output);
}

static void write_gaps(const struct flight *flight, struct output *output, struct span span)
{
	for (u64 i = circle_oldest(&flight->gaps); i < flight->gaps.count; i++) {
		const struct gap *gap = circle_at(&flight->gaps, i);
		char *text = gap->lost ? str_format("lost, %llu in all: ", gap->lost)
				       : str_dup("paused, to spare a busy host: ");

		mark_within(output, span, gap->from, gap->to ?: ~0ULL, text,
			    gap->job->tool->subject);
		free(text);
	}
}

static void write_gauges(const struct flight *flight, struct output *output, struct span span)
{
	for (u64 i = circle_oldest(&flight->samples); i + 1 < flight->samples.count; i++) {
		const struct gauge_sample *sample = circle_at(&flight->samples, i);

		if (sample->time >= span.from && sample->time <= span.to)
			gauges_write(perfetto_of(output), sample,
				     circle_at(&flight->samples, i + 1));
	}
}

static void write_all(struct flight *flight, struct output *output, struct span span)
{
	if (flight->job->failure)
		mark_within(output, span, 0, ~0ULL,
			    "no CPU tracks or thread states: ", flight->job->failure);
	else
		write_schedule(flight, output, span);
	for (int id = 0; id < LANES; id++) {
		char *failure = lane_failure(&flight->lanes[id]);

		if (failure)
			mark_within(output, span, 0, ~0ULL, failure, "");
		else if (lane_runs(&flight->lanes[id]))
			write_lane(&flight->kept[id], output, span);
		free(failure);
	}
	write_gaps(flight, output, span);
	write_gauges(flight, output, span);
}

int flight_write(struct flight *flight, u64 from, u64 to, const struct flight_mark *marks,
		 size_t count, const char *path)
{
	struct span span = { MAX(from, flight->began), MIN(to, flight->updated_at) };
	const struct view *view = &flight->job->view;
	struct output output = { .traced = true };
	int err = flight->held ? 0 : fail(EINVAL, "a timeline must be held to be written");

	err = err ?: output_choose(&output, &(struct output_options){ FORMAT_PERFETTO });
	if (err)
		return err;
	err = output_open(&output, path);
	if (!err) {
		output_start(&output, &view, 1);
		output.started = span.from;
		output.stream.followed = false;
		perfetto_begin_at(perfetto_of(&output), span.from);
		for (size_t i = 0; i < count; i++)
			perfetto_mark(perfetto_of(&output), marks[i].time, marks[i].text);
		write_all(flight, &output, span);
		err = stream_drain(&output.stream, -1);
	}
	return output_close(&output) ?: err;
}

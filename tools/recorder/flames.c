// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A snapshot's flame graphs, from the stacks that the timeline has kept. */
#include "tools/recorder/recorder.h"

/* The writer ends with the page, so nothing frees these. */
struct flame_feed {
	struct output output;
	struct view view;
	u64 from, to;
	bool is_baseline;
};

/* A wait counts as far as it lies within the seconds. */
static void add_stack(void *self, const struct view *view, const struct record *record)
{
	struct flame_feed *feed = self;
	struct stack stack = *record->stack;
	struct record clipped = *record;

	if (view->unit == UNIT_NS) {
		u64 start = MAX(record->time - MIN(stack.value, record->time), feed->from);
		u64 end = MIN(record->time, feed->to);

		if (end <= start)
			return;
		stack.value = end - start;
	}
	stack.baseline = feed->is_baseline;
	clipped.stack = &stack;
	output_record(&feed->output, &feed->view, &clipped);
}

static void replay(struct flame_feed *feed, struct recorder *recorder, enum source_id id, u64 from,
		   u64 to)
{
	feed->from = from;
	feed->to = to;
	/* A wait's record has the time of its end. */
	flight_replay(recorder->flight, recorder->triage.sources[id].job, from,
		      feed->view.unit == UNIT_NS ? UNKNOWN : to,
		      &(struct consumer){ .record = add_stack }, feed);
}

static void add_flame(struct explanation *explanation, struct recorder *recorder, enum source_id id,
		      const char *title, bool is_compared)
{
	struct triage *triage = &explanation->triage;
	struct flame_feed *feed;
	const struct view *view;

	if (!source_ran(triage, id))
		return;
	feed = mem_dup(&(struct flame_feed){ .output.traced = true,
					     .view = triage->sources[id].job->view },
		       sizeof(*feed));
	view = &feed->view;
	feed->view.timed &= !is_compared && view->unit != UNIT_NS;
	if (is_compared) {
		feed->view.compared[0] = "the quiet time before";
		feed->view.compared[1] = "these seconds";
	}
	output_choose(&feed->output, &(struct output_options){ FORMAT_HTML });
	output_start(&feed->output, &view, 1);
	replay(feed, recorder, id, explanation->window.start, explanation->window.end);
	feed->is_baseline = true;
	if (is_compared)
		replay(feed, recorder, id, explanation->quiet_from, explanation->quiet_to);
	vec_push(&triage->incident.flames,
		 (struct flame_figure){ title, &feed->output, triage->sources[id].losses.lost,
					explanation->window.start - explanation->from,
					triage->span_ns });
}

void explain_with_flames(struct explanation *explanation, struct recorder *recorder)
{
	add_flame(explanation, recorder, FROM_PROFILE, "CPU flame graph", false);
	if (explanation->quiet_to)
		add_flame(explanation, recorder, FROM_PROFILE,
			  "CPU flame graph, against the quiet time before", true);
	add_flame(explanation, recorder, FROM_OFFCPUTIME, "Off-CPU flame graph of long waits",
		  false);
}

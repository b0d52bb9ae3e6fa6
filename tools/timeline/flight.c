// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Keeps the recent past in fixed room. Switches stay in the kernel's rings, unread, until a hold
 * copies them. The other tools' records go to a store each, and tasks' events and gauges to arrays
 * that wrap. Names need no table: a hold lists the tasks, and the events lead back from that list.
 */
#include <stdio.h>

#include "common/run/stacks.h"
#include "common/sys/host.h"
#include "tools/net/lib/turns.h"
#include "tools/timeline/flight_state.h"

/* These suit the usual window. A longer one gets more, up to a point. */
#define USUAL_WINDOW_NS (30 * NS_PER_SEC)
#define SCALE_MAX 8
#define RING_BYTES_PER_CPU (4 << 20)
#define RING_BYTES_MAX (32 << 20)
#define HELD_PERCENT 150
#define TASK_EVENTS (48 << 10)
#define STORE_BYTES (512ULL << 10)
#define SAMPLE_BYTES_PER_CPU (1 << 20)
#define SAMPLE_BYTES_MAX (16 << 20)
#define BUFFER_SIZE (512ULL << 10)
#define GAPS 256
#define UNWIND_ROWS (1 << 20)
#define DISK_OWNERS 8192 /* on a host with: */
#define FEW_CPUS 8

#define FREQUENCY 49
#define SAMPLES_A_SECOND_MAX 1500
#define GAUGE_PERIOD_NS (250 * NS_PER_MS)
/* A tool that passes its limit in one second rests for some, so that it costs little on average. */
#define RECORDS_A_SECOND_MAX 1000
#define SWITCHES_A_SECOND_MAX 10000 /* on each CPU, for the stacks of waits */
#define REST_NS (5 * NS_PER_SEC)

static const struct tool flight_tool;

static u64 scale_of(const struct flight *flight)
{
	return MIN(MAX(flight->options.window_ns / USUAL_WINDOW_NS, 1), SCALE_MAX);
}

static u64 online_cpus(void)
{
	u32_vec online = {};
	u64 count;

	host_online_cpus(&online);
	count = MAX(online.len, 1);
	vec_free(&online);
	return count;
}

static void keep(void *self, const struct view *view, const struct record *record)
{
	struct kept_lane *kept = self;

	/* It has no view if the flight failed before it was configured. */
	if (kept->lane->view.tool)
		store_add(&kept->store, &kept->lane->view, record);
}

static void add_lanes(struct lane lanes[LANES], struct job *parent,
		      const struct flight_options *options)
{
	char frequency[24];
	const char *const arguments[LANES][6] = {
		[LANE_SAMPLES] = { "--no-inlines", "-F", frequency },
		[LANE_WAITS] = { "--no-inlines", "--user-threads-only", "-m", "100000" },
		[LANE_DISK] = { "-m", "2ms" },
		[LANE_SIGNALS] = { "--kill", "--received", "-s",
				   "HUP,INT,QUIT,ABRT,KILL,SEGV,USR2,TERM,CONT,STOP,TSTP" },
	};

	snprintf(frequency, sizeof(frequency), "%llu",
		 MIN(FREQUENCY, SAMPLES_A_SECOND_MAX / online_cpus() | 1));
	for (int id = 0; id < LANES; id++)
		if (id != LANE_SYSCALLS)
			lane_add(&lanes[id], id, parent, arguments[id],
				 options->arguments_for
					 ? options->arguments_for(parent, lane_tools[id])
					 : NULL);
}

static void add_store(struct flight *flight, enum lane_id id)
{
	static const struct consumer consumer = { .record = keep };
	struct job *job = flight->lanes[id].job;
	bool has_stacks = id == LANE_SAMPLES || id == LANE_WAITS;
	u64 bytes = STORE_BYTES << has_stacks;

	if (id == LANE_SAMPLES)
		bytes = MIN((online_cpus() + 1) * SAMPLE_BYTES_PER_CPU, SAMPLE_BYTES_MAX);
	flight->kept[id] =
		(struct kept_lane){ &flight->lanes[id], .store.limit = bytes * scale_of(flight) };
	job_subscribe(job, &consumer, &flight->kept[id]);
	job->buffer_size = MIN(job->buffer_size ?: ~0ULL, BUFFER_SIZE << has_stacks);
}

struct flight *flight_add_with(struct job *parent, const struct flight_options *options)
{
	struct lane lanes[LANES] = {};
	struct flight *flight;
	struct job *job;

	/* They go through each stage before the job that keeps their records. */
	add_lanes(lanes, parent, options);
	job = job_add_child(parent, &flight_tool, (const char *const[]){ NULL });
	flight = job->state;
	flight->options = *options;
	flight->job = job;
	memcpy(flight->lanes, lanes, sizeof(lanes));
	for (int id = 0; id < LANES; id++)
		if (lanes[id].job)
			add_store(flight, id);
	return flight;
}

struct job *flight_job(struct flight *flight, const char *tool)
{
	for (int id = 0; id < LANES; id++)
		if (streq(lane_tools[id], tool))
			return flight->lanes[id].job;
	return streq(tool, flight_tool.name) ? flight->job : NULL;
}

/* The recorder also compares an incident with the time before it. */
static u64 time_kept(const struct flight *flight)
{
	return 2 * flight->options.window_ns + 10 * NS_PER_SEC;
}

#define circle_reserve(circle, items)                                            \
	((circle)->size = (items),                                               \
	 (circle)->at = mem_resize(NULL, (circle)->size, sizeof(*(circle)->at)), \
	 explicit_bzero((circle)->at, (circle)->size * sizeof(*(circle)->at)))

/* Their tools' usual sizes suit a short run. Unwind rows that do not fit make stacks dearer. */
static void shrink_maps(const struct flight *flight)
{
	const struct lane *disk = &flight->lanes[LANE_DISK];

	for (int id = LANE_SAMPLES; id <= LANE_WAITS; id++) {
		struct object *object = &flight->lanes[id].job->object;

		if (lane_runs(&flight->lanes[id]) && object_has_map(object, MAP_shared_rows) &&
		    object_capacity(object, MAP_shared_rows) > UNWIND_ROWS)
			object_resize(object, MAP_shared_rows, UNWIND_ROWS);
	}
	if (lane_runs(disk) && online_cpus() <= FEW_CPUS && !job_map_size(flight->job)) {
		object_resize(&disk->job->object, MAP_dirtiers, DISK_OWNERS);
		object_resize(&disk->job->object, MAP_submissions, DISK_OWNERS);
	}
}

static int configure(struct job *job)
{
	struct flight *flight = job->state;

	shrink_maps(flight);
	lanes_configure(flight->lanes, flight->options.with_args);
	return switches_configure(&flight->switches, job, RING_BYTES_PER_CPU * scale_of(flight),
				  RING_BYTES_MAX * MIN(scale_of(flight), 2));
}

static int attach(struct job *job)
{
	struct flight *flight = job->state;

	gauges_open(&flight->gauges, job_scope(job));
	circle_reserve(&flight->events, TASK_EVENTS * scale_of(flight));
	circle_reserve(&flight->samples, MIN(time_kept(flight) / GAUGE_PERIOD_NS, 1 << 16));
	circle_reserve(&flight->gaps, GAPS);
	return switches_attach(&flight->switches, job, HELD_PERCENT, true);
}

static int begin(struct job *job)
{
	struct flight *flight = job->state;

	flight->began = flight->checked_at = host_bpf_time();
	return 0;
}

static void event(struct job *job, const void *data, size_t size)
{
	struct flight *flight = job->state;

	*circle_push(&flight->events) = *(const struct task_event *)data;
}

static void note_losses(struct flight *flight, const struct job *job, u64 *noted, u64 now)
{
	if (job->lost > *noted)
		*circle_push(&flight->gaps) =
			(struct gap){ now - MIN(job->span_ns, now), now, job->lost - *noted, job };
	*noted = job->lost;
}

static void note_pause(struct flight *flight, struct kept_lane *kept, bool paused, u64 now)
{
	/* One that has lasted until it was overwritten begins again. */
	if (kept->pause <= circle_oldest(&flight->gaps))
		kept->pause = 0;
	if (paused && !kept->pause) {
		*circle_push(&flight->gaps) = (struct gap){ now, .job = kept->lane->job };
		kept->pause = flight->gaps.count;
	} else if (!paused && kept->pause) {
		circle_at(&flight->gaps, kept->pause - 1)->to = now;
		kept->pause = 0;
	}
}

/* With its window closed a tool starts nothing new, and still ends what it has begun. */
static int limit_rate(struct flight *flight, enum lane_id id, bool is_dear, u64 now)
{
	struct kept_lane *kept = &flight->kept[id];
	struct job *job = kept->lane->job;
	u64 records = job->records - kept->records;

	kept->records = job->records;
	if (is_dear || records * NS_PER_SEC / (now - flight->checked_at) > RECORDS_A_SECOND_MAX)
		kept->rests_until = now + (is_dear ? 1 : REST_NS);
	else if (now >= kept->rests_until)
		kept->rests_until = 0;
	note_pause(flight, kept, kept->rests_until, now);
	return job_rest(job, kept->rests_until);
}

static int limit_rates(struct flight *flight, u64 now)
{
	static const enum lane_id limited[] = { LANE_WAITS, LANE_DISK, LANE_SIGNALS };
	u64 records = switches_count(&flight->switches) - flight->switches_seen;
	/* Most switches come with a waking. */
	bool switches_often = records / 2 * NS_PER_SEC / (now - flight->checked_at) >
			      SWITCHES_A_SECOND_MAX * (u64)flight->switches.nr_online;
	int err = 0;

	flight->switches_seen += records;
	for (size_t i = 0; !err && i < ARRAY_SIZE(limited); i++)
		if (lane_runs(&flight->lanes[limited[i]]))
			err = limit_rate(flight, limited[i],
					 limited[i] == LANE_WAITS && switches_often, now);
	flight->checked_at = now;
	return err;
}

static void look_around(struct flight *flight, u64 now)
{
	struct lane *requests = &flight->lanes[LANE_REQUESTS];

	*circle_push(&flight->samples) = gauges_read(&flight->gauges);
	flight->sampled_at = now;
	note_losses(flight, flight->job, &flight->lost, now);
	for (struct kept_lane *kept = flight->kept; kept < flight->kept + LANES; kept++) {
		if (!kept->lane)
			continue;
		note_losses(flight, kept->lane->job, &kept->lost, now);
		store_drop_before(&kept->store, now - MIN(time_kept(flight), now));
	}
	if (lane_runs(requests))
		note_pause(flight, &flight->kept[LANE_REQUESTS],
			   PART_STATE(requests->job, turns)->paused, now);
}

static int tick(struct job *job)
{
	struct flight *flight = job->state;
	u64 now = host_bpf_time();

	if (flight->held)
		switches_read(&flight->switches);
	/* A tick may come a little early. */
	if (now - flight->sampled_at >= GAUGE_PERIOD_NS - GAUGE_PERIOD_NS / 10)
		look_around(flight, now);
	return now >= flight->checked_at + NS_PER_SEC ? limit_rates(flight, now) : 0;
}

void flight_hold(struct flight *flight)
{
	bool runs = !flight->job->failure && flight->began, is_update = flight->held;

	if (!flight->held && runs) {
		/* Without the list, threads that made no event have no names. */
		if (switches_list_tasks(flight->job, &flight->listed))
			job_note(flight->job, "%s", error_cause());
		flight->listed_at = host_bpf_time();
		switches_rewind(&flight->switches);
	}
	flight->held = true;
	for (int id = 0; id < LANES; id++)
		store_hold(&flight->kept[id].store);
	/* This takes the stack of every sleeping thread, so the trigger does not wait for it. */
	for (int id = LANE_SAMPLES; is_update && id <= LANE_WAITS; id++)
		if (lane_runs(&flight->lanes[id]) && job_flush_timed_stacks(flight->lanes[id].job))
			job_note(flight->job, "%s", error_cause());
	flight->updated_at = host_bpf_time();
	if (runs)
		switches_read(&flight->switches);
	job_drain_rings(flight->job);
	if (runs)
		look_around(flight, flight->updated_at);
}

void flight_release(struct flight *flight)
{
	flight->held = false;
	vec_free(&flight->listed);
	for (int id = 0; id < LANES; id++)
		store_release(&flight->kept[id].store, host_bpf_time());
}

static int release(struct job *job)
{
	struct flight *flight = job->state;

	for (int id = 0; id < LANES; id++)
		store_free(&flight->kept[id].store);
	lanes_free(flight->lanes);
	switches_free(&flight->switches);
	gauges_close(&flight->gauges);
	vec_free(&flight->listed);
	free(flight->events.at);
	free(flight->samples.at);
	free(flight->gaps.at);
	return 0;
}

static const struct tool flight_tool = {
	.name = "timeline",
	.subject = "context switches",
	.shape = &timeline_shape,
	.bpf = &timeline_image,
	.state_size = sizeof(struct flight),
	.stages = { .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .tick = tick,
		    .release = release },
	.event = event,
	.buffer_size = 2 * BUFFER_SIZE,
};

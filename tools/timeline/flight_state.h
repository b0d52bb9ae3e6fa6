/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What flight.c keeps, and flight_write.c writes. */
#pragma once

#include "tools/timeline/flight.h"
#include "tools/timeline/gauges.h"
#include "tools/timeline/lanes.h"
#include "tools/timeline/store.h"
#include "tools/timeline/switches.h"

/* The latest items of an array that is written round and round. */
#define CIRCLE(type)       \
	struct {           \
		type *at;  \
		u64 size;  \
		u64 count; \
	}
#define circle_oldest(circle) ((circle)->count - MIN((circle)->count, (circle)->size))
#define circle_at(circle, index) (&(circle)->at[(index) % (circle)->size])
#define circle_push(circle) circle_at(circle, (circle)->count++)

/* A stretch in which a tool was paused, or lost events. */
struct gap {
	u64 from, to; /* `to` is 0 while it lasts */
	u64 lost;     /* 0 for a pause */
	const struct job *job;
};

struct kept_lane {
	struct lane *lane;
	struct store store;
	u64 lost;	 /* of its job's losses, those that have a gap */
	u64 pause;	 /* 1 + the index of its open gap, or 0 */
	u64 records;	 /* of its job, at the last look at its rate */
	u64 rests_until; /* or 0 */
};

struct flight {
	struct flight_options options;
	struct job *job;
	struct lane lanes[LANES];
	struct kept_lane kept[LANES];
	struct switches switches;
	struct gauges gauges;
	CIRCLE(struct task_event) events;
	CIRCLE(struct gauge_sample) samples;
	CIRCLE(struct gap) gaps;
	u64 began, sampled_at, checked_at, lost, switches_seen;
	bool held;
	/* Of the hold. */
	listed_task_vec listed;
	u64 listed_at, updated_at;
};

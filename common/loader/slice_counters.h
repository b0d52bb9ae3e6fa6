/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The perf counters of bpf/cpu/slice_counters.h: one for each event on each CPU. */
#pragma once

#include "bpf/abi/slice_counters.h"
#include "common/loader/object.h"
#include "common/sys/perf_event.h"

struct slice_counters {
	struct object *object; /* borrowed */
	const struct perf_kind *kinds[COUNTERS_MAX];
	size_t nr_kinds;
	struct slice_config config;
	struct dict cpus;
	u64 checked_at;
	struct perf_reading recent[COUNTERS_MAX]; /* of all CPUs, between the last two visits */
};

/* Takes names with commas between them. */
int slice_counters_choose(struct slice_counters *counters, const char *names);
/* Finds out which of the events this machine has: the others stay COUNTER_ABSENT. */
int slice_counters_configure(struct slice_counters *counters, struct object *object);
int slice_counters_start(struct slice_counters *counters);
/* Makes each CPU hand in the on-CPU slice that is under way. */
int slice_counters_visit(struct slice_counters *counters);
/* Completes what BPF counted for an event, since the visit before the last. */
struct counted slice_counters_result(const struct slice_counters *counters, size_t index,
				     struct counted counted);
/* Call this often. Returns whether a CPU has come online, which had no counters until now. */
bool slice_counters_follow_hotplug(struct slice_counters *counters);
void slice_counters_free(struct slice_counters *counters);

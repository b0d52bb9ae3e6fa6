/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The perf counters of bpf/lib/turns.h: one for each event on each CPU. */
#pragma once

#include "bpf/lib/shared/turns.h"
#include "common/sys/perf_event.h"
#include "common/trace/probe.h"

struct turns {
	struct probe *probe;
	const struct perf_kind *kinds[COUNTERS_MAX];
	size_t nr_kinds;
	struct turns_config config;
	struct dict cpus;
	u64 checked_at;
	struct perf_reading recent[COUNTERS_MAX]; /* of all CPUs, between the last two visits */
};

/* Takes names with commas between them. */
int turns_choose(struct turns *turns, const char *names);
/* Finds out which of the events this machine has: the others stay COUNTER_ABSENT. */
int turns_configure(struct turns *turns, struct probe *probe);
int turns_start(struct turns *turns);
/* Makes each CPU hand in the turn that is under way. */
int turns_visit(struct turns *turns);
/* Completes what BPF counted for an event, since the visit before the last. */
struct counted turns_result(const struct turns *turns, size_t index, struct counted counted);
/* Call this often. Returns whether a CPU has come online, which had no counters until now. */
bool turns_follow_hotplug(struct turns *turns);
void turns_free(struct turns *turns);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs a BPF program on an event of each CPU, and follows CPUs that go offline and come back. */
#pragma once

#include "common/loader/object.h"
#include "common/sys/perf_event.h"

struct sampled_cpu {
	struct bpf_link *link;
	int fd;
	u64 time_enabled, read_at;
};

struct sampler {
	struct object *object; /* borrowed */
	struct program_name program;
	const struct perf_kind *event; /* NULL for the clock */
	u64 frequency, period;	       /* one of them is 0 */
	u32_vec only_cpus;	       /* empty for all */
	struct dict cpus;
	u64 checked_at;
};

/* Whether any of its CPUs has the event. Other failures wait for the start. */
bool sampler_has_event(const struct sampler *sampler);
/* Before the object is loaded. Its program calls sample_count_missed(), of bpf/cpu/sample.h. */
int sampler_configure(struct sampler *sampler, struct object *object);
int sampler_start(struct sampler *sampler);
/* The sum over its CPUs, until they are detached. */
struct perf_reading sampler_read(const struct sampler *sampler);
/*
 * Call this often, and at the end. Returns a note, to free, if it finds that a CPU went
 * unsampled.
 */
char *sampler_follow_hotplug(struct sampler *sampler, bool is_last);
/*
 * The samples missed up to `end`, by BPF's clock, on CPUs that are throttled now. BPF counts a gap
 * at the next sample, and an idle CPU has no tick to end the throttling.
 */
u64 sampler_still_throttled(const struct sampler *sampler, u64 end);
/* A note, to free, if many samples were skipped that cannot be placed in the scope or out of it. */
char *sampler_doubts(const struct sampler *sampler);
/* The object owns the events. */
void sampler_free(struct sampler *sampler);

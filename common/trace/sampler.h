/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs a BPF program on an event of each CPU, and follows CPUs that go offline and come back. */
#pragma once

#include "common/sys/perf_event.h"
#include "common/trace/probe.h"

struct sampled_cpu {
	struct bpf_link *link;
	int fd;
	u64 time_enabled;
};

struct sampler {
	struct probe *probe;
	const char *program;
	const struct perf_kind *event; /* NULL for the clock */
	u64 frequency, period;	       /* one of them is 0 */
	u32_vec only_cpus;	       /* empty for all */
	struct dict cpus;
	u64 checked_at;
};

/* Whether any of its CPUs has the event. Other failures wait for the start. */
bool sampler_has_event(const struct sampler *sampler);
int sampler_start(struct sampler *sampler);
/* The sum over its CPUs, until they are detached. */
struct perf_reading sampler_read(const struct sampler *sampler);
/* Call this often. Returns whether a CPU has come online, which was unsampled until now. */
bool sampler_follow_hotplug(struct sampler *sampler);
/* The probe owns the events. */
void sampler_free(struct sampler *sampler);

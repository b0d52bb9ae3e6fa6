/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs a BPF program on a clock on each CPU, and follows CPUs that go offline and come back. */
#pragma once

#include "common/trace/probe.h"

struct sampled_cpu {
	struct bpf_link *link;
	int fd;
	u64 time_enabled;
};

struct sampler {
	struct probe *probe;
	const char *program;
	u64 frequency, period; /* one of them is 0 */
	u32_vec only_cpus;     /* empty for all */
	struct dict cpus;
	u64 checked_at;
};

int sampler_start(struct sampler *sampler);
/* Call this often. Returns whether a CPU has come online, which was unsampled until now. */
bool sampler_follow_hotplug(struct sampler *sampler);
/* The probe owns the events. */
void sampler_free(struct sampler *sampler);

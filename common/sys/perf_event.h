/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* perf_event_open. Its ABI has shifted often, so these try it and read the error. */
#pragma once

#include "common/base/base.h"

/* An event that the kernel knows on every architecture, by perf's name for it. */
struct perf_kind {
	const char *name, *alias;
	u32 type;
	u64 config;
};

extern const struct perf_kind *const perf_cpu_clock;

/* By name or alias. NULL after a usage error that lists the names. */
const struct perf_kind *perf_kind_named(const char *name);
bool perf_is_hardware(const struct perf_kind *kind);
/* It counts nanoseconds. */
bool perf_is_clock(const struct perf_kind *kind);

/*
 * A disabled event that fires `frequency` times a second, or if that is 0, every `period` events.
 * These two give -ENODEV for an offline CPU, and -EOPNOTSUPP for an event that it lacks.
 */
int perf_open_sampler(const struct perf_kind *kind, u32 cpu, u64 frequency, u64 period);
/* An event that is already counting. */
int perf_open_counter(const struct perf_kind *kind, u32 cpu);

struct perf_reading {
	u64 count;
	u64 time_enabled; /* it stands still for good once the CPU goes offline */
	u64 time_running; /* less, if it had to share a counter */
};

/* Zeros if it cannot be read. */
struct perf_reading perf_read(int fd);

bool perf_has_kprobes(void);
/* A disabled kprobe on the entry or return of a function, or a negative errno. */
int perf_open_kprobe(const char *function, bool on_return);

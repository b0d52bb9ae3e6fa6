/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* perf_event_open. Its ABI has shifted often, so these try it and read the error. */
#pragma once

#include "common/base/base.h"

/* A disabled CPU clock: `frequency` times a second, or if that is 0, every `period` ns. */
int perf_open_cpu_clock(u32 cpu, u64 frequency, u64 period);
/* How long the event has been enabled. It stands still for good once its CPU goes offline. */
u64 perf_time_enabled(int fd);

bool perf_has_kprobes(void);
/* A disabled kprobe on the entry or return of a function, or a negative errno. */
int perf_open_kprobe(const char *function, bool on_return);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Pressure and memory, of the host and of a scope's cgroup. The files stay open. */
#pragma once

#include "common/out/perfetto.h"
#include "common/scope/scope.h"

#define GAUGES 9

struct gauge_sample {
	u64 time;
	u64 values[GAUGES]; /* UNKNOWN for one that cannot be read */
};

struct gauges {
	int fds[GAUGES];
	bool is_open;
};

void gauges_open(struct gauges *gauges, const struct scope *scope);
struct gauge_sample gauges_read(const struct gauges *gauges);
/* As counters, for the time between the two. */
void gauges_write(struct perfetto *trace, const struct gauge_sample *before,
		  const struct gauge_sample *after);
void gauges_close(struct gauges *gauges);

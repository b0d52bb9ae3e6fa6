/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* User space's half of bpf/cpu/irq_time.h. The tool's `describe` fills a row's name and CPU. */
#pragma once

#include "bpf/abi/irq_time.h"
#include "common/run/tool.h"

#define IRQ_CPU_MAX 65535

struct irq_times {
	struct irq_config config;
	const struct column *hist_columns; /* from the tool's defaults */
	struct opt_number cpu;
	bool nanoseconds, only_counts, counts;
	bool shows_usecs, shows_nsecs;
};

DECLARE_PART(irq_times, struct irq_times);

/* For a tool without the part: sets the config of bpf/cpu/irq_start.h, for this CPU if one is
 * given. */
int irq_configure(struct job *job, struct irq_config *config, struct opt_number cpu);

struct irq_row {
	char name[64];
	u32 cpu;
	struct irq_time time;
};

#define IRQ_OPTS(type, member)                                                                  \
	OPT_FLAG('d', "dist", type, member.config.histograms, "a histogram of times for each"), \
		OPT_FLAG('N', "nanoseconds", type, member.nanoseconds,                          \
			 "times in nanoseconds, not microseconds"),                             \
		OPT_NUMBER('c', "cpu", "N", type, member.cpu, IRQ_CPU_MAX, "only this CPU"),    \
		OPT_FLAG(0, "cpus", type, member.config.per_cpu, "each CPU apart"),             \
		OPT_ALIAS(0, "distributed", "dist")

#define IRQ_COLUMN_NAME(title, width) COLUMN(struct irq_row, name, COL_CHARS, "name", title, width)
#define IRQ_COLUMN_CPU(title, width, type, member)                 \
	COLUMN(struct irq_row, cpu, COL_UINT, "cpu", title, width, \
	       SPLIT_IF(type, member.config.per_cpu))
#define IRQ_COLUMNS_TIME(type, member)                                                           \
	COLUMN(struct irq_row, time.total, COL_UINT, NULL, "TOTAL_usecs", 11, SUM,               \
	       SCALED(NS_PER_US, 0), SHOWN_IF(type, member.shows_usecs)),                        \
		COLUMN(struct irq_row, time.total, COL_UINT, "total_ns", "TOTAL_nsecs", 11, SUM, \
		       SHOWN_IF(type, member.shows_nsecs)),                                      \
		COLUMN(struct irq_row, time.count, COL_UINT, "count", "TOTAL_count", 11, SUM,    \
		       SHOWN_IF(type, member.counts)),                                           \
		COLUMN(struct irq_row, time.max, COL_UINT, "max_ns", NULL, 0, LEVEL)

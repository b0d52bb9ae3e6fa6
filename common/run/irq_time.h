/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* User space's half of bpf/lib/irq_time.h. The tool's `describe` fills a row's name and CPU. */
#pragma once

#include "bpf/lib/shared/irq_time.h"
#include "common/run/tool.h"

#define IRQ_CPU_MAX 65535

/* The tool's state. */
struct irq_times {
	struct irq_config config;
	struct opt_number cpu;
	bool nanoseconds, only_counts, counts;
	bool shows_usecs, shows_nsecs;
};

struct irq_row {
	char name[64];
	u32 cpu;
	struct irq_time time;
};

#define IRQ_OPTS                                                                                  \
	OPT_FLAG('d', "dist", struct irq_times, config.histograms,                                \
		 "a histogram of times for each"),                                                \
		OPT_FLAG('N', "nanoseconds", struct irq_times, nanoseconds,                       \
			 "times in nanoseconds, not microseconds"),                               \
		OPT_NUMBER('c', "cpu", "N", struct irq_times, cpu, IRQ_CPU_MAX, "only this CPU"), \
		OPT_FLAG(0, "cpus", struct irq_times, config.per_cpu, "each CPU apart"),          \
		OPT_ALIAS(0, "distributed", "dist")

#define IRQ_COLUMN_NAME(title, width) COLUMN(struct irq_row, name, COL_CHARS, "name", title, width)
#define IRQ_COLUMN_CPU(title, width)                               \
	COLUMN(struct irq_row, cpu, COL_UINT, "cpu", title, width, \
	       SPLIT_IF(struct irq_times, config.per_cpu))
#define IRQ_COLUMNS_TIME                                                                         \
	COLUMN(struct irq_row, time.total, COL_UINT, NULL, "TOTAL_usecs", 11, SUM,               \
	       SCALED(NS_PER_US, 0), SHOWN_IF(struct irq_times, shows_usecs)),                   \
		COLUMN(struct irq_row, time.total, COL_UINT, "total_ns", "TOTAL_nsecs", 11, SUM, \
		       SHOWN_IF(struct irq_times, shows_nsecs)),                                 \
		COLUMN(struct irq_row, time.count, COL_UINT, "count", "TOTAL_count", 11, SUM,    \
		       SHOWN_IF(struct irq_times, counts)),                                      \
		COLUMN(struct irq_row, time.max, COL_UINT, "max_ns", NULL, 0, LEVEL)

int irq_times_prepare(struct job *job, const struct column *hist_columns);
int irq_times_configure(struct job *job);
int irq_times_report(struct job *job);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The host's counters at both ends of the run. Reading them needs no privileges. */
#pragma once

#include "common/base/buf.h"
#include "common/sys/counter_table.h"

enum counter_file {
	PROC_STAT,
	PROC_MEMINFO,
	PROC_VMSTAT,
	PROC_DISKSTATS,
	PROC_NET_DEV,
	PROC_SNMP,
	PROC_NETSTAT,
	PROC_SOFTIRQS,
	PROC_INTERRUPTS,
	PRESSURE_CPU,
	PRESSURE_MEMORY,
	PRESSURE_IO,
	COUNTER_FILES,
};

/* The columns of a CPU in /proc/stat. */
enum cpu_mode {
	MODE_USER,
	MODE_NICE,
	MODE_SYSTEM,
	MODE_IDLE,
	MODE_IOWAIT,
	MODE_IRQ,
	MODE_SOFTIRQ,
	MODE_STEAL,
	CPU_MODES,
};

/* The columns of /proc/net/dev. */
enum {
	RX_BYTES,
	RX_ERRORS = 2,
	RX_DROPS,
	TX_BYTES = 8,
	TX_ERRORS = 10,
	TX_DROPS
};

struct counters {
	struct dict before[COUNTER_FILES], after[COUNTER_FILES];
	u64 read_at, span_ns, hotplug_checked_at;
	u32 skipped; /* a bit for each file that is taken to be empty */
};

/* Percentages of one CPU's time, or of all CPUs'. */
struct cpu_use {
	const char *name; /* "cpu3" */
	double of[CPU_MODES], busy, interrupts;
};

struct disk_use {
	const char *name;
	u64 requests, read_bytes, written_bytes, total_ns, busy_ns;
};

typedef VEC(struct cpu_use) cpu_use_vec;
typedef VEC(struct disk_use) disk_use_vec;

/* Reads every file: call it at both ends. */
void counters_read(struct counters *counters);
/* Reads one file again: what was its `after` becomes its `before`. */
void counters_advance(struct counters *counters, enum counter_file file);
/* Between the two reads: a CPU that has come online is measured from now on. */
void counters_follow_hotplug(struct counters *counters);
void counters_free(struct counters *counters);

u64 counter_change(const struct counters *counters, enum counter_file file, const char *name,
		   size_t column);

static inline double counters_percent(u64 part, u64 whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

struct cpu_use cpu_use_in_all(const struct counters *counters);
/* The busiest first. Free these two. */
cpu_use_vec cpu_use_by_core(const struct counters *counters);
/* The CPUs that those leave out: offline at the end, or online only from the last moment. */
void counters_cpus_not_measured(const struct counters *counters, struct buf *gone,
				struct buf *come);
/* Whole disks that did anything, the one with the most time first. */
disk_use_vec disk_use_by_disk(const struct counters *counters);
u64 counters_interface_errors(const struct counters *counters);
/* How long some task was stalled, or UNKNOWN. */
u64 counters_pressure_ns(const struct counters *counters, enum counter_file file);
/* The row of /proc/softirqs or /proc/interrupts that rose most on a CPU, or NULL. */
const char *counters_busiest_interrupt(const struct counters *counters, enum counter_file file,
				       const char *cpu, u64 *count);

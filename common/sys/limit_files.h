/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Parsers for the files that hold limits and their use. A text may be NULL, for a missing file. */
#pragma once

#include "common/base/base.h"

#define UNLIMITED (~0ULL)

/* The first word: a number, or UNLIMITED for "max", "unlimited" and -1. */
bool parse_limit(const char *text, u64 *limit);
/* A soft limit in /proc/PID/limits, by its label: "Max open files". */
bool parse_rlimit(const char *text, const char *label, u64 *limit);
/* How many ports of a range a list such as "80,8000-8010" leaves. */
u64 ports_outside_list(const char *list, u64 low, u64 high);
/* The sum of a column of /proc/net/stat/nf_conntrack. */
bool parse_conntrack_column(const char *text, const char *name, u64 *sum);
/*
 * A device's number in a cgroup's I/O file. `word` is "riops=" in "8:0 rbps=max riops=10", "Read "
 * in "8:0 Read 10", and "" in "8:0 10".
 */
bool parse_device_value(const char *text, u32 major, u32 minor, const char *word, u64 *value);
/* Reads the device that starts the line at *cursor, and moves to the next. False at the end. */
bool scan_device_line(const char **cursor, u32 *major, u32 *minor);

/* From /proc/PID/stat. */
struct process_stat {
	char comm[16], state;
	bool is_kernel_thread;
	u32 ppid, threads;
	u64 major_faults, cpu_ticks, start_ticks, virtual_bytes, resident_pages;
};

bool parse_process_stat(const char *text, struct process_stat *stat);

/* A line of /proc/net/tcp or tcp6. An IPv4 address is given as mapped into IPv6. */
struct tcp_line {
	u32 local[4], remote[4];
	u32 local_port, remote_port, state;
	u64 inode;
};

bool parse_tcp_line(const char *line, struct tcp_line *socket);

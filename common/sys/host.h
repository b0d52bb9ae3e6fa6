/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What this machine is, and what it lets us do. */
#pragma once

#include <linux/capability.h>

#include "common/base/vec.h"

bool host_has_capability(int capability);
/* CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN, in the initial user namespace; else says which. */
int host_check_privileges(void);
/* Lockdown's confidentiality mode forbids BPF to read kernel memory. */
int host_check_lockdown(void);

/* How many there are now, or 0 if that is not known. */
u32 host_threads(void);
void host_online_cpus(u32_vec *cpus);
/* Parses a list such as "0-3,8". */
bool parse_cpu_list(const char *text, u32_vec *cpus);

/* Add this to a time from BPF for nanoseconds since the epoch. */
u64 host_realtime_offset(void);
/* Add this to a time by the kernel's boot clock for ours, which a time namespace shifts. */
s64 host_boot_shift(void);
/* Now, by BPF's clock. */
u64 host_bpf_time(void);

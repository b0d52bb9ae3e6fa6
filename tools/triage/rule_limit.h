/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the rules share that read the rows of limits. In those, what is not known is 0. */
#pragma once

#include "tools/triage/rule.h"

#define limit_is(row, ...) text_is_among((row)->resource, LIST(__VA_ARGS__))

/* Of the limit, without what would be given back on demand. */
double limit_kept_percent(const struct limits_row *row);
/* Whether a cgroup is that one, or below it. Either may be NULL. */
bool cgroup_is_within(const char *cgroup, const char *ancestor);
/* "28.0 MiB" or "1024". */
const char *limit_amount(struct incident *out, const struct limits_row *row, u64 amount);
/* "45 s" or "25 min". */
const char *limit_time_left(struct incident *out, const struct limits_row *row);
/* "nginx (812)", or else whose limit it is. */
const char *limit_user(struct incident *out, const struct limits_row *row);
/* Adds the limit, its use and its setting to the evidence. */
void limit_cite(struct incident *out, const struct limits_row *row);

/* The longest that one thread under a cgroup's limit, or of that pid, waited for disks or memory.
 */
u64 limit_longest_wait(const struct snapshot *snapshot, const struct limits_row *row, u64 pid,
		       bool for_disks);
/* Adds those that waited so as victims. */
void limit_add_waiters(const struct snapshot *snapshot, struct incident *out,
		       const struct limits_row *row, u64 pid);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A rule reads the tools' rows, or failing those the counters, and makes findings of one kind. */
#pragma once

#include "tools/triage/thresholds.h"
#include "tools/triage/triage.h"

struct rule {
	const char *kind;
	enum source_id source;
	void (*by_tracing)(struct triage *triage);
	void (*by_counters)(
		struct triage *triage); /* if the source did not run; it names no process */
};

/* Each ends with {}. */
extern const struct rule cpu_rules[], storage_rules[], process_rules[], network_rules[];

/* The severity of a measure, which is info below both grades. */
enum severity grade(double value, struct grades grades);
/* `ns` as a percentage of the run. */
double share(const struct triage *triage, u64 ns);

struct finding *find(struct triage *triage, enum severity severity, u64 cost_ns, const char *title);
/* Names the culprit, and returns the option that scopes a command to it. Any part may be 0 or NULL.
 */
const char *blame(struct triage *triage, struct finding *finding, u32 pid, const char *comm,
		  const char *cgroup);
const char *blame_row(struct triage *triage, struct finding *finding, const struct tally_row *row);
/* "nginx (812)". For a group, "nginx (812 and 3 more)". */
const char *process_name(struct triage *triage, const struct tally_row *row, u64 processes);
/* A command that ends by itself. */
#define suggest(triage, finding, format, ...) \
	vec_push(&(finding)->next,            \
		 words(triage, "bpflight " format " --duration 10", ##__VA_ARGS__))
/* Copies numbers from the row, under their own keys. The list ends with NULL. */
void cite(struct finding *finding, const struct tally_row *row, const char *const *fields);

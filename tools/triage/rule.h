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

/* Starts a finding, which the calls below then fill in. */
void begin_finding(struct triage *triage, enum severity severity, u64 cost_ns, const char *title);
#define find(triage, severity, cost_ns, ...) \
	begin_finding(triage, severity, cost_ns, words(triage, __VA_ARGS__))
#define explain(triage, ...) ((triage)->finding->detail = words(triage, __VA_ARGS__))
#define subject(triage) (&(triage)->finding->subject)
#define evidence(triage) (&(triage)->finding->evidence)
/* Copies numbers from the row to the evidence, under their own keys. The list ends with NULL. */
void cite(struct triage *triage, const struct tally_row *row, const char *const *fields);
/*
 * Names the culprit, of which any part may be 0 or NULL. Returns the
 * option that scopes a command to it.
 */
const char *blame(struct triage *triage, u32 pid, const char *comm, const char *cgroup);
const char *blame_row(struct triage *triage, const struct tally_row *row);
/* Adds a command, which ends by itself. */
#define suggest(triage, format, ...)       \
	vec_push(&(triage)->finding->next, \
		 words(triage, "bpflight " format " --duration 10", ##__VA_ARGS__))

/* "nginx (812)". For a group, "nginx (812 and 3 more)". */
const char *process_name(struct triage *triage, const struct tally_row *row, u64 processes);
#define duration_of(triage, row, field) duration(triage, number_of(row, field))
#define size_of(triage, row, field) size(triage, number_of(row, field))

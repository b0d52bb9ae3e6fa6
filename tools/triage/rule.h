/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A rule is a function of the snapshot alone, which adds findings of one kind to an incident. It
 * reads no file and keeps no state, so it may run on any window, any number of times. A new one
 * needs a row in its file's table, numbers in thresholds.h, and a test in
 * tests/unit/triage_AREA.c.
 */
#pragma once

#include "tools/triage/format.h"
#include "tools/triage/snapshot.h"
#include "tools/triage/thresholds.h"

typedef void rule_fn(const struct snapshot *snapshot, struct incident *out);

struct rule {
	const char *kind;
	enum source_id source;
	rule_fn *by_tracing;
	rule_fn *by_counters; /* if the source did not run; it names no process */
	u64 also_needs;	      /* SOURCE_BIT() of others whose losses could hide a finding */
	bool (*missed)(const struct snapshot *snapshot); /* whether it lacked something else */
};

/* Each has rules_AREA.c, and in it a table AREA_rules that ends with {}. */
/* clang-format off */
#define RULE_AREAS(AREA) \
	AREA(runqueue)   \
	AREA(cpu)        \
	AREA(disk)       \
	AREA(limits)     \
	AREA(io_limits)  \
	AREA(memory)     \
	AREA(process)    \
	AREA(stopped)    \
	AREA(wait)       \
	AREA(stuck)      \
	AREA(socket)     \
	AREA(network)    \
	AREA(requests)   \
	AREA(unexplained) /* last, as it looks at what the others found */

#define AS_DECLARATION(area) extern const struct rule area##_rules[];
RULE_AREAS(AS_DECLARATION)
/* clang-format on */

/* Adds every rule's findings, worst first, and its check. They borrow the snapshot's texts. */
void rules_apply(const struct snapshot *snapshot, struct incident *out);
void rules_each_kind(void (*each)(void *context, const char *kind), void *context);

/* causes.c. The first puts each symptom under its cause, and the worst incident first. */
void findings_rank(struct incident *out);
int findings_worst_first(const void *left, const void *right);
/* It says only that its subject is late or fails, and not why. */
bool finding_is_lateness(const struct finding *finding);

/* The severity of a measure, which is info below both grades. */
enum severity rule_grade(double value, struct grades grades);
double window_percent(const struct snapshot *snapshot, u64 ns);
double per_second(const struct snapshot *snapshot, u64 count);
/* Whether a wait has lasted that long. A recorder must judge it before it is over. */
bool is_long(const struct snapshot *snapshot, u64 ns, u64 threshold);

/* The address may be NULL. */
bool address_is_loopback(const char *address);
/* The time in which a row's threads had work to do. */
u64 busy_ns(const struct threadtime_row *row);
/* Zeroed if it is not known. */
const struct placement *placement_of(const struct snapshot *snapshot, u64 pid);
/* Whether a finding so far has that service as its subject, or among its victims. */
bool findings_name(const struct incident *out, const char *comm, const char *cgroup);

/* Starts a finding, which the calls below then fill in. */
void finding_begin(struct incident *out, enum severity severity, u64 cost_ns, const char *title);
#define add_finding(out, severity, cost_ns, ...) \
	finding_begin(out, severity, cost_ns, incident_text(out, __VA_ARGS__))
#define latest_finding(out) (*vec_last(&(out)->findings))
#define explain(out, ...) (latest_finding(out)->detail = incident_text(out, __VA_ARGS__))
#define subject(out) (&latest_finding(out)->subject)
#define evidence(out) (&latest_finding(out)->evidence)
/* Copies a number from the row to the evidence, under its own key. */
#define cite(out, row, member) fact_number(evidence(out), #member, (row)->member)
/*
 * Names the culprit, of which any part may be 0 or NULL. Returns the
 * option that scopes a command to it.
 */
const char *finding_blame(const struct snapshot *snapshot, struct incident *out, u32 pid,
			  const char *comm, const char *cgroup);
/* The same for a group of threadtime's rows. */
const char *finding_blame_service(const struct snapshot *snapshot, struct incident *out,
				  const struct threadtime_row *service);
/* The same, but without a cgroup it takes the one in which threadtime saw that pid. */
const char *finding_blame_process(const struct snapshot *snapshot, struct incident *out, u32 pid,
				  const char *comm, const char *cgroup);
/*
 * Adds one who suffers, unless that pid is there already; name the worst hit first. Returns its
 * facts, to add more to, or NULL if it was not added.
 */
fact_vec *finding_victim(const struct snapshot *snapshot, struct incident *out, u32 pid,
			 const char *comm, const char *cgroup);

/* Adds a command, which ends by itself. It gets the run's scope, unless it has one of its own. */
#define suggest(out, ...) finding_suggest(out, incident_text(out, __VA_ARGS__), (out)->scope)
/* For a command that must see the whole host. */
#define suggest_for_host(out, ...) finding_suggest(out, incident_text(out, __VA_ARGS__), NULL)
void finding_suggest(struct incident *out, const char *command, const char *scope);

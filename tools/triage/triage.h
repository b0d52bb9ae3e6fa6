/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What triage's files share: the tools that it runs, what they said, and ways to report on it. */
#pragma once

#include "common/run/job_group.h"
#include "tools/triage/format.h"
#include "tools/triage/snapshot.h"

/* One tool that runs as a child job. */
struct source {
	struct triage *triage;
	struct job *job; /* NULL if this run has no use for it */
	struct record_aggregate aggregate;
	const char *left_out;	  /* why, if its checks are then not made */
	struct job_losses losses; /* in the window */
	/* For a page. */
	struct latency_figure *figure;
	struct output flame;
};

struct duty_cycle {
	struct counters cpus;
	u64 began, since, rested_ns;
	bool resting;
	bool spared; /* the other tools have left system calls for good */
};

struct packet_load {
	struct counters counters;
	u64 checked_at, resumed_at;
	u64 paused_at; /* 0 while requests are followed */
	u64 paused_ns;
};

struct triage {
	bool with_args, risks_deadlock;
	struct job *job;
	const char *scope_options;
	u64 began_at, span_ns;	      /* of the window, by the wall clock */
	struct job_losses own_losses; /* descendants that fell out of the scope of every tool */
	u64 paused_ns;		      /* of it, in which requests were not followed */
	const string_vec *notes;
	struct source sources[SOURCES];
	struct dict leaves; /* samples, by a pid and then a function's name */
	struct request_log requests;
	struct counters counters;
	struct duty_cycle duty_cycle;
	struct packet_load packet_load;
	struct snapshot snapshot; /* borrows from the sources and the counters */
	struct incident incident; /* borrows from the snapshot */
};

/* Writes the incident, from the snapshot and the counters. */
void triage_write_report(struct triage *triage);
void triage_free(struct triage *triage);

/* sources.c */
int sources_add_jobs(struct triage *triage, bool for_page);
/* The two steps of that, for one. The first adds no job that only a scope needs, if there is none.
 */
void source_add_job(struct triage *triage, enum source_id id);
int source_subscribe(struct triage *triage, enum source_id id);
/* The tool, if any job of it will do that has no arguments; or NULL. */
const char *source_plain_tool(enum source_id id);
void sources_count_leaf(struct triage *triage, const struct stack *stack);
/* Adds the flame graphs to the incident, and counts what found no row as lost. */
void sources_finish(struct triage *triage);
void sources_free(struct triage *triage);
bool source_ran(const struct triage *triage, enum source_id id);

/* figures.c. Times are since the window began, and in order. `hist` may be NULL. */
void figure_add(struct latency_figure *figure, u64 start, u64 end, const struct hist *hist);

/* snapshot.c. Binding fails if the tool lacks a key of its row. */
int snapshot_bind(enum source_id id, struct record_aggregate *aggregate, const struct view *view);
void snapshot_take(struct snapshot *snapshot, const struct triage *triage);
void snapshot_borrow(struct snapshot *snapshot, enum source_id id,
		     const struct record_aggregate *aggregate);
void snapshot_read_host(struct host_use *host, const struct counters *counters);
void snapshot_read_culprits(struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);

/* placement.c */
void placements_read(struct snapshot *snapshot, struct scope *scope);

/* requests.c. The first is for reqslower's job, before it is configured. */
void requests_survey(struct job *job);
void requests_add(struct source *source, const struct record *record);
void requests_add_turn(void *source, const struct turn *turn);
void requests_finish(struct triage *triage);

/* duty_cycle.c */
void duty_cycle_begin(struct triage *triage);
int duty_cycle_tick(struct triage *triage);
void duty_cycle_end(struct triage *triage);
/* Takes every tool but syscount off system calls, for good. */
void duty_cycle_spare_system_calls(struct triage *triage);
/* The part of the run in which system calls were watched: above 0, and at most 1. */
double duty_cycle_coverage(const struct triage *triage);

/* packet_load.c. Once it has resumed, it follows requests for at least `hold_ns`. */
int packet_load_tick(struct triage *triage, u64 hold_ns);
/* How long it has paused since the last call. */
u64 packet_load_take_pause(struct triage *triage);
/* The part of the window in which requests were followed. */
double packet_load_coverage(const struct triage *triage);

/* A text that lives as long as the incident. */
#define triage_format(triage, ...) incident_text(&(triage)->incident, __VA_ARGS__)

/* heading.c. The options that give another command this run's scope, or NULL. */
const char *triage_scope_options(struct triage *triage);
void triage_write_heading(struct triage *triage);

/* containers.c. The first is for when the report is whole. */
void triage_name_containers(struct triage *triage);
/* The name of a cgroup's container or pod, else its own last name; NULL for none and the root. */
const char *triage_place_of(struct triage *triage, const char *cgroup);

/* What stands for the findings if there are none, and the sections that follow them. */
void triage_write_no_findings(struct triage *triage);
void triage_write_checklist(struct triage *triage);
void triage_write_time_spent(struct triage *triage);
void triage_write_checks(struct triage *triage);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What triage's files share: the tools that it runs, what they said, and ways to report on it. */
#pragma once

#include "common/out/incident.h"
#include "common/run/ensemble.h"
#include "tools/triage/counters.h"
#include "tools/triage/tally.h"

enum source_id {
	FROM_THREADTIME,
	FROM_CPUTHROTTLE,
	FROM_BIOTOP,
	FROM_BIOLATENCY,
	FROM_DRSNOOP,
	FROM_OOMKILL,
	FROM_EXECSNOOP,
	FROM_EXITSNOOP,
	FROM_SYSCOUNT,
	FROM_TCPRETRANS,
	FROM_TCPCONNECT,
	FROM_TCPDROP,
	FROM_PROFILE,
	FROM_RUNQLAT,
	FROM_OFFCPUTIME,
	SOURCES,
	FROM_COUNTERS = SOURCES,
};

/* One enlisted tool. */
struct source {
	struct triage *triage;
	struct job *job; /* NULL if this run has no use for it */
	struct record_tally tally;
	/* For a page. */
	struct latency_figure *figure;
	struct output flame;
};

struct pacer {
	struct counters cpus;
	u64 since, rested_ns;
	bool resting;
};

struct triage {
	bool with_args;
	struct job *job;
	struct source sources[SOURCES];
	struct dict leaves; /* samples, by a pid and then a function's name */
	struct counters counters;
	struct pacer pacer;
	u64 window; /* the run's length, as rules take it */
	struct incident incident;
	const char *kind;	 /* of the rule that is being applied */
	struct finding *finding; /* and its latest */
	VEC(struct tally_row *) rankings;
};

/* sources.c */
void sources_enlist(struct triage *triage, bool for_page);
/* Adds the flame graphs to the incident. */
void sources_finish(struct triage *triage);
void sources_free(struct triage *triage);
bool source_ran(const struct triage *triage, enum source_id id);
/* tally_rank(), in memory that lasts for the run. It ends with a row that has no records. */
const struct tally_row *ranking(struct triage *triage, enum source_id id, const char *const *keys,
				const char *by, bool (*keep)(const struct tally_row *row));

#define for_each_ranked(row, ...) \
	for (const struct tally_row *(row) = ranking(__VA_ARGS__); (row)->records; (row)++)
/* One field of a source, summed over all that `keep` likes. */
u64 total_of(struct triage *triage, enum source_id id, const char *field,
	     bool (*keep)(const struct tally_row *row));

/* pacer.c */
void pacer_begin(struct triage *triage);
int pacer_tick(struct triage *triage);
void pacer_end(struct triage *triage);
/* The part of the run in which system calls were watched: above 0, and at most 1. */
double pacer_coverage(const struct triage *triage);

/* words.c: texts that live as long as the incident. */
#define words(triage, ...) incident_text(&(triage)->incident, __VA_ARGS__)
const char *duration(struct triage *triage, u64 ns);
const char *size(struct triage *triage, u64 bytes);
/* One word of a shell command. */
const char *quoted(struct triage *triage, const char *text);
/* Escaped, and cut to a width with a mark; the second also pads it. */
const char *cut(struct triage *triage, const char *text, size_t width);
const char *fitted(struct triage *triage, const char *text, size_t width);
double per_second(const struct triage *triage, u64 count);

/* The sections. */
void apply_rules(struct triage *triage);
void write_checklist(struct triage *triage);
void write_time_spent(struct triage *triage);
void write_checks(struct triage *triage);

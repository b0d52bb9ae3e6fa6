/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What triage has to say: findings, lines under headings, and for a page, figures. */
#pragma once

#include "common/base/dict.h"
#include "common/out/cell.h"

#define INCIDENT_WIDTH 100
#define INCIDENT_INDENT 12 /* where text starts after a label */
#define HEAT_ROWS 28

enum severity {
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
};

extern const char *const severity_names[];

struct fact {
	const char *key;
	struct cell value;
};

typedef VEC(struct fact) fact_vec;

struct finding {
	const char *kind, *title, *detail;
	const char *follows_from; /* the kind of a finding above it that may be its cause */
	enum severity severity;
	u64 cost_ns;
	fact_vec subject, evidence;
	VEC(const char *) next;
};

enum section {
	SECTION_CHECKLIST,
	SECTION_TIME,
	SECTION_CHECKS,
	SECTIONS,
};

extern const char *const section_titles[SECTIONS];

/*
 * For people it is a label and a text, unless that is NULL; in JSON it
 * is facts, unless it has no type.
 */
struct line {
	enum section section;
	const char *label, *text;
	const char *type;
	fact_vec facts;
};

/* How many latencies fell in each power of two of microseconds, up to a time since the start. */
struct heat_column {
	u64 end_ns;
	u64 counts[HEAT_ROWS];
};

struct latency_figure {
	const char *title;
	bool failed; /* its tool did not run */
	struct hist hist;
	VEC(struct heat_column) columns;
};

struct flame_figure {
	const char *title;
	struct buf page;
};

/* Its texts are not escaped, and live as long as it does. */
struct incident {
	const char *heading;
	const char *if_no_findings;
	VEC(struct finding *) findings;
	VEC(struct line *) lines;
	VEC(struct latency_figure *) latencies;
	VEC(struct flame_figure) flames;
	struct dict texts;
};

const char *incident_text(struct incident *incident, const char *format, ...) PRINTF_LIKE(2);
struct finding *incident_add_finding(struct incident *incident);
/* Takes the last one away. */
void incident_drop_finding(struct incident *incident);
struct line *incident_add_line(struct incident *incident, enum section section, const char *type);
void incident_free(struct incident *incident);

/* The text is not copied, and NULL is null. */
void fact_text(fact_vec *facts, const char *key, const char *text);
/* UNKNOWN is null. */
void fact_number(fact_vec *facts, const char *key, u64 number);
void fact_real(fact_vec *facts, const char *key, double real);
/* NULL if there is no such fact, or it is null. */
const struct cell *fact_named(const fact_vec *facts, const char *key);

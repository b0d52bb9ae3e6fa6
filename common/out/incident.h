/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What triage has to say: findings, lines under headings, and for a page, figures. */
#pragma once

#include "common/base/dict.h"
#include "common/record/cell.h"

#define INCIDENT_WIDTH 100
#define INCIDENT_INDENT 12 /* where text starts after a label */
#define HEAT_ROWS 28

enum severity {
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
};

extern const char *const incident_severity_names[];

struct fact {
	const char *key;
	struct cell value;
};

typedef VEC(struct fact) fact_vec;

struct finding {
	const char *kind, *title, *detail;
	struct finding *cause; /* one above it that may account for it, or NULL */
	enum severity severity;
	u64 cost_ns;
	u64 rank_ns; /* its cost, or that of its costliest symptom */
	fact_vec subject, evidence;
	VEC(fact_vec) victims; /* each has the shape of a subject */
	bool victims_truncated;
	VEC(const char *) next;
};

typedef VEC(struct finding *) finding_vec;

enum section {
	SECTION_CHANGES, /* only a recorder knows what came before */
	SECTION_CHECKLIST,
	SECTION_TIME,
	SECTION_CHECKS,
	SECTIONS,
};

extern const char *const incident_section_titles[SECTIONS];

struct table_column {
	const char *name; /* on the page */
	/* In text, '#' stands for the value, and '!' for the mark that an alarming one gets. */
	const char *words;
	const char *heading; /* in text, if the table has a row of them */
	int width;	     /* in text; a negative one pads on the right, and truncates */
	bool is_text;	     /* so the page aligns it on the left */
	const char *bar_key; /* the fact that is this column's part of a row's bar, in ns */
};

/* Neighbouring lines of one table are its rows. */
struct table {
	const char *title, *subtitle; /* on the page */
	enum {
		TABLE_ROWS,
		TABLE_LIST,	/* its one row is shown as names and values */
		TABLE_TILES,	/* many rows, each of a name and a value */
		TABLE_SENTENCE, /* its one row is shown in its words */
	} form;
	bool truncated;			    /* in text, a long row is cut and not wrapped */
	const struct table_column *columns; /* ended by {} */
};

#define TABLE_COLUMNS(...) .columns = ((const struct table_column[]){ __VA_ARGS__, {} })

struct value {
	const char *text; /* NULL leaves it out, with its words */
	bool alarming;
};

/*
 * For people it is a label with a text or a row of a table, unless it has neither; in JSON it
 * is facts, unless it has no type.
 */
struct line {
	enum section section;
	const char *label, *text;
	const struct table *table;
	VEC(struct value) values; /* by column; the last may be left off */
	bool text_only, page_only;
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
	struct output *output; /* in HTML, started and given its stacks, but not finished */
	u64 lost;
	u64 start_ns, span_ns; /* if it is of only a part of the incident's time */
};

/* Its texts are not escaped, and live as long as it does. */
struct incident {
	const char *heading;
	const char *if_no_findings;
	VEC(const char *) next; /* commands to run if there are none */
	const char *scope;	/* as options for its commands, or NULL */
	u64 began_at, span_ns;	/* its window, by the wall clock */
	const char *trigger;	/* why a recorder saved it, or NULL */
	u64 trigger_ns;		/* since it began */
	const char *timeline;	/* the name of a trace beside its page, or NULL */
	finding_vec findings;	/* each is followed by its symptoms */
	VEC(struct line *) lines;
	VEC(struct latency_figure *) latencies;
	VEC(struct flame_figure) flames;
	VEC(const char *) notes; /* the page ends with them */
	struct dict texts;
};

const char *incident_text(struct incident *incident, const char *format, ...) PRINTF_LIKE(2);
struct finding *incident_add_finding(struct incident *incident);
/* Takes the last one away. */
void incident_drop_finding(struct incident *incident);
struct line *incident_add_line(struct incident *incident, enum section section, const char *type);
/* A row of SECTION_CHANGES, to which the caller may add a type and facts. */
struct line *incident_add_change(struct incident *incident, const char *what, const char *before,
				 const char *during, bool alarming);
/* Fills the next column. */
void line_add_value(struct line *line, const char *text, bool alarming);
bool incident_has_section(const struct incident *incident, enum section section);
void incident_free(struct incident *incident);

/* Appends the whole name of a subject's or victim's container or pod, if it has one. */
void party_write_container(struct buf *out, const fact_vec *party);
/* "Held up: web (7), api (9 and 2 more).", or nothing if only the subject suffers. */
void finding_write_victims(struct buf *out, const struct finding *finding);

/* The text is not copied, and NULL is null. */
void fact_text(fact_vec *facts, const char *key, const char *text);
/* UNKNOWN is null. */
void fact_number(fact_vec *facts, const char *key, u64 number);
void fact_real(fact_vec *facts, const char *key, double real);
/* NULL if there is no such fact, or it is null. */
const struct cell *fact_named(const fact_vec *facts, const char *key);

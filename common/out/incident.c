// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/incident.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define TEXT_MAX 8192

const char *const severity_names[] = { "info", "warning", "critical" };
const char *const section_titles[SECTIONS] = { "Checklist", "Where time goes", "Checks" };

const char *incident_text(struct incident *incident, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list args;

	va_start(args, format);
	if (vsnprintf(text, sizeof(text), format, args) >= (int)sizeof(text))
		memcpy(text + sizeof(text) - sizeof("..."), "...", sizeof("..."));
	va_end(args);
	return dict_intern(&incident->texts, text);
}

struct finding *incident_add_finding(struct incident *incident)
{
	vec_push(&incident->findings, mem_zalloc(sizeof(struct finding)));
	return *vec_last(&incident->findings);
}

void incident_drop_finding(struct incident *incident)
{
	struct finding *finding = incident->findings.at[--incident->findings.len];

	vec_free(&finding->subject);
	vec_free(&finding->evidence);
	vec_free(&finding->next);
	free(finding);
}

struct line *incident_add_line(struct incident *incident, enum section section, const char *type)
{
	vec_push(&incident->lines,
		 mem_dup(&(struct line){ .section = section, .type = type }, sizeof(struct line)));
	return *vec_last(&incident->lines);
}

void incident_free(struct incident *incident)
{
	while (incident->findings.len)
		incident_drop_finding(incident);
	vec_for_each(line, &incident->lines) {
		vec_free(&(*line)->facts);
		free(*line);
	}
	vec_for_each(figure, &incident->latencies) {
		vec_free(&(*figure)->columns);
		free(*figure);
	}
	vec_for_each(flame, &incident->flames)
		buf_free(&flame->page);
	vec_free(&incident->findings);
	vec_free(&incident->lines);
	vec_free(&incident->latencies);
	vec_free(&incident->flames);
	dict_free(&incident->texts);
}

void fact_text(fact_vec *facts, const char *key, const char *text)
{
	vec_push(facts, (struct fact){ key,
				       { text ? CELL_TEXT : CELL_NULL,
					 .text = { text, text ? strlen(text) : 0 } } });
}

void fact_number(fact_vec *facts, const char *key, u64 number)
{
	vec_push(facts,
		 (struct fact){ key,
				{ number == UNKNOWN ? CELL_NULL : CELL_UINT, .uint = number } });
}

void fact_real(fact_vec *facts, const char *key, double real)
{
	vec_push(facts,
		 (struct fact){ key, { isfinite(real) ? CELL_REAL : CELL_NULL, .real = real } });
}

const struct cell *fact_named(const fact_vec *facts, const char *key)
{
	vec_for_each(fact, facts)
		if (streq(fact->key, key) && fact->value.type != CELL_NULL)
			return &fact->value;
	return NULL;
}

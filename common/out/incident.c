// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/incident.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/sys/container_names.h"

#define TEXT_MAX 8192

const char *const incident_severity_names[] = { "info", "warning", "critical" };
const char *const incident_section_titles[SECTIONS] = { "What changed", "Checklist",
							"Where time goes", "Checks" };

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

	vec_for_each(victim, &finding->victims)
		vec_free(victim);
	vec_free(&finding->victims);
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

void line_add_value(struct line *line, const char *text, bool alarming)
{
	vec_push(&line->values, (struct value){ text, alarming });
}

static const struct table changes_table = { TABLE_COLUMNS(
	{ "Measure", "#", "MEASURE", -56, .is_text = true }, { "Before", " #", "BEFORE", 16 },
	{ "During", " #!", "DURING", 16 }) };

struct line *incident_add_change(struct incident *incident, const char *what, const char *before,
				 const char *during, bool alarming)
{
	struct line *line = incident_add_line(incident, SECTION_CHANGES, NULL);

	line->table = &changes_table;
	line_add_value(line, what, false);
	line_add_value(line, before, false);
	line_add_value(line, during, alarming);
	return line;
}

bool incident_has_section(const struct incident *incident, enum section section)
{
	vec_for_each(line, &incident->lines)
		if ((*line)->section == section)
			return true;
	return section != SECTION_CHANGES;
}

void incident_free(struct incident *incident)
{
	while (incident->findings.len)
		incident_drop_finding(incident);
	vec_for_each(line, &incident->lines) {
		vec_free(&(*line)->facts);
		vec_free(&(*line)->values);
		free(*line);
	}
	vec_for_each(figure, &incident->latencies) {
		vec_free(&(*figure)->columns);
		free(*figure);
	}
	vec_free(&incident->notes);
	vec_free(&incident->next);
	vec_free(&incident->findings);
	vec_free(&incident->lines);
	vec_free(&incident->latencies);
	vec_free(&incident->flames);
	dict_free(&incident->texts);
}

static const char *name_of(const fact_vec *process)
{
	const struct cell *name = fact_named(process, "comm") ?: fact_named(process, "cgroup");

	return name ? name->text.data : "[unknown]";
}

static u64 pid_of(const fact_vec *process)
{
	const struct cell *pid = fact_named(process, "pid");

	return pid ? pid->uint : 0;
}

static const char *text_of(const fact_vec *facts, const char *key)
{
	const struct cell *fact = fact_named(facts, key);

	return fact ? fact->text.data : "";
}

void party_write_container(struct buf *out, const fact_vec *party)
{
	container_write_name(out, text_of(party, "pod_namespace"), text_of(party, "pod_name"),
			     text_of(party, "container_name"));
}

static bool are_alike(const fact_vec *a, const fact_vec *b)
{
	static const char *const keys[] = { "container_name", "pod_name", "pod_namespace" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!streq(text_of(a, keys[i]), text_of(b, keys[i])))
			return false;
	return streq(name_of(a), name_of(b));
}

/* Those of one name and container share an entry, which the first of them makes. */
static void write_victim(struct buf *list, const struct finding *finding, const fact_vec *victim)
{
	size_t more = 0;

	vec_for_each(other, &finding->victims) {
		if (other == victim || !are_alike(other, victim))
			continue;
		if (other < victim)
			return;
		more++;
	}
	buf_join(list, ", ", name_of(victim));
	if (pid_of(victim) && more)
		buf_printf(list, " (%llu and %zu more)", pid_of(victim), more);
	else if (pid_of(victim))
		buf_printf(list, " (%llu)", pid_of(victim));
	if (fact_named(victim, "container_name") || fact_named(victim, "pod_name"))
		buf_puts(list, " in ");
	party_write_container(list, victim);
}

void finding_write_victims(struct buf *out, const struct finding *finding)
{
	struct buf list = {};

	if (finding->victims.len == 1 && pid_of(finding->victims.at) == pid_of(&finding->subject))
		return;
	vec_for_each(victim, &finding->victims)
		write_victim(&list, finding, victim);
	if (list.len)
		buf_printf(out, "Held up: %s%s.", buf_str(&list),
			   finding->victims_truncated ? ", and others" : "");
	buf_free(&list);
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

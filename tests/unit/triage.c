// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

static void write_facts(struct buf *text, const fact_vec *facts)
{
	buf_puts(text, " |");
	vec_for_each(fact, facts) {
		buf_printf(text, " %s=", fact->key);
		cell_write(text, &fact->value);
	}
}

static void write_finding(struct buf *text, const struct finding *finding)
{
	buf_printf(text, "%s | %s", finding->title, finding->detail);
	write_facts(text, &finding->subject);
	vec_for_each(victim, &finding->victims) {
		buf_puts(text, " | victim");
		write_facts(text, victim);
	}
	write_facts(text, &finding->evidence);
	vec_for_each(command, &finding->next)
		buf_printf(text, " | %s", *command);
}

const char *verdict(const struct snapshot *snapshot, enum verdict_part part)
{
	static struct buf text;
	struct incident incident = {};

	buf_free(&text);
	rules_apply(snapshot, &incident);
	vec_for_each(each, &incident.findings) {
		if (part == FIRST_FINDING && each == incident.findings.at)
			write_finding(&text, *each);
		if (part == SEVERITIES)
			buf_join(&text, ", ",
				 incident_text(&incident, "%s %s",
					       incident_severity_names[(*each)->severity],
					       (*each)->kind));
	}
	vec_for_each(line, &incident.lines)
		if (part == CHECK_LINES && (*line)->text && !streq((*line)->label, "healthy"))
			buf_join(&text, "; ",
				 incident_text(&incident, "%s: %s", (*line)->label, (*line)->text));
	incident_free(&incident);
	return buf_str(&text);
}

void assert_status(const struct snapshot *snapshot, const char *kind, const char *expected)
{
	struct incident incident = {};
	const char *status = "";

	rules_apply(snapshot, &incident);
	vec_for_each(line, &incident.lines)
		if ((*line)->type && streq(fact_named(&(*line)->facts, "kind")->text.data, kind))
			status = fact_named(&(*line)->facts, "status")->text.data;
	assert_string_equal(status, expected);
	incident_free(&incident);
}

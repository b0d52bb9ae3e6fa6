// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Applies the rules, ranks what they find, and says what was checked. */
#include "tools/triage/rule.h"

static const struct rule *const rule_tables[] = { cpu_rules, storage_rules, process_rules,
						  network_rules };

#define for_each_rule(rule)                                                 \
	for (size_t table_ = 0; table_ < ARRAY_SIZE(rule_tables); table_++) \
		for (const struct rule *(rule) = rule_tables[table_]; (rule)->kind; (rule)++)

/*
 * A cause goes above its symptom if they share a culprit, or always
 * where it acts on the whole host.
 */
static const struct {
	const char *cause, *symptom;
	bool host_wide;
} chains[] = {
	{ "cpu-steal", "cpu-saturation", true },
	{ "irq-load", "cpu-saturation", true },
	{ "exec-storm", "cpu-saturation" },

	{ "cpu-throttling", "cpu-saturation" },
	{ "cpu-throttling", "lock-contention" },
	{ "cpu-throttling", "listen-overflow" },
	{ "stuck-task", "lock-contention" },
	{ "stuck-task", "listen-overflow" },
	{ "disk-latency", "lock-contention" },
	{ "disk-errors", "disk-latency" },
	{ "disk-errors", "syscall-errors" },
	{ "disk-errors", "crash-loop" },
	{ "memory-pressure", "disk-latency" },
	{ "memory-pressure", "cpu-saturation" },
	{ "oom-kill", "memory-pressure" },
	{ "oom-kill", "crash-loop" },
	{ "crash-loop", "exec-storm" },
	{ "crash-loop", "syscall-errors" },
	{ "exec-storm", "syscall-errors" },
	{ "tcp-connect-failures", "syscall-errors" },
	{ "tcp-connect-failures", "crash-loop" },
	{ "tcp-connect-failures", "tcp-retransmits" },
	{ "listen-overflow", "tcp-connect-failures" },
	{ "listen-overflow", "tcp-retransmits" },
};

static bool facts_agree(const struct cell *a, const struct cell *b)
{
	if (!a || !b || a->type != b->type)
		return false;
	return a->type == CELL_TEXT ? streq(a->text.data, b->text.data) : a->uint == b->uint;
}

static bool share_a_culprit(const struct finding *a, const struct finding *b)
{
	static const char *const pairs[][2] = { { "pid", "pid" },
						{ "comm", "comm" },
						{ "disk", "disk" },
						{ "port", "port" },
						{ "comm", "program" },
						{ "program", "comm" },
						{ "limit_cgroup", "cgroup" } };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (facts_agree(fact_named(&a->subject, pairs[i][0]),
				fact_named(&b->subject, pairs[i][1])))
			return true;
	return false;
}

static bool explains(const struct finding *cause, const struct finding *symptom)
{
	for (size_t i = 0; cause->severity && i < ARRAY_SIZE(chains); i++)
		if (streq(chains[i].cause, cause->kind) && streq(chains[i].symptom, symptom->kind))
			return chains[i].host_wide || share_a_culprit(cause, symptom);
	return false;
}

static int worst_first(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left,
			     *b = *(struct finding *const *)right;

	return a->severity != b->severity ? COMPARE(b->severity, a->severity)
					  : COMPARE(b->cost_ns, a->cost_ns);
}

/* The chains have no cycle, so this ends. A cause is as grave as what it explains. */
static void lift_causes(struct finding **findings, size_t count)
{
	for (size_t at = 0; at < count; at++) {
		for (size_t below = at + 1; below < count; below++) {
			struct finding *cause = findings[below];

			if (!explains(cause, findings[at]))
				continue;
			cause->severity = MAX(cause->severity, findings[at]->severity);
			memmove(&findings[at + 1], &findings[at], (below - at) * sizeof(void *));
			findings[at] = cause;
			below = at;
		}
		for (size_t above = at; above--;)
			if (explains(findings[above], findings[at]))
				findings[at]->follows_from = findings[above]->kind;
	}
}

static void add_check(struct triage *triage, const struct rule *rule, size_t found)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_CHECKS, "check");
	const struct job *job =
		rule->source == FROM_COUNTERS ? NULL : triage->sources[rule->source].job;
	const char *by = job ? job->tool->name : "counters", *status = found ? "found" : "healthy";

	if (job && job->failure)
		by = rule->by_counters ? "counters" : NULL;
	fact_text(&line->facts, "kind", rule->kind);
	fact_text(&line->facts, "status", by ? status : "unchecked");
	fact_text(&line->facts, "by", by);
	fact_text(&line->facts, "reason", job ? job->failure : NULL);
	fact_number(&line->facts, "findings", found);
	if (found > FINDINGS_PER_KIND) {
		line->label = "left out";
		line->text = words(triage, "%zu lesser %s finding%s", found - FINDINGS_PER_KIND,
				   rule->kind, plural(found - FINDINGS_PER_KIND));
	}
}

static void apply_rule(struct triage *triage, const struct rule *rule)
{
	struct incident *incident = &triage->incident;
	size_t first = incident->findings.len, found;

	triage->kind = rule->kind;
	if (source_ran(triage, rule->source))
		rule->by_tracing(triage);
	else if (rule->by_counters)
		rule->by_counters(triage);
	found = incident->findings.len - first;
	if (found)
		qsort(incident->findings.at + first, found, sizeof(void *), worst_first);
	while (incident->findings.len > first + FINDINGS_PER_KIND)
		incident_drop_finding(incident);
	add_check(triage, rule, found);
}

void apply_rules(struct triage *triage)
{
	struct incident *incident = &triage->incident;

	for_each_rule(rule)
		apply_rule(triage, rule);
	vec_sort(&incident->findings, worst_first);
	lift_causes(incident->findings.at, incident->findings.len);
	vec_for_each(each, &incident->findings) {
		const struct cell *args = fact_named(&(*each)->subject, "args");

		if (args)
			(*each)->detail = words(triage, "%s Its command line: %s", (*each)->detail,
						args->text.data);
	}
}

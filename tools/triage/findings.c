// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Applies the rules, and says what was checked. */
#include "tools/triage/rule.h"

/* clang-format off */
#define AS_TABLE(area) area##_rules,
static const struct rule *const rule_tables[] = { RULE_AREAS(AS_TABLE) };
/* clang-format on */

#define for_each_rule(rule)                                                 \
	for (size_t table_ = 0; table_ < ARRAY_SIZE(rule_tables); table_++) \
		for (const struct rule *(rule) = rule_tables[table_]; (rule)->kind; (rule)++)

void rules_each_kind(void (*each)(void *context, const char *kind), void *context)
{
	for_each_rule(rule)
		each(context, rule->kind);
}

static bool could_have_missed(const struct snapshot *snapshot, const struct rule *rule)
{
	u64 needs = SOURCE_BIT(rule->source) | rule->also_needs;

	for (int id = 0; id < SOURCES; id++)
		if ((needs & SOURCE_BIT(id)) && snapshot->sources[id].lossy)
			return true;
	return rule->missed && rule->missed(snapshot);
}

static struct source_status source_of(const struct snapshot *snapshot, const struct rule *rule)
{
	if (rule->source == FROM_COUNTERS)
		return (struct source_status){ "counters" };
	return snapshot->sources[rule->source];
}

static void add_check(const struct snapshot *snapshot, struct incident *out,
		      const struct rule *rule, size_t found)
{
	struct line *line = incident_add_line(out, SECTION_CHECKS, "check");
	struct source_status source = source_of(snapshot, rule);
	const char *by = source.tool, *status = "healthy";

	if (source.failure)
		by = rule->by_counters ? "counters" : NULL;
	if (found)
		status = "found";
	else if (source.failure && !rule->by_counters)
		status = "unchecked";
	else if (!source.failure && could_have_missed(snapshot, rule))
		status = "partial";
	fact_text(&line->facts, "kind", rule->kind);
	fact_text(&line->facts, "status", status);
	fact_text(&line->facts, "by", by);
	fact_text(&line->facts, "reason", source.failure);
	fact_number(&line->facts, "findings", found);
	if (found > FINDINGS_PER_KIND) {
		line->label = "left out";
		line->text =
			incident_text(out, "%zu lesser %s finding%s", found - FINDINGS_PER_KIND,
				      rule->kind, plural(found - FINDINGS_PER_KIND));
	}
}

/* For people, the checks of one status share a line. */
static void list_checks(struct incident *out, const char *status)
{
	struct buf kinds = {};

	vec_for_each(each, &out->lines) {
		const struct cell *has = fact_named(&(*each)->facts, "status");

		if (has && streq(has->text.data, status))
			buf_join(&kinds, " ", fact_named(&(*each)->facts, "kind")->text.data);
	}
	if (kinds.len) {
		struct line *line = incident_add_line(out, SECTION_CHECKS, NULL);

		line->label = status;
		line->text = incident_text(out, "%s", buf_str(&kinds));
	}
	buf_free(&kinds);
}

static void apply_rule(const struct snapshot *snapshot, struct incident *out,
		       const struct rule *rule)
{
	rule_fn *apply = source_of(snapshot, rule).failure ? rule->by_counters : rule->by_tracing;
	size_t first = out->findings.len, found;

	if (apply)
		apply(snapshot, out);
	found = out->findings.len - first;
	for (size_t i = first; i < out->findings.len; i++)
		out->findings.at[i]->kind = rule->kind;
	if (found)
		qsort(out->findings.at + first, found, sizeof(void *), findings_worst_first);
	while (out->findings.len > first + FINDINGS_PER_KIND)
		incident_drop_finding(out);
	add_check(snapshot, out, rule, found);
}

/* With no scope, or nothing known of what is outside it, the scope's rows are the host's. */
static struct snapshot with_host_tables(struct snapshot snapshot)
{
	if (!snapshot.host_threadtime.len) {
		snapshot.host_threadtime.at = snapshot.threadtime.at;
		snapshot.host_threadtime.len = snapshot.threadtime.len;
	}
	if (!snapshot.host_biotop.len) {
		snapshot.host_biotop.at = snapshot.biotop.at;
		snapshot.host_biotop.len = snapshot.biotop.len;
	}
	return snapshot;
}

void rules_apply(const struct snapshot *given, struct incident *out)
{
	const struct snapshot whole = with_host_tables(*given), *snapshot = &whole;

	out->scope = snapshot->scope_options;
	for_each_rule(rule)
		apply_rule(snapshot, out, rule);
	list_checks(out, "healthy");
	list_checks(out, "partial");
	list_checks(out, "unchecked");
	findings_rank(out);
	vec_for_each(each, &out->findings) {
		const struct cell *args = fact_named(&(*each)->subject, "args");

		if (args)
			(*each)->detail = incident_text(out, "%s Its command line: %s",
							(*each)->detail, args->text.data);
	}
}

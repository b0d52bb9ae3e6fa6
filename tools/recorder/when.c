// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/recorder/when.h"

#include <ctype.h>
#include <strings.h>

#include "common/base/error.h"
#include "common/base/parse.h"

const char *const when_kind_names[WHEN_KINDS] = { "runq", "disk", "request", "pressure", "probe" };
const char *const when_resources[3] = { "cpu", "memory", "io" };

/* `count` if it is none of them. */
static u32 index_of(const char *word, size_t length, const char *const *words, u32 count)
{
	u32 index = 0;

	while (index < count &&
	       (strncasecmp(word, words[index], length) != 0 || words[index][length]))
		index++;
	return index;
}

static int parse_percent(struct when *rule, char *amount)
{
	const char *resource = rule->subject ?: "";

	rule->resource =
		index_of(resource, strlen(resource), when_resources, ARRAY_SIZE(when_resources));
	if (has_suffix(amount, "%"))
		amount[strlen(amount) - 1] = 0;
	if (rule->resource == ARRAY_SIZE(when_resources) || !parse_u64(amount, &rule->threshold) ||
	    rule->threshold >= 100)
		return fail(
			EUSAGE,
			"cpu, memory or io and a percentage under 100, as in 'pressure:io>40%%'");
	return 0;
}

/* The tools differ in what a bare number means, so it is refused. */
static int parse_time(struct when *rule, const char *amount)
{
	if (rule->kind == WHEN_RUNQ && rule->subject)
		return fail(EUSAGE, "runq with no name, as in 'runq>50ms' (the scope says whose)");
	if (!*amount || !isalpha((u8)amount[strlen(amount) - 1]) ||
	    !parse_duration(amount, &rule->threshold) || !rule->threshold)
		return fail(EUSAGE, "a time with its unit, as in '%s>50ms'",
			    when_kind_names[rule->kind]);
	return 0;
}

/* What follows the kind: [:SUBJECT]>AMOUNT, with any blanks. */
static int parse_threshold(struct when *rule, const char *text)
{
	char *rest = str_dup(text), *amount, *end = rest;
	int err;

	for (const char *from = text; *from; from++)
		if (!isspace((u8)*from))
			*end++ = *from;
	*end = 0;
	amount = strchr(rest, '>');
	if (!amount || (amount != rest && (*rest != ':' || amount == rest + 1))) {
		free(rest);
		return fail(
			EUSAGE,
			"'>' and a threshold, in quotes for the shell, as in 'runq>50ms' or 'request:80>1s'");
	}
	*amount++ = 0;
	amount += *amount == '=';
	for (char *letter = amount; *letter; letter++)
		*letter = (char)tolower((u8)*letter);
	rule->subject = *rest ? str_dup(rest + 1) : NULL;
	err = rule->kind == WHEN_PRESSURE ? parse_percent(rule, amount) : parse_time(rule, amount);
	free(rest);
	return err;
}

int opt_parse_when(const struct opt *opt, const char *text, void *field)
{
	const char *start = text + strspn(text, " \t"), *rest = start + strcspn(start, ":> \t");
	struct when rule = { index_of(start, rest - start, when_kind_names, WHEN_KINDS), text };
	when_vec *rules = field;
	int err = 0;

	rest += strspn(rest, " \t");
	if (rules->len == WHEN_RULES_MAX)
		err = fail(EUSAGE, "to be given at most %d times", WHEN_RULES_MAX);
	else if (rule.kind == WHEN_KINDS)
		err = fail(EUSAGE,
			   "a rule that starts with runq, disk, request, pressure or probe");
	else if (rule.kind != WHEN_PROBE)
		err = parse_threshold(&rule, rest);
	else if (*rest != ':' || !rest[1])
		err = fail(EUSAGE, "a probe as trace takes it, as in 'probe:c:abort'");
	else
		rule.subject = str_dup(rest + 1);
	if (err)
		free(rule.subject);
	else
		vec_push(rules, rule);
	return err;
}

void when_free(when_vec *rules)
{
	vec_for_each(rule, rules)
		free(rule->subject);
	vec_free(rules);
}

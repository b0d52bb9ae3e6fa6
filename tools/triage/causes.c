// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * One incident shows in several findings: a stopped server also leaves its socket unread, and is a
 * slow upstream. This gives each finding the one that best accounts for it, if any, and orders
 * them: the worst incident first, and each cause above its symptoms.
 */
#include "tools/triage/rule.h"

/*
 * The kinds that can make their subject or their victims late, from the deepest cause to the
 * shallowest.
 */
static const struct kind {
	const char *name;
	bool is_lateness; /* it says only that its subject is late or fails, and not why */
	bool only_delays; /* so it accounts for none of the next */
	bool is_failure;
} kinds[] = {
	{ "stopped-task" },
	{ "disk-errors" },
	{ "oom-kill" },
	{ "resource-limit" },
	{ "io-throttling", .only_delays = true },
	{ "cpu-throttling", .only_delays = true },
	{ "cache-thrashing", .only_delays = true },
	{ "memory-pressure" },
	{ "disk-latency", .only_delays = true },
	{ "cpu-confined", .only_delays = true },
	{ "cpu-saturation", .only_delays = true },
	{ "crash-loop" },
	{ "single-thread", true, .only_delays = true },
	{ "stuck-task", true, .only_delays = true },
	{ "udp-drops", true },
	{ "listen-overflow", true },
	{ "tcp-retransmits", true, .is_failure = true },
	{ "stall", true, .only_delays = true },
	{ "unserved-socket", true, .only_delays = true },
	{ "slow-upstream", true, .only_delays = true },
	{ "blocked", true, .only_delays = true },
	{ "lock-contention", true, .only_delays = true },
	{ "tcp-connect-failures", true },
	{ "syscall-errors", true, .is_failure = true },
};

/* Causes that work in other ways. The two share a culprit, unless it acts on the whole host. */
static const struct {
	const char *cause, *symptom;
	bool host_wide;
} chains[] = {
	{ "cpu-steal", "cpu-saturation", true },
	{ "irq-load", "cpu-saturation", true },
	{ "irq-load", "single-thread", true },

	{ "exec-storm", "cpu-saturation" },
	{ "cpu-throttling", "cpu-saturation" },
	{ "cpu-throttling", "cpu-confined" },
	{ "cpu-confined", "cpu-saturation" },
	{ "io-throttling", "disk-latency" },
	{ "cache-thrashing", "memory-pressure" },
	{ "cache-thrashing", "memory-growth" },
	{ "cache-thrashing", "disk-latency" },
	{ "memory-pressure", "memory-growth" },
	{ "oom-kill", "memory-growth" },
	{ "oom-kill", "cache-thrashing" },
	{ "resource-limit", "crash-loop" },
	{ "disk-errors", "resource-limit" },
	{ "disk-errors", "disk-latency" },
	{ "disk-errors", "crash-loop" },
	{ "memory-pressure", "disk-latency" },
	{ "memory-pressure", "cpu-saturation" },
	{ "oom-kill", "memory-pressure" },
	{ "oom-kill", "crash-loop" },
	{ "crash-loop", "exec-storm" },
	{ "exec-storm", "syscall-errors" },
	{ "tcp-connect-failures", "crash-loop" },
	{ "tcp-connect-failures", "tcp-retransmits" },
	{ "listen-overflow", "tcp-connect-failures" },
	{ "listen-overflow", "tcp-retransmits" },
};

/* How surely one finding accounts for another. */
enum link {
	LINK_NONE,
	LINK_SAME_SUBJECT,
	LINK_VICTIM,
	LINK_CHAIN,
};

static const struct kind *kind_of(const struct finding *finding)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (streq(kinds[i].name, finding->kind))
			return &kinds[i];
	return NULL;
}

bool finding_is_lateness(const struct finding *finding)
{
	const struct kind *kind = kind_of(finding);

	return kind && kind->is_lateness;
}

static bool facts_agree(const fact_vec *one, const char *key, const fact_vec *other,
			const char *other_key)
{
	const struct cell *a = fact_named(one, key), *b = fact_named(other, other_key);

	if (!a || !b || a->type != b->type)
		return false;
	return a->type == CELL_TEXT ? streq(a->text.data, b->text.data) : a->uint == b->uint;
}

static bool agree_on(const fact_vec *a, const fact_vec *b, const char *key)
{
	return facts_agree(a, key, b, key);
}

static bool differ_on(const fact_vec *a, const fact_vec *b, const char *key)
{
	return fact_named(a, key) && fact_named(b, key) && !agree_on(a, b, key);
}

/* A pool's workers have one name and one cgroup, and each rule may pick another of them. */
static bool are_one_service(const fact_vec *a, const fact_vec *b)
{
	if (agree_on(a, b, "pid") || facts_agree(a, "limit_cgroup", b, "cgroup"))
		return true;
	if (agree_on(a, b, "comm"))
		return agree_on(a, b, "cgroup") || !differ_on(a, b, "pid");
	return agree_on(a, b, "port") && !differ_on(a, b, "pid") && !differ_on(a, b, "address");
}

static bool share_a_culprit(const fact_vec *a, const fact_vec *b)
{
	return are_one_service(a, b) || agree_on(a, b, "comm") || agree_on(a, b, "disk") ||
	       agree_on(a, b, "port") || facts_agree(a, "comm", b, "program") ||
	       facts_agree(a, "program", b, "comm");
}

static bool has_victim(const struct finding *finding, const fact_vec *service)
{
	vec_for_each(victim, &finding->victims)
		if (are_one_service(victim, service))
			return true;
	return false;
}

/* A server that is stuck on its own lock leaves its sockets unserved, and not the reverse. */
static bool hangs_itself(const struct finding *cause, const struct finding *symptom)
{
	return streq(cause->kind, "blocked") && has_victim(cause, &cause->subject) &&
	       !text_is_among(symptom->kind, LIST("blocked", "single-thread", "stuck-task"));
}

static enum link link_between(const struct finding *cause, const struct finding *symptom)
{
	const struct kind *above = kind_of(cause), *below = kind_of(symptom);

	if (!cause->severity)
		return LINK_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(chains); i++)
		if (streq(chains[i].cause, cause->kind) &&
		    streq(chains[i].symptom, symptom->kind) &&
		    (chains[i].host_wide || share_a_culprit(&cause->subject, &symptom->subject)))
			return LINK_CHAIN;
	if (!above || !below || !below->is_lateness || (above->only_delays && below->is_failure))
		return LINK_NONE;
	if (are_one_service(&cause->subject, &symptom->subject) && !hangs_itself(cause, symptom))
		return above < below ? LINK_SAME_SUBJECT : LINK_NONE;
	return has_victim(cause, &symptom->subject) ? LINK_VICTIM : LINK_NONE;
}

static bool descends_from(const struct finding *finding, const struct finding *ancestor)
{
	while (finding && finding != ancestor)
		finding = finding->cause;
	return finding;
}

static size_t depth_of(const struct finding *finding)
{
	const struct kind *kind = kind_of(finding);

	return kind ? (size_t)(kind - kinds) : ARRAY_SIZE(kinds);
}

int findings_worst_first(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left,
			     *b = *(struct finding *const *)right;

	return COMPARE(b->severity, a->severity) ?: COMPARE(b->rank_ns, a->rank_ns);
}

static int deepest_first(const void *left, const void *right)
{
	return COMPARE(depth_of(*(struct finding *const *)left),
		       depth_of(*(struct finding *const *)right))
		       ?: findings_worst_first(left, right);
}

/* Surer links and deeper causes go first, so that they win where two findings blame each other. */
static void link_findings(struct incident *out)
{
	vec_sort(&out->findings, deepest_first);
	for (enum link link = LINK_CHAIN; link; link--)
		vec_for_each(cause, &out->findings)
			vec_for_each(symptom, &out->findings)
				if (!(*symptom)->cause && !descends_from(*cause, *symptom) &&
				    link_between(*cause, *symptom) == link)
					(*symptom)->cause = *cause;
}

/* Each is as grave as what it explains. */
static void lift_causes(const struct finding *symptom)
{
	for (struct finding *cause = symptom->cause; cause; cause = cause->cause) {
		cause->severity = MAX(cause->severity, symptom->severity);
		cause->rank_ns = MAX(cause->rank_ns, symptom->rank_ns);
	}
}

/* The links have no cycle, so this ends. */
static void list_symptoms(const struct incident *out, const struct finding *cause,
			  finding_vec *ranked)
{
	vec_for_each(each, &out->findings) {
		if ((*each)->cause != cause)
			continue;
		vec_push(ranked, *each);
		list_symptoms(out, *each, ranked);
	}
}

void findings_rank(struct incident *out)
{
	finding_vec ranked = {};

	link_findings(out);
	vec_for_each(each, &out->findings)
		lift_causes(*each);
	vec_sort(&out->findings, findings_worst_first);
	list_symptoms(out, NULL, &ranked);
	vec_free(&out->findings);
	out->findings = ranked;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/recorder/faults.h"

#include "tools/triage/rule.h"

struct fault {
	u64 began, seen_at, hold_ns;
	u64 retry_at; /* if it has no snapshot; else 0 */
};

/* A single crash is no loop, so triage only mentions it. But it is over before anyone looks. */
bool finding_is_worth_a_snapshot(const struct finding *finding)
{
	return finding->severity || streq(finding->kind, "crash-loop");
}

/* A service goes by its name: its pid changes at a restart, and its cgroup is not always known. */
static char *key_of(const struct finding *finding)
{
	const struct cell *resource = fact_named(&finding->evidence, "resource"), *name = NULL;

	for (const char *const *key =
		     LIST("mount", "disk", "limit_cgroup", "comm", "address", "cgroup", "cpu");
	     *key && !name; key++)
		name = fact_named(&finding->subject, *key);
	return str_format("%s %s %s", finding->kind, resource ? resource->text.data : "",
			  name ? name->text.data : "");
}

static struct fault *add_fault(struct faults *faults, const char *key)
{
	struct fault *fault, *oldest = NULL;

	if (dict_len(&faults->known) == FAULTS_MAX) {
		dict_for_each(fault, &faults->known)
			oldest = oldest && oldest->seen_at < fault->seen_at ? oldest : fault;
		dict_remove(&faults->known, oldest);
	}
	return dict_put(&faults->known, key, strlen(key), sizeof(*fault));
}

bool faults_see(struct faults *faults, const char *key, u64 now)
{
	struct fault *fault = dict_get(&faults->known, key, strlen(key));
	bool is_new = !fault || now > fault->seen_at + fault->hold_ns;
	bool is_retried = fault && fault->retry_at && now >= fault->retry_at;

	fault = fault ?: add_fault(faults, key);
	if (is_new)
		fault->hold_ns = MAX(MIN(2 * fault->hold_ns, FAULT_HOLD_MAX_NS),
				     MAX(faults->hold_ns, FAULT_HOLD_MIN_NS));
	if (is_new || is_retried) {
		fault->began = now;
		fault->retry_at = 0;
	}
	fault->seen_at = MAX(fault->seen_at, now);
	return is_new || is_retried;
}

void faults_retry(struct faults *faults, u64 from, u64 to, u64 retry_at)
{
	struct fault *fault;

	dict_for_each(fault, &faults->known)
		if (fault->began >= from && fault->began <= to)
			fault->retry_at = retry_at;
}

static const char *name_of(const fact_vec *party)
{
	const struct cell *comm = fact_named(party, "comm");

	return comm ? comm->text.data : NULL;
}

static void see_party(struct faults *faults, const char *name, u64 now)
{
	if (name)
		*(u64 *)dict_put(&faults->parties, name, strlen(name), sizeof(now)) = now;
}

/* These name whoever uses most of something that all share, which changes while the shortage lasts.
 */
static bool is_shortage(const struct finding *finding)
{
	return text_is_among(finding->kind, LIST("cpu-saturation", "memory-pressure",
						 "cache-thrashing", "tcp-retransmits")) &&
	       !fact_named(&finding->subject, "limit_cgroup");
}

static bool was_just_seen(const struct faults *faults, const char *party, u64 now)
{
	const u64 *seen_at = party ? dict_get(&faults->parties, party, strlen(party)) : NULL;

	return seen_at && now - *seen_at <= PARTY_HOLD_NS;
}

/* As a fault sets in or ebbs, one of its symptoms may show without it. */
static bool is_accounted_for(const struct faults *faults, const struct finding *finding, u64 now)
{
	const char *name = name_of(&finding->subject);

	if (text_is(name, faults->own_name))
		return true;
	if (is_shortage(finding))
		return was_just_seen(faults, finding->kind, now);
	return (finding_is_lateness(finding) || streq(finding->kind, "unexplained")) &&
	       was_just_seen(faults, name, now);
}

static void see_parties(struct faults *faults, const struct finding *finding, u64 now)
{
	if (is_shortage(finding))
		see_party(faults, finding->kind, now);
	see_party(faults, name_of(&finding->subject), now);
	vec_for_each(victim, &finding->victims)
		see_party(faults, name_of(victim), now);
}

/* What another fault accounts for does not become known, so it is new if it outlasts that one. */
const struct finding *faults_see_findings(struct faults *faults, const struct incident *incident,
					  u64 now)
{
	const struct finding *first = NULL;
	finding_vec causes = {};

	vec_for_each(each, &incident->findings) {
		struct finding *finding = *each;
		bool is_known = faults_knew(faults, finding, now + 1);
		bool follows = finding->cause && finding_is_lateness(finding);
		char *key;

		if (!finding_is_worth_a_snapshot(finding))
			continue;
		if (!is_known && (follows || is_accounted_for(faults, finding, now))) {
			if (follows || is_shortage(finding))
				vec_push(&causes, finding);
			continue;
		}
		key = key_of(finding);
		if (faults_see(faults, key, now) && !first)
			first = finding;
		free(key);
		if (finding->severity)
			vec_push(&causes, finding);
	}
	vec_for_each(cause, &causes)
		see_parties(faults, *cause, now);
	vec_free(&causes);
	return first;
}

bool faults_knew(const struct faults *faults, const struct finding *finding, u64 time)
{
	char *key = key_of(finding);
	const struct fault *fault = dict_get(&faults->known, key, strlen(key));

	free(key);
	return fault && fault->began < time && fault->seen_at + fault->hold_ns >= time;
}

void faults_expire(struct faults *faults, u64 now)
{
	for (size_t i = dict_len(&faults->known); i--;) {
		struct fault *fault = faults->known.values.at[i];

		if (fault->seen_at + MAX(FAULT_MEMORY_NS, fault->hold_ns) < now)
			dict_remove(&faults->known, fault);
	}
	for (size_t i = dict_len(&faults->parties); i--;)
		if (*(u64 *)faults->parties.values.at[i] + PARTY_HOLD_NS < now)
			dict_remove(&faults->parties, faults->parties.values.at[i]);
}

void faults_free(struct faults *faults)
{
	dict_free(&faults->known);
	dict_free(&faults->parties);
}

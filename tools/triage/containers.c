// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The rules know cgroups. Once they are done, this says which containers and pods those are. */
#include "tools/triage/triage.h"

#include "common/scope/container_title.h"

static const char *text_of(const fact_vec *facts, const char *key)
{
	const struct cell *fact = fact_named(facts, key);

	return fact ? fact->text.data : NULL;
}

static const struct container_labels *labels_of(struct triage *triage, const char *cgroup)
{
	struct container_cache *containers = &job_scope(triage->job)->containers;

	container_cache_age(containers);
	return cgroup ? container_labels_of_path(containers, cgroup) : NULL;
}

static const char *keep(struct triage *triage, const char *text)
{
	return text ? triage_format(triage, "%s", text) : NULL;
}

const char *triage_place_of(struct triage *triage, const char *cgroup)
{
	const struct container_labels *labels = labels_of(triage, cgroup);

	if (labels && (labels->container_name || labels->pod_name))
		return keep(triage, labels->name);
	/* From inside a cgroup namespace, the root is "/../..". */
	return cgroup && *base_name(cgroup) && !has_suffix(cgroup, "/..") ? base_name(cgroup)
									  : NULL;
}

static void add_facts(struct triage *triage, fact_vec *facts)
{
	const char *cgroup = text_of(facts, "cgroup") ?: text_of(facts, "limit_cgroup");
	const struct container_labels *labels = labels_of(triage, cgroup);

	if (!labels || (!labels->container && !labels->pod_name))
		return;
	fact_text(facts, "container", keep(triage, labels->container));
	fact_text(facts, "container_name", keep(triage, labels->container_name));
	fact_text(facts, "pod_name", keep(triage, labels->pod_name));
	fact_text(facts, "pod_namespace", keep(triage, labels->pod_namespace));
}

/* A container's cgroup has a path of some 200 characters, which tell a reader nothing. */
static const char *reword(struct triage *triage, const char *text, const char *cgroup)
{
	char *title = cgroup ? container_title(&job_scope(triage->job)->containers, cgroup) : NULL;
	const char *words = title ? triage_format(triage, "cgroup %s", cgroup) : NULL;
	const char *at = words ? strstr(text, words) : NULL;

	if (at && at[strlen(words)] != '/')
		text = triage_format(triage, "%.*s%s%s", (int)(at - text), text, title,
				     at + strlen(words));
	free(title);
	return text;
}

static void name_finding(struct triage *triage, struct finding *finding)
{
	const fact_vec *subject = &finding->subject;
	const char *limit = text_of(subject, "limit_cgroup"), *comm = text_of(subject, "comm");
	struct buf name = {};

	add_facts(triage, &finding->subject);
	vec_for_each(victim, &finding->victims)
		add_facts(triage, victim);
	finding->title = reword(triage, finding->title, limit);
	finding->detail = reword(triage, finding->detail, limit);
	party_write_container(&name, subject);
	if (name.len && comm)
		finding->detail = triage_format(
			triage, "%s %s runs in %s %s.", finding->detail, comm,
			text_of(subject, "container_name") ? "container" : "pod", buf_str(&name));
	buf_free(&name);
}

void triage_name_containers(struct triage *triage)
{
	vec_for_each(finding, &triage->incident.findings)
		name_finding(triage, *finding);
	vec_for_each(line, &triage->incident.lines)
		add_facts(triage, &(*line)->facts);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Findings on the page. A cause has a picture of its longest chain of symptoms: it starts at the
 * last one's victims, and each finding leads on from there to its own subject.
 */
#include "common/out/incident_page.h"

#define VICTIMS_DRAWN 3

static void write_fact(struct buf *out, const char *words, const struct cell *fact)
{
	if (!fact)
		return;
	buf_printf(out, "%s%s", out->len ? ", " : "", words);
	cell_write(out, fact);
}

/* What a subject names, besides a process. */
static void write_resource(struct buf *out, const fact_vec *subject)
{
	static const char *const keys[][2] = {
		{ "disk", "disk " }, { "mount", "" },	  { "path", "" },
		{ "address", "" },   { "port", "port " }, { "limit_cgroup", "cgroup " },
		{ "cpu", "CPU " },   { "interrupt", "" }, { "program", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		write_fact(out, keys[i][1], fact_named(subject, keys[i][0]));
}

static u64 number_in(const fact_vec *facts, const char *key)
{
	const struct cell *fact = fact_named(facts, key);

	return fact ? fact->uint : 0;
}

static bool is_same_process(const fact_vec *a, const fact_vec *b)
{
	return number_in(a, "pid") && number_in(a, "pid") == number_in(b, "pid");
}

static void write_party(struct buf *out, const fact_vec *party)
{
	const struct cell *comm = fact_named(party, "comm"), *cgroup = fact_named(party, "cgroup");
	struct buf name = {}, more = {}, place = {};

	if (comm)
		write_fact(&name, "", comm);
	else
		write_resource(&name, party);
	write_fact(&more, "pid ", fact_named(party, "pid"));
	party_write_container(&place, party);
	if (cgroup && !place.len)
		buf_puts(&place, base_name(cgroup->text.data));
	if (place.len)
		buf_join(name.len ? &more : &name, ", ", buf_str(&place));
	page_write_element(out, "b",
			   name.len   ? buf_str(&name)
			   : more.len ? "a process"
				      : "this host");
	page_write_element(out, "small", buf_str(&more));
	buf_free(&name);
	buf_free(&more);
	buf_free(&place);
}

static void write_step(struct buf *out, const char *role, const fact_vec *party)
{
	buf_printf(out, "<li class=\"party %s\"><i>%s</i>\n", role, role);
	write_party(out, party);
	buf_puts(out, "</li>\n");
}

/* The process that a victim waits for, if that waits in turn for the subject. */
static const fact_vec *holder_of(const struct finding *finding)
{
	u64 pid = number_in(&finding->evidence, "holder_pid");

	vec_for_each(victim, &finding->victims)
		if (pid && number_in(victim, "pid") == pid && victim != finding->victims.at &&
		    !is_same_process(victim, &finding->subject))
			return victim;
	return NULL;
}

/* Returns whether there were any, besides the subject itself. */
static bool write_victims(struct buf *out, const struct finding *finding)
{
	size_t count = 0;

	vec_for_each(victim, &finding->victims) {
		if (is_same_process(victim, &finding->subject) || victim == holder_of(finding))
			continue;
		if (!count)
			buf_puts(out, "<li class=\"party victim\"><i>held up</i>\n");
		if (count++ < VICTIMS_DRAWN)
			write_party(out, victim);
	}
	if (count > VICTIMS_DRAWN)
		buf_printf(out, "<small>and %zu%s more</small>", count - VICTIMS_DRAWN,
			   finding->victims_truncated ? " or" : "");
	buf_puts(out, count ? "</li>\n" : "");
	return count;
}

static void write_kind(struct buf *out, const struct finding *finding)
{
	struct buf resource = {};

	page_write_element(out, "b", finding->kind);
	if (fact_named(&finding->subject, "comm"))
		write_resource(&resource, &finding->subject);
	write_fact(&resource, "", fact_named(&finding->evidence, "object"));
	if (resource.len)
		page_write_element(out, "small", buf_str(&resource));
	buf_free(&resource);
}

static size_t depth_under(const struct finding *finding, const struct finding *cause)
{
	size_t depth = 1;

	for (; finding && finding != cause; finding = finding->cause)
		depth++;
	return finding ? depth : 0;
}

static const struct finding *last_symptom(const struct incident *incident,
					  const struct finding *cause)
{
	const struct finding *last = cause;

	vec_for_each(each, &incident->findings)
		if (depth_under(*each, cause) > depth_under(last, cause))
			last = *each;
	return last;
}

/* Findings in a row that have one subject share an arrow. Returns the last of them. */
static const struct finding *write_arrow(struct buf *out, const struct finding *finding)
{
	buf_puts(out, "<li class=\"arrow\">");
	write_kind(out, finding);
	for (; finding->cause && is_same_process(&finding->subject, &finding->cause->subject);
	     finding = finding->cause)
		write_kind(out, finding->cause);
	buf_puts(out, "</li>\n");
	return finding;
}

static void write_chain(struct buf *out, const struct incident *incident,
			const struct finding *cause)
{
	const struct finding *finding = last_symptom(incident, cause);
	struct buf steps = {};

	/* A symptom that names nobody else starts at its own subject, if that is not its cause's.
	 */
	while (!write_victims(&steps, finding) && finding->cause) {
		const fact_vec *subject = &finding->subject;

		finding = finding->cause;
		if (fact_named(subject, "comm") && !is_same_process(subject, &finding->subject)) {
			buf_puts(&steps, "<li class=\"party victim\"><i>held up</i>\n");
			write_party(&steps, subject);
			buf_puts(&steps, "</li>\n");
			break;
		}
	}
	for (; steps.len && finding; finding = finding->cause) {
		if (holder_of(finding)) {
			buf_puts(&steps, "<li class=\"arrow\"><b>waits for</b></li>\n");
			write_step(&steps, "through", holder_of(finding));
		}
		finding = write_arrow(&steps, finding);
		write_step(&steps, finding->cause ? "through" : "culprit", &finding->subject);
	}
	if (steps.len)
		buf_printf(out,
			   "<ol class=\"chain\" aria-label=\"From victim to culprit\">\n%s</ol>\n",
			   buf_str(&steps));
	buf_free(&steps);
}

static void write_command(struct buf *out, const char *command)
{
	buf_puts(out, "<div class=\"command\">");
	page_write_element(out, "code", command);
	buf_puts(out, "<button type=\"button\" class=\"copy\" hidden>Copy</button></div>\n");
}

static void write_explanation(struct buf *out, const struct finding *finding)
{
	struct buf victims = {};

	page_write_element(out, "p", finding->detail);
	finding_write_victims(&victims, finding);
	if (victims.len)
		page_write_element(out, "p", buf_str(&victims));
	vec_for_each(command, &finding->next)
		write_command(out, *command);
	buf_free(&victims);
}

static void write_symptom(struct buf *out, const struct finding *finding)
{
	buf_printf(out, "<details class=\"symptom\"><summary><span class=\"kind\">%s</span>\n",
		   finding->kind);
	page_write_text(out, finding->title);
	buf_printf(out, "</summary>\n<p class=\"muted\">It may follow from the %s above.</p>\n",
		   finding->cause->kind);
	write_explanation(out, finding);
	buf_puts(out, "</details>\n");
}

static void write_finding(struct buf *out, const struct incident *incident,
			  const struct finding *finding, const char *heading)
{
	const char *severity = incident_severity_names[finding->severity];
	size_t symptoms = 0;

	buf_printf(
		out,
		"<article class=\"%s\">\n<p><b class=\"badge\">%s</b> <span class=\"kind\">%s</span></p>\n",
		severity, severity, finding->kind);
	page_write_element(out, heading, finding->title);
	write_chain(out, incident, finding);
	write_explanation(out, finding);
	vec_for_each(each, &incident->findings) {
		if (!(*each)->cause || !depth_under((*each)->cause, finding))
			continue;
		if (!symptoms++)
			buf_puts(out, "<p class=\"label\">Symptoms</p>\n");
		write_symptom(out, *each);
	}
	buf_puts(out, "</article>\n");
}

void incident_write_verdict(struct buf *out, const struct incident *incident)
{
	if (incident->findings.len) {
		write_finding(out, incident, incident->findings.at[0], "h1");
		return;
	}
	buf_puts(out, "<article class=\"info\">\n<h1>No findings</h1>\n");
	page_write_element(out, "p", incident->if_no_findings ?: "");
	vec_for_each(command, &incident->next)
		write_command(out, *command);
	buf_puts(out, "</article>\n");
}

void incident_write_findings(struct buf *out, const struct incident *incident)
{
	for (size_t i = 1; i < incident->findings.len; i++)
		if (!incident->findings.at[i]->cause)
			write_finding(out, incident, incident->findings.at[i], "h3");
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What a report is of: the host, the scope and the window of time. */
#include "tools/triage/triage.h"

#include <sys/utsname.h>

#define DATE_LENGTH 11 /* of 2026-01-31T */

static void add_option(struct triage *triage, struct buf *text, const char *name, const char *value)
{
	if (value)
		buf_printf(text, " --%s %s", name, format_quoted(&triage->incident, value));
}

static void add_ids(struct buf *text, const char *name, const u32_vec *ids)
{
	vec_for_each(id, ids) {
		if (id == ids->at)
			buf_printf(text, " --%s %u", name, *id);
		else
			buf_printf(text, ",%u", *id);
	}
}

const char *triage_scope_options(struct triage *triage)
{
	const struct scope_options *options = &job_scope(triage->job)->options;
	struct buf text = {};
	const char *kept;

	add_ids(&text, "pid", &options->pids);
	add_ids(&text, "tid", &options->tids);
	if (options->tree)
		buf_printf(&text, " --tree %u", options->tree);
	add_option(triage, &text, "cgroup", options->cgroup);
	add_option(triage, &text, "unit", options->unit);
	add_option(triage, &text, "pod", options->pod);
	add_option(triage, &text, "container", options->container);
	add_option(triage, &text, "comm", options->comm);
	add_option(triage, &text, "uid", options->user);
	kept = text.len ? triage_format(triage, "%s", buf_str(&text)) : NULL;
	buf_free(&text);
	return kept;
}

/* Only a command's name, as its arguments may hold secrets. */
static const char *scope_name(struct triage *triage)
{
	char *const *command = job_scope(triage->job)->options.command;
	const char *options = triage->scope_options;

	if (command)
		return triage_format(triage, "the command %s%s%s", base_name(command[0]),
				     options ? " with" : "", options ?: "");
	return options ? options + 1 : NULL;
}

void triage_write_heading(struct triage *triage)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_CHECKS, "window");
	u64 length = triage->span_ns;
	const char *start = format_time(&triage->incident, triage->began_at);
	const char *end = format_time(&triage->incident, triage->began_at + length);
	const char *scope = scope_name(triage);
	struct utsname host = {};

	uname(&host);
	triage->incident.began_at = triage->began_at;
	triage->incident.span_ns = length;
	triage->incident.heading =
		triage_format(triage, "Triage of %s%s%s, Linux %s: %s, from %.19sZ to %.8sZ",
			      scope ?: "", scope ? " on " : "", host.nodename, host.release,
			      format_duration(&triage->incident, length), start, end + DATE_LENGTH);
	fact_text(&line->facts, "start", start);
	fact_text(&line->facts, "end", end);
	fact_text(&line->facts, "scope", scope);
}

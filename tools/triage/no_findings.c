// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* No finding is no all-clear: say what was not seen, where the time went, and where to look next.
 */
#include "tools/triage/triage.h"

#include "tools/triage/rule.h"

#define BUSY_PERCENT 10

static size_t count_checks(const struct incident *incident, const char *status)
{
	size_t count = 0;

	vec_for_each(line, &incident->lines) {
		const struct cell *has = fact_named(&(*line)->facts, "status");

		count += text_is((*line)->type, "check") && streq(has->text.data, status);
	}
	return count;
}

static const char *caveat(struct triage *triage)
{
	size_t unsure = count_checks(&triage->incident, "partial") +
			count_checks(&triage->incident, "unchecked");

	return unsure ? triage_format(triage, ", but %zu check%s did not see everything", unsure,
				      plural(unsure))
		      : "";
}

struct activity {
	const char *words, *command;
	u64 ns;
};

static struct activity main_activity(const struct threadtime_row *service)
{
	const struct activity activities[] = {
		{ "on a CPU", "profile --top 20", service->cpu_ns },
		{ "waiting for a CPU", "runqlat",
		  service->runqueue_ns - service->nice_runqueue_ns + service->throttled_ns },
		{ "waiting for I/O", "fileslower", service->disk_ns },
		{ "stalled for memory", "drsnoop", service->memory_ns },
		{ "waiting for locks", "futexctn", service->lock_ns },
	};
	struct activity main = activities[0];

	for (size_t i = 1; i < ARRAY_SIZE(activities); i++)
		if (activities[i].ns > main.ns)
			main = activities[i];
	return main;
}

static struct threadtime_row busiest_service(const struct snapshot *snapshot)
{
	struct threadtime_row busiest = {};

	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(comm, cgroup), cpu_ns, NULL)
		if (!busiest.members || busy_ns(row) > busy_ns(&busiest))
			busiest = *row;
	return busiest;
}

static void suggest_next(struct triage *triage, const char *command)
{
	vec_push(&triage->incident.next, triage_format(triage, "bpflight %s%s --duration 10",
						       command, triage->scope_options ?: ""));
}

static const char *where_time_went(struct triage *triage)
{
	struct threadtime_row service = busiest_service(&triage->snapshot);
	struct activity activity = main_activity(&service);
	struct incident *out = &triage->incident;
	const char *name = format_process(out, service.pid, service.comm, service.members);

	if (!service.members)
		return "No thread was in the scope.";
	if (window_percent(&triage->snapshot, activity.ns) >= BUSY_PERCENT) {
		suggest_next(triage, activity.command);
		suggest_next(triage, "reqlat");
		return triage_format(triage, "The busiest, %s, spent %s %s.", name,
				     format_duration(out, activity.ns), activity.words);
	}
	suggest_next(triage, "offcputime");
	suggest_next(triage, "reqlat");
	if (!service.cpu_ns)
		return "No thread of the scope ran at all.";
	return triage_format(triage, "Even the busiest, %s, ran for only %s, and was mostly %s.",
			     name, format_duration(out, service.cpu_ns),
			     service.network_ns > service.sleep_ns ? "waiting on sockets"
								   : "asleep");
}

void triage_write_no_findings(struct triage *triage)
{
	struct incident *out = &triage->incident;

	if (out->findings.len)
		return;
	if (source_ran(triage, FROM_THREADTIME))
		out->if_no_findings =
			triage_format(triage, "None: nobody was seen to be held up%s. %s",
				      caveat(triage), where_time_went(triage));
	else
		out->if_no_findings = "None in the counters, which is all that could be checked.";
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Where time goes: the top CPU users with their hottest functions, and busy services' wall time. */
#include "tools/triage/triage.h"

#include "common/sys/proc.h"

#define ROWS_SHOWN 5
#define FUNCTIONS_SHOWN 3
#define BUSY_PERCENT 1
#define NAME_WIDTH 34

static const char *const parts[] = { "cpu_ns",	"runqueue_ns", "throttled_ns", "disk_ns",
				     "lock_ns", "network_ns",  "sleep_ns" };

static struct line *add_line(struct triage *triage, const char *type, const char *text)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_TIME, type);

	line->text = text;
	return line;
}

static bool is_member(const struct tally_row *process, const struct tally_row *group)
{
	return text_is(process, "comm", text_of(group, "comm")) &&
	       (text_is(process, "cgroup", text_of(group, "cgroup")) || !text_of(group, "cgroup"));
}

/* Adds up the group's samples by function, and returns how many of its processes have exited. */
static u64 gather(struct triage *triage, const struct tally_row *group, struct dict *functions,
		  u64 *samples)
{
	const struct tally_row *process;
	struct dict pids = {};
	const u64 *count;
	u64 exited = 0;

	dict_for_each(process, &triage->sources[FROM_THREADTIME].tally.rows) {
		u32 pid = number_of(process, "pid");
		struct proc_status status;

		if (!is_member(process, group))
			continue;
		dict_put(&pids, &pid, sizeof(pid), 0);
		exited += pid && (!proc_status(pid, &status) || status.state == 'Z');
	}
	dict_for_each(count, &triage->leaves) {
		const char *name = (const char *)dict_key(count) + sizeof(u32);

		if (!dict_get(&pids, dict_key(count), sizeof(u32)))
			continue;
		*(u64 *)dict_put(functions, name, strlen(name), sizeof(u64)) += *count;
		*samples += *count;
	}
	dict_free(&pids);
	return exited;
}

static int most_samples_first(const void *left, const void *right)
{
	return COMPARE(**(u64 *const *)right, **(u64 *const *)left);
}

static const char *group_name(struct triage *triage, const struct tally_row *group, u64 exited)
{
	const char *comm = text_of(group, "comm");

	if (group->members == 1)
		return words(triage, "%s (%llu)%s", comm, number_of(group, "pid"),
			     exited ? ", exited" : "");
	if (exited)
		return words(triage, "%s x%llu, %llu exited", comm, group->members, exited);
	return words(triage, "%s x%llu", comm, group->members);
}

/* Returns them as a list. */
static const char *write_hottest(struct triage *triage, const struct tally_row *group,
				 const struct dict *functions, u64 samples)
{
	void **sorted = dict_sorted(functions, most_samples_first);
	const char *list = "-";

	for (size_t i = 0; i < MIN(dict_len(functions), FUNCTIONS_SHOWN); i++) {
		fact_vec *facts = &add_line(triage, "hot_function", NULL)->facts;
		const char *name = words(triage, "%s", (const char *)dict_key(sorted[i]));
		double part = percent(*(u64 *)sorted[i], samples);

		fact_number(facts, "pid", number_of(group, "pid"));
		fact_text(facts, "comm", text_of(group, "comm"));
		fact_text(facts, "function", name);
		fact_real(facts, "self_percent", part);
		list = words(triage, "%s%s%.0f%% %s", i ? list : "", i ? ", " : "", part, name);
	}
	free(sorted);
	return list;
}

static void write_cpu_user(struct triage *triage, const struct tally_row *group)
{
	struct line *line = add_line(triage, "cpu_user", NULL);
	struct dict functions = {};
	u64 samples = 0, exited = gather(triage, group, &functions, &samples);
	const char *name = fitted(triage, group_name(triage, group, exited), NAME_WIDTH);
	const char *hottest = write_hottest(triage, group, &functions, samples);
	double used = percent(number_of(group, "cpu_ns"), job_summary(triage->job)->duration_ns);

	fact_number(&line->facts, "pid", number_of(group, "pid"));
	fact_text(&line->facts, "comm", text_of(group, "comm"));
	fact_text(&line->facts, "cgroup", text_of(group, "cgroup"));
	fact_number(&line->facts, "processes", group->members);
	fact_number(&line->facts, "exited", exited);
	fact_number(&line->facts, "cpu_ns", number_of(group, "cpu_ns"));
	line->text =
		cut(triage, words(triage, "%s %5.1f  %s", name, used, hottest), INCIDENT_WIDTH - 2);
	dict_free(&functions);
}

static u64 busy_ns(const struct tally_row *row)
{
	return number_of(row, "wall_ns") - number_of(row, "network_ns") -
	       number_of(row, "sleep_ns");
}

static int busiest_first(const void *left, const void *right)
{
	return COMPARE(busy_ns(*(const struct tally_row *const *)right),
		       busy_ns(*(const struct tally_row *const *)left));
}

static void write_service(struct triage *triage, const struct tally_row *service)
{
	struct line *line = add_line(triage, "service", NULL);
	const char *comm = text_of(service, "comm"), *cgroup = text_of(service, "cgroup");
	const char *name = cgroup && *base_name(cgroup)
				   ? words(triage, "%s in %s", comm, base_name(cgroup))
				   : comm;
	struct buf text = {};

	buf_printf(&text, "%s %7llu", fitted(triage, name, NAME_WIDTH),
		   number_of(service, "threads"));
	fact_text(&line->facts, "comm", comm);
	fact_text(&line->facts, "cgroup", cgroup);
	fact_number(&line->facts, "threads", number_of(service, "threads"));
	fact_number(&line->facts, "wall_ns", number_of(service, "wall_ns"));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		fact_number(&line->facts, parts[i], number_of(service, parts[i]));
		buf_printf(&text, " %6.1f",
			   percent(number_of(service, parts[i]), number_of(service, "wall_ns")));
	}
	line->text = words(triage, "%s", buf_str(&text));
	buf_free(&text);
}

void write_time_spent(struct triage *triage)
{
	const struct tally_row *groups =
		ranking(triage, FROM_THREADTIME, LIST("comm", "cgroup"), "cpu_ns", NULL);
	u64 length = job_summary(triage->job)->duration_ns;
	VEC(const struct tally_row *) busy = {};

	if (!groups->records) {
		add_line(triage, NULL,
			 source_ran(triage, FROM_THREADTIME) ? "No thread was in the scope."
							     : "Not known without tracing.");
		return;
	}
	add_line(triage, NULL,
		 words(triage, "%-*s %5s  HOTTEST FUNCTIONS", NAME_WIDTH, "PROCESS", "CPU%"));
	for (size_t i = 0; groups[i].records; i++) {
		if (!i || (i < ROWS_SHOWN &&
			   percent(number_of(&groups[i], "cpu_ns"), length) >= BUSY_PERCENT / 10.0))
			write_cpu_user(triage, &groups[i]);
		if (percent(busy_ns(&groups[i]), length) >= BUSY_PERCENT)
			vec_push(&busy, &groups[i]);
	}
	vec_sort(&busy, busiest_first);
	if (busy.len)
		add_line(
			triage, NULL,
			words(triage,
			      "%-*s THREADS   CPU%%  RUNQ%% THROT%%  DISK%%  LOCK%%   NET%% SLEEP%%",
			      NAME_WIDTH, "SERVICE"));
	for (size_t i = 0; i < MIN(busy.len, ROWS_SHOWN); i++)
		write_service(triage, busy.at[i]);
	if (busy.len > ROWS_SHOWN)
		add_line(triage, NULL,
			 words(triage, "and %zu more: bpflight threadtime has them all",
			       busy.len - ROWS_SHOWN));
	vec_free(&busy);
}

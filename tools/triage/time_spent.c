// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Where time goes: the top CPU users with their hottest functions, how busy and held-up services'
 * threads spent the run, and who uses the disks.
 */
#include "tools/triage/triage.h"

#include "common/sys/proc.h"
#include "tools/triage/rule.h"

#define ROWS_SHOWN 5
#define FUNCTIONS_SHOWN 3
#define BUSY_PERCENT 1
#define NAME_WIDTH 30
#define NAMED_ROWS_SHOWN 10 /* where findings name that many services */

static const struct table cpu_user_table = {
	"CPU users", .truncated = true,
	TABLE_COLUMNS({ "Process", "#", "PROCESS", -NAME_WIDTH, .is_text = true },
		      { "CPUs", " #", "CPUS", 5 }, { "Samples", " #", "SAMPLES", 7 },
		      { "Hottest functions", "  #", "HOTTEST FUNCTIONS", .is_text = true })
};

static const struct table service_table = {
	"Services",
	"Figures are the most of any one thread, in percent of the window. A bar adds up all of a service's threads, and is full from one thread's whole window; its empty part is idle time.",
	TABLE_COLUMNS(
		{ "Service", "#", "SERVICE, BY ITS WORST THREAD", -NAME_WIDTH, .is_text = true },
		{ "Threads", " #", "THREADS", 7 },
		{ "Running", " #", "RUN%", 6, .bar_key = "cpu_ns" },
		{ "Run queue", " #", "RUNQ%", 6, .bar_key = "runqueue_ns" },
		{ "Throttled", " #", "THROT%", 6, .bar_key = "throttled_ns" },
		{ "Disk", " #", "DISK%", 6, .bar_key = "disk_ns" },
		{ "Memory", " #", "MEM%", 6, .bar_key = "memory_ns" },
		{ "Locks", " #", "LOCK%", 6, .bar_key = "lock_ns" }, { "", "  #", .is_text = true })
};

static const struct table disk_user_table = {
	"Disk users",
	TABLE_COLUMNS({ "Process", "#", "DISK USER", -NAME_WIDTH, .is_text = true },
		      { "Disk", " #", "DISK", -8, .is_text = true },
		      { "Requests/s", " #", "REQUESTS/S", 10 }, { "Bytes", " #", "BYTES", 12 },
		      { "Latency", " #", "LATENCY", 9 })
};

static struct line *add_line(struct triage *triage, const char *type, const char *text)
{
	struct line *line = incident_add_line(&triage->incident, SECTION_TIME, type);

	line->text = text;
	return line;
}

static struct line *add_row(struct triage *triage, const char *type, const struct table *table,
			    const char *name)
{
	struct line *line = add_line(triage, type, NULL);

	line->table = table;
	line_add_value(line, name, false);
	return line;
}

static double run_percent(const struct triage *triage, u64 ns)
{
	return counters_percent(ns, triage->span_ns);
}

static bool is_member(const struct threadtime_row *process, const struct threadtime_row *group)
{
	return text_is(process->comm, group->comm) &&
	       (text_is(process->cgroup, group->cgroup) || !group->cgroup);
}

/* Adds up the group's samples by function, and returns how many of its processes have exited. */
static u64 gather(struct triage *triage, const struct threadtime_row *group, struct dict *functions,
		  u64 *samples)
{
	struct dict pids = {};
	const u64 *count;
	u64 exited = 0;

	vec_for_each(process, &triage->snapshot.threadtime) {
		u32 pid = process->pid;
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

static const char *group_name(struct triage *triage, const struct threadtime_row *group, u64 exited)
{
	const char *comm = group->comm;

	if (group->members == 1)
		return triage_format(triage, "%s (%llu)%s", comm, group->pid,
				     exited ? ", exited" : "");
	if (exited)
		return triage_format(triage, "%s x%llu, %llu exited", comm, group->members, exited);
	return triage_format(triage, "%s x%llu", comm, group->members);
}

/* Returns them as a list. */
static const char *write_hottest(struct triage *triage, const struct threadtime_row *group,
				 const struct dict *functions, u64 samples)
{
	void **sorted = dict_sorted(functions, most_samples_first);
	const char *list = "-";

	for (size_t i = 0; i < MIN(dict_len(functions), FUNCTIONS_SHOWN); i++) {
		fact_vec *facts = &add_line(triage, "hot_function", NULL)->facts;
		const char *name = triage_format(triage, "%s", (const char *)dict_key(sorted[i]));
		double part = counters_percent(*(u64 *)sorted[i], samples);

		fact_number(facts, "pid", group->pid);
		fact_text(facts, "comm", group->comm);
		fact_text(facts, "function", name);
		fact_real(facts, "self_percent", part);
		fact_number(facts, "samples", *(u64 *)sorted[i]);
		list = triage_format(triage, "%s%s%.0f%% %s", i ? list : "", i ? ", " : "", part,
				     name);
	}
	free(sorted);
	return list;
}

static void write_cpu_user(struct triage *triage, const struct threadtime_row *group)
{
	struct dict functions = {};
	u64 samples = 0, exited = gather(triage, group, &functions, &samples);
	struct line *line =
		add_row(triage, "cpu_user", &cpu_user_table, group_name(triage, group, exited));
	const char *hottest = write_hottest(triage, group, &functions, samples);
	double used = run_percent(triage, group->cpu_ns) / 100;

	fact_number(&line->facts, "pid", group->pid);
	fact_text(&line->facts, "comm", group->comm);
	fact_text(&line->facts, "cgroup", group->cgroup);
	fact_number(&line->facts, "processes", group->members);
	fact_number(&line->facts, "exited", exited);
	fact_number(&line->facts, "cpu_ns", group->cpu_ns);
	fact_number(&line->facts, "samples", samples);
	line_add_value(line, triage_format(triage, "%.2f", used), false);
	line_add_value(line, triage_format(triage, "%llu", samples), false);
	line_add_value(line, hottest, false);
	dict_free(&functions);
}

static void write_cpu_users(struct triage *triage, const struct threadtime_row *groups)
{
	for (size_t i = 0; i < ROWS_SHOWN && groups[i].records; i++)
		if (!i || run_percent(triage, groups[i].cpu_ns) >= BUSY_PERCENT / 10.0)
			write_cpu_user(triage, &groups[i]);
}

/* A group has the maxima of its largest member only. */
static struct threadtime_row with_maxima(const struct triage *triage, struct threadtime_row service)
{
	vec_for_each(row, &triage->snapshot.threadtime) {
		if (!is_member(row, &service))
			continue;
		service.max_cpu_ns = MAX(service.max_cpu_ns, row->max_cpu_ns);
		service.max_runqueue_ns = MAX(service.max_runqueue_ns, row->max_runqueue_ns);
		service.max_throttled_ns = MAX(service.max_throttled_ns, row->max_throttled_ns);
		service.max_disk_ns = MAX(service.max_disk_ns, row->max_disk_ns);
		service.max_memory_ns = MAX(service.max_memory_ns, row->max_memory_ns);
		service.max_lock_ns = MAX(service.max_lock_ns, row->max_lock_ns);
	}
	return service;
}

static void write_service(struct triage *triage, const struct threadtime_row *group)
{
	const struct threadtime_row service = with_maxima(triage, *group);
	const struct {
		const char *key, *max_key;
		u64 sum, max;
		double alarming; /* from this percentage on */
	} parts[] = {
		{ "cpu_ns", "max_cpu_ns", service.cpu_ns, service.max_cpu_ns, SATURATED_CORE },
		{ "runqueue_ns", "max_runqueue_ns", service.runqueue_ns, service.max_runqueue_ns,
		  STARVED_PERCENT },
		{ "throttled_ns", "max_throttled_ns", service.throttled_ns,
		  service.max_throttled_ns, THROTTLED.warning },
		{ "disk_ns", "max_disk_ns", service.disk_ns, service.max_disk_ns,
		  WAITING_FOR_DISK.warning },
		{ "memory_ns", "max_memory_ns", service.memory_ns, service.max_memory_ns,
		  MEMORY_PRESSURE.warning },
		{ "lock_ns", "max_lock_ns", service.lock_ns, service.max_lock_ns,
		  WAITING_FOR_LOCKS.warning },
	};
	const char *comm = service.comm, *cgroup = service.cgroup;
	const char *place = triage_place_of(triage, cgroup);
	const char *name = place ? triage_format(triage, "%s in %s", comm, place) : comm;
	struct line *line = add_row(triage, "service", &service_table, name);

	line_add_value(line, triage_format(triage, "%llu", service.threads), false);
	fact_text(&line->facts, "comm", comm);
	fact_text(&line->facts, "cgroup", cgroup);
	fact_number(&line->facts, "threads", service.threads);
	fact_number(&line->facts, "wall_ns", service.wall_ns);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		double percent = MIN(run_percent(triage, parts[i].max), 100);

		fact_number(&line->facts, parts[i].key, parts[i].sum);
		fact_number(&line->facts, parts[i].max_key, parts[i].max);
		line_add_value(line, triage_format(triage, "%.1f", percent),
			       percent >= parts[i].alarming);
	}
	fact_number(&line->facts, "network_ns", service.network_ns);
	fact_number(&line->facts, "sleep_ns", service.sleep_ns);
	fact_number(&line->facts, "runs", service.runs);
	if (!service.runs && !service.cpu_ns)
		line_add_value(line, "never ran", false);
}

struct ranked_service {
	const struct threadtime_row *row;
	bool is_named; /* by a finding */
};

static int named_and_busiest_first(const void *left, const void *right)
{
	const struct ranked_service *a = left, *b = right;

	return COMPARE(b->is_named, a->is_named) ?: COMPARE(busy_ns(b->row), busy_ns(a->row));
}

/* A hung service looks idle, so those that a finding or the scope names get a row however quiet. */
static void write_services(struct triage *triage, const struct threadtime_row *groups)
{
	VEC(struct ranked_service) services = {};
	size_t shown = 0;

	for (const struct threadtime_row *row = groups; row->records; row++) {
		bool is_named = findings_name(&triage->incident, row->comm, row->cgroup);

		if (is_named || triage->scope_options ||
		    run_percent(triage, busy_ns(row)) >= BUSY_PERCENT)
			vec_push(&services, (struct ranked_service){ row, is_named });
	}
	vec_sort(&services, named_and_busiest_first);
	while (shown < services.len &&
	       shown < (services.at[shown].is_named ? NAMED_ROWS_SHOWN : ROWS_SHOWN))
		write_service(triage, services.at[shown++].row);
	if (services.len > shown)
		add_line(triage, NULL,
			 triage_format(triage, "and %zu more: bpflight threadtime has them all",
				       services.len - shown));
	vec_free(&services);
}

static void write_disk_user(struct triage *triage, const struct biotop_row *user)
{
	struct incident *out = &triage->incident;
	struct line *line = add_row(triage, "disk_user", &disk_user_table,
				    format_process(out, user->pid, user->comm, 1));
	const struct snapshot *snapshot = &triage->snapshot;
	u64 waited = user->total_ns + user->queue_ns, mean = waited / MAX(user->count, 1);

	line_add_value(line, user->disk, false);
	line_add_value(line, triage_format(triage, "%.0f", per_second(snapshot, user->count)),
		       false);
	line_add_value(line,
		       triage_format(triage, "%s/s",
				     format_size(out, (u64)per_second(snapshot, user->bytes))),
		       false);
	line_add_value(line, format_duration(out, mean),
		       mean >= SLOW_SSD_NS &&
			       run_percent(triage, waited) >= WAITING_FOR_DISK.warning);
	fact_number(&line->facts, "pid", user->pid ?: UNKNOWN);
	fact_text(&line->facts, "comm", user->comm);
	fact_text(&line->facts, "cgroup", user->cgroup);
	fact_text(&line->facts, "disk", user->disk);
	fact_number(&line->facts, "count", user->count);
	fact_number(&line->facts, "bytes", user->bytes);
	fact_number(&line->facts, "total_ns", user->total_ns);
	fact_number(&line->facts, "queue_ns", user->queue_ns);
}

static void write_disk_users(struct triage *triage)
{
	size_t count = 0;

	for_each_ranked(user, &triage->snapshot.biotop, GROUP_BY(disk, comm, cgroup), total_ns,
			NULL) {
		if (count++ < ROWS_SHOWN)
			write_disk_user(triage, user);
	}
	if (count > ROWS_SHOWN)
		add_line(triage, NULL,
			 triage_format(triage, "and %zu more: bpflight biotop has them all",
				       count - ROWS_SHOWN));
}

void triage_write_time_spent(struct triage *triage)
{
	const struct threadtime_row *groups =
		rows_ranked(&triage->snapshot.threadtime, GROUP_BY(comm, cgroup), cpu_ns, NULL);

	if (groups->records) {
		write_cpu_users(triage, groups);
		write_services(triage, groups);
	} else {
		add_line(triage, NULL,
			 source_ran(triage, FROM_THREADTIME) ? "No thread was in the scope."
							     : "Not known without tracing.");
	}
	write_disk_users(triage);
	free((void *)groups);
}

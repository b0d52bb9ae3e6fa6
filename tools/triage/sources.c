// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The tools that triage runs, and what it keeps of their records. */
#include "tools/triage/triage.h"

#include "tools/registry.h"

#define RING_SIZE (1 << 20)

#define BY(...) .fields.keys = { __VA_ARGS__ }
#define SUMMING(...) .fields.sums = { __VA_ARGS__ }

static const struct source_plan {
	const char *tool, *arguments[4];
	struct tally_fields fields;
	const char *figure; /* its title on a page */
	bool page_only;
} plans[SOURCES] = {
	[FROM_THREADTIME] = {
		"threadtime",
		BY("pid", "comm", "cgroup", "blocked_ns", "blocked_tid"),
		SUMMING("threads", "wall_ns", "cpu_ns", "runqueue_ns", "throttled_ns", "disk_ns", "lock_ns", "network_ns", "sleep_ns", "runs", "lock_waits"),
	},
	[FROM_CPUTHROTTLE] = {
		"cputhrottle",
		BY("cgroup", "limited_by", "quota_ns", "period_ns"),
		SUMMING("throttled_ns", "throttled_periods"),
	},
	[FROM_BIOTOP] = {
		"biotop",
		BY("disk", "pid", "comm", "cgroup", "op", "writeback", "error", "status"),
		SUMMING("count", "bytes", "total_ns"),
	},
	[FROM_BIOLATENCY] = { "biolatency", { "--disks" }, BY("disk"), .figure = "Block requests" },
	[FROM_DRSNOOP] = { "drsnoop", BY("kind", "cgroup", "pid", "comm"), SUMMING("latency_ns", "bytes") },
	[FROM_OOMKILL] = { "oomkill", BY("pid", "comm", "cgroup", "limit_cgroup", "limit_bytes", "rss_bytes") },
	[FROM_EXECSNOOP] = { "execsnoop", BY("ppid", "pcomm", "comm") },
	[FROM_EXITSNOOP] = { "exitsnoop", { "--failed" }, BY("comm", "ppid", "pcomm", "signal_name", "exit_code"), SUMMING("age_ns") },
	[FROM_SYSCOUNT] = { "syscount", { "--failures", "--breakdown" }, BY("pid", "comm", "syscall", "error"), SUMMING("count") },
	[FROM_TCPRETRANS] = { "tcpretrans", BY("pid", "comm", "netns", "lport", "raddr", "rport"), SUMMING("segments") },
	[FROM_TCPCONNECT] = { "tcpconnect", BY("pid", "comm", "raddr", "rport", "error"), SUMMING("latency_ns") },
	[FROM_TCPDROP] = { "tcpdrop", BY("pid", "comm", "netns", "lport", "reason", "backlog") },
	[FROM_PROFILE] = { "profile", .figure = "CPU flame graph" },
	[FROM_RUNQLAT] = { "runqlat", .figure = "Waits for a CPU", .page_only = true },
	[FROM_OFFCPUTIME] = { "offcputime", { "--user-threads-only" }, .figure = "Off-CPU flame graph", .page_only = true },
};

static void count_leaf(struct triage *triage, const struct stack *stack)
{
	const struct frames *frames =
		stack->task.kernel.len ? &stack->task.kernel : &stack->task.user;
	struct buf key = {};

	buf_add(&key, &stack->task.pid, sizeof(stack->task.pid));
	buf_puts(&key, frames->len ? frames->at[frames->len - 1]->name : "[unknown]");
	*(u64 *)dict_put(&triage->leaves, key.data, key.len, sizeof(u64)) += stack->value;
	buf_free(&key);
}

/* A slice with nothing in it gave no record, so it gets its column now. */
static void add_to_figure(struct latency_figure *figure, const struct job *job,
			  const struct hist *hist)
{
	u64 start = job->reported_ns - job->span_ns;

	if (start > (figure->columns.len ? vec_last(&figure->columns)->end_ns : 0))
		vec_push(&figure->columns, (struct heat_column){ start });
	if (!figure->columns.len || vec_last(&figure->columns)->end_ns != job->reported_ns)
		vec_push(&figure->columns, (struct heat_column){ job->reported_ns });
	if (!hist)
		return;
	hist_merge(&figure->hist, hist);
	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++)
		vec_last(&figure->columns)
			->counts[MIN(hist_bucket_row(bucket, hist->scale), HEAT_ROWS - 1)] +=
			hist->counts[bucket];
}

static void observe(void *context, const struct view *view, const struct record *record)
{
	struct source *source = context;

	if (source->flame.sink)
		output_record(&source->flame, view, record);
	if (source->figure)
		add_to_figure(source->figure, source->job, record->hist);
	if (source == &source->triage->sources[FROM_PROFILE])
		count_leaf(source->triage, record->stack);
	else if (record->other)
		source->tally.left_out++;
	else if (source->tally.fields->keys[0])
		tally_add(&source->tally, view, record);
}

static void begin_figure(struct source *source, const char *title)
{
	const struct view *view = &source->job->view;

	if (view->kind == RECORD_STACK) {
		source->flame.traced = true;
		output_choose(&source->flame, &(struct output_options){ FORMAT_HTML });
		output_start(&source->flame, &view, 1);
	} else {
		source->figure =
			mem_dup(&(struct latency_figure){ title }, sizeof(*source->figure));
		source->job->reports_once = false;
		vec_push(&source->triage->incident.latencies, source->figure);
	}
}

void sources_enlist(struct triage *triage, bool for_page)
{
	for (int id = 0; id < SOURCES; id++) {
		const struct source_plan *plan = &plans[id];
		struct source *source = &triage->sources[id];

		*source = (struct source){ triage, .tally.fields = &plan->fields };
		if (plan->page_only && !for_page)
			continue;
		source->job = job_enlist(triage->job, tool_named(plan->tool), plan->arguments,
					 (struct observer){ observe, source });
		source->job->reports_once = true;
		source->job->buffer_size = MIN(source->job->buffer_size ?: RING_SIZE, RING_SIZE);
		if (for_page && plan->figure)
			begin_figure(source, plan->figure);
	}
}

bool source_ran(const struct triage *triage, enum source_id id)
{
	return id == FROM_COUNTERS ||
	       (triage->sources[id].job && !triage->sources[id].job->failure);
}

void sources_finish(struct triage *triage)
{
	struct incident *incident = &triage->incident;

	for (int id = 0; id < SOURCES; id++) {
		struct source *source = &triage->sources[id];
		struct summary summary = { .duration_ns = job_summary(triage->job)->duration_ns };

		if (source->figure && source_ran(triage, id))
			add_to_figure(source->figure, source->job, NULL);
		else if (source->figure)
			source->figure->failed = true;
		if (!source->flame.sink || !source_ran(triage, id))
			continue;
		summary.lost_by[0] = source->job->lost;
		output_finish(&source->flame, &summary);
		vec_push(&incident->flames,
			 (struct flame_figure){ plans[id].figure, source->flame.stream.pending });
		source->flame.stream.pending = (struct buf){};
	}
}

const struct tally_row *ranking(struct triage *triage, enum source_id id, const char *const *keys,
				const char *by, bool (*keep)(const struct tally_row *row))
{
	tally_row_vec rows = tally_rank(&triage->sources[id].tally, keys, by, keep);

	vec_push(&rows, (struct tally_row){});
	vec_push(&triage->rankings, rows.at);
	return rows.at;
}

u64 total_of(struct triage *triage, enum source_id id, const char *field,
	     bool (*keep)(const struct tally_row *row))
{
	const struct tally_row *all = ranking(triage, id, NO_KEYS, field, keep);

	return all->records ? number_of(all, field) : 0;
}

void sources_free(struct triage *triage)
{
	for (int id = 0; id < SOURCES; id++) {
		tally_free(&triage->sources[id].tally);
		output_close(&triage->sources[id].flame);
	}
	vec_for_each(rows, &triage->rankings)
		free(*rows);
	vec_free(&triage->rankings);
	dict_free(&triage->leaves);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Streams a Perfetto trace. The switches come from its own BPF (switches.h, schedule.h), and the
 * rest from other tools, whose records it passes on to the run's output (lanes.h).
 */
#include <stdio.h>

#include "common/loader/kernel_bugs.h"
#include "common/sys/host.h"
#include "tools/timeline/gauges.h"
#include "tools/timeline/lanes.h"
#include "tools/timeline/schedule.h"

#define RING_BYTES_PER_CPU (8 << 20)
#define RING_BYTES_MAX (32 << 20)
#define SYSCALL_BUFFER_SIZE (4 << 20)
#define GAUGE_PERIOD_NS (100 * NS_PER_MS)
/* A thread's last switch comes after its exit, and a run outside the scope may be shown late. */
#define EXITED_KEPT_NS (2 * NS_PER_SEC)

struct timeline;

struct feed {
	struct timeline *timeline;
	struct lane *lane;
};

struct timeline {
	u32 frequency;
	u64 min_ns, min_io_ns;
	const char *without;
	bool sched_only, with_args, risks_deadlock;
	struct job *job;
	struct lane lanes[LANES];
	struct feed feeds[LANES];
	struct switches switches;
	struct schedule schedule;
	task_event_vec events;
	struct gauges gauges;
	struct gauge_sample sample;
	struct buf reason;
	u64 swept_at;
	u64 names_lost; /* as of the last list of tasks */
};

/* In other formats than Perfetto's, an event is a thread that leaves its CPU. */
struct row {
	struct event_header header;
	u32 cpu;
	u64 ran_ns, next_tid, holder_tid;
	const char *next_comm, *state, *reason;
};

static const struct opt opts[] = {
	OPT_UINT('F', "frequency", "HZ", struct timeline, frequency, 1, 100000,
		 "stack samples a second on each CPU (99)"),
	OPT_THRESHOLD(
		'm', "min", "MS", struct timeline, min_ns, "ms",
		"the shortest wait with a stack, and the shortest request or system call (10)"),
	OPT_THRESHOLD(0, "min-io", "MS", struct timeline, min_io_ns, "ms",
		      "the shortest block request (0)"),
	OPT_LIST(0, "without", "TOOLS", struct timeline, without,
		 "leave out what these tools add, such as syssnoop,reqslower"),
	OPT_FLAG(0, "sched-only", struct timeline, sched_only,
		 "only CPU tracks, thread states and counters, which costs least"),
	OPT_FLAG(0, "args", struct timeline, with_args,
		 "add the arguments of execs and system calls, which may hold secrets"),
	OPT_RISK_DEADLOCK(struct timeline, risks_deadlock),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, header.time, COL_ELAPSED, NULL, "TIME(s)", -11, .decimals = 6),
	COLUMN(struct row, cpu, COL_UINT, "cpu", "CPU", -3),
	COLUMN_COMM(struct row, header),
	COLUMN(struct row, header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN(struct row, ran_ns, COL_UINT, "cpu_ns", "RAN(ms)", 9, SCALED(NS_PER_MS, 3)),
	COLUMN(struct row, next_comm, COL_STRING, "next_comm", "NEXT", -16),
	COLUMN(struct row, next_tid, COL_UINT, "next_tid", NULL, 0),
	COLUMN(struct row, state, COL_STRING, "state", "STATE", -5),
	COLUMN(struct row, reason, COL_STRING, "reason", "", 0),
	COLUMN(struct row, holder_tid, COL_UINT, "holder_tid", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "-o host.pftrace 5", "five seconds of the whole host, for ui.perfetto.dev" },
	{ "--unit nginx -o nginx.pftrace 30", "a service, and whoever gets in its way" },
	{ "-F 999 -o build.pftrace -- make -j8", "a build, with more samples" },
	{ "--format text -p 812 1", "only its switches, and why it slept, as lines" },
	{},
};

static bool writes_trace(const struct job *job)
{
	return job_output(job)->format == FORMAT_PERFETTO;
}

static void write_row(void *self, const struct known_thread *prev, u64 since,
		      const struct known_thread *next)
{
	static const char *const states[16] = { "R", "S", "D", "T", "t", "X", "Z", "P", "I", "R+" };
	struct timeline *timeline = self;
	struct buf *reason = &timeline->reason;
	struct row row = { .header = { prev->since, prev->pid, prev->tid },
			   .cpu = prev->cpu,
			   .ran_ns = since ? prev->since - MIN(since, prev->since) : UNKNOWN,
			   .next_tid = next ? next->tid : UNKNOWN,
			   .holder_tid = prev->holder ?: UNKNOWN,
			   .next_comm = next ? next->comm : NULL,
			   .state = states[prev->left.state] };

	memcpy(row.header.comm, prev->comm, COMM_SIZE);
	reason->len = 0;
	thread_write_reason(&timeline->schedule.threads, prev, reason);
	row.reason = reason->len ? buf_str(reason) : NULL;
	job_write(timeline->job, &(struct record){ .row = &row });
}

static void pass_on(void *self, const struct view *view, const struct record *record)
{
	const struct feed *feed = self;

	output_record(job_output(feed->timeline->job), &feed->lane->view, record);
}

static int parse_without(const char *list, bool left_out[LANES])
{
	char *words = str_dup(list ?: ""), *rest = words;
	struct buf choices = {};
	int err = 0;

	for (int id = 0; id < LANES; id++)
		buf_join(&choices, ", ", lane_tools[id]);
	for (const char *word; !err && (word = strsep(&rest, ", "));) {
		int id = 0;

		while (id < LANES && !streq(word, lane_tools[id]))
			id++;
		if (id < LANES)
			left_out[id] = true;
		else if (*word)
			err = with_fix(fail(EUSAGE, "timeline runs no tool '%s'", word),
				       "choose from: %s", buf_str(&choices));
	}
	buf_free(&choices);
	free(words);
	return err;
}

static void add_lanes(struct timeline *timeline, const bool left_out[LANES])
{
	static const struct consumer consumer = { .record = pass_on };
	char frequency[16], min[32], min_us[32], min_io[32];
	const char *const arguments[LANES][4] = {
		[LANE_SAMPLES] = { "-F", frequency,
				   timeline->risks_deadlock ? "--risk-deadlock" : NULL },
		[LANE_WAITS] = { "--user-threads-only", "-m", min_us },
		[LANE_SYSCALLS] = { "-m", min },
		[LANE_REQUESTS] = { "-m", min },
		[LANE_DISK] = { "-m", min_io },
		[LANE_SIGNALS] = { "--received" },
	};

	snprintf(frequency, sizeof(frequency), "%u", timeline->frequency);
	snprintf(min, sizeof(min), "%lluns", timeline->min_ns);
	snprintf(min_us, sizeof(min_us), "%llu", timeline->min_ns / NS_PER_US);
	snprintf(min_io, sizeof(min_io), "%lluns", timeline->min_io_ns);
	for (int id = 0; id < LANES; id++) {
		struct lane *lane = &timeline->lanes[id];

		if (left_out[id])
			continue;
		lane_add(lane, id, timeline->job, arguments[id], NULL);
		timeline->feeds[id] = (struct feed){ timeline, lane };
		job_subscribe(lane->job, &consumer, &timeline->feeds[id]);
		if (id == LANE_SYSCALLS)
			lane->job->buffer_size = SYSCALL_BUFFER_SIZE;
	}
}

static int prepare(struct job *job)
{
	struct timeline *timeline = job->state;
	bool left_out[LANES] = {};
	int err = job_default_format(job, FORMAT_PERFETTO)
			  ?: parse_without(timeline->without, left_out);

	timeline->job = job;
	if (!err && writes_trace(job) && !timeline->sched_only)
		add_lanes(timeline, left_out);
	return err;
}

static int configure(struct job *job)
{
	struct timeline *timeline = job->state;
	u64 asked = job_buffer_size(job);

	lanes_configure(timeline->lanes, timeline->with_args);
	/* Its own rows would wake their reader, and so make more. */
	if (!writes_trace(job))
		job_skip_self(job);
	return switches_configure(&timeline->switches, job, asked ?: RING_BYTES_PER_CPU,
				  asked ?: RING_BYTES_MAX);
}

static int attach(struct job *job)
{
	struct timeline *timeline = job->state;

	gauges_open(&timeline->gauges, job_scope(job));
	return switches_attach(&timeline->switches, job, 125, false);
}

static int begin(struct job *job)
{
	struct timeline *timeline = job->state;
	listed_task_vec listed = {};
	int err = switches_list_tasks(job, &listed);
	u64 start = host_bpf_time();

	schedule_init(&timeline->schedule, job_output(job), timeline->switches.nr_cpus, start);
	timeline->schedule.on_switch = writes_trace(job) ? NULL : write_row;
	timeline->schedule.context = timeline;
	if (writes_trace(job))
		perfetto_begin_at(perfetto_of(job_output(job)), job_output(job)->started);
	schedule_seed(&timeline->schedule, &listed);
	vec_free(&listed);
	switches_read(&timeline->switches);
	timeline->sample = gauges_read(&timeline->gauges);
	for (int id = 0; id < LANES; id++)
		job_take_note(job, lane_failure(&timeline->lanes[id]));
	return err;
}

static void event(struct job *job, const void *data, size_t size)
{
	vec_push(&((struct timeline *)job->state)->events, *(const struct task_event *)data);
}

static void catch_up(struct job *job, u64 until)
{
	struct timeline *timeline = job->state;
	struct schedule *schedule = &timeline->schedule;
	u64 lost = switches_read(&timeline->switches);

	job_lose(job, LOSS_RING_FULL, lost);
	ring_drain(&job->events);
	task_events_sort(&timeline->events);
	schedule_replay(schedule, &timeline->switches, &timeline->events, until);
	switches_forget_replayed(&timeline->switches);
	job_lose(job, LOSS_UNMATCHED, schedule->missed);
	schedule->missed = 0;
	if (writes_trace(job))
		job->records = job->events_written = schedule->switches;
}

static void write_gauges(struct timeline *timeline)
{
	struct gauge_sample sample = gauges_read(&timeline->gauges);

	if (writes_trace(timeline->job))
		gauges_write(perfetto_of(job_output(timeline->job)), &timeline->sample, &sample);
	timeline->sample = sample;
}

/* Once a task's event is lost, only a new list can tell who has come and gone. */
static int sweep(struct job *job, u64 now)
{
	struct timeline *timeline = job->state;
	struct threads *threads = &timeline->schedule.threads;
	listed_task_vec listed = {};
	struct known_thread *thread;
	int err;

	timeline->swept_at = now;
	threads_forget_exited(threads, now - EXITED_KEPT_NS);
	if (timeline->names_lost == job->lost_in_bpf[LOSS_RING_FULL])
		return 0;
	timeline->names_lost = job->lost_in_bpf[LOSS_RING_FULL];
	err = switches_list_tasks(job, &listed);
	dict_for_each(thread, &threads->by_tid)
		thread->exited_at = thread->exited_at ?: now;
	vec_for_each(task, &listed)
		threads_apply(threads, &task->event);
	vec_free(&listed);
	return err;
}

static int tick(struct job *job)
{
	struct timeline *timeline = job->state;
	u64 now = host_bpf_time();

	/* The rings then wrap, and that is counted and marked. */
	if (job_output_is_stalled(job))
		return 0;
	catch_up(job, now);
	if (now - timeline->sample.time >= GAUGE_PERIOD_NS)
		write_gauges(timeline);
	return now - timeline->swept_at >= NS_PER_SEC ? sweep(job, now) : 0;
}

static int emit_unfinished(struct job *job)
{
	struct timeline *timeline = job->state;

	catch_up(job, job->closed_at);
	write_gauges(timeline);
	schedule_finish(&timeline->schedule, job->closed_at);
	return 0;
}

static int release(struct job *job)
{
	struct timeline *timeline = job->state;

	lanes_free(timeline->lanes);
	switches_free(&timeline->switches);
	schedule_free(&timeline->schedule);
	gauges_close(&timeline->gauges);
	vec_free(&timeline->events);
	buf_free(&timeline->reason);
	return 0;
}

const struct tool timeline_tool = {
	.name = "timeline",
	.summary = "a Perfetto trace of who ran, who waited and why, with stacks, I/O and requests",
	.cost = "runs at every context switch and wakeup on the host. Unless --sched-only or --without leaves them out, ten other tools add their costs: syssnoop's on every system call, and reqslower's on every packet.",
	.subject = "context switches",
	.if_empty = "its threads slept throughout or never left their CPUs, as the trace shows",
	.examples = examples,
	.shape = &timeline_shape,
	.bpf = &timeline_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct timeline),
	.defaults = &(const struct timeline){ .frequency = 99, .min_ns = 10 * NS_PER_MS },
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .tick = tick,
		    .emit_unfinished = emit_unfinished,
		    .release = release },
	.event = event,
};

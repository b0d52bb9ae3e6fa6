// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Writes a page from records with a known truth.
 *   made-page incident        a recorder's snapshot, with a chain of three services
 *   made-page timed [SECONDS] ten seconds of two processes, one of which runs Python
 *   made-page many N SECONDS  N random samples, most of whose stacks differ
 */
#include <stdio.h>

#include "common/out/incident.h"
#include "common/out/output.h"
#include "tools/triage/triage.h"

#define HOSTILE "</script><img src=x onerror=\"document.title=1\">"
#define DEPTH_MAX 40
#define FUNCTIONS 5000
#define NOON (1767268800 * NS_PER_SEC)
#define WINDOW (35 * NS_PER_SEC)
#define FRAMES(...) ((const struct frame *const[]){ __VA_ARGS__, NULL })

static struct view stack_view = { "profile", .kind = RECORD_STACK };

static void begin(struct output *output, const struct view *view)
{
	output_choose(output, &(struct output_options){ FORMAT_HTML });
	output_start(output, &view, 1);
}

static void add(struct output *output, const struct view *view, struct stack stack,
		const struct frame *const *frames, u64 time)
{
	stack.task.user.at = frames;
	while (frames[stack.task.user.len])
		stack.task.user.len++;
	output_record(output, view, &(struct record){ .stack = &stack, .time = time });
}

/* Each 10 ms, web's first thread and the script run; in the fifth second, so does its other thread.
 */
static void add_timed(struct output *output, u64 seconds)
{
	const struct frame main_ = { "main", "/bin/web" }, serve = { "serve", "/bin/web" };
	const struct frame hot = { "parse", "/bin/web", .file = "src/parse.c", .line = 12 };
	const struct frame cold = { "parse", "/bin/web", .file = "src/parse.c", .line = 30 };
	const struct frame compact = { "compact", "/bin/web" }, eval = { "eval", "/bin/python3" };
	const struct frame job = { "job", .kind = FRAME_PYTHON },
			   step = { "step", .kind = FRAME_PYTHON };

	for (u64 i = 0; i < 100 * seconds; i++) {
		u64 time = 77 * NS_PER_SEC + i * 10 * NS_PER_MS;

		add(output, &stack_view, (struct stack){ { 10, 10, "web" }, .value = 1 },
		    FRAMES(&main_, &serve, i % 4 ? &hot : &cold), time);
		add(output, &stack_view, (struct stack){ { 20, 20, "script" }, .value = 1 },
		    FRAMES(&eval, &job, &eval, &step, &eval), time);
		if (i / 100 == 4)
			add(output, &stack_view, (struct stack){ { 10, 11, "gc" }, .value = 1 },
			    FRAMES(&compact, &cold), time);
	}
}

/* A function has a few callees, of which the first is the likeliest. */
static void add_many(struct output *output, u64 count, u64 seconds)
{
	static struct frame functions[FUNCTIONS];
	static char names[FUNCTIONS][32];

	for (int i = 0; i < FUNCTIONS; i++) {
		snprintf(names[i], sizeof(names[i]), "function_%d", i);
		functions[i] = (struct frame){ names[i], "/bin/many",
					       .kind = i % 7 ? FRAME_NATIVE : FRAME_JIT };
	}
	for (u64 i = 0; i < count; i++) {
		const struct frame *frames[DEPTH_MAX + 1] = {};
		u32 thread = 100 + random() % 8, at = 0;

		for (long level = 0, depth = 10 + random() % (DEPTH_MAX - 10); level < depth;
		     level++) {
			at = (at * 31 + 1 + (random() % 8 ? 0 : 1 + random() % 3)) % FUNCTIONS;
			frames[level] = &functions[at];
		}
		add(output, &stack_view, (struct stack){ { 100, thread, "many" }, .value = 1 },
		    frames, i * (seconds * NS_PER_SEC / count));
	}
}

static void name(fact_vec *facts, u32 pid, const char *comm)
{
	fact_number(facts, "pid", pid);
	fact_text(facts, "comm", comm);
}

static struct finding *add_finding(struct incident *incident, struct finding given, u32 pid,
				   const char *comm)
{
	struct finding *finding = incident_add_finding(incident);

	*finding = given;
	name(&finding->subject, pid, comm);
	return finding;
}

static void add_victim(struct finding *finding, u32 pid, const char *comm)
{
	vec_push(&finding->victims, (fact_vec){});
	name(vec_last(&finding->victims), pid, comm);
}

static void add_findings(struct incident *incident)
{
	struct finding *cause, *symptom;

	cause = add_finding(
		incident,
		(struct finding){ "disk-latency", "sda is slow, and backup (30) uses it most",
				  "redis waited 9.50 s for I/O.", .severity = SEVERITY_CRITICAL },
		30, "backup");
	fact_text(&cause->subject, "disk", "sda");
	add_victim(cause, 20, "redis");
	vec_push(&cause->next, "bpflight biotop --comm 'a <b>' --duration 10");
	symptom = add_finding(incident,
			      (struct finding){ "slow-upstream", "web (10) waits for redis (20)",
						"Answers took 600 ms.", cause, SEVERITY_WARNING },
			      20, "redis");
	fact_number(&symptom->subject, "port", 6379);
	add_victim(symptom, 10, "web");
	add_victim(add_finding(incident,
			       (struct finding){ "blocked", HOSTILE, HOSTILE,
						 .severity = SEVERITY_WARNING },
			       40, HOSTILE),
		   50, HOSTILE);
}

static void add_slice(struct latency_figure *figure, u64 start, u64 end, u64 rate, u32 bucket)
{
	struct hist hist = { NS_PER_US, rate * (end - start) / NS_PER_SEC,
			     .max = hist_bucket_low(bucket, NS_PER_US) };

	hist.counts[bucket] = hist.count;
	figure_add(figure, start, end, &hist);
}

/* The load is steady, in columns of which the first is long and the last is a sliver. */
static void add_figure(struct incident *incident, const char *title, u64 rate, u32 bucket)
{
	struct latency_figure *figure = mem_dup(&(struct latency_figure){ title }, sizeof(*figure));

	for (u64 start = 0, end = 2950 * NS_PER_MS; start < WINDOW;
	     start = end, end = MIN(end + NS_PER_SEC, WINDOW))
		add_slice(figure, start, end, rate, bucket);
	vec_push(&incident->latencies, figure);
}

static void add_waits(struct output *output)
{
	static const struct view view = { "offcputime", .kind = RECORD_STACK, .unit = UNIT_NS };
	const struct frame wait = { "wait" };

	begin(output, &view);
	add(output, &view, (struct stack){ { 10, 10, "web" }, .state = "sleep", .value = WINDOW },
	    FRAMES(&wait), 0);
	add(output, &view, (struct stack){ { 60, 60, "idler" }, .state = "sleep", .value = WINDOW },
	    FRAMES(&wait), 0);
	add(output, &view, (struct stack){ { 70, 70, HOSTILE }, .state = "io", .value = WINDOW },
	    FRAMES(&wait), 0);
}

static void write_incident(struct output *output)
{
	static const struct view view = { "recorder", .kind = RECORD_INCIDENT };
	struct incident incident = { "Snapshot of web1",
				     .began_at = NOON,
				     .span_ns = WINDOW,
				     .trigger = "io-pressure " HOSTILE,
				     .trigger_ns = 28 * NS_PER_SEC,
				     .timeline = "time line.pftrace" };
	struct output empty = {}, waits = {};

	add_findings(&incident);
	incident_add_change(&incident, "Block requests, p99", "1.20 ms", "589 ms", true);
	incident_add_change(&incident, HOSTILE, "3", "4", false);
	add_figure(&incident, "Block requests", 1000, HIST_BUCKETS / 3);
	add_figure(&incident, "Waits for a CPU", 40, HIST_BUCKETS / 5);
	add_figure(&incident, "Quiet", 0, 0);
	begin(&empty, &stack_view);
	add_waits(&waits);
	vec_push(&incident.flames, (struct flame_figure){ "CPU flame graph", &empty });
	vec_push(&incident.flames, (struct flame_figure){ "Off-CPU flame graph", &waits });
	vec_push(&incident.notes, "web has no symbols");
	begin(output, &view);
	output_record(output, &view, &(struct record){ .incident = &incident });
}

int main(int argc, char **argv)
{
	struct output output = {};

	output_choose(&output, &(struct output_options){ FORMAT_HTML });
	if (argc < 2 || output_open(&output, NULL))
		return 2;
	if (streq(argv[1], "incident")) {
		write_incident(&output);
	} else {
		stack_view.timed = true;
		begin(&output, &stack_view);
		if (argc == 4)
			add_many(&output, strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
		else
			add_timed(&output, argc == 3 ? strtoull(argv[2], NULL, 10) : 10);
	}
	output_finish(&output, &(struct summary){});
	return stream_drain(&output.stream, -1) || output_close(&output);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The tools that triage runs, and what it keeps of their records. */
#include "tools/triage/triage.h"

#include "bpf/abi/syscount.h"
#include "tools/registry.h"

#define RING_SIZE (1 << 20)

#define AS_TOOL_NAME(id, tool, keys, sums) [id] = #tool,

static const char *const tool_names[SOURCES] = {
	[FROM_REQSLOWER] = "reqslower",
	[FROM_PROFILE] = "profile",
	[FROM_RUNQLAT] = "runqlat",
	[FROM_OFFCPUTIME] = "offcputime",
	SOURCE_TABLES(AS_TOOL_NAME, AS_NOTHING, AS_NOTHING) /* and those that have rows */
};

static struct cell cell_of(const struct view *view, const struct record *record, const char *key)
{
	return cell_read(view, column_named(view, key), record);
}

static bool died_of_a_signal(const struct view *view, const struct record *record)
{
	return cell_of(view, record, "signal_name").type == CELL_TEXT;
}

static bool is_rare_error(const struct view *view, const struct record *record)
{
	int error = (int)cell_of(view, record, "errno").sint;

	return error_means_exhaustion(error) || error == EAGAIN ||
	       cell_of(view, record, "looping").uint;
}

/* Most need nothing here. snapshot.h has what is kept of each. */
static const struct source_plan {
	const char *arguments[5];
	const char *figure;   /* its title on a page */
	record_test *matters; /* which of its records a full table still takes */
	bool page_only;
	bool whole_host; /* it runs only under a scope, as a twin of `same_as` */
	enum source_id same_as;
} plans[SOURCES] = {
	[FROM_BIOLATENCY] = { { "--disks" }, .figure = "Block requests" },
	[FROM_EXITSNOOP] = { { "--failed" }, .matters = died_of_a_signal },
	[FROM_SYSCOUNT] = { { "--failures", "--breakdown" }, .matters = is_rare_error },
	[FROM_SOCKQ] = { { "--peers", "--min-wait=100ms" } },
	[FROM_WAITCHAIN] = { { "--no-stacks", "--waiters", "--contended", "--per-process" } },
	[FROM_TCPCONNECT] = { { "--failed" } },
	[FROM_HOST_THREADTIME] = { .whole_host = true, .same_as = FROM_THREADTIME },
	[FROM_HOST_BIOTOP] = { .whole_host = true, .same_as = FROM_BIOTOP },
	[FROM_PROFILE] = { .figure = "CPU flame graph" },
	[FROM_RUNQLAT] = { .figure = "Waits for a CPU", .page_only = true },
	[FROM_OFFCPUTIME] = { { "--user-threads-only" },
			      .figure = "Off-CPU flame graph",
			      .page_only = true },
};

static bool has_name(const struct frame *frame)
{
	return !strstr(frame->name, "+0x") && !streq(frame->name, "[unknown]");
}

/* An address says nothing, so code without symbols goes by its nearest named caller. */
static void name_leaf(struct buf *out, const struct frames *frames)
{
	const struct frame *leaf = frames->len ? frames->at[frames->len - 1] : NULL;
	const char *module = leaf ? frame_module(leaf) : NULL;
	size_t depth = frames->len;

	if (!leaf || has_name(leaf) || !module) {
		buf_puts(out, leaf ? leaf->name : "[unknown]");
		return;
	}
	while (depth &&
	       (!has_name(frames->at[depth - 1]) || frames->at[depth - 1]->kind == FRAME_LABEL))
		depth--;
	if (depth)
		buf_printf(out, "%s (in %s)", frames->at[depth - 1]->name, module);
	else
		buf_printf(out, "(in %s)", module);
}

void sources_count_leaf(struct triage *triage, const struct stack *stack)
{
	struct buf key = {};

	buf_add(&key, &stack->task.pid, sizeof(stack->task.pid));
	name_leaf(&key, stack->task.kernel.len ? &stack->task.kernel : &stack->task.user);
	*(u64 *)dict_put(&triage->leaves, key.data, key.len, sizeof(u64)) += stack->value;
	buf_free(&key);
}

static void add_to_figure(struct latency_figure *figure, const struct job *job,
			  const struct hist *hist)
{
	figure_add(figure, job->reported_ns - job->span_ns, job->reported_ns, hist);
}

static void consume(void *context, const struct view *view, const struct record *record)
{
	struct source *source = context;

	if (source->flame.sink)
		output_record(&source->flame, view, record);
	if (source->figure)
		add_to_figure(source->figure, source->job, record->hist);
	if (source == &source->triage->sources[FROM_PROFILE])
		sources_count_leaf(source->triage, record->stack);
	else if (source == &source->triage->sources[FROM_REQSLOWER])
		requests_add(source, record);
	else
		aggregate_add(&source->aggregate, view, record);
}

static const struct consumer consumer = { .record = consume };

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

static enum source_id kind_of(enum source_id id)
{
	return plans[id].whole_host ? plans[id].same_as : id;
}

const char *source_plain_tool(enum source_id id)
{
	return plans[id].arguments[0] ? NULL : tool_names[id];
}

void source_add_job(struct triage *triage, enum source_id id)
{
	const struct source_plan *plan = &plans[id];
	struct job *job;

	if (plan->whole_host && !scope_is_asked_for(job_scope(triage->job)))
		return;
	job = job_add_child(triage->job, tool_named(tool_names[kind_of(id)]),
			    id == FROM_PROFILE && triage->risks_deadlock ? LIST("--risk-deadlock")
									 : plan->arguments);
	job->whole_host = plan->whole_host;
	job->buffer_size = MIN(job->buffer_size ?: RING_SIZE, RING_SIZE);
	triage->sources[id].job = job;
}

int source_subscribe(struct triage *triage, enum source_id id)
{
	struct source *source = &triage->sources[id];

	source->triage = triage;
	source->aggregate.matters = plans[id].matters;
	job_subscribe(source->job, &consumer, source);
	if (id == FROM_REQSLOWER)
		requests_survey(source->job);
	return source->job->failure
		       ? 0
		       : snapshot_bind(kind_of(id), &source->aggregate, &source->job->view);
}

int sources_add_jobs(struct triage *triage, bool for_page)
{
	int err = 0;

	for (int id = 0; !err && id < SOURCES; id++) {
		struct source *source = &triage->sources[id];

		if (for_page || !plans[id].page_only)
			source_add_job(triage, id);
		if (!source->job)
			continue;
		source->job->reports_once = true;
		err = source_subscribe(triage, id);
		if (for_page && plans[id].figure)
			begin_figure(source, plans[id].figure);
	}
	return err;
}

bool source_ran(const struct triage *triage, enum source_id id)
{
	return triage->sources[id].job && !triage->sources[id].job->failure;
}

/* One record may stand for any number of events, so none of these is too few to matter. */
static void count_losses(struct source *source)
{
	if (source->aggregate.left_out) {
		job_lose(source->job, LOSS_MAP_FULL, source->aggregate.left_out);
		source->job->loss_is_inexact = true;
	}
	if (source->job)
		source->losses = job_losses(source->job);
}

void sources_finish(struct triage *triage)
{
	struct incident *incident = &triage->incident;

	for (int id = 0; id < SOURCES; id++) {
		struct source *source = &triage->sources[id];

		if (source->figure && source_ran(triage, id))
			add_to_figure(source->figure, source->job, NULL);
		else if (source->figure)
			source->figure->failed = true;
		if (source->flame.sink && source_ran(triage, id))
			vec_push(&incident->flames,
				 (struct flame_figure){ plans[id].figure, &source->flame,
							source->job->lost });
	}
	for (int id = 0; id < SOURCES; id++)
		count_losses(&triage->sources[id]);
}

void sources_free(struct triage *triage)
{
	for (int id = 0; id < SOURCES; id++) {
		aggregate_free(&triage->sources[id].aggregate);
		output_close(&triage->sources[id].flame);
	}
	dict_free(&triage->leaves);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/probelat.h"
#include "common/loader/generation.h"
#include "common/record/cell.h"
#include "common/sys/host.h"
#include "common/sys/proc.h"
#include "tools/probe/lib/programs.h"

#define KEY_STRING_SIZE 80
#define SWEEPS_PER_EXPIRY 4

enum operand {
	START,
	END,
	OPERANDS
};

struct state {
	struct probes probes;
	struct probelat_config config;
	struct programs programs;
	const char *keys[OPERANDS];
	bool microseconds, milliseconds, across_processes;
	VEC(struct probelat_plan) plans;
	VEC(struct expr_op) ops;
	VEC(struct pair_key) old; /* found by this sweep */
	u64 swept_at, orphaned;
	struct probelat_totals totals;
};

struct row {
	const char *start, *end;
};

BPF_IMAGE(probelat);

static const struct opt opts[] = {
	OPT_LIST('k', "key", "EXPRS", struct state, keys[START],
		 "pair by these expressions, such as arg1, and not by thread"),
	OPT_LIST(0, "end-key", "EXPRS", struct state, keys[END],
		 "the same values as END has them, if that differs"),
	OPT_FLAG(0, "across-processes", struct state, across_processes,
		 "a key of two probes in programs means the same in every process"),
	OPT_DURATION(0, "expire", struct state, config.expire_ns,
		     "give up on a start after this long (60s)"),
	OPT_FLAG('u', "microseconds", struct state, microseconds,
		 "rows in microseconds, not nanoseconds"),
	OPT_FLAG('m', "milliseconds", struct state, milliseconds, "rows in milliseconds"),
	OPT_PROBES_MAX(struct state, probes),
	OPT_PROBES_FOLLOW(struct state, probes),
	OPT_ALIAS('d', NULL, "duration"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, start, COL_STRING, "start", NULL, 0),
	COLUMN(struct row, end, COL_STRING, "end", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "-u -p 812 :parse_request r:::send_reply", "from one function to another's return" },
	{ "'c:write (arg1 == 5)' r:c:read -p 812", "with a condition, as in trace" },
	{ "-u :enqueue :dequeue --key arg1 -- ./server", "a request's time in a queue" },
	{ "-u t:block:block_rq_issue t:block:block_rq_complete --key arg1",
	  "between tracepoints, by a pointer" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	if (job->operands.len != OPERANDS)
		return with_fix(fail(EUSAGE, "probelat needs two probes, START and END"),
				"quote one that has a condition; funclatency times one function");
	if (state->microseconds && state->milliseconds)
		return fail(EUSAGE, "-u and -m both set the unit: give one");
	if (!state->keys[START] && (state->keys[END] || state->across_processes))
		return fail(EUSAGE, "%s needs --key",
			    state->keys[END] ? "--end-key" : "--across-processes");
	state->keys[START] = state->keys[START] ?: "";
	state->keys[END] = state->keys[END] ?: state->keys[START];
	state->programs.keys_by_operand = state->keys;
	state->probes.has_programs = state->probes.counts_unfinished = true;
	return 0;
}

static bool have_same_layout(const struct expr_program *a, const struct expr_program *b)
{
	for (size_t i = 0; i < MIN(a->items.len, b->items.len); i++)
		if (a->items.at[i].offset != b->items.at[i].offset ||
		    (a->items.at[i].style == ITEM_TEXT) != (b->items.at[i].style == ITEM_TEXT))
			return false;
	return a->items.len == b->items.len;
}

static int size_key(struct state *state)
{
	vec_for_each(program, &state->programs.by_point) {
		if (!have_same_layout(program, state->programs.by_point.at))
			return with_fix(
				fail(EUSAGE, "the keys of START and END can never be equal"),
				"give each as many values, with any string last in both");
		state->config.key_size = MAX(state->config.key_size, program->data_size);
	}
	if (*state->keys[START] && !state->programs.by_point.len)
		state->config.key_size = PAIR_KEY_SIZE_MAX;
	if (*state->keys[START] && !state->config.key_size)
		return fail(EUSAGE, "the key has no value that both probes could share");
	if (state->config.key_size > PAIR_KEY_SIZE_MAX)
		return fail(EUSAGE, "this key takes %u bytes, and there is room for %d",
			    state->config.key_size, PAIR_KEY_SIZE_MAX);
	return 0;
}

/* Forked workers have the same addresses, and a goroutine moves between threads. */
static enum pair_owner choose_owner(const struct state *state)
{
	bool all_in_files = true, all_go = state->probes.points.list.len;

	vec_for_each(spec, &state->probes.specs)
		all_in_files &= spec->library != NULL;
	vec_for_each(point, &state->probes.points.list)
		all_go &= point->is_go;
	if (!state->config.key_size)
		return all_go ? PAIR_IN_GOROUTINE : PAIR_IN_THREAD;
	return all_in_files && !state->across_processes ? PAIR_IN_PROCESS : PAIR_ANYWHERE;
}

static void make_plans(struct state *state, size_t first)
{
	for (size_t i = first; i < state->probes.points.list.len; i++) {
		const struct attach_point *point = &state->probes.points.list.at[i];
		const struct expr_program *program = &state->programs.by_point.at[point->id];
		struct probelat_plan plan = { .on_return = point->with_return,
					      .kept = program->kept };

		*(point->spec_index == START ? &plan.start : &plan.end) =
			(struct pair_role){ state->ops.len, true, program->ops.len > 1 };
		vec_push(&state->plans, plan);
		vec_for_each(op, &program->ops)
			vec_push(&state->ops, *op);
	}
}

static const struct attach_point *start_at(const struct attach_points *points,
					   const struct attach_point *end)
{
	vec_for_each(point, &points->list)
		if (point->spec_index == START && point->binary == end->binary &&
		    point->with_return == end->with_return && point->offset == end->offset &&
		    point->address == end->address && point->event == end->event &&
		    point->symbol == end->symbol)
			return point;
	return NULL;
}

/* The kernel runs two programs at one place in any order, so one does the work of both. */
static int join_twins(struct state *state, size_t first)
{
	struct attach_points *points = &state->probes.points;

	for (size_t i = points->list.len; i-- > first && points->list.at[i].spec_index == END;) {
		struct attach_point *end = &points->list.at[i];
		const struct attach_point *start = start_at(points, end);
		struct probelat_plan *plan, *ends = &state->plans.at[end->id];

		if (!start)
			continue;
		plan = &state->plans.at[start->id];
		if (start->record_id != end->record_id ||
		    (plan->kept.count && ends->kept.count &&
		     memcmp(&plan->kept, &ends->kept, sizeof(plan->kept)) != 0))
			return with_fix(
				fail(EUSAGE,
				     "%s is both START and END, which read its arguments differently",
				     end->name),
				"use the same arguments, or args, in both");
		plan->end = ends->end;
		if (ends->kept.count)
			plan->kept = ends->kept;
		attach_point_free(end);
		*end = points->list.at[--points->list.len];
	}
	return 0;
}

static int compile(struct job *job, size_t first)
{
	struct state *state = job->state;

	return programs_compile(&state->programs, job,
				(struct expr_request){ .string_size = KEY_STRING_SIZE }, first)
		       ?: size_key(state);
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err = compile(job, 0);

	if (err)
		return err;
	make_plans(state, 0);
	state->config.owner = choose_owner(state);
	job->object.load_config.hist_scale = state->milliseconds   ? NS_PER_MS
					     : state->microseconds ? NS_PER_US
								   : 1;
	object_resize(&job->object, MAP_ops, programs_op_capacity(&state->programs, job));
	object_resize(&job->object, MAP_plans, probes_capacity(&state->probes));
	object_set_sizes(&job->object, MAP_starts, sizeof(u64) + state->config.key_size,
			 sizeof(struct pair_start));
	return join_twins(state, 0) ?: object_configure(&job->object, &state->config);
}

static int attach(struct job *job)
{
	const struct state *state = job->state;

	return object_fill_array(&job->object, MAP_plans, state->plans.at, state->plans.len,
				 sizeof(*state->plans.at))
		       ?: object_fill_array(&job->object, MAP_ops, state->ops.at, state->ops.len,
					    sizeof(*state->ops.at));
}

/* How starts are keyed was settled when the programs were loaded. */
static int adopt(struct job *job, size_t first)
{
	struct state *state = job->state;
	const struct attach_point *point = &state->probes.points.list.at[first];
	size_t plans = state->plans.len, ops = state->ops.len;
	u32 key_size = state->config.key_size;
	int err = compile(job, first);

	if (!err && state->config.key_size > key_size)
		err = fail(E2BIG, "its key takes more room than was set aside at the start");
	state->config.key_size = key_size;
	if (!err && state->config.owner == PAIR_IN_GOROUTINE && !point->is_go)
		err = fail(ENOEXEC, "it is not Go, and starts are paired by goroutine");
	if (!err && state->config.owner == PAIR_IN_THREAD && point->is_go)
		job_note(
			job,
			"Go that is loaded later is paired by thread, not by goroutine: give --key");
	if (!err)
		make_plans(state, first);
	err = err ?: join_twins(state, first) ?: attach(job);
	if (err) {
		programs_truncate(&state->programs, plans);
		state->plans.len = plans;
		state->ops.len = ops;
	}
	return err;
}

static bool has_expired(const struct state *state, const struct pair_start *start)
{
	return state->swept_at > start->since &&
	       state->swept_at - start->since > state->config.expire_ns;
}

static void note_if_old(void *context, const void *key, const void *value)
{
	struct state *state = context;

	if (!has_expired(state, value))
		return;
	vec_push(&state->old, (struct pair_key){});
	memcpy(vec_last(&state->old), key, sizeof(u64) + state->config.key_size);
}

/* Frees the room of starts that have expired. */
static int sweep(struct job *job)
{
	struct state *state = job->state;
	struct pair_start start;
	int err;

	state->swept_at = host_bpf_time();
	state->old.len = 0;
	err = map_visit(&job->object, MAP_starts, note_if_old, state);
	vec_for_each(key, &state->old) {
		/* It may have ended and started again since. */
		if (map_get(&job->object, MAP_starts, key, &start) && has_expired(state, &start) &&
		    map_delete(&job->object, MAP_starts, key)) {
			state->totals.expired++;
			job_lose(job, LOSS_UNMATCHED, 1);
		}
	}
	return err;
}

static int tick(struct job *job)
{
	const struct state *state = job->state;

	return host_bpf_time() - state->swept_at < state->config.expire_ns / SWEEPS_PER_EXPIRY
		       ? 0
		       : sweep(job);
}

static void count_unfinished(void *context, const void *key, const void *value)
{
	struct job *job = context;
	struct state *state = job->state;
	const struct pair_start *start = value;
	struct proc_status status;
	bool is_orphan = state->config.owner == PAIR_IN_THREAD
				 ? !proc_status(start->task, &status) || status.state == 'Z'
				 : proc_has_exited(start->task);

	if (start->task && is_orphan) {
		state->orphaned++;
		job_lose(job, LOSS_UNMATCHED, 1);
	} else {
		job_in_flight(job, start->since);
	}
}

static int emit_unfinished(struct job *job)
{
	return sweep(job) ?: map_visit(&job->object, MAP_starts, count_unfinished, job);
}

static void note_starts(struct job *job, u64 count, const char *what)
{
	if (count)
		job_note(job, "%llu start%s never ended: %s", count, plural(count), what);
}

static int conclude(struct job *job)
{
	struct state *state = job->state;
	struct probelat_totals *totals = &state->totals;
	int err = generation_take_totals(&job->object, 0, totals)
			  ?: generation_take_totals(&job->object, 1, totals);
	struct buf expiry = {};

	buf_puts(&expiry, "expired after ");
	cell_write_amount(&expiry, state->config.expire_ns, UNIT_NS);
	note_starts(job, totals->expired, buf_str(&expiry));
	buf_free(&expiry);
	note_starts(job, totals->replaced,
		    state->config.key_size ? "another with the same key came first"
					   : "the same thread started again first");
	note_starts(job, state->orphaned, "the task exited first");
	if (totals->lone_ends)
		job_note(
			job, "%llu end%s had no start%s", totals->lone_ends,
			plural(totals->lone_ends),
			job->records ? ""
			: !state->config.key_size
				? " in the same thread: --key pairs across threads"
			: state->config.owner == PAIR_IN_PROCESS
				? " with that key in that process: see --end-key and --across-processes"
				: " with that key: see --end-key");
	if (totals->unreadable)
		job_note(job, "%llu hit%s left out: the key or the condition could not be read",
			 totals->unreadable, totals->unreadable == 1 ? " is" : "s are");
	state->probes.explains_empty = totals->lone_ends || totals->unreadable;
	return err;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	programs_free(&state->programs);
	vec_free(&state->plans);
	vec_free(&state->ops);
	vec_free(&state->old);
	return 0;
}

static void describe(struct job *job, const void *key, void *row)
{
	*(struct row *)row = (struct row){ job->operands.at[START], job->operands.at[END] };
}

const struct tool probelat_tool = {
	.name = "probelat",
	.summary = "the time from any probe to any other",
	.cost = PROBES_COST " The times include part of that.",
	.subject = "pairs of a start and an end",
	.if_empty = "no task in the scope got to START, or END never followed",
	.examples = examples,
	.shape = &hist_shape,
	.unit = UNIT_NS,
	.bpf = &probelat_image,
	.opts = opts,
	.operands = "START END",
	.trial = (const char *const[]){ "t:sched:sched_process_exec", "t:sched:sched_process_exit",
					NULL },
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .config.expire_ns = 60 * NS_PER_SEC,
				     .probes.follow.adopt = adopt },
	.key_size = sizeof(u64),
	.row_size = sizeof(struct row),
	.describe = describe,
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .tick = tick,
		    .emit_unfinished = emit_unfinished,
		    .conclude = conclude,
		    .release = release },
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/generation.h"
#include "common/probes/instance.h"
#include "common/probes/unfinished.h"
#include "tools/probe/lib/graph_output.h"
#include "tools/probe/lib/graph_probes.h"

#define CALLS_MAX 1000000
#define HELD_CALLS_MAX 2000000 /* of all trees that have not ended */
/* With less time between two hits, the probes are a large part of it. */
#define DENSE_USER_NS (20 * NS_PER_US)
#define DENSE_KERNEL_NS NS_PER_US
#define DENSE_STEPS_MIN 100

/* One that has not ended. */
struct tree {
	struct call_tree calls;
	u32 chunks;
};

struct state {
	struct graph_output output;
	struct probes probes;
	struct graph_probes graph;
	struct funcgraph_config config;
	u64 min_by_us;
	struct dict trees; /* by struct graph_key */
	u64 held_calls;
	u64 skipped, skipped_by_multi; /* before the window opened */
	u64 steps, on_cpu_ns;	       /* of the roots that were written */
};

BPF_IMAGE(funcgraph);

static const struct opt opts[] = {
	OPT_LIST(
		0, "include", "GLOB", struct state, graph.includes,
		"probe these callees, and not those that the code names; LIBRARY:GLOB adds another file's, and ::GLOB the kernel's"),
	OPT_LIST(0, "exclude", "GLOB", struct state, graph.excludes, "leave these callees out"),
	OPT_NUMBER(0, "depth", "N", struct state, graph.depth, CALLS_MAX,
		   "only calls this far below the root"),
	OPT_THRESHOLD('m', "min-ms", "MS", struct state, config.min_ns, "ms",
		      "only trees whose root took this long"),
	OPT_THRESHOLD('u', "min-us", "US", struct state, min_by_us, "us",
		      "the same, in microseconds"),
	OPT_FLAG('x', "failed", struct state, config.only_failed,
		 "only trees whose root returned -1 to -4095"),
	OPT_FLAG(0, "merge", struct state, output.merges,
		 "one tree for all calls, with counts and total times"),
	OPT_UINT(0, "max-calls", "N", struct state, config.max_calls, 1, CALLS_MAX,
		 "keep this many calls of each tree (10000; with --merge, 100000)"),
	OPT_FLAG('T', "time", struct state, output.with_clock, "add the time of day"),
	OPT_PROBES_MAX(struct state, probes),
	OPT_PROBES_FOLLOW(struct state, probes),
	OPT_ALIAS('d', NULL, "duration"),
	{},
};

static const struct example examples[] = {
	{ "-m 10 -p 812 vfs_fsync_range",
	  "where slow calls of a kernel function spent their time" },
	{ "-x do_sys_openat2 --include 'security_*,*_open*'", "which callee made it fail" },
	{ "--merge :handle --depth 3 -- ./server",
	  "one tree for all calls of a program's function" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;
	struct funcgraph_config *config = &state->config;

	if (job->operands.len > 1)
		return with_fix(fail(EUSAGE, "funcgraph takes one root"),
				"give its callees with --include, and quote a glob");
	if (config->min_ns && state->min_by_us)
		return fail(EUSAGE, "-m and -u both set the threshold: give one");
	config->min_ns += state->min_by_us;
	config->max_calls = config->max_calls ?: state->output.merges ? 100000 : 10000;
	state->output.depth = state->graph.depth.given ? state->graph.depth.value : CALLS_MAX;
	state->graph.limit = state->probes.points.limit;
	state->probes.with_returns = state->probes.counts_unfinished = true;
	graph_output_prepare(&state->output, job);
	return 0;
}

static int check_can_fail(const struct state *state)
{
	const struct attach_point *first = state->probes.points.list.at;

	for (u32 i = 0; !first->is_go && i < state->graph.roots; i++)
		if (graph_result_is_error(state->graph.functions.at[i].result, ~0ULL))
			return 0;
	return with_fix(fail(EUSAGE, "--failed looks for a negative result, which %s cannot have",
			     first->name),
			"leave it out, and look at the results in the tree");
}

/* By the probe, as with --follow there may be no root yet. */
static bool has_user_root(const struct state *state)
{
	return state->probes.specs.at->library;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err = graph_probes_add(&state->graph, job);

	if (!err && state->config.only_failed && state->graph.roots)
		err = check_can_fail(state);
	for (size_t i = state->graph.root_ids; i < state->graph.functions.len; i++)
		state->config.enters_kernel |=
			has_user_root(state) && !state->graph.functions.at[i].in_file;
	if (state->config.enters_kernel)
		object_enable_available(&job->object, PROGS_interrupt, job_kernel(job));
	/* See count_skipped(). */
	job->object.miss_exempt = "";
	state->config.roots = state->graph.root_ids;
	object_resize(&job->object, MAP_root_results, state->graph.root_ids);
	object_resize(&job->object, MAP_calls_in_progress, 1);
	return err ?: object_configure(&job->object, &state->config);
}

static int describe_roots(struct job *job)
{
	const struct graph_probes *graph = &((struct state *)job->state)->graph;
	int err = 0;

	for (u32 i = 0; !err && i < graph->roots; i++)
		err = map_put(&job->object, MAP_root_results, &i, &graph->functions.at[i].result);
	return err;
}

static int attach(struct job *job)
{
	struct state *state = job->state;

	return graph_probes_attach_roots(&state->graph, &state->probes.points)
		       ?: describe_roots(job);
}

static int adopt(struct job *job, size_t first)
{
	return graph_probes_add_late(&((struct state *)job->state)->graph, job, first)
		       ?: describe_roots(job);
}

static int begin(struct job *job)
{
	struct state *state = job->state;

	state->skipped = instances_skipped(&job->object, false);
	state->skipped_by_multi = instances_skipped(&job->object, true);
	return 0;
}

/*
 * kprobe.multi skips a hit while any such program runs on the CPU, so nearly all that it skips are
 * in interrupts, or are BPF's own calls. A skipped return or switch shows in its tree.
 */
static void count_skipped(struct job *job)
{
	const struct state *state = job->state;
	u64 by_multi = instances_skipped(&job->object, true) - state->skipped_by_multi;

	job_lose(job, LOSS_RECURSION, instances_skipped(&job->object, false) - state->skipped);
	if (by_multi)
		job_note(
			job,
			"the kernel skipped %llu call%s on this host while a BPF program ran; nearly all such calls are in interrupts, and so in no thread's tree",
			by_multi, plural(by_multi));
}

static void forget(struct state *state, struct tree *tree)
{
	if (!tree)
		return;
	state->held_calls -= tree->calls.calls.len;
	call_tree_free(&tree->calls);
	dict_remove(&state->trees, tree);
}

static void add_steps(struct state *state, struct tree *tree, const struct graph_chunk *chunk)
{
	size_t before = tree->calls.calls.len;

	for (u32 i = 0; i < chunk->nr_steps; i++)
		call_tree_add(&tree->calls, &chunk->steps[i]);
	tree->chunks++;
	state->held_calls += tree->calls.calls.len - before;
}

/* Gives the chunk's tree, or NULL if that had to be dropped. */
static struct tree *take_chunk(struct state *state, const struct graph_chunk *chunk)
{
	struct tree *tree = dict_get(&state->trees, &chunk->key, sizeof(chunk->key));

	if (!chunk->sequence) {
		forget(state, tree);
		tree = dict_put(&state->trees, &chunk->key, sizeof(chunk->key), sizeof(*tree));
		tree->calls.functions = state->graph.functions.at;
	}
	if (!tree || tree->chunks != chunk->sequence || chunk->ending == GRAPH_UNWANTED ||
	    (chunk->sequence && state->held_calls > HELD_CALLS_MAX)) {
		forget(state, tree);
		return NULL;
	}
	add_steps(state, tree, chunk);
	return tree;
}

static void write_tree(struct job *job, struct tree *tree, const struct graph_chunk *last)
{
	struct state *state = job->state;
	const struct call *root = tree->calls.calls.at;

	if (root->ending == CALL_RETURNED) {
		state->on_cpu_ns += root->duration_ns - root->off_cpu_ns;
		state->steps += 2 * (last->calls + last->omitted) - 1;
	}
	graph_output_add(&state->output, job, &tree->calls, last);
	forget(state, tree);
}

/* The chunk that ends a tree may have found no room. */
static void forget_ended(struct job *job)
{
	struct state *state = job->state;
	struct graph_log log;

	for (size_t i = dict_len(&state->trees); i--;)
		if (!map_get(&job->object, MAP_logs, dict_key(state->trees.values.at[i]), &log))
			forget(state, state->trees.values.at[i]);
}

static void event(struct job *job, const void *data, size_t size)
{
	struct state *state = job->state;
	const struct graph_chunk *chunk = data;
	struct tree *tree;

	if (chunk->sequence && state->held_calls > HELD_CALLS_MAX)
		forget_ended(job);
	tree = take_chunk(state, chunk);
	if (chunk->ending != GRAPH_ENDED)
		return;
	if (tree) {
		call_tree_finish(&tree->calls, 0);
		write_tree(job, tree, chunk);
		return;
	}
	job_lose(job, LOSS_MAP_FULL, chunk->calls);
	job_note(job, "the trees in progress had more than %d calls in all: lower --max-calls",
		 HELD_CALLS_MAX);
}

static bool is_running(const struct state *state, const struct graph_log *log,
		       const struct graph_step *entry)
{
	bool is_go = state->probes.points.list.at[0].is_go;
	struct call_in_progress call = { .return_address = entry->return_address,
					 .tid = is_go ? log->chunk.header.pid
						      : log->chunk.header.tid,
					 .is_go = is_go };

	return !call_is_abandoned(&(struct call_key){ .frame = entry->frame }, &call);
}

/* Times the open calls up to now, and returns how many of them are still running. */
static size_t time_open_calls(struct job *job, struct call_tree *tree, const struct graph_log *log)
{
	u64 now = job->closed_at;
	u64 off_cpu =
		log->off_cpu_ns + (log->off_cpu_since ? now - MIN(now, log->off_cpu_since) : 0);
	size_t running = 0;

	for (; running < tree->open.len; running++) {
		struct call *call = &tree->calls.at[tree->open.at[running]];

		if (!is_running(job->state, log, &call->entry))
			break;
		call->duration_ns = now - MIN(now, call->entry.time);
		call->off_cpu_ns = MIN(off_cpu - call->entry.off_cpu_ns, call->duration_ns);
	}
	return running;
}

/* A hang is the slowest call of all. */
static void write_unfinished(void *context, const void *key, const void *value)
{
	struct job *job = context;
	struct state *state = job->state;
	const struct graph_log *log = value;
	struct tree *tree =
		log->has_gap || !log->chunk.calls ? NULL : take_chunk(state, &log->chunk);
	size_t running = tree ? time_open_calls(job, &tree->calls, log) : 0;
	bool is_wanted = tree && !state->config.only_failed &&
			 tree->calls.calls.at->duration_ns >= state->config.min_ns;

	if (running && (!is_wanted || state->output.merges))
		job_in_flight(job, log->root.time);
	if (!tree) {
		job_lose(job, LOSS_RING_FULL, log->chunk.calls);
	} else if (!is_wanted) {
		job_lose(job, LOSS_UNMATCHED, !running);
	} else {
		call_tree_finish(&tree->calls, running);
		write_tree(job, tree, &log->chunk);
	}
}

static int emit_unfinished(struct job *job)
{
	count_skipped(job);
	return map_visit(&job->object, MAP_logs, write_unfinished, job);
}

static int report(struct job *job)
{
	graph_output_report(&((struct state *)job->state)->output, job);
	return 0;
}

static void note_dense_probes(struct job *job, const struct state *state)
{
	u64 between = state->on_cpu_ns / (state->steps ?: 1);

	if (state->steps >= DENSE_STEPS_MIN &&
	    between < (has_user_root(state) ? DENSE_USER_NS : DENSE_KERNEL_NS))
		job_note(
			job,
			"the roots ran for only %.1f us from one probe to the next, so much of their time on the CPU is the probes' own: probe fewer functions, or use profile",
			(double)between / NS_PER_US);
}

static int conclude(struct job *job)
{
	struct state *state = job->state;
	const struct graph_output *output = &state->output;
	struct funcgraph_totals totals = {};
	int err = generation_take_totals(&job->object, 0, &totals)
			  ?: generation_take_totals(&job->object, 1, &totals);

	if (totals.unwanted && !job->records)
		job_note(job, "the root returned %llu time%s, but %s", totals.unwanted,
			 plural(totals.unwanted),
			 !state->config.only_failed ? "always sooner than the threshold"
			 : state->config.min_ns	    ? "never both slowly and with an error"
						    : "never with an error");
	state->probes.explains_empty = totals.unwanted;
	if (output->missed)
		job_note(
			job,
			"%llu call%s had no return that was seen, as after an exception, an exit, or more calls at once than a kprobe follows",
			output->missed, plural(output->missed));
	if (output->maybe_outside)
		job_note(
			job,
			"%llu call%s left out, as they may have come after a root whose return was missed",
			output->maybe_outside, output->maybe_outside == 1 ? " is" : "s are");
	if (output->omitted)
		job_note(
			job,
			"%llu call%s omitted from trees that had %u already: raise --max-calls, or use --exclude",
			output->omitted, output->omitted == 1 ? " is" : "s are",
			state->config.max_calls);
	note_dense_probes(job, state);
	return err;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	while (dict_len(&state->trees))
		forget(state, state->trees.values.at[0]);
	dict_free(&state->trees);
	vec_free(&state->graph.functions);
	graph_output_free(&state->output);
	return 0;
}

const struct tool funcgraph_tool = {
	.name = "funcgraph",
	.summary = "the tree of calls under a kernel or user function, with their times",
	.cost = "for each call of the root or a probed callee, twice " PROBES_COST,
	.subject = "calls",
	.if_empty = PROBES_IF_EMPTY,
	.examples = examples,
	.shape = &uncounted_event_shape,
	.bpf = &funcgraph_image,
	.opts = opts,
	.operands = "FUNCTION",
	.trial = PROBES_TRIAL_FUNCTION,
	.columns = graph_columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .probes.follow.adopt = adopt },
	.buffer_size = 16 << 20,
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .emit_unfinished = emit_unfinished,
		    .report = report,
		    .conclude = conclude,
		    .release = release },
	.event = event,
};

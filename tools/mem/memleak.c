// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/memleak.h"
#include <limits.h>
#include <unistd.h>

#include "common/loader/generation.h"
#include "common/run/loop.h"
#include "common/run/stacks.h"
#include "common/sys/host.h"
#include "common/sys/proc.h"
#include "tools/lib/probes.h"
#include "tools/mem/lib/allocators.h"
#include "tools/mem/lib/mapped_blocks.h"

#define TEXT_STACKS 10

struct state {
	struct probes probes;
	struct memleak_config config;
	const char *library, *prefix;
	struct opt_number top;
	u64 older, too_young;
	u32 order;
	bool kernel, pages, per_cpu, follow, no_follow, no_change;
	struct ring changes;
	struct mapped_blocks mapped;
	u64_vec copies; /* the copied stacks that mappings came with */
};

struct process {
	u64 exec_time;
	bool looked_up, has_exited;
};

struct census {
	struct job *job;
	u64 now, too_young;
	struct dict processes;
	struct dict totals; /* by resolved owner */
	VEC(struct block_key) gone;
	struct dict held; /* the stacks of the mappings that stay */
};

BPF_IMAGE(memleak);

static const char *const orders[] = { "size", "count", NULL };

static const struct opt opts[] = {
	OPT_THRESHOLD('o', "older", "MS", struct state, older, "ms",
		      "only blocks of at least this age (500), or whose process has exited"),
	OPT_NUMBER('T', "top", "N", struct state, top, UINT_MAX,
		   "keep the N largest stacks, or with 0 all (10 in text, else all)"),
	OPT_CHOICE(0, "sort", "ORDER", struct state, order, orders,
		   "choose those by size or count"),
	OPT_UINT('z', "min-size", "BYTES", struct state, config.min_size, 0, ULLONG_MAX,
		 "only blocks of at least this size"),
	OPT_UINT('Z', "max-size", "BYTES", struct state, config.max_size, 0, ULLONG_MAX,
		 "and at most this"),
	OPT_UINT('s', "sample-rate", "N", struct state, config.sample_rate, 1, UINT_MAX,
		 "only one block in N, at random"),
	OPT_TEXT('O', "obj", "FILE", struct state, library,
		 "probe only this library's or program's allocator"),
	OPT_TEXT('S', "symbols-prefix", "TEXT", struct state, prefix,
		 "what the names of its functions start with"),
	OPT_FLAG(0, "kernel", struct state, kernel,
		 "the kernel's slab allocations, as with no scope, but for the scope's tasks"),
	OPT_FLAG(0, "pages", struct state, pages, "the kernel's pages"),
	OPT_FLAG('P', "percpu", struct state, per_cpu,
		 "the kernel's per-CPU memory, as much as one CPU has"),
	OPT_FLAG(0, "follow", struct state, follow,
		 "wait for the file of -O; without -O, later allocators are always probed"),
	OPT_FLAG(0, "no-follow", struct state, no_follow,
		 "only the allocators that are there at the start"),
	OPT_FLAG('C', "combined-only", struct state, no_change,
		 "no change: reports are always by stack"),
	OPT_FLAG('F', "wa-missing-free", struct state, no_change,
		 "no change: a block is always dropped when its address is given out again"),
	OPT_COMMAND,
	OPT_REFUSED(
		't', "trace",
		"use bpflight trace 'r:c:malloc \"%lu bytes at %p\", arg1, retval' 'c:free \"%p\", arg1'"),
	OPT_REFUSED(
		'a', "show-allocs",
		"bpflight trace -U 'r:c:malloc \"%lu bytes at %p\", arg1, retval' shows each block"),
	OPT_REFUSED('U', "user-stacks-only", "a process's blocks have user stacks alone"),
	OPT_REFUSED('K', "kernel-stacks-only", "use --kernel"),
	{},
};

static const struct positional positionals[] = { { "interval", "interval" },
						 { "count", "intervals" },
						 {} };

static const struct example examples[] = {
	{ "-p 812", "what a process has allocated and not freed, every 5 seconds" },
	{ "-- ./tool input", "what a command still holds at its exit" },
	{ "-p 812 -o 60000 --duration 10m --output leaks.html",
	  "a flame graph of blocks over a minute old" },
	{ "", "the kernel's allocations" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	if (state->pages && state->per_cpu)
		return fail(EUSAGE, "--pages and --percpu each choose an allocator: give one");
	if ((state->kernel || state->pages || state->per_cpu) && (state->library || state->prefix))
		return fail(EUSAGE, "-O and -S do not apply to the kernel");
	state->probes.follow.is_on = !state->no_follow;
	job_default_interval(job, 5 * NS_PER_SEC);
	job->view.timestamp = true;
	return 0;
}

static void add_allocator(void *job, struct binary *binary)
{
	struct state *state = ((struct job *)job)->state;

	allocators_add_file(&state->probes.points, binary, state->prefix);
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct memleak_config *config = &state->config;
	struct attach_points *points = &state->probes.points;
	int err;

	if (job->view.style.by_thread)
		return fail(EUSAGE,
			    "a block belongs to a process, so memleak cannot group by thread");
	config->in_kernel = state->kernel || state->pages || state->per_cpu ||
			    (!job_scope(job)->config.narrowed && !state->library);
	job_take_stacks(job, !config->in_kernel, config->in_kernel);
	job_skip_self(job);
	object_enable(&job->object, PROG_replaced, !config->in_kernel);
	if (config->in_kernel) {
		object_resize(&job->object, MAP_calls_in_progress, 1);
		object_resize(&job->object, MAP_recent_calls, 1);
	} else {
		ring_configure(&job->object, MAP_mapping_changes, RING_BYTES);
	}
	if (!config->in_kernel && !state->no_follow)
		probes_follow(job, state->library ?: "*", add_allocator);
	if (config->in_kernel)
		err = allocators_add_kernel(points,
					    state->pages     ? KERNEL_PAGES
					    : state->per_cpu ? KERNEL_PER_CPU
							     : KERNEL_SLABS,
					    config->allocators);
	else
		err = allocators_add_user(points, state->library, state->prefix,
					  !state->no_follow && (state->follow || !state->library),
					  config->allocators);
	if (!err && !points->list.len)
		job_note(
			job,
			"waiting for %s to be loaded: no file in the scope has a %smalloc so far; %s",
			state->library ?: "an allocator", state->prefix ?: "", ALLOCATORS_ADVICE);
	if (!err && config->sample_rate > 1)
		job_note(job, "the figures are of one block in %u", config->sample_rate);
	return err ?: object_configure(&job->object, config);
}

static void take_change(void *context, const void *data, size_t size)
{
	const struct mapping_change *change = data;
	struct job *job = context;
	struct state *state = job->state;

	if (change->block.stack & COPY_ID_BIT)
		vec_push(&state->copies, change->block.stack);
	job_lose(job, LOSS_MAP_FULL, mapped_blocks_apply(&state->mapped, change));
}

static int attach(struct job *job)
{
	struct state *state = job->state;

	state->mapped =
		(struct mapped_blocks){ getpagesize(), object_capacity(&job->object, MAP_blocks) };
	job_keep_stacks(job);
	return ring_open(&state->changes, object_map_fd(&job->object, MAP_mapping_changes),
			 take_change, job)
		       ?: probes_attach(job);
}

static int read_changes(void *ring, u32 events)
{
	ring_drain(ring);
	return 0;
}

/* BPF wakes us for a backlog, and each report reads the rest. */
static int begin(struct job *job)
{
	struct ring *changes = &((struct state *)job->state)->changes;

	return loop_add_fd(job_loop(job), changes->fd, EPOLLIN | EPOLLET, read_changes, changes);
}

static void note_exec(void *census, const void *pid, const void *time)
{
	struct process *process =
		dict_put(&((struct census *)census)->processes, pid, sizeof(u32), sizeof(*process));

	process->exec_time = *(const u64 *)time;
}

static const struct process *process_of(struct census *census, u32 pid)
{
	struct process *process = dict_put(&census->processes, &pid, sizeof(pid), sizeof(*process));

	if (pid && !process->looked_up)
		process->has_exited = proc_has_exited(pid);
	process->looked_up = true;
	return process;
}

/*
 * What a process held at its exit is reported once. What it held before an exec is not. False if
 * the block is now to be dropped, and with `owns_stack` its stack too.
 */
static bool count(struct census *census, u32 pid, const struct block *block, bool owns_stack)
{
	const struct state *state = census->job->state;
	const struct process *process = process_of(census, pid);
	struct stack_owner owner = { pid, .comm = "[kernel]" };
	bool is_stale = block->time < process->exec_time, stays = !is_stale && !process->has_exited;
	struct stack_total *total;

	if (stays && state->older && block->time + state->older > census->now) {
		census->too_young++;
		return true;
	}
	*(state->config.in_kernel ? &owner.kernel : &owner.user) = block->stack;
	if (!state->config.in_kernel)
		memcpy(owner.comm, block->comm, sizeof(owner.comm));
	if (!job_find_stack(census->job, &owner, owns_stack && !stays) || is_stale)
		return stays;
	total = dict_put(&census->totals, &owner, sizeof(owner), sizeof(*total));
	total->value += block->size;
	total->count++;
	return stays;
}

static void count_block(void *context, const void *key_data, const void *block)
{
	const struct block_key *key = key_data;
	struct census *census = context;

	if (!count(census, key->pid, block, true))
		vec_push(&census->gone, *key);
}

static bool count_mapping(void *context, u32 pid, const struct block *block)
{
	struct census *census = context;

	if (!count(census, pid, block, false))
		return false;
	dict_put(&census->held, &block->stack, sizeof(block->stack), 0);
	return true;
}

/* The parts of a mapping share its stack, so a copied one goes with the last of them. */
static void count_mappings(struct census *census)
{
	struct state *state = census->job->state;
	size_t kept = 0;

	ring_drain(&state->changes);
	mapped_blocks_visit(&state->mapped, count_mapping, census);
	vec_for_each(id, &state->copies) {
		if (dict_get(&census->held, id, sizeof(*id)))
			state->copies.at[kept++] = *id;
		else
			job_find_stack(census->job, &(struct stack_owner){ .user = *id }, true);
	}
	state->copies.len = kept;
	dict_free(&census->held);
}

static int by_size(const void *left, const void *right)
{
	return COMPARE((*(struct stack_total *const *)right)->value,
		       (*(struct stack_total *const *)left)->value);
}

static int by_count(const void *left, const void *right)
{
	return COMPARE((*(struct stack_total *const *)right)->count,
		       (*(struct stack_total *const *)left)->count);
}

static int report(struct job *job)
{
	struct state *state = job->state;
	struct census census = { job, host_bpf_time() };
	int err = map_visit(&job->object, MAP_recent_execs, note_exec, &census)
			  ?: map_visit(&job->object, MAP_blocks, count_block, &census);
	void **sorted;

	count_mappings(&census);
	sorted = dict_sorted(&census.totals, state->order ? by_count : by_size);
	job_write_totals(job, (struct stack_total **)sorted, dict_len(&census.totals), TEXT_STACKS,
			 state->top);
	vec_for_each(key, &census.gone)
		map_delete(&job->object, MAP_blocks, key);
	state->too_young = census.too_young;
	free(sorted);
	vec_free(&census.gone);
	dict_free(&census.totals);
	dict_free(&census.processes);
	return err;
}

static int conclude(struct job *job)
{
	const struct state *state = job->state;

	if (state->too_young)
		job_note(job, "the last report leaves out %llu block%s younger than --older",
			 state->too_young, plural(state->too_young));
	return 0;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	ring_close(&state->changes);
	mapped_blocks_free(&state->mapped);
	vec_free(&state->copies);
	return 0;
}

const struct tool memleak_tool = {
	.name = "memleak",
	.summary = "memory that was allocated and not freed, by stack",
	.cost = "several microseconds for each allocation, which can slow a program many times over: -z and -s save the stack's share. Without --pid, every process with the same allocator pays part of that.",
	.subject = "outstanding allocations",
	.if_empty =
		"only blocks that were allocated during the trace are known, and Go and Java have heaps of their own",
	.if_full =
		"each allocation that was not followed counts as lost, even if it has been freed since",
	.examples = examples,
	.shape = &stack_shape,
	.takes_stacks = true,
	.unit = UNIT_BYTES,
	.bpf = &memleak_image,
	.opts = opts,
	.positionals = positionals,
	.buffer_size = PROBES_STACK_RING_SIZE,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .probes = { .finds_own_points = true,
						 .follow = { .file_noun = "allocator",
							     .hit_noun = "allocation" } },
				     .older = 500 * NS_PER_MS,
				     .config.max_size = ULLONG_MAX },
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .report = report,
		    .conclude = conclude,
		    .release = release },
};

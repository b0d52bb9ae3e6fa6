// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/memleak.h"
#include <limits.h>

#include "common/run/probes.h"
#include "common/run/stacks.h"
#include "common/sys/host.h"
#include "common/sys/proc.h"
#include "common/trace/allocators.h"
#include "common/trace/generation.h"
#include "common/trace/instance.h"

#define TEXT_STACKS 10

struct state {
	struct probes probes;
	struct memleak_config config;
	const char *library, *prefix;
	struct opt_number top;
	u64 older, too_young;
	u32 order;
	bool kernel, pages, per_cpu, no_change;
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
	OPT_FLAG('C', "combined-only", struct state, no_change,
		 "no change: reports are always by stack"),
	OPT_FLAG('F', "wa-missing-free", struct state, no_change,
		 "no change: a block is always dropped when its address is given out again"),
	OPT_REFUSED('c', "command", "put the command after --"),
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
	templates_register();
	job_default_interval(job, 5 * NS_PER_SEC);
	job->view.timestamp = true;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct memleak_config *config = &state->config;
	struct targets *targets = &state->probes.targets;
	int err;

	config->in_kernel = state->kernel || state->pages || state->per_cpu ||
			    (!job_scope(job)->config.narrowed && !state->library);
	job_take_stacks(job, !config->in_kernel, config->in_kernel);
	job_skip_self(job);
	targets->limit = TARGETS_MAX;
	probes_init(job);
	probe_enable(&job->probe, "replaced", !config->in_kernel);
	if (config->in_kernel)
		probe_resize(&job->probe, "activations", 1);
	if (config->in_kernel)
		err = allocators_add_kernel(targets,
					    state->pages     ? KERNEL_PAGES
					    : state->per_cpu ? KERNEL_PER_CPU
							     : KERNEL_SLABS,
					    config->allocators);
	else
		err = allocators_add_user(targets, state->library, state->prefix,
					  config->allocators);
	if (!err && config->sample_rate > 1)
		job_note(job, "the figures are of one block in %u", config->sample_rate);
	return err ?: probe_configure(&job->probe, config);
}

static int attach(struct job *job)
{
	job_keep_stacks(job);
	return probes_attach(job);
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

/* What a process held at its exit is reported once. What it held before an exec is not. */
static void count_block(void *context, const void *key_data, const void *value)
{
	struct census *census = context;
	const struct state *state = census->job->state;
	const struct block_key *key = key_data;
	const struct block *block = value;
	const struct process *process = process_of(census, key->pid);
	struct stack_owner owner = { key->pid, .comm = "[kernel]" };
	bool is_stale = block->time < process->exec_time;
	struct stack_total *total;

	if (is_stale || process->has_exited)
		vec_push(&census->gone, *key);
	else if (state->older && block->time + state->older > census->now) {
		census->too_young++;
		return;
	}
	*(state->config.in_kernel ? &owner.kernel : &owner.user) = block->stack;
	if (!state->config.in_kernel)
		memcpy(owner.comm, block->comm, sizeof(owner.comm));
	if (!job_find_stack(census->job, &owner, is_stale || process->has_exited) || is_stale)
		return;
	total = dict_put(&census->totals, &owner, sizeof(owner), sizeof(*total));
	total->value += block->size;
	total->count++;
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
	int err = map_visit(&job->probe, "exec_times", note_exec, &census)
			  ?: map_visit(&job->probe, "blocks", count_block, &census);
	void **sorted = dict_sorted(&census.totals, state->order ? by_count : by_size);

	job_write_totals(job, (struct stack_total **)sorted, dict_len(&census.totals), TEXT_STACKS,
			 state->top);
	vec_for_each(key, &census.gone)
		map_delete(&job->probe, "blocks", key);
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

const struct tool memleak_tool = {
	.name = "memleak",
	.summary = "memory that was allocated and not freed, by stack",
	.cost = "several microseconds for each allocation, which can slow a program many times over: -z and -s save the stack's share. Without --pid, every process with the same allocator pays part of that.",
	.subject = "outstanding allocations",
	.if_empty =
		"only blocks that were allocated during the trace are known, and Go and Java have heaps of their own",
	.examples = examples,
	.shape = &stack_shape,
	.takes_stacks = true,
	.unit = UNIT_BYTES,
	.bpf = &memleak_image,
	.opts = opts,
	.positionals = positionals,
	.buffer_size = PROBES_STACK_RING_SIZE,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .older = 500 * NS_PER_MS, .config.max_size = ULLONG_MAX },
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .report = report,
		    .conclude = conclude,
		    .release = probes_release },
};

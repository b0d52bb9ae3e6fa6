// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A run up to the point where every probe is attached, and its exit status. */
#include "common/run/run.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "bpf/lib/shared/id_sieve.h"
#include "common/sys/host.h"
#include "common/trace/map_budget.h"

#define HEAP_BLOCK_MAX (16 << 20)
#define STEADY_HEAP_BLOCK_MAX (256 << 10)
#define COMMAND_PATIENCE_NS (2 * NS_PER_SEC)

static int prepare(struct run *run)
{
	struct run_options *options = &run->options;
	int err = run_stage(run, prepare) ?: output_choose(&run->output, &options->output);
	bool has_reports = false;

	if (!err && !options->interval && output_takes_intervals(&run->output))
		options->interval = options->default_interval;
	run->output.traced = true;
	run->output.periodic = options->interval;
	vec_for_each(job, &run->jobs)
		run->output.nr_views += !(*job)->observer.record;
	vec_for_each(job, &run->jobs) {
		if ((*job)->observer.record)
			continue;
		has_reports |= (*job)->view.kind != RECORD_EVENT;
		err = err ?: output_check(&run->output, &(*job)->view);
	}
	if (err)
		return err;
	if (options->interval && !has_reports)
		return with_fix(
			fail(EUSAGE, "%s writes each event as it happens, so it has no --interval",
			     run->jobs.at[0]->view.tool),
			"to stop after a time, use --duration; for a table, add --count-by");
	if (options->intervals && !options->interval)
		return fail(EUSAGE, "--intervals needs an --interval");
	if (options->ready_fd.given) {
		int flags = fcntl((int)options->ready_fd.value, F_GETFL);

		if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
			return fail(EUSAGE, "--ready-fd %llu is not open for writing",
				    options->ready_fd.value);
	}
	return 0;
}

/* Each CPU, mapped file and watched pid takes a descriptor. libbpf raises the other limit. */
static void raise_limits(struct inheritance *inheritance)
{
	getrlimit(RLIMIT_MEMLOCK, &inheritance->locked_memory);
	getrlimit(RLIMIT_NOFILE, &inheritance->files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ inheritance->files.rlim_max, inheritance->files.rlim_max });
}

enum step {
	STEP_OPEN,
	STEP_SETTLE,
	STEP_LOAD,
	STEP_ATTACH
};

static struct id_sieve sieve_for(const u32_vec *ids)
{
	struct id_sieve sieve = { ~0ULL, ~0U, ~0U };

	vec_for_each(id, ids) {
		sieve.absent &= ~(1ULL << *id % 64);
		sieve.lowest = MIN(sieve.lowest, *id);
		sieve.below_top = MIN(sieve.below_top, ~*id);
	}
	return sieve;
}

static int set_sieves(struct probe *probe, const struct scope_options *scope)
{
	struct id_sieves sieves = { sieve_for(&scope->pids), sieve_for(&scope->tids) };

	return probe_has_map(probe, ".rodata.sieves")
		       ? probe_set_constants(probe, ".rodata.sieves", &sieves, sizeof(sieves))
		       : 0;
}

static int open_probe(struct job *job)
{
	int err = probe_open(&job->probe, job->bpf);

	if (err)
		return err;
	scope_apply(&job->run->scope, &job->probe);
	if (job->run->options.map_size)
		probe_resize_hashes(&job->probe, job->run->options.map_size);
	return set_sieves(&job->probe, &job->run->scope.options);
}

static int advance_probe(struct job *job, size_t step)
{
	if (!job->bpf)
		return 0;
	switch (step) {
	case STEP_OPEN:
		return open_probe(job);
	case STEP_SETTLE:
		return probe_settle(&job->probe, &job->run->kernel);
	case STEP_LOAD:
		if (job->probe.runtime.unlisted)
			job_note(
				job,
				"a kernel without its own BTF cannot list tasks, so waits and calls that span the start or the end are missed, as are older sockets' owners and older processes' libraries");
		if (!job->run->options.map_size && !job->run->options.buffer_size)
			probe_fit_budget(&job->probe);
		return probe_load(&job->probe, &job->run->shared);
	default:
		return probe_attach(&job->probe);
	}
}

/* A failure that stops all tracing is each traced job's own. */
static int share_failure(struct job *job, size_t err)
{
	return job->bpf ? -(int)err : 0;
}

bool run_has_probes(const struct run *run)
{
	vec_for_each(job, &run->jobs)
		if (job_is_tracing(*job))
			return true;
	return false;
}

static int configure(struct run *run)
{
	int err = host_check_privileges() ?: host_check_lockdown() ?: kernel_open(&run->kernel, run->options.btf, run->options.debug) ?: scope_configure(&run->scope, &run->kernel);

	err = run_each(run, share_failure, -err) ?: run_each(run, advance_probe, STEP_OPEN) ?: run_stage(run, configure) ?: run_each(run, advance_probe, STEP_SETTLE);
	/* libbpf is about to read its own copy. */
	kernel_close(&run->kernel);
	return err;
}

static int attach(struct run *run)
{
	int err;

	/* The kernel's BTF is read several times, and fresh pages for each copy are slow. */
	mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_MAX);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BLOCK_MAX);
	err = configure(run) ?: run_each(run, advance_probe, STEP_LOAD);
	if (!err && run_has_probes(run))
		err = scope_start(&run->scope, &run->shared);
	else
		probe_close(&run->scope.descendants);
	err = err ?: run_each(run, advance_probe, STEP_ATTACH);
	malloc_trim(0);
	mallopt(M_MMAP_THRESHOLD, STEADY_HEAP_BLOCK_MAX);
	return err ?: run_stage(run, attach);
}

int run_trial(struct run *run)
{
	run->quiet = true;
	raise_limits(&run->inheritance);
	return prepare(run) ?: scope_resolve(&run->scope) ?: attach(run);
}

/* The trace is over. A command that still runs gets our signal, or SIGTERM. */
static int end_command(struct run *run, int signal_number)
{
	struct launch *launch = &run->launch;

	if (launch_reap(launch, 0))
		return launch->status;
	/* Ctrl-C has reached it already, and some programs take a second one to mean "abort". */
	if (signal_number != SIGINT || !launch_reap(launch, COMMAND_PATIENCE_NS / 4))
		kill(launch->pid, signal_number ? signal_number : SIGTERM);
	if (!launch_reap(launch, COMMAND_PATIENCE_NS))
		say("%s is still running, as pid %d", launch->argv[0], launch->pid);
	/* It did not fail: its time was up. */
	return !signal_number && launch->status == 128 + SIGTERM ? 0 : launch->status;
}

int run_execute(struct run *run)
{
	char *const *command = run->scope.options.command;
	int err = prepare(run), signal_number = 0, status;

	if (!err && command && (err = launch_find(&run->launch, command))) {
		error_report(err);
		return run->launch.status;
	}
	raise_limits(&run->inheritance);
	err = err ?: scope_resolve(&run->scope);
	err = err ?: attach(run) ?: cost_start(run);
	err = err ?: output_open(&run->output, run->options.output.path);
	run_block_signals(run);
	err = err ?: run_trace(run, &signal_number);
	err = err ?: output_close(&run->output);
	progress_clear(run);
	if (!err)
		cost_tell(run);
	cost_free(&run->cost);
	status = err ? error_report(err) : 0;
	if (command) {
		int command_status = end_command(run, signal_number);

		status = status ? status : command_status;
	}
	return status;
}

int run_tool(const struct tool *tool, int argc, char *const *argv)
{
	struct run run;
	struct job *job;
	int result;

	run_init(&run);
	job = run_add(&run, tool);
	job->view.tool = argv[0];
	result = run_parse(job, argc, argv);
	result = result < 0 ? error_report(result) : result ? 0 : run_execute(&run);
	run_free(&run);
	return result;
}

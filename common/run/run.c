// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A run up to the point where every object is attached, and its exit status. */
#include "common/run/run.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "bpf/abi/id_prefilter.h"
#include "common/loader/map_budget.h"
#include "common/run/job_group.h"
#include "common/sys/fds.h"
#include "common/sys/host.h"

#define HEAP_BLOCK_MAX (16 << 20)
#define STEADY_HEAP_BLOCK_MAX (256 << 10)
#define COMMAND_PATIENCE_NS (2 * NS_PER_SEC)

static u64 choose_interval(const struct job *job)
{
	if (job->reports_once || job->on_demand)
		return 0;
	if (job->interval)
		return job->interval;
	if (job->parent && job->parent->child_interval)
		return job->parent->child_interval;
	return job->run->options.interval;
}

static int prepare(struct run *run)
{
	const struct run_options *options = &run->options;
	int err = run_stage(run, prepare) ?: run_output_prepare(run);

	if (err)
		return err;
	vec_for_each(job, &run->jobs)
		(*job)->interval = choose_interval(*job);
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

/* Each CPU, mapped file and watched pid takes a file descriptor. libbpf raises the other limit. */
static void raise_limits(struct inheritance *inheritance)
{
	inheritance->nice = getpriority(PRIO_PROCESS, 0);
	getrlimit(RLIMIT_MEMLOCK, &inheritance->locked_memory);
	getrlimit(RLIMIT_NOFILE, &inheritance->files);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ inheritance->files.rlim_max, inheritance->files.rlim_max });
}

enum step {
	STEP_OPEN,
	STEP_ADAPT,
	STEP_FIT,
	STEP_ATTACH
};

static struct id_prefilter prefilter_for(const u32_vec *ids)
{
	struct id_prefilter prefilter = { ~0ULL, ~0U, ~0U };

	vec_for_each(id, ids) {
		prefilter.absent &= ~(1ULL << *id % 64);
		prefilter.lowest = MIN(prefilter.lowest, *id);
		prefilter.below_top = MIN(prefilter.below_top, ~*id);
	}
	return prefilter;
}

static int set_prefilters(struct object *object, const struct scope_options *scope)
{
	struct id_prefilters prefilters = { prefilter_for(&scope->pids),
					    prefilter_for(&scope->tids) };

	return object_set_constants_if_present(object, RODATA_prefilters, &prefilters,
					       sizeof(prefilters));
}

static int open_object(struct job *job)
{
	int err = object_open(&job->object, job->bpf);

	if (err)
		return err;
	scope_apply(&job->run->scope, &job->object);
	job->object.small_rings = job->run->options.small_rings;
	if (job->whole_host)
		job->object.load_config.scope = (struct scope_config){};
	if (job->run->options.map_size)
		object_resize_hashes(&job->object, job->run->options.map_size);
	else if (job->run->options.map_cap)
		object_cap_maps(&job->object, job->run->options.map_cap);
	return set_prefilters(&job->object, &job->run->scope.options);
}

static int advance_object(struct job *job, size_t step)
{
	if (!job->bpf)
		return 0;
	switch (step) {
	case STEP_OPEN:
		return open_object(job);
	case STEP_ADAPT:
		return object_adapt(&job->object, &job->run->kernel);
	case STEP_FIT:
		if (job->object.load_config.unlisted)
			job_note(
				job,
				"a kernel without its own BTF cannot list tasks, so waits and calls that span the start or the end are missed, as are older sockets' owners and older processes' libraries");
		object_fit_budget(&job->object, job->run->options.buffer_size);
		return 0;
	default:
		return object_attach(&job->object);
	}
}

/* A failure that stops all tracing is each traced job's own. */
static int share_failure(struct job *job, size_t err)
{
	return job->bpf ? -(int)err : 0;
}

bool run_has_objects(const struct run *run)
{
	vec_for_each(job, &run->jobs)
		if (job_is_tracing(*job))
			return true;
	return false;
}

static int configure(struct run *run)
{
	int err = host_check_privileges();

	err = err ?: host_check_lockdown();
	err = err ?: kernel_open(&run->kernel, run->options.btf, run->options.debug);
	err = err ?: scope_configure(&run->scope, &run->kernel);
	err = run_each(run, share_failure, -err);
	err = err ?: run_each(run, advance_object, STEP_OPEN);
	err = err ?: run_stage(run, configure);
	err = err ?: run_each(run, advance_object, STEP_ADAPT);
	/* libbpf is about to read its own copy. */
	kernel_close(&run->kernel);
	return err;
}

static int drop_unloaded(struct object *object, int err)
{
	return job_drop_if_failed((void *)((char *)object - offsetof(struct job, object)), err);
}

static int load(struct run *run)
{
	VEC(struct object *) objects = {};
	int err = run_each(run, advance_object, STEP_FIT);

	vec_for_each(job, &run->jobs)
		if (job_is_tracing(*job))
			vec_push(&objects, &(*job)->object);
	/* Logs from several threads would be mixed. */
	err = err
		      ?: objects_load(&(struct load_request){
				 objects.at, objects.len, &run->shared, drop_unloaded,
				 .one_at_a_time = run->options.debug });
	vec_free(&objects);
	return err;
}

static int attach(struct run *run)
{
	int err;

	/* The kernel's BTF is read several times, and fresh pages for each copy are slow. */
	mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_MAX);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BLOCK_MAX);
	/* An arena for each loading thread would stay for the whole run. */
	mallopt(M_ARENA_MAX, 1);
	err = configure(run) ?: load(run);
	if (!err && run_has_objects(run))
		err = scope_start(&run->scope, &run->shared);
	else
		object_close(&run->scope.descendants);
	err = err ?: run_each(run, advance_object, STEP_ATTACH);
	malloc_trim(0);
	mallopt(M_MMAP_THRESHOLD, STEADY_HEAP_BLOCK_MAX);
	return err ?: run_stage(run, attach);
}

int run_trial(struct run *run)
{
	run->quiet = run->is_trial = true;
	raise_limits(&run->inheritance);
	return prepare(run) ?: scope_resolve(&run->scope) ?: attach(run);
}

/* The trace is over. A command that still runs gets our signal, or SIGTERM. */
static int end_command(struct run *run, int signal_number)
{
	struct launch *launch = &run->launch;

	if (launch_reap(launch, 0))
		return launch->status;
	if (!signal_number)
		say("the trace is over, so %s (pid %d) gets SIGTERM", launch->argv[0], launch->pid);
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
	int err, signal_number = 0, status;

	run_block_user_signal(run);
	err = prepare(run);
	if (!err && command && (err = launch_find(&run->launch, command))) {
		error_report(err);
		return run->launch.status;
	}
	raise_limits(&run->inheritance);
	/* Without CAP_SYS_NICE it is merely slower. A user who ran it under nice means that. */
	if (run->main_job->tool->urgent && run->inheritance.nice <= 0)
		setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	fds_reserve();
	err = err ?: scope_resolve(&run->scope);
	err = err ?: attach(run) ?: cost_start(run);
	err = err ?: run_output_open(run);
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

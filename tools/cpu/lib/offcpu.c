// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/offcpu.h"

#include <limits.h>

#define MICROSECONDS_MAX (~0ULL / NS_PER_US)

BPF_IMAGE(offcputime);

static const struct opt opts[] = {
	OPT_FLAG('u', "user-threads-only", struct offcpu, user_threads_only, "no kernel threads"),
	OPT_FLAG('k', "kernel-threads-only", struct offcpu, kernel_threads_only, "no user threads"),
	OPT_NUMBER('m', "min-block-time", "US", struct offcpu, min_us, MICROSECONDS_MAX,
		   "only waits of this many microseconds or more (1)"),
	OPT_NUMBER('M', "max-block-time", "US", struct offcpu, max_us, MICROSECONDS_MAX,
		   "only waits of this many microseconds or less"),
	OPT_NUMBER(0, "state", "MASK", struct offcpu, state_mask, UINT_MAX,
		   "only these task states: 1 interruptible, 2 uninterruptible, 0 runnable"),
	OFFCPU_OPT_EXACT(struct offcpu, config.exact),
	OPT_ALIAS('t', NULL, "tid"),
	OPT_ALIAS(0, "useronly", "user-threads-only"),
	{},
};

static int prepare(struct job *job)
{
	struct offcpu *offcpu = PART_STATE(job, offcpu);
	struct offcpu_config *config = &offcpu->config;

	config->user_threads = !offcpu->kernel_threads_only;
	config->kernel_threads = !offcpu->user_threads_only;
	config->min_ns = offcpu->min_us.given ? offcpu->min_us.value * NS_PER_US : NS_PER_US;
	config->max_ns = offcpu->max_us.given ? offcpu->max_us.value * NS_PER_US : ~0ULL;
	config->by_state = offcpu->state_mask.given;
	config->state_mask = offcpu->state_mask.value;
	job->view.unit = UNIT_NS;
	job->view.style.by_thread = true;
	if (config->wakers)
		job_show_wakers(job, config->only_wakers);
	if (!config->user_threads && !config->kernel_threads)
		return fail(EUSAGE, "-u and -k together leave no threads");
	return config->min_ns > config->max_ns
		       ? fail(EUSAGE, "-m is above -M, which leaves no waits")
		       : 0;
}

static int configure(struct job *job)
{
	/* The compiler may have renamed the function. */
	static const char *const switch_ends[] = { "finish_task_switch.isra.0",
						   "finish_task_switch", NULL };
	struct offcpu *offcpu = PART_STATE(job, offcpu);
	struct offcpu_config *config = &offcpu->config;
	struct object *object = &job->object;

	job_skip_self(job);
	/* A sampled wait stands for others, so it has no true place on a timeline. */
	if (job->view.timed && !config->exact) {
		config->exact = true;
		if (!offcpu->min_us.given && config->max_ns >= SHORT_WAIT_NS)
			config->min_ns = SHORT_WAIT_NS;
	}
	if (config->wakers) {
		object_enable(object, PROG_waking, true);
		object_enable_available(object, PROGS_interrupt, job_kernel(job));
	}
	if (!config->only_wakers) {
		if (kernel_has_tracepoint(job_kernel(job), "sched_exit_tp"))
			object_enable(object, PROG_resumed, true);
		else
			config->early =
				!object_enable_kprobe(object, PROG_resumed_by_kprobe, switch_ends);
	}
	object_enable(object, config->early ? PROG_switched_early : PROG_switched, true);
	object_enable(object, PROG_visit_waiting, true);
	return object_set_constants(object, RODATA_offcpu, config, sizeof(*config));
}

static int begin(struct job *job)
{
	const struct offcpu *offcpu = PART_STATE(job, offcpu);

	if (offcpu->config.early)
		job_note(
			job,
			"this kernel has neither sched_exit_tp nor kprobes, so a stack is taken at every context switch in the scope, at a higher cost");
	return job_iterate_stacks(job, PROG_visit_waiting);
}

static int flush(struct job *job)
{
	const struct offcpu *offcpu = PART_STATE(job, offcpu);

	return offcpu->config.only_wakers ? 0 : job_iterate_stacks(job, PROG_visit_waiting);
}

const struct part offcpu_part = {
	.opts = opts,
	.after = { .prepare = prepare, .configure = configure, .begin = begin, .flush = flush },
};

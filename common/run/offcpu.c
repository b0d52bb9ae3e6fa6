// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/offcpu.h"

#include <limits.h>

#define MICROSECONDS_MAX (~0ULL / NS_PER_US)

BPF_IMAGE(offcputime);

const struct opt offcpu_opts[] = {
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

int offcpu_prepare(struct job *job)
{
	struct offcpu *offcpu = job->state;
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

int offcpu_configure(struct job *job)
{
	/* The compiler may have renamed the function. */
	static const char *const switch_ends[] = { "finish_task_switch.isra.0",
						   "finish_task_switch", NULL };
	struct offcpu *offcpu = job->state;
	struct offcpu_config *config = &offcpu->config;
	struct probe *probe = &job->probe;

	job_skip_self(job);
	if (config->wakers) {
		probe_enable(probe, "waking", true);
		probe_enable_available(probe, "interrupt_", job_kernel(job));
	}
	if (!config->only_wakers) {
		if (kernel_has_tracepoint(job_kernel(job), "sched_exit_tp"))
			probe_enable(probe, "resumed", true);
		else
			config->early =
				!probe_enable_kprobe(probe, "resumed_by_kprobe", switch_ends);
	}
	probe_enable(probe, config->early ? "switched_early" : "switched", true);
	probe_enable(probe, "visit_waiting", true);
	return probe_set_constants(probe, ".rodata.offcpu", config, sizeof(*config));
}

int offcpu_begin(struct job *job)
{
	const struct offcpu *offcpu = job->state;

	if (offcpu->config.early)
		job_note(
			job,
			"this kernel has neither sched_exit_tp nor kprobes, so a stack is taken at every context switch in the scope, at a higher cost");
	return job_iterate_stacks(job, "visit_waiting");
}

int offcpu_flush(struct job *job)
{
	const struct offcpu *offcpu = job->state;

	return offcpu->config.only_wakers ? 0 : job_iterate_stacks(job, "visit_waiting");
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/profile.h"
#include "common/loader/kernel_bugs.h"
#include "common/sys/host.h"
#include "tools/cpu/lib/offcpu.h"
#include "tools/cpu/lib/sampling.h"

#define DEFAULT_FREQUENCY 49
#define PERIOD_MIN 10000 /* of a clock or a hardware event */

struct state {
	struct profile_config config;
	struct sampler sampler;
	struct offcpu offcpu;
	const char *cpus, *event;
	bool live, risks_deadlock;
};

BPF_IMAGE(profile);

static const struct opt opts[] = {
	OPT_UINT('F', "frequency", "HZ", struct state, sampler.frequency, 1,
		 NS_PER_SEC / PERIOD_MIN, "samples a second on each CPU (49)"),
	OPT_UINT('c', "count", "N", struct state, sampler.period, 1, 60 * NS_PER_SEC,
		 "or the nanoseconds, or events, between samples"),
	OPT_TEXT('e', "event", "NAME", struct state, event,
		 "sample on one of stat's events, such as page-faults or cycles, not on the clock"),
	OPT_LIST('C', "cpu", "LIST", struct state, cpus, "only these CPUs: 2, or 0-3,8"),
	OPT_FLAG('I', "include-idle", struct state, config.idle, "sample idle CPUs too"),
	OPT_FLAG(0, "live", struct state, live, "the hottest functions, refreshed each second"),
	OPT_FLAG(0, "wall", struct state, config.wall,
		 "add time off CPU, so that each thread sums to the wall time"),
	OFFCPU_OPT_EXACT(struct state, offcpu.config.exact),
	OPT_RISK_DEADLOCK(struct state, risks_deadlock),
	OPT_ALIAS('L', NULL, "tid"),
	{},
};

static const struct example examples[] = {
	{ "10", "the whole host for 10 seconds" },
	{ "--live", "the hottest functions, as in perf top" },
	{ "--tree 812 --top 20 10", "a server and its workers, as a table" },
	{ "-F 99 -o cpu.html -- make -j8", "a flame graph of a build" },
	{ "-F 999 -o cpu.pftrace -- ./job.sh", "each sample with its time, for Perfetto" },
	{ "--wall -p 812 -o wall.html 10", "running and waiting in one graph" },
	{ "-e page-faults -o faults.html -- ./server", "which code touches new memory" },
	{},
};

/* Samples of an event stand for different numbers of it, so each is weighed by its own. */
static void set_rate(struct job *job)
{
	struct state *state = job->state;
	struct sampler *sampler = &state->sampler;
	bool on_clock = perf_is_clock(sampler->event);
	u64 period;

	/*
	 * Software events come in bursts, which the kernel's search for a
	 * frequency cannot follow.
	 */
	if (!sampler->frequency && !sampler->period) {
		if (on_clock || perf_is_hardware(sampler->event))
			sampler->frequency = DEFAULT_FREQUENCY;
		else
			sampler->period = 1;
	}
	period = sampler->period ? sampler->period : NS_PER_SEC / sampler->frequency;
	state->config.value = state->config.wall ? period : on_clock;
	job->view.period_ns = on_clock && !state->config.wall ? period : 0;
	job->view.unit = on_clock ? UNIT_SAMPLES : UNIT_EVENTS;
}

static int choose_event(struct state *state)
{
	const struct perf_kind *event =
		state->event ? perf_kind_named(state->event) : perf_cpu_clock;
	u64 period = state->sampler.period;

	if (!event)
		return -EUSAGE;
	state->sampler.event = event;
	if (state->config.wall && !perf_is_clock(event))
		return fail(EUSAGE, "--wall adds up time, so it cannot take --event");
	if (period && period < PERIOD_MIN && (perf_is_clock(event) || perf_is_hardware(event)))
		return fail(EUSAGE, "--count must be %d or more for %s", PERIOD_MIN, event->name);
	return 0;
}

static int prepare(struct job *job)
{
	struct state *state = job->state;
	struct sampler *sampler = &state->sampler;
	int err = choose_event(state);

	if (err)
		return err;
	if (sampler->frequency && sampler->period)
		return fail(EUSAGE, "-F and -c both set the rate: give one");
	if (state->cpus && !parse_cpu_list(state->cpus, &sampler->only_cpus))
		return fail(EUSAGE, "--cpu needs CPU numbers, such as 2 or 0-3,8, not '%s'",
			    state->cpus);
	if (state->config.wall ? state->cpus != NULL : state->offcpu.config.exact)
		return fail(EUSAGE, state->config.wall
					    ? "a wait is on no CPU, so --wall cannot take --cpu"
					    : "--exact applies only to --wall");
	set_rate(job);
	job->view.style.with_state = true;
	if (state->live)
		job_show_live(job);
	return job_time_stacks_for_format(job, !state->config.wall);
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	bool is_guarded = job->stacks.config.user && !state->risks_deadlock;
	int err = is_guarded ? kernel_check_sampled_reads(job_kernel(job)) : 0;

	state->config.by_thread = job->view.style.by_thread;
	if (err)
		return err;
	if (perf_is_hardware(state->sampler.event) && !sampler_has_event(&state->sampler)) {
		job_note(
			job,
			"this machine has no hardware counter that can sample %s, so these are samples of cpu-clock",
			state->sampler.event->name);
		state->sampler.event = perf_cpu_clock;
		state->sampler.period = 0;
		set_rate(job);
	}
	if (job_streams_stacks(job))
		job->view.sample_type = state->sampler.event->name;
	if (!state->config.wall) {
		object_drop_task_state(&job->object, MAP_waits_storage);
		job->object.load_config.scratch_slots = 1;
	}
	state->sampler.program = PROG_sample;
	return object_configure(&job->object, &state->config);
}

/* An event can open, and then get a counter for part of the time or none of it. */
static int check_counter(struct job *job)
{
	const struct sampler *sampler = &((struct state *)job->state)->sampler;
	struct perf_reading reading;

	if (!perf_is_hardware(sampler->event))
		return 0;
	reading = sampler_read(sampler);
	if (!reading.count)
		job_note(
			job,
			"%s never counted: this machine may lack it, or kernel.nmi_watchdog may hold its counter",
			sampler->event->name);
	else if (reading.time_running < reading.time_enabled / 100 * 99)
		job_note(
			job,
			"%s shared a counter and had it for %.0f%% of the time: shares hold, but totals are that much too low",
			sampler->event->name,
			100.0 * (double)reading.time_running / (double)reading.time_enabled);
	return 0;
}

const struct tool profile_tool = {
	.name = "profile",
	.summary = "where CPU time goes, by stack",
	.cost = "some microseconds for each sample, and reading each program's symbols once. --wall adds the cost of offcputime.",
	.subject = "samples",
	.if_empty =
		"nothing was on a CPU when one was taken: offcputime shows where threads wait, and -F samples more often",
	.examples = examples,
	.shape = &stack_shape,
	.takes_stacks = true,
	.bpf = &profile_image,
	.opts = opts,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(sampler, struct state, sampler),
		       PART_IF(offcpu, struct state, offcpu, config.wall)),
	.stages = { .prepare = prepare, .configure = configure, .emit_unfinished = check_counter },
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/profile.h"
#include "common/run/offcpu.h"
#include "common/sys/host.h"
#include "common/trace/kernel_bugs.h"
#include "common/trace/sampler.h"

#define DEFAULT_FREQUENCY 49
#define PERIOD_MIN 10000 /* of a clock or a hardware event */

struct state {
	struct offcpu offcpu;
	struct profile_config config;
	struct sampler sampler;
	const char *cpus, *event;
	bool live;
};

BPF_IMAGE(profile);

static const struct opt opts[] = {
	OPT_UINT('F', "frequency", "HZ", struct state, sampler.frequency, 1,
		 NS_PER_SEC / PERIOD_MIN, "samples a second on each CPU (49)"),
	OPT_UINT('c', "count", "N", struct state, sampler.period, 1, 60 * NS_PER_SEC,
		 "or the nanoseconds, or events, between samples"),
	OPT_TEXT('e', "event", "NAME", struct state, event,
		 "sample on one of stat's events, such as page-faults or cycles, not on the clock"),
	OPT_TEXT('C', "cpu", "LIST", struct state, cpus, "only these CPUs: 2, or 0-3,8"),
	OPT_FLAG('I', "include-idle", struct state, config.idle, "sample idle CPUs too"),
	OPT_FLAG(0, "live", struct state, live, "the hottest functions, refreshed each second"),
	OPT_FLAG(0, "wall", struct state, config.wall,
		 "add time off CPU, so that each thread sums to the wall time"),
	OFFCPU_OPT_EXACT(struct state, offcpu.config.exact),
	OPT_ALIAS('L', NULL, "tid"),
	{},
};

static const struct example examples[] = {
	{ "10", "the whole host for 10 seconds" },
	{ "--live", "the hottest functions, as in perf top" },
	{ "--tree 812 --top 20 10", "a server and its workers, as a table" },
	{ "-F 99 -o cpu.html -- make -j8", "a flame graph of a build" },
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
	return state->config.wall ? offcpu_prepare(job) : 0;
}

static int if_wall(struct job *job, int (*stage)(struct job *job))
{
	const struct state *state = job->state;

	return state->config.wall ? stage(job) : 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err = job->stacks.config.user ? kernel_check_sampled_reads(job_kernel(job)) : 0;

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
	if (!state->config.wall)
		probe_drop_task_state(&job->probe, "waits");
	return probe_configure(&job->probe, &state->config) ?: if_wall(job, offcpu_configure);
}

static int attach(struct job *job)
{
	struct state *state = job->state;

	state->sampler.probe = &job->probe;
	state->sampler.program = "sample";
	return sampler_start(&state->sampler);
}

static int begin(struct job *job)
{
	return if_wall(job, offcpu_begin);
}

static int tick(struct job *job)
{
	struct state *state = job->state;

	if (sampler_follow_hotplug(&state->sampler))
		job_note(job, "a CPU came online, and went unsampled for up to a second");
	return 0;
}

static int flush(struct job *job)
{
	return if_wall(job, offcpu_flush);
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

static int release(struct job *job)
{
	struct state *state = job->state;

	sampler_free(&state->sampler);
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
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .tick = tick,
		    .flush = flush,
		    .sweep = check_counter,
		    .release = release },
};

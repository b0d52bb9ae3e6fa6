// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Any BPF program on system calls slows them all, by a fifth for a server that does little else. So
 * while some CPU is busy in the kernel, only syscount stays attached, for a tenth of the time.
 * Its first watch is longer: short ones a second apart can miss a steady failure every time.
 */
#include "tools/triage/triage.h"

#include "common/base/clock.h"
#include "tools/triage/thresholds.h"

#define TRACEPOINT "sys_exit"

/* Since the last call. */
static bool some_cpu_is_in_the_kernel(struct duty_cycle *duty_cycle)
{
	cpu_use_vec cores;
	bool busy = false;

	counters_advance(&duty_cycle->cpus, PROC_STAT);
	cores = cpu_use_by_core(&duty_cycle->cpus);
	vec_for_each(core, &cores)
		busy |= core->of[MODE_SYSTEM] >= BUSY_IN_KERNEL;
	vec_free(&cores);
	return busy;
}

void duty_cycle_begin(struct triage *triage)
{
	triage->duty_cycle.since = monotonic_ns();
	triage->duty_cycle.began = triage->duty_cycle.began ?: triage->duty_cycle.since;
	counters_advance(&triage->duty_cycle.cpus, PROC_STAT);
}

void duty_cycle_spare_system_calls(struct triage *triage)
{
	for (int id = 0; id < SOURCES; id++)
		if (id != FROM_SYSCOUNT && source_ran(triage, id))
			object_set_tracepoint(&triage->sources[id].job->object, TRACEPOINT, false);
	if (source_ran(triage, FROM_REQSLOWER))
		object_set_tracepoint(&triage->sources[FROM_REQSLOWER].job->object, "sys_enter",
				      false);
	triage->duty_cycle.spared = true;
}

/* Detaching can take a while, but the program stops at once. */
static void rest(struct triage *triage)
{
	duty_cycle_spare_system_calls(triage);
	triage->duty_cycle.since = monotonic_ns();
	if (triage->duty_cycle.since - triage->duty_cycle.began < FIRST_WATCH_NS)
		return;
	triage->duty_cycle.resting = true;
	object_set_tracepoint(&triage->sources[FROM_SYSCOUNT].job->object, TRACEPOINT, false);
}

int duty_cycle_tick(struct triage *triage)
{
	struct duty_cycle *duty_cycle = &triage->duty_cycle;
	u64 now = monotonic_ns();
	int err;

	if (!source_ran(triage, FROM_SYSCOUNT) ||
	    now - duty_cycle->since <
		    (duty_cycle->resting ? DUTY_CYCLE_REST_NS : DUTY_CYCLE_WATCH_NS))
		return 0;
	if (!duty_cycle->resting) {
		duty_cycle->since = now;
		if (some_cpu_is_in_the_kernel(duty_cycle))
			rest(triage);
		return 0;
	}
	err = object_set_tracepoint(&triage->sources[FROM_SYSCOUNT].job->object, TRACEPOINT, true);
	duty_cycle_end(triage);
	duty_cycle_begin(triage);
	return err;
}

void duty_cycle_end(struct triage *triage)
{
	struct duty_cycle *duty_cycle = &triage->duty_cycle;

	if (duty_cycle->resting)
		duty_cycle->rested_ns += monotonic_ns() - duty_cycle->since;
	duty_cycle->resting = false;
}

double duty_cycle_coverage(const struct triage *triage)
{
	u64 length = MAX(triage->span_ns, 1);

	return 1 - (double)MIN(triage->duty_cycle.rested_ns, length - 1) / (double)length;
}

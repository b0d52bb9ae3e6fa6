// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Any hook on system calls slows them all, by a fifth for a server that does little else. So while
 * some CPU is busy in the kernel, only syscount keeps its hook, for a tenth of the time.
 */
#include "tools/triage/triage.h"

#include "common/base/clock.h"
#include "tools/triage/thresholds.h"

#define HOOK "sys_exit"

/* Since the last call. */
static bool some_cpu_is_in_the_kernel(struct pacer *pacer)
{
	cpu_use_vec cores;
	bool busy = false;

	counters_advance(&pacer->cpus, PROC_STAT);
	cores = cpu_use_by_core(&pacer->cpus);
	vec_for_each(core, &cores)
		busy |= core->of[MODE_SYSTEM] >= BUSY_IN_KERNEL;
	vec_free(&cores);
	return busy;
}

void pacer_begin(struct triage *triage)
{
	triage->pacer.since = monotonic_ns();
	counters_advance(&triage->pacer.cpus, PROC_STAT);
}

/* Leaving a hook can take a while, but it stops at once. */
static void rest(struct triage *triage)
{
	for (int id = 0; id < SOURCES; id++)
		if (id != FROM_SYSCOUNT && source_ran(triage, id))
			probe_set_hook(&triage->sources[id].job->probe, HOOK, false);
	triage->pacer.since = monotonic_ns();
	triage->pacer.resting = true;
	probe_set_hook(&triage->sources[FROM_SYSCOUNT].job->probe, HOOK, false);
}

int pacer_tick(struct triage *triage)
{
	struct pacer *pacer = &triage->pacer;
	u64 now = monotonic_ns();
	int err;

	if (!source_ran(triage, FROM_SYSCOUNT) ||
	    now - pacer->since < (pacer->resting ? PACER_REST_NS : PACER_WATCH_NS))
		return 0;
	if (!pacer->resting) {
		pacer->since = now;
		if (some_cpu_is_in_the_kernel(pacer))
			rest(triage);
		return 0;
	}
	err = probe_set_hook(&triage->sources[FROM_SYSCOUNT].job->probe, HOOK, true);
	pacer_end(triage);
	pacer_begin(triage);
	return err;
}

void pacer_end(struct triage *triage)
{
	struct pacer *pacer = &triage->pacer;

	if (pacer->resting)
		pacer->rested_ns += monotonic_ns() - pacer->since;
	pacer->resting = false;
}

double pacer_coverage(const struct triage *triage)
{
	u64 length = job_summary(triage->job)->duration_ns;

	return 1 - (double)MIN(triage->pacer.rested_ns, length - 1) / (double)length;
}

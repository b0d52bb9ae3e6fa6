// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Even empty programs on the packets' path cost a saturated web server over 3%. So while packets
 * keep the whole host busy, triage stops following requests after its first watch. If their rate
 * then collapses, as it does when that server stalls, it follows them again.
 */
#include "tools/triage/triage.h"

#include "common/base/clock.h"
#include "tools/net/lib/turns.h"
#include "tools/triage/thresholds.h"

#define CHECK_EVERY_NS (100 * NS_PER_MS)
#define SOFTIRQ_NET_RX 4 /* its column in /proc/stat */

/* For each CPU and second, since the last call. */
static double receive_rate(struct packet_load *load, u64 now)
{
	u64 span_ns = now - load->checked_at;
	cpu_use_vec cores;
	size_t cpus;

	counters_advance(&load->counters, PROC_STAT);
	load->checked_at = now;
	cores = cpu_use_by_core(&load->counters);
	cpus = MAX(cores.len, 1);
	vec_free(&cores);
	return (double)counter_change(&load->counters, PROC_STAT, "softirq", SOFTIRQ_NET_RX) *
	       NS_PER_SEC / (double)span_ns / (double)cpus;
}

/* sockq sees a listener's overflows too. */
static int watch_overflows(struct triage *triage, bool watched)
{
	if (!source_ran(triage, FROM_TCPDROP) || !source_ran(triage, FROM_SOCKQ))
		return 0;
	return object_set_tracepoint(&triage->sources[FROM_TCPDROP].job->object, "consume_skb",
				     watched);
}

int packet_load_tick(struct triage *triage, u64 hold_ns)
{
	struct job *requests = triage->sources[FROM_REQSLOWER].job;
	struct packet_load *load = &triage->packet_load;
	u64 now = monotonic_ns();
	double rate;

	if (!source_ran(triage, FROM_REQSLOWER) ||
	    (load->resumed_at && now - load->resumed_at < hold_ns) ||
	    now - triage->duty_cycle.began < FIRST_WATCH_NS - CHECK_EVERY_NS ||
	    now - load->checked_at < CHECK_EVERY_NS)
		return 0;
	rate = receive_rate(load, now);
	if (!load->paused_at && rate >= BUSY_WITH_PACKETS) {
		load->paused_at = now;
		duty_cycle_spare_system_calls(triage);
		return watch_overflows(triage, false) ?: turns_pause(requests);
	}
	if (load->paused_at && 2 * rate < BUSY_WITH_PACKETS) {
		load->paused_ns += now - load->paused_at;
		load->paused_at = 0;
		load->resumed_at = now;
		return watch_overflows(triage, true) ?: turns_resume(requests);
	}
	return 0;
}

u64 packet_load_take_pause(struct triage *triage)
{
	struct packet_load *load = &triage->packet_load;
	u64 now = monotonic_ns(), paused = load->paused_ns;

	load->paused_ns = 0;
	if (!load->paused_at)
		return paused;
	paused += now - load->paused_at;
	load->paused_at = now;
	return paused;
}

double packet_load_coverage(const struct triage *triage)
{
	return 1 -
	       (double)MIN(triage->paused_ns, triage->span_ns) / (double)MAX(triage->span_ns, 1);
}

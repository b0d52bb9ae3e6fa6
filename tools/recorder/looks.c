// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Some sources trace nothing: they list threads, connections, sockets or files, at a cost that
 * grows with the host. Each is asked at its own pace, and more seldom where it is dear. When the
 * cheap sources show a sign of trouble, the one that could explain it is asked each second for a
 * while, as far as a budget allows.
 */
#include "tools/recorder/recorder.h"

#include "common/base/clock.h"
#include "tools/net/lib/turns.h"

#define ALERT_NS (3 * SLICE_NS)
#define ALERT_PERCENT 4 /* of one CPU, in the long run */
#define CREDIT_MAX_NS (4 * NS_PER_SEC)
#define SIGN_FACTOR 2
#define USUAL_SLICES 16

static const struct {
	enum source_id source;
	u32 seconds, rest_factor; /* it rests that long, or this many times as long as it took */
} paces[LOOKS] = {
	[LOOK_AT_THREADS] = { FROM_WAITCHAIN, 1, 25 },
	[LOOK_AT_REQUESTS] = { FROM_REQSLOWER, 1, 25 },
	[LOOK_AT_SOCKETS] = { FROM_SOCKQ, 10, 100 },
	[LOOK_AT_LIMITS] = { FROM_LIMITS, 20, 50 },
};

bool source_is_a_look(enum source_id id)
{
	for (int look = 0; look < LOOKS; look++)
		if (paces[look].source == id)
			return look != LOOK_AT_REQUESTS;
	return false;
}

/* A sign is a measure that passes its floor and is well above the usual, so a steady load is none.
 */
static void read_signs(struct looks *looks, const struct triage *triage, u64 now)
{
	const struct counters *counters = &triage->counters;
	struct snapshot seen = {};

	for (int id = 0; id < SOURCES; id++)
		snapshot_borrow(&seen, id, &triage->sources[id].aggregate);

	const struct {
		enum look look;
		u64 value, floor;
	} signs[SIGNS] = {
		{ LOOK_AT_LIMITS, rows_total(&seen.threadtime, disk_ns), SLICE_NS / 10 },
		{ LOOK_AT_LIMITS,
		  rows_total(&seen.threadtime, memory_ns) + rows_total(&seen.drsnoop, latency_ns),
		  SLICE_NS / 50 },
		{ LOOK_AT_THREADS, rows_total(&seen.threadtime, lock_ns), SLICE_NS / 4 },
		{ LOOK_AT_LIMITS, rows_total(&seen.exitsnoop, records), 2 },
		{ LOOK_AT_LIMITS, rows_total(&seen.tcpconnect, records), 2 },
		{ LOOK_AT_REQUESTS, triage->requests.slow.len, 1 },
		{ LOOK_AT_THREADS, triage->requests.slow.len, 2 },
		{ LOOK_AT_SOCKETS, counter_change(counters, PROC_SNMP, "Udp.RcvbufErrors", 0), 1 },
		{ LOOK_AT_SOCKETS,
		  counter_change(counters, PROC_NETSTAT, "TcpExt.ListenOverflows", 0), 1 },
	};

	for (size_t i = 0; i < SIGNS; i++) {
		double value = (double)signs[i].value;

		if (signs[i].value >= signs[i].floor && value > SIGN_FACTOR * looks->usual[i])
			looks->alert_until[signs[i].look] = now + ALERT_NS;
		looks->usual[i] += (value - looks->usual[i]) / USUAL_SLICES;
	}
}

static int look_at_requests(struct recorder *recorder, bool with_open)
{
	struct source *source = &recorder->triage.sources[FROM_REQSLOWER];
	struct turns *turns = PART_STATE(source->job, turns);
	bool is_saved_now =
		recorder->trigger.asker && source->job->closed_at >= recorder->trigger.due;
	int err;

	/* The timeline should have one that hangs once, and not for each second. */
	turns->ongoing = is_saved_now ? NULL : requests_add_turn;
	turns->ongoing_context = source;
	err = turns_end_interval(source->job, with_open && !turns->paused);
	turns->ongoing = NULL;
	return err;
}

static u64 rest_of(const struct looks *looks, enum look look)
{
	return MAX(paces[look].seconds * NS_PER_SEC,
		   looks->usual_ns[look] * paces[look].rest_factor);
}

u64 looks_take(struct recorder *recorder, u64 now)
{
	struct triage *triage = &recorder->triage;
	struct looks *looks = &recorder->looks;
	u64 left_out = 0;

	looks->credit_ns = recorder->nr_sliced
				   ? MIN(looks->credit_ns + (s64)(SLICE_NS / 100 * ALERT_PERCENT),
					 (s64)CREDIT_MAX_NS)
				   : (s64)CREDIT_MAX_NS;
	read_signs(looks, triage, now);
	for (int look = 0; look < LOOKS; look++) {
		enum source_id id = paces[look].source;
		bool is_due = now + SLICE_NS / 2 >= looks->due[look];
		/* What has no sign of its own leaves half of the budget to what does. */
		bool is_alert = now < looks->alert_until[look]
					? looks->credit_ns > 0
					: recorder->trigger.asker &&
						  looks->credit_ns > (s64)CREDIT_MAX_NS / 2;
		u64 began, cost;
		int err = 0;

		if (!source_ran(triage, id))
			continue;
		began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		if (look == LOOK_AT_REQUESTS)
			err = look_at_requests(recorder, is_due || is_alert);
		else if (is_due || is_alert)
			err = job_report_now(triage->sources[id].job);
		if (err)
			job_note(triage->job, "%s: %s", triage->sources[id].job->tool->name,
				 error_cause());
		if (err || (!is_due && !is_alert)) {
			left_out |= SOURCE_BIT(id);
			continue;
		}
		cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
		looks->credit_ns -= is_due ? 0 : (s64)cost;
		/* A look that finds something is dearer, and must not put off the next for that. */
		looks->usual_ns[look] =
			looks->usual_ns[look] ? (7 * looks->usual_ns[look] + cost) / 8 : cost;
		looks->due[look] = now + rest_of(looks, look);
	}
	/* A fault that only one of them sees must not be over between two looks. */
	recorder->faults.hold_ns = 0;
	for (int look = 0; look < LOOKS; look++)
		recorder->faults.hold_ns =
			MAX(recorder->faults.hold_ns, rest_of(looks, look) / 2 * 3);
	return left_out;
}

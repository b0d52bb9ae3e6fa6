/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Every threshold of triage. docs/tools/triage.md explains them; keep the two in step. */
#pragma once

#include "bpf/lib/shared/types.h"

/* A measure is a warning from the first value on, and critical from the second. */
struct grades {
	double warning, critical;
};

#define NEVER_CRITICAL 1e18

/* Percentages of the run's length, summed over threads or requests. */
#define WAITING_FOR_CPU ((struct grades){ 50, 200 })
#define THROTTLED ((struct grades){ 10, 50 })
#define WAITING_FOR_DISK ((struct grades){ 25, 200 })
#define RECLAIMING ((struct grades){ 5, 25 })
#define MEMORY_PRESSURE ((struct grades){ 10, 40 })
#define WAITING_FOR_LOCKS ((struct grades){ 50, 200 })

/* Percentages of CPU time. */
#define SATURATED_CORE 90
#define WAIT_PER_CPU_TIME 25
#define CPU_PRESSURE ((struct grades){ 25, 75 })
#define STOLEN ((struct grades){ 10, 30 })
#define IN_INTERRUPTS ((struct grades){ 40, 80 })
#define EXEC_STORM_CPU 25

#define SLOW_SSD_NS (8 * NS_PER_MS)
#define SLOW_SPINDLE_NS (20 * NS_PER_MS)
#define SLOW_TAIL_NS (250 * NS_PER_MS)
#define UNANSWERED_NS (200 * NS_PER_MS)
#define STUCK_NS (5 * NS_PER_SEC)
#define STUCK_PERCENT 80 /* of a shorter run */
#define LOCK_WAITS_MIN 4

/* Events in a second. */
#define COSTLY_EXECS ((struct grades){ 20, 1000 })
#define ANY_EXECS ((struct grades){ 200, 1000 })
#define FAILED_CALLS ((struct grades){ 500, NEVER_CRITICAL })
#define RETRANSMITS_ELSEWHERE ((struct grades){ 5, 1000 })

/* Events in the run. */
#define CRASHES ((struct grades){ 2, 3 })
#define FAILED_EXITS ((struct grades){ 5, NEVER_CRITICAL })
#define EXHAUSTED_CALLS ((struct grades){ 5, 100 })
#define FAILED_CONNECTS ((struct grades){ 5, 100 })
#define OVERFLOWS ((struct grades){ 1, 20 })
#define FAILED_CALLS_SEEN_MIN 300 /* before a sample is scaled up */
#define EXHAUSTED_CALLS_SEEN_MIN 2
#define RETRANSMITS_MIN 10

/* A percentage of the segments sent. */
#define RETRANSMITTED ((struct grades){ 1, 10 })

/* What an event is taken to cost, where that cannot be measured. */
#define FAILED_CALL_COST_NS (2 * NS_PER_US)
#define RETRANSMIT_COST_NS (20 * NS_PER_MS)
#define FAILED_CONNECT_COST_NS (10 * NS_PER_MS)
#define OVERFLOW_COST_NS NS_PER_SEC

/* Once a CPU spends this percentage in system mode, system calls are watched in short turns. */
#define BUSY_IN_KERNEL 25
#define PACER_WATCH_NS (70 * NS_PER_MS)
#define PACER_REST_NS (900 * NS_PER_MS)

#define SHORTEST_RUN_NS NS_PER_SEC /* a shorter one is judged as if it were this long */
#define FINDINGS_PER_KIND 3

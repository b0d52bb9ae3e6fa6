/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Every threshold of triage. Its page in docs/ explains them, and triage_checks.bats compares the
 * two. */
#pragma once

#include "bpf/abi/types.h"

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
#define SPARE_CPU_PERCENT 50
#define CPU_PRESSURE ((struct grades){ 25, 75 })
#define STOLEN ((struct grades){ 10, 30 })
#define IN_INTERRUPTS ((struct grades){ 40, 80 })
#define EXEC_STORM_CPU 25
#define NICED_EXECS 90

/* One service's wait for a CPU, as a percentage of the run and of its own CPU time. */
#define STARVED_PERCENT 15
#define STARVED_BY_NICE_PERCENT 40
#define STARVED_PER_CPU_TIME 50
#define DELAYED_PERCENT 5
#define DELAYED_PER_CPU_TIME 150
#define LOW_CPU_WEIGHT 20

/* Percentages of the run, and counts, at which a counter is alarming. */
#define ALARMING_STALL_PERCENT 40
#define ALARMING_ERRORS 10
#define ALARMING_LOAD 2 /* for each CPU */
#define ALARMING_AVAILABLE_PERCENT 5
#define ALARMING_PAGE_RATE 100

#define DISK_VICTIM_PERCENT 10
#define SLOW_SSD_NS (8 * NS_PER_MS)
#define SLOW_SPINDLE_NS (20 * NS_PER_MS)
#define SLOW_TAIL_NS (250 * NS_PER_MS)
#define HUNG_REQUEST_NS (2 * NS_PER_SEC)
#define UNANSWERED_NS (200 * NS_PER_MS)
#define TIMED_OUT_NS NS_PER_SEC
#define UNSERVED_NS (2 * NS_PER_SEC)
#define SLOW_ACCEPT_NS (250 * NS_PER_MS)
#define DRAIN_TIME_NS (10 * NS_PER_SEC)
#define BRIEF_PROCESS_NS (100 * NS_PER_MS)
#define STUCK_NS (5 * NS_PER_SEC)
#define STUCK_PERCENT 80 /* of a shorter run */
#define BLOCKED_NS (2 * NS_PER_SEC)
#define STALLED_PIPELINE_NS (60 * NS_PER_SEC)
#define BRIEF_WAIT_NS (700 * NS_PER_MS) /* in place of the above, for a recorder */
#define LOCK_WAITS_MIN 4

/* Requests. */
#define NOTED_REQUEST_NS (50 * NS_PER_MS) /* quicker ones are only summed */
#define SLOW_ANSWER_NS (200 * NS_PER_MS)
#define CRITICAL_ANSWER_NS (2 * NS_PER_SEC)
#define SLOW_ANSWERS_MIN 3
#define SLOW_ANSWERS_PERCENT 5
#define WAITING_FOR_UPSTREAM 25 /* percent of the run */
#define STALL_NS (150 * NS_PER_MS)
#define LONE_STALL_NS (500 * NS_PER_MS)
#define STALLED_PERCENT 1
#define QUICK_ANSWERS_MIN 5
#define QUICK_STREAK 3
#define BUSY_THREAD 75 /* percent of the run */
#define QUEUED_MIN 3

/* How long polls are. The first two allow for a timer of one or two seconds that fires early. */
#define SHORTEST_POLL_NS (900 * NS_PER_MS)
#define LIKELY_POLL_NS (1900 * NS_PER_MS)
#define USUAL_POLL_NS (10 * NS_PER_SEC)
#define LONGEST_POLL_NS (65 * NS_PER_SEC)
#define AT_ONCE_NS (20 * NS_PER_MS)
#define POOL_MIN 3

/* Events in a second. */
#define COSTLY_EXECS ((struct grades){ 20, 1000 })
#define ANY_EXECS ((struct grades){ 200, 1000 })
#define FAILED_SYSCALLS ((struct grades){ 500, NEVER_CRITICAL })
#define RETRANSMITS_ELSEWHERE ((struct grades){ 5, 1000 })

/* Events in the run. */
#define CRASHES ((struct grades){ 2, 3 })
#define FAILED_EXITS ((struct grades){ 5, NEVER_CRITICAL })
#define FAILED_STARTS_MIN 3
#define EXHAUSTED_SYSCALLS ((struct grades){ 2, 100 })
#define FAILED_CONNECTS ((struct grades){ 2, 100 })
#define DROPPED_DATAGRAMS ((struct grades){ 3, 1000 })
#define OVERFLOWS ((struct grades){ 1, 20 })
#define FAILED_SYSCALLS_SEEN_MIN 300 /* before a sample is scaled up */
#define RETRANSMITS_MIN 10

/* A percentage of the segments sent. */
#define RETRANSMITTED ((struct grades){ 1, 10 })

/* What an event is taken to cost, where that cannot be measured. */
#define FAILED_SYSCALL_COST_NS (2 * NS_PER_US)
#define RETRANSMIT_COST_NS (20 * NS_PER_MS)
#define FAILED_CONNECT_COST_NS (10 * NS_PER_MS)
#define DROP_COST_NS (10 * NS_PER_MS)
#define OVERFLOW_COST_NS NS_PER_SEC

/* Percentages of a limit. */
#define NEARLY_USED_UP 90
#define FAILS_FROM_PERCENT 75 /* below it, failed calls have another reason */
#define FULL_PERCENT 99
#define NEARLY_FULL_PERCENT 95
#define FILLING_FROM_PERCENT 50
#define AT_IO_LIMIT 85
#define IO_LIMIT_IN_USE 10
#define GROWING_FROM_PERCENT 50
#define GROWING_NEAR_PERCENT 70
#define SQUEEZED_PERCENT 50

#define SMALLEST_LIMIT 10
#define FULL_FREE_MIB 1
#define LOW_FREE_MIB 1024
#define FILLER_PERCENT 10 /* of the space that is used */
#define FILLS_SOON_NS (300 * NS_PER_SEC)
#define FILLS_SLOWLY_NS (3600 * NS_PER_SEC)
#define REFUSED_WRITES_MIN 5
#define GROWTH_MIN_KIB 64
#define GROWS_FAST_NS (120 * NS_PER_SEC)
#define GROWS_SLOWLY_NS (1800 * NS_PER_SEC)
#define REFAULTS_MIN 20 /* pages in a second */
#define REFAULTS_UNTIMED_MIN 200
#define REFAULTED_PERCENT 10 /* of the pages evicted */

/* Percentages of the run, for one thread or as a cgroup's pressure. */
#define WAITING_FOR_IO_LIMIT ((struct grades){ 20, 50 })
#define WAITING_FOR_REFAULTS ((struct grades){ 20, 50 })
#define VICTIM_WAITS 10

/* Once a CPU spends this percentage in system mode, system calls are watched in short bursts. */
#define BUSY_IN_KERNEL 25
#define FIRST_WATCH_NS (1100 * NS_PER_MS)
#define DUTY_CYCLE_WATCH_NS (70 * NS_PER_MS)
#define DUTY_CYCLE_REST_NS (900 * NS_PER_MS)

/* Receive softirqs for each CPU in a second, from which requests are no longer followed. */
#define BUSY_WITH_PACKETS 10000

#define SHORTEST_RUN_NS NS_PER_SEC /* a shorter one is judged as if it were this long */
#define FINDINGS_PER_KIND 3
#define UNMATCHED_PERCENT 10
#define VICTIMS_MAX 20

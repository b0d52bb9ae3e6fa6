/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * All that rules may know of a window of time, as plain data. snapshot.c fills it from a run, and
 * tests fill it by hand. What they leave zeroed is a quiet host on which every tool ran.
 */
#pragma once

#include <sched.h>

#include "tools/triage/aggregate.h"
#include "tools/triage/counters.h"
#include "tools/triage/requests.h"

/*
 * The tools whose records become rows: the JSON keys that tell rows apart, and then those that are
 * summed. An entry makes FROM_NAME, struct name_row and snapshot->name, and triage runs that tool.
 * If it needs arguments, they are in sources.c.
 */
/* clang-format off */
#define SOURCE_TABLES(TABLE, NUMBER, TEXT)                                                        \
	TABLE(FROM_THREADTIME, threadtime,                                                        \
	      NUMBER(pid) TEXT(comm) TEXT(cgroup) NUMBER(blocked_ns) NUMBER(blocked_tid)          \
	      NUMBER(max_cpu_ns) NUMBER(max_runqueue_ns) NUMBER(max_throttled_ns)                 \
	      NUMBER(max_disk_ns) NUMBER(max_lock_ns) NUMBER(max_memory_ns)                       \
	      NUMBER(busiest_tid) NUMBER(confined_tid) NUMBER(unmatched_ns),                      \
	      NUMBER(threads) NUMBER(wall_ns) NUMBER(cpu_ns) NUMBER(runqueue_ns)                  \
	      NUMBER(throttled_ns) NUMBER(disk_ns) NUMBER(lock_ns) NUMBER(network_ns)             \
	      NUMBER(sleep_ns) NUMBER(memory_ns) NUMBER(runs) NUMBER(lock_waits)                  \
	      NUMBER(nice_cpu_ns) NUMBER(nice_runqueue_ns) NUMBER(confined_ns))                   \
	TABLE(FROM_CPUTHROTTLE, cputhrottle,                                                      \
	      TEXT(cgroup) TEXT(limited_by) NUMBER(quota_ns) NUMBER(period_ns),                   \
	      NUMBER(throttled_ns) NUMBER(throttled_periods))                                     \
	TABLE(FROM_BIOTOP, biotop,                                                                \
	      TEXT(disk) NUMBER(pid) TEXT(comm) TEXT(cgroup) TEXT(op) NUMBER(writeback)           \
	      TEXT(error) TEXT(status),                                                           \
	      NUMBER(count) NUMBER(bytes) NUMBER(total_ns) NUMBER(queue_ns))                      \
	TABLE(FROM_BIOLATENCY, biolatency, TEXT(disk), )                                          \
	TABLE(FROM_DRSNOOP, drsnoop,                                                              \
	      TEXT(kind) TEXT(cgroup) NUMBER(pid) TEXT(comm),                                     \
	      NUMBER(latency_ns) NUMBER(bytes))                                                   \
	TABLE(FROM_OOMKILL, oomkill,                                                              \
	      NUMBER(pid) TEXT(comm) TEXT(cgroup) TEXT(limit_cgroup) NUMBER(limit_bytes)          \
	      NUMBER(rss_bytes), )                                                                \
	TABLE(FROM_LIMITS, limits,                                                               \
	      TEXT(resource) TEXT(unit) TEXT(setting) TEXT(value) TEXT(cgroup) NUMBER(used)      \
	      NUMBER(limit) NUMBER(reclaimable) NUMBER(hits) NUMBER(total_hits) NUMBER(pid)      \
	      TEXT(comm) TEXT(process_cgroup) NUMBER(in_scope) NUMBER(users) NUMBER(user_pid)    \
	      TEXT(user_comm) TEXT(user_cgroup) NUMBER(growth_per_second) NUMBER(left_ns)        \
	      NUMBER(stalled_ns) NUMBER(io_stalled_ns) NUMBER(refaults) NUMBER(swap_ins)         \
	      NUMBER(evictions) NUMBER(oom_kills) NUMBER(uid) TEXT(disk) NUMBER(netns)           \
	      TEXT(address) NUMBER(port) NUMBER(time_wait) TEXT(mount) NUMBER(mount_pid)         \
	      TEXT(path) NUMBER(file_bytes) NUMBER(file_growth_per_second) NUMBER(deleted)       \
	      NUMBER(deleted_bytes), )                                                           \
	TABLE(FROM_EXECSNOOP, execsnoop, NUMBER(ppid) TEXT(pcomm) TEXT(comm), )                   \
	TABLE(FROM_EXITSNOOP, exitsnoop,                                                          \
	      TEXT(comm) NUMBER(ppid) TEXT(pcomm) TEXT(signal_name) NUMBER(exit_code),            \
	      NUMBER(age_ns))                                                                     \
	TABLE(FROM_SYSCOUNT, syscount,                                                            \
	      NUMBER(pid) TEXT(comm) TEXT(syscall) TEXT(error),                                   \
	      NUMBER(count) NUMBER(looping))                                                      \
	TABLE(FROM_SOCKQ, sockq,                                                                  \
	      NUMBER(pid) TEXT(comm) TEXT(protocol) TEXT(state) TEXT(role) NUMBER(inode)          \
	      TEXT(laddr) NUMBER(lport) TEXT(raddr) NUMBER(rport) TEXT(path) NUMBER(netns)        \
	      NUMBER(peer_pid) TEXT(peer_comm) NUMBER(connections) NUMBER(abandoned)              \
	      NUMBER(backlog) NUMBER(unread_bytes) NUMBER(unsent_bytes) NUMBER(max_queued)        \
	      NUMBER(read_bytes) NUMBER(rcvbuf_bytes) NUMBER(rcvbuf_set) NUMBER(filtered)         \
	      NUMBER(wait_ns) NUMBER(mean_wait_ns) NUMBER(stalled_ns) NUMBER(send_wait_ns)        \
	      NUMBER(queued_ns) NUMBER(full) NUMBER(grew) NUMBER(answered) NUMBER(blocked)        \
	      NUMBER(peer_zero_window) NUMBER(peer_blocked) NUMBER(peer_polls)                    \
	      NUMBER(peer_closed),                                                                \
	      NUMBER(new_drops))                                                                  \
	TABLE(FROM_WAITCHAIN, waitchain,                                                          \
	      NUMBER(pid) NUMBER(tid) TEXT(process_comm) TEXT(cgroup) NUMBER(in_scope)            \
	      TEXT(kind) TEXT(op) TEXT(object) TEXT(description) NUMBER(wait_ns) NUMBER(stuck)    \
	      NUMBER(ongoing) NUMBER(deadlock) NUMBER(listens) NUMBER(has_requests)               \
	      NUMBER(shell_job) NUMBER(holder_pid) NUMBER(holder_tid) TEXT(holder_process_comm)   \
	      TEXT(holder_cgroup) NUMBER(holder_in_scope) TEXT(holder_kind)                       \
	      TEXT(holder_description) NUMBER(root_pid) NUMBER(root_tid) TEXT(root_process_comm)  \
	      TEXT(root_cgroup) NUMBER(root_in_scope) TEXT(root_kind) TEXT(root_op)               \
	      TEXT(root_description) NUMBER(root_asleep_ns) NUMBER(root_deadlock),                \
	      NUMBER(threads))                                                                    \
	TABLE(FROM_TCPRETRANS, tcpretrans,                                                        \
	      NUMBER(pid) TEXT(comm) NUMBER(netns) NUMBER(lport) TEXT(raddr) NUMBER(rport),       \
	      NUMBER(segments))                                                                   \
	TABLE(FROM_TCPCONNECT, tcpconnect,                                                        \
	      NUMBER(pid) TEXT(comm) TEXT(raddr) NUMBER(rport) TEXT(error),                       \
	      NUMBER(latency_ns))                                                                 \
	TABLE(FROM_TCPDROP, tcpdrop,                                                              \
	      NUMBER(pid) TEXT(comm) NUMBER(netns) NUMBER(lport) TEXT(reason) NUMBER(backlog), )

#define AS_NOTHING(key)
#define AS_NUMBER_MEMBER(key) u64 key;
#define AS_TEXT_MEMBER(key) const char *key;
#define AS_ROW_STRUCT(id, tool, keys, sums) ROW_STRUCT(tool##_row, keys, sums);
#define AS_SOURCE_ID(id, tool, keys, sums) id,
#define AS_TABLE_MEMBER(id, tool, keys, sums) struct { const struct tool##_row *at; size_t len; } tool;

SOURCE_TABLES(AS_ROW_STRUCT, AS_NUMBER_MEMBER, AS_TEXT_MEMBER)

enum source_id {
	SOURCE_TABLES(AS_SOURCE_ID, AS_NOTHING, AS_NOTHING)
	/* Under a scope these two run once more, to see who is outside it. */
	FROM_HOST_THREADTIME,
	FROM_HOST_BIOTOP,
	FROM_REQSLOWER, /* it has no rows: see requests.h */
	/* No rule reads these. */
	FROM_PROFILE,
	FROM_RUNQLAT,
	FROM_OFFCPUTIME,
	SOURCES,
	FROM_COUNTERS = SOURCES,
};
/* clang-format on */

#define SOURCE_BIT(id) (1ULL << (id))

struct source_status {
	const char *tool;
	const char *failure; /* why it did not run, or NULL */
	bool lossy;	     /* it lost events that could matter */
};

struct busiest_interrupt {
	const char *name; /* NULL if it is not known */
	u64 count;
};

struct core {
	struct cpu_use use;
	struct busiest_interrupt soft, hard;
};

/* From counters, so it is the whole host's whatever the scope. Counts are changes. */
struct host_use {
	u64 span_ns; /* between the two readings */
	struct cpu_use cpus;
	VEC(struct core) cores;
	disk_use_vec disks;
	u64 stolen_ns;
	u64 cpu_pressure_ns, memory_pressure_ns,
		io_pressure_ns; /* UNKNOWN if the kernel keeps none */
	u64 available_bytes, oom_kills;
	u64 segments_sent, segments_retransmitted, listen_overflows; /* in `own_netns` */
	u64 udp_buffer_errors, interface_errors;		     /* the same */
};

/* Requests that were retried or never completed, which no row has. */
struct disk_backlog {
	const char *disk;
	u64 retries, in_flight, oldest_ns;
	u64 stuck; /* in flight since before the trace, so perhaps outside the scope */
};

/* A row's `blocked_tid`. */
struct blocked_thread {
	u64 tid;
	const char *function; /* where it waits, or NULL */
	bool is_kernel_thread;
};

/* How the scheduler treats a process that was busy, and still runs. */
struct placement {
	u64 pid;
	bool is_kernel_thread;
	bool has_low_weight;	 /* its cgroup's, or an ancestor's */
	const char *cpu_list;	 /* NULL if it may use every CPU */
	const char *cpuset_file; /* that holds the list; NULL if it is the thread's affinity */
	cpu_set_t cpus;
};

/* A culprit that still runs under that pid and name. */
struct live_process {
	u32 pid;
	const char *comm, *args; /* either may be NULL */
};

/*
 * It owns its vectors and `texts`. Its tables and other texts are borrowed from the sources and the
 * counters, and last until either takes in more. Findings borrow the same texts.
 */
struct snapshot {
	u64 window_ns;		   /* never under SHORTEST_RUN_NS */
	double syscall_coverage;   /* the part of it in which syscount watched: above 0, up to 1 */
	bool narrowed;		   /* there is a scope */
	const char *scope_options; /* that give a command the same one; or NULL */
	bool with_args;
	bool is_brief; /* a recorder's, in which a wait counts sooner */
	u32 own_netns;
	struct source_status sources[SOURCES];
	struct {
		bool resources, memory, io;
	} limits_missed; /* what that tool could not read all of */
	struct host_use host;
	struct request_log requests; /* borrowed */
	VEC(const char *) rotating_disks;
	VEC(struct placement) placements;
	VEC(struct disk_backlog) disk_backlogs;
	VEC(struct blocked_thread) blocked_threads;
	/*
	 * Only of culprits, as /proc is too slow to ask about every row. So it may change the words
	 * of a finding, but never whether there is one, or its rank.
	 */
	VEC(struct live_process) live_processes;
	struct dict texts;
	SOURCE_TABLES(AS_TABLE_MEMBER, AS_NOTHING, AS_NOTHING)
	/* The whole host's, whatever the scope. Rules take the scope's own if these are empty. */
	struct {
		const struct threadtime_row *at;
		size_t len;
	} host_threadtime;
	struct {
		const struct biotop_row *at;
		size_t len;
	} host_biotop;
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A survey reads limits and their use from /proc, /sys and statfs(), with no BPF. Each reading is
 * compared with the one before, for rates and hits. survey.c lists the processes, and each
 * survey_*.c turns one kind of limit into rows.
 */
#pragma once

#include "common/run/tool.h"
#include "common/sys/limit_files.h"

struct named_process {
	u64 pid;
	const char *comm, *cgroup;
};

/* One limit. docs/tools/limits.md has each member's meaning; what does not apply is UNKNOWN. */
struct limit_use {
	const char *resource, *unit, *setting, *value, *cgroup;
	u64 used, limit, reclaimable;
	u64 hits, total_hits, stalled_ns;
	u64 growth, left_ns;
	u64 refaults, swap_ins, evictions, kills, io_stalled_ns, file_growth;
	u64 users, uid, netns, port, time_wait, mount_pid, file_bytes, deleted_bytes;
	const char *disk, *address, *mount, *path;
	bool deleted, in_scope;
	struct named_process process, dependent;
	/* survey_add() works these out. */
	double percent;
	const char *used_text, *limit_text, *whose;
};

enum controller {
	CONTROLLER_CPU,
	CONTROLLER_CPUSET,
	CONTROLLER_MEMORY,
	CONTROLLER_IO,
	CONTROLLER_PIDS,
	CONTROLLER_FREEZER,
	CONTROLLER_V2, /* the unified hierarchy, which has a freezer of its own */
	CONTROLLERS,
};

struct surveyed_process {
	u32 pid;
	struct process_stat stat;
	bool in_scope;
	u64 read_bytes, written_bytes;
	/* Changes since the last reading. */
	struct {
		u64 cpu_ticks, major_faults, resident_pages, read_bytes, written_bytes;
	} more;
	/* The rest is known only for a report. */
	const char *cgroup, *cgroups[CONTROLLERS];
	u32 children, netns;
	u64 descriptors, sockets, inotify_instances, inotify_watches;
};

/* Memory that cannot be reclaimed, sampled between two readings. */
struct trend {
	u64 first, last, peak, largest_fall, last_charged;
	u64 largest_step, second_step;
	u64 began_at, rose_at, sampled_at;
	u32 rises;
};

/* The counters of a cgroup or the host. Each is UNKNOWN if the kernel keeps none. */
struct limit_counters {
	u64 cpu_ns, throttled_periods, throttled_ns, refused_forks;
	u64 max_hits, high_hits, swap_hits, kills, refaults, swap_ins, evictions;
	u64 memory_stalled_ns, io_stalled_ns;
	char *io_requests, *io_bytes; /* the files' texts */
};

struct surveyed_cgroup {
	const struct cgroup_mount *mount;
	const char *directory, *name;
	struct surveyed_cgroup *parent;
	u32 controllers; /* a bit for each */
	u64 inode;
	struct limit_counters before, after;
	struct trend trend;
	bool follows_trend;
	u64 refused_forks; /* for its limit, in itself or below */
};

struct survey {
	struct job *job;
	const struct cgroup_mount *hierarchies[CONTROLLERS];
	u32 readings;
	u64 read_at, span_ns;
	struct dict processes; /* by pid */
	struct dict cgroups;   /* by directory */
	struct surveyed_cgroup host;
	struct dict filesystems;    /* by device */
	struct dict mount_devices;  /* by a mount's id */
	struct dict networks;	    /* by a namespace's inode */
	struct dict socket_targets; /* by a socket's inode: see survey_network.c */
	struct dict texts;	    /* of one report */
	u64 descriptors_left;	    /* that may still be looked at */
	/* What could not be read, for triage. A note has said so. */
	bool missed_resources, missed_memory, missed_io;
};

DECLARE_PART(survey, struct survey);

/* survey.c */
struct limit_use limit_use_of(const char *resource, const char *unit, u64 used, u64 limit);
void survey_add(struct survey *survey, struct limit_use *use);
/* It lasts until the next reading. */
const char *survey_text(struct survey *survey, const char *format, ...) PRINTF_LIKE(2);
/* Notes what could not be read, and sets one of the flags. */
#define survey_miss(survey, flag, ...) ((survey)->flag = true, job_note((survey)->job, __VA_ARGS__))
/* From a file of one limit; UNLIMITED if there is no such file, or after a miss. */
u64 survey_read_limit(struct survey *survey, bool *missed, const char *directory, const char *file);
/* The process may be NULL. */
struct named_process survey_name(const struct surveyed_process *process);
void survey_blame(struct limit_use *use, const struct surveyed_process *process);
u64 survey_per_second(const struct survey *survey, u64 change);

typedef u64 process_measure(const struct surveyed_process *process);
/* The process that has the most, among those of a cgroup or with NULL all. NULL if none has any. */
const struct surveyed_process *survey_largest(const struct survey *survey,
					      const struct surveyed_cgroup *cgroup,
					      process_measure *measure);
u64 survey_total(const struct survey *survey, const struct surveyed_cgroup *cgroup,
		 process_measure *measure);
/* Its threads and its children. */
process_measure process_tasks;

static inline u64 counter_rise(u64 before, u64 after)
{
	return before == UNKNOWN || after == UNKNOWN ? UNKNOWN : after - MIN(before, after);
}

#define cgroup_rise(cgroup, counter) counter_rise((cgroup)->before.counter, (cgroup)->after.counter)
#define cgroup_has(cgroup, controller) ((cgroup)->controllers & 1U << (controller))
#define cgroup_is_v1(cgroup) ((cgroup)->mount->hierarchy_id != 0)

/* survey_cgroups.c */
void survey_find_hierarchies(struct survey *survey);
void survey_read_membership(struct survey *survey, struct surveyed_process *process);
/* Finds the scope's cgroups and their ancestors, and reads their counters. */
void survey_read_cgroups(struct survey *survey);
void survey_report_cgroups(struct survey *survey);
void survey_free_cgroups(struct survey *survey);
bool cgroup_holds(const struct surveyed_cgroup *cgroup, const struct surveyed_process *process);
/* To free; or NULL. */
char *cgroup_read(const struct surveyed_cgroup *cgroup, const char *file);
/* The number after a key in such a file, or UNKNOWN. */
u64 cgroup_read_key(const struct surveyed_cgroup *cgroup, const char *file, const char *key);
u64 number_after_key(const char *text, const char *key);
/* How long some task was stalled, from a pressure file's text, which this frees. */
u64 take_stalled_ns(char *text);
/* A row for the limit in one of its files. */
struct limit_use cgroup_use(struct survey *survey, const struct surveyed_cgroup *cgroup,
			    const char *file, struct limit_use use);

/* survey_memory.c */
void survey_read_memory(struct survey *survey, struct surveyed_cgroup *cgroup);
void survey_read_host_memory(struct survey *survey);
void survey_sample_memory(struct survey *survey);
void survey_report_memory(struct survey *survey, struct surveyed_cgroup *cgroup);
void survey_report_host_memory(struct survey *survey);

/* survey_io.c */
const char *survey_disk_name(struct survey *survey, u32 major, u32 minor);
void survey_read_io(struct surveyed_cgroup *cgroup);
void survey_report_io(struct survey *survey, const struct surveyed_cgroup *cgroup);

/* survey_processes.c */
void survey_scan_descriptors(struct survey *survey);
void survey_report_processes(struct survey *survey);

/* survey_network.c */
void survey_read_networks(struct survey *survey);
void survey_see_socket(struct survey *survey, const struct surveyed_process *process, u64 inode);
void survey_report_networks(struct survey *survey);
void survey_free_networks(struct survey *survey);

/* survey_filesystems.c */
void survey_read_filesystems(struct survey *survey);
/* Whether it is worth knowing now how large the open files are, to tell later which grew. */
bool survey_has_full_filesystem(const struct survey *survey);
void survey_free_filesystems(struct survey *survey);

/* survey_open_files.c */
void survey_see_file(struct survey *survey, const struct surveyed_process *process, u32 fd,
		     const char *path);

/* survey_space.c */
void survey_report_filesystems(struct survey *survey);

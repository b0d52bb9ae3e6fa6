// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Tracks, and the names of threads. Perfetto pairs a slice's end with the latest begin on its
 * track, so slices that overlap need tracks of their own. Each name therefore has several, here
 * called lanes, and a slice takes the first whose last slice has ended. When the tables have
 * grown they are emptied: names are then written again, and slices get new lanes.
 */
#include "common/out/perfetto_state.h"

#include <stdio.h>

#include "common/sys/file.h"
#include "common/sys/host.h"

#define THREADS_MAX 32768
#define LANES_MAX 32768
#define LANES_PER_TRACK_MAX 1024
/* How old a record may be for its pid to mean the same process in /proc. */
#define RECENT_NS (2 * NS_PER_SEC)

/* Perfetto takes a second uuid for a thread to mean that its tid was reused. */
#define TASK_UUID(pid, tid) (1ULL << 62 | (u64)(pid) << 31 | (tid))
/* A counter's uuid is a hash of its name, so that it outlives the tables. */
#define COUNTER_UUID_BIT (1ULL << 63)

enum {
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
};

enum {
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,
	TYPE_COUNTER = 4
};

/* Fields of a ProcessDescriptor and a ThreadDescriptor. */
enum {
	TASK_PID = 1,
	TASK_TID = 2,
	TASK_THREAD_NAME = 5,
	TASK_PROCESS_NAME = 6
};

/* Of a ProcessTree, and of each process in it. */
enum {
	TREE_PROCESS = 1,
	PROCESS_PID = 1,
	PROCESS_PPID = 2,
	PROCESS_CMDLINE = 3
};

/* Of an FtraceEventBundle, an event in it, and its task_rename. */
enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,
	FTRACE_TIME = 1,
	FTRACE_TID = 2,
	FTRACE_RENAME = 236,
	RENAME_TID = 1,
	RENAME_COMM = 3
};

struct thread {
	char comm[COMM_SIZE + 1];
};

struct lane {
	u64 uuid;
	u64 free_from;
};

struct track {
	VEC(struct lane) lanes;
};

static void describe(struct perfetto *trace, u64 time, u64 uuid)
{
	proto_number(&trace->descriptor, TRACK_UUID, uuid);
	perfetto_packet(trace, time, PACKET_TRACK_DESCRIPTOR, &trace->descriptor);
}

static void describe_process(struct perfetto *trace, u64 time, u32 pid, const char *name)
{
	proto_number(&trace->part, TASK_PID, pid);
	proto_string(&trace->part, TASK_PROCESS_NAME, name);
	proto_message(&trace->descriptor, TRACK_PROCESS, &trace->part);
	describe(trace, time, TASK_UUID(pid, 0));
}

/* A descriptor names only a process that has no name yet, so an exec needs the kernel's event. */
static void rename_process(struct perfetto *trace, u64 time, u32 pid, const char *name)
{
	struct buf *inner = &trace->part, *outer = &trace->descriptor;

	proto_number(outer, RENAME_TID, pid);
	proto_string(outer, RENAME_COMM, name);
	proto_number(inner, FTRACE_TIME, time);
	proto_number(inner, FTRACE_TID, pid);
	proto_message(inner, FTRACE_RENAME, outer);
	proto_number(outer, BUNDLE_CPU, 0);
	proto_message(outer, BUNDLE_EVENT, inner);
	perfetto_packet(trace, 0, PACKET_FTRACE_EVENTS, outer);
}

static struct thread *thread_of(struct perfetto *trace, u32 pid, u32 tid, bool *is_new)
{
	size_t count = dict_len(&trace->threads);
	struct thread *thread =
		dict_put(&trace->threads, (u32[]){ pid, tid }, 2 * sizeof(u32), sizeof(*thread));

	*is_new = dict_len(&trace->threads) > count;
	return thread;
}

static void set_name(struct perfetto *trace, u64 time, u32 pid, u32 tid, const char *comm)
{
	bool is_new;
	struct thread *thread = thread_of(trace, pid, tid, &is_new);
	bool had_name = *thread->comm;

	if (!is_new && (!*comm || !strncmp(thread->comm, comm, COMM_SIZE)))
		return;
	snprintf(thread->comm, sizeof(thread->comm), "%.*s", COMM_SIZE, comm);
	if (tid == pid && had_name)
		rename_process(trace, time, pid, thread->comm);
	else if (tid == pid && *comm)
		describe_process(trace, time, pid, thread->comm);
	proto_number(&trace->part, TASK_PID, pid);
	proto_number(&trace->part, TASK_TID, tid);
	if (*comm)
		proto_string(&trace->part, TASK_THREAD_NAME, thread->comm);
	proto_message(&trace->descriptor, TRACK_THREAD, &trace->part);
	describe(trace, time, TASK_UUID(pid, tid));
}

/* The first thread of a process may never be in a record. */
static void name_from_proc(struct perfetto *trace, u64 time, u32 pid)
{
	char *comm = NULL;

	if (trace->output->traced && host_bpf_time() < time + RECENT_NS)
		comm = file_read_text("/proc/%u/comm", pid);
	if (comm && has_suffix(comm, "\n"))
		comm[strlen(comm) - 1] = 0;
	set_name(trace, time, pid, pid, comm ?: "");
	free(comm);
}

void perfetto_name_thread(struct perfetto *trace, u64 time, u32 pid, u32 tid, const char *comm)
{
	if (!pid)
		return;
	if (dict_len(&trace->threads) >= THREADS_MAX)
		dict_free(&trace->threads);
	if (tid && tid != pid && !dict_get(&trace->threads, (u32[]){ pid, pid }, 2 * sizeof(u32)))
		name_from_proc(trace, time, pid);
	set_name(trace, time, pid, tid ?: pid, comm ?: "");
}

void perfetto_name_process(struct perfetto *trace, u64 time, u32 pid, u32 ppid, const char *name)
{
	proto_number(&trace->part, PROCESS_PID, pid);
	proto_number(&trace->part, PROCESS_PPID, ppid);
	proto_string(&trace->part, PROCESS_CMDLINE, name);
	proto_message(&trace->descriptor, TREE_PROCESS, &trace->part);
	perfetto_packet(trace, time, PACKET_PROCESS_TREE, &trace->descriptor);
}

void perfetto_free_tracks(struct perfetto *trace)
{
	struct track *track;

	dict_for_each(track, &trace->tracks)
		vec_free(&track->lanes);
	dict_free(&trace->tracks);
	trace->nr_lanes = 0;
}

static struct track *track_of(struct perfetto *trace, struct track_name name, bool is_counter)
{
	u32 head[] = { name.pid, name.pid ? name.tid ?: name.pid : 0, is_counter };

	if (trace->nr_lanes >= LANES_MAX)
		perfetto_free_tracks(trace);
	trace->key.len = 0;
	buf_add(&trace->key, head, sizeof(head));
	buf_puts(&trace->key, name.name);
	return dict_put(&trace->tracks, trace->key.data, trace->key.len, sizeof(struct track));
}

static struct lane *add_lane(struct perfetto *trace, struct track *track, struct track_name name,
			     u64 time, u64 uuid)
{
	vec_push(&track->lanes, (struct lane){ uuid });
	trace->nr_lanes++;
	proto_string(&trace->descriptor, TRACK_NAME, name.name);
	if (name.pid)
		proto_number(&trace->descriptor, TRACK_PARENT,
			     TASK_UUID(name.pid, name.tid ?: name.pid));
	describe(trace, time, uuid);
	return vec_last(&track->lanes);
}

static void write_event(struct perfetto *trace, u64 time, u32 type, u64 uuid)
{
	proto_number(&trace->event, TRACK_EVENT_TYPE, type);
	proto_number(&trace->event, TRACK_EVENT_TRACK, uuid);
	/* The reader drops an event that has no time. */
	perfetto_packet(trace, time ?: 1, PACKET_TRACK_EVENT, &trace->event);
}

void perfetto_instant(struct perfetto *trace, struct track_name name, u64 time)
{
	struct track *track = track_of(trace, name, false);

	if (!track->lanes.len)
		add_lane(trace, track, name, time, ++trace->last_uuid);
	write_event(trace, time, TYPE_INSTANT, track->lanes.at[0].uuid);
}

void perfetto_slice(struct perfetto *trace, struct track_name name, u64 from, u64 to)
{
	struct track *track = track_of(trace, name, false);
	size_t i = 0;

	from = MAX(from, trace->earliest);
	while (i < track->lanes.len && track->lanes.at[i].free_from > from)
		i++;
	if (i == LANES_PER_TRACK_MAX) {
		trace->crowded_out++;
		perfetto_instant(trace, name, from);
		return;
	}
	if (i == track->lanes.len)
		add_lane(trace, track, name, from, ++trace->last_uuid);
	track->lanes.at[i].free_from = to = MAX(from, to);
	write_event(trace, from, TYPE_BEGIN, track->lanes.at[i].uuid);
	write_event(trace, to, TYPE_END, track->lanes.at[i].uuid);
}

void perfetto_begin_at(struct perfetto *trace, u64 time)
{
	trace->earliest = time;
}

void perfetto_mark(struct perfetto *trace, u64 time, const char *text)
{
	proto_string(&trace->event, TRACK_EVENT_NAME, text);
	perfetto_instant(trace, (struct track_name){ .name = "Marks" }, time);
}

void perfetto_lost(struct perfetto *trace, u64 from, u64 to, const char *text)
{
	proto_string(&trace->event, TRACK_EVENT_NAME, text);
	perfetto_slice(trace, (struct track_name){ .name = "Lost" }, from, to);
}

void perfetto_counter(struct perfetto *trace, u64 time, const char *name, double value)
{
	struct track_name track_name = { .name = name };
	struct track *track = track_of(trace, track_name, true);
	u64 hash = 0;

	if (!track->lanes.len) {
		for (const char *at = name; *at; at++)
			hash = (hash ^ (u8)*at) * 0x100000001b3ULL;
		proto_bytes(&trace->descriptor, TRACK_COUNTER, "", 0);
		add_lane(trace, track, track_name, time, hash | COUNTER_UUID_BIT);
	}
	proto_double(&trace->event, TRACK_EVENT_REAL_VALUE, value);
	write_event(trace, time, TYPE_COUNTER, track->lanes.at[0].uuid);
}

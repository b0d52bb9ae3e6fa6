/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a Perfetto trace can hold besides records. Events and timed stacks of any view go through
 * output_record(), whether or not output_start() was given that view. Nothing need come in order
 * of time. Times are by BPF's clock, and are the trace's own as they stand. Text is escaped here.
 */
#pragma once

#include "common/out/output.h"
#include "common/out/protobuf.h"

/* Fields of a TracePacket. */
enum {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_FLAGS = 13,
	PACKET_SYSTEM_INFO = 45,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_PERF_SAMPLE = 66,
};

struct perfetto;

/* Of an output in FORMAT_PERFETTO, from output_start() until output_close(). */
struct perfetto *perfetto_of(struct output *output);

/* Moves `message` into that field of a new packet on the trace's sequence. A time of 0 is none. */
void perfetto_packet(struct perfetto *trace, u64 time, u32 field, struct buf *message);
/* The id of any text as a kernel symbol, as sched_blocked_reason wants. It lasts until a trim. */
u64 perfetto_kernel_symbol(struct perfetto *trace, const char *text);
/* Bounds their memory. Call it whenever each id that was given out is in a written packet. */
void perfetto_trim_kernel_symbols(struct perfetto *trace);

/*
 * Records name their own threads. A name is written only if it is new; the first thread's is also
 * its process's. `comm` ends at a NUL or after COMM_SIZE bytes.
 */
void perfetto_name_thread(struct perfetto *trace, u64 time, u32 pid, u32 tid, const char *comm);
/* Perfetto takes a pid whose parent has changed for a new process. */
void perfetto_name_process(struct perfetto *trace, u64 time, u32 pid, u32 ppid, const char *name);

/* Slices that begin earlier are cut there, so that one old wait does not stretch the trace. */
void perfetto_begin_at(struct perfetto *trace, u64 time);

/* An instant on the track "Marks". */
void perfetto_mark(struct perfetto *trace, u64 time, const char *text);
/* Each name is a track. */
void perfetto_counter(struct perfetto *trace, u64 time, const char *name, double value);
/* A slice on the track "Lost". */
void perfetto_lost(struct perfetto *trace, u64 from, u64 to, const char *text);

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A native Perfetto trace, written as records come. An event is a slice if one of its columns is
 * its duration, and else an instant; a timed stack is a sample, or a slice if it is a wait.
 * BPF's clock stands in for the boot clock, the only one that Perfetto takes for switches: the two
 * differ only by the time that the host has been suspended.
 */
#include "common/out/perfetto_state.h"

#include <sys/utsname.h>

#include "common/out/sink.h"
#include "common/record/cell.h"

#define NAME_BYTES_MAX 256

enum {
	SYSTEM_UTSNAME = 1,
	UTSNAME_SYSNAME = 1,
	UTSNAME_VERSION = 2,
	UTSNAME_RELEASE = 3,
	UTSNAME_MACHINE = 4
};

enum {
	SNAPSHOT_CLOCK = 1,
	SNAPSHOT_CLOCK_ID = 1,
	SNAPSHOT_CLOCK_TIME = 2,
	BUILTIN_REALTIME = 1,
	BUILTIN_MONOTONIC = 3,
	BUILTIN_BOOTTIME = 6
};

/* Fields of a DebugAnnotation. */
enum {
	ARGUMENT_NAME = 1,
	ARGUMENT_BOOL = 2,
	ARGUMENT_UINT = 3,
	ARGUMENT_INT = 4,
	ARGUMENT_REAL = 5,
	ARGUMENT_TEXT = 6,
	ARGUMENT_POINTER = 7,
	ARGUMENT_INTERNED_TEXT = 17,
};

/* Of a Mapping, a Frame and a Callstack. */
enum {
	MAPPING_BUILD_ID = 2,
	MAPPING_PATH = 7,
	FRAME_FUNCTION = 2,
	FRAME_MAPPING = 3,
	CALLSTACK_FRAME = 2
};

enum {
	SAMPLE_CPU = 1,
	SAMPLE_PID = 2,
	SAMPLE_TID = 3,
	SAMPLE_CALLSTACK = 4
};

static void put_clock(struct perfetto *trace, u32 clock, u64 time)
{
	proto_number(&trace->fields, SNAPSHOT_CLOCK_ID, clock);
	proto_number(&trace->fields, SNAPSHOT_CLOCK_TIME, time);
	proto_message(&trace->event, SNAPSHOT_CLOCK, &trace->fields);
}

static void start(struct output *output, const struct view *const *views)
{
	struct perfetto *trace = output->state;
	struct utsname host = {};

	trace->output = output;
	put_clock(trace, BUILTIN_BOOTTIME, output->started);
	put_clock(trace, BUILTIN_MONOTONIC, output->started);
	put_clock(trace, BUILTIN_REALTIME, output->started + output->realtime_offset);
	perfetto_packet(trace, 0, PACKET_CLOCK_SNAPSHOT, &trace->event);
	/* The meaning of a task's state depends on the release. */
	uname(&host);
	proto_string(&trace->fields, UTSNAME_SYSNAME, host.sysname);
	proto_string(&trace->fields, UTSNAME_VERSION, host.version);
	proto_string(&trace->fields, UTSNAME_RELEASE, host.release);
	proto_string(&trace->fields, UTSNAME_MACHINE, host.machine);
	proto_message(&trace->event, SYSTEM_UTSNAME, &trace->fields);
	perfetto_packet(trace, 0, PACKET_SYSTEM_INFO, &trace->event);
}

/* A frame with no mapping would lose the whole stack. The reader puts a '/' before the path. */
static u64 frame_id(struct perfetto *trace, const struct frame *frame, bool with_line)
{
	const struct frame_format *format = &frame_formats[frame->kind];
	const char *path =
		(format->is_interpreted ? frame->file : NULL) ?: format->mapping ?: frame->module ?: "[unknown]";
	struct buf *fields = &trace->fields;
	u64 mapping;

	proto_number(fields, MAPPING_BUILD_ID, perfetto_intern_text(trace, INTERN_BUILD_ID, ""));
	proto_number(fields, MAPPING_PATH,
		     perfetto_intern_text(trace, INTERN_PATH, path + (*path == '/')));
	mapping = perfetto_intern(trace, INTERN_MAPPING, fields);
	proto_number(fields, FRAME_FUNCTION,
		     perfetto_intern_text(trace, INTERN_FUNCTION,
					  frame_label(&trace->text, frame, with_line)));
	proto_number(fields, FRAME_MAPPING, mapping);
	return perfetto_intern(trace, INTERN_FRAME, fields);
}

static u64 callstack_id(struct perfetto *trace, const struct view *view, const struct stack *stack)
{
	flat_set_frames(&trace->flat, stack, &view->style);
	if (!trace->flat.len)
		vec_push(&trace->flat, (struct frame){ "[no frames]", .kind = FRAME_LABEL });
	vec_for_each(frame, &trace->flat)
		proto_number(&trace->frames, CALLSTACK_FRAME,
			     frame_id(trace, frame, view->style.lines));
	return perfetto_intern(trace, INTERN_CALLSTACK, &trace->frames);
}

/* Its value is in trace->argument. */
static void end_argument(struct perfetto *trace, const char *name)
{
	proto_number(&trace->argument, ARGUMENT_NAME,
		     perfetto_intern_text(trace, INTERN_ARGUMENT_NAME, name));
	proto_message(&trace->event, TRACK_EVENT_ARGUMENT, &trace->argument);
}

static void put_argument(struct perfetto *trace, const char *name, struct cell cell)
{
	static const u8 integers[] = { [CELL_UINT] = ARGUMENT_UINT,
				       [CELL_HEX] = ARGUMENT_POINTER,
				       [CELL_INT] = ARGUMENT_INT,
				       [CELL_BOOL] = ARGUMENT_BOOL };

	if (cell.type == CELL_NULL)
		return;
	if (cell.type == CELL_TEXT || cell.type == CELL_WORDS) {
		trace->text.len = 0;
		cell_write(&trace->text, &cell);
		proto_text(&trace->argument, ARGUMENT_TEXT, trace->text.data, trace->text.len);
	} else if (cell.type == CELL_REAL) {
		proto_double(&trace->argument, ARGUMENT_REAL, cell.real);
	} else {
		proto_number(&trace->argument, integers[cell.type], cell.uint);
	}
	end_argument(trace, name);
}

/* As an argument: before version 53, Perfetto counts an event's own callstack as an error. */
static void put_stack(struct perfetto *trace, const struct view *view, const struct stack *stack)
{
	flat_set_frames(&trace->flat, stack, &view->style);
	trace->text.len = 0;
	flat_write(&trace->text, &trace->flat, &view->style);
	proto_number(&trace->argument, ARGUMENT_INTERNED_TEXT,
		     perfetto_intern_text(trace, INTERN_ARGUMENT_TEXT, buf_str(&trace->text)));
	end_argument(trace, "stack");
}

static void put_name(struct perfetto *trace, const struct view *view, const char *name)
{
	proto_string(&trace->event, TRACK_EVENT_NAME, name);
	proto_number(&trace->event, TRACK_EVENT_CATEGORY,
		     perfetto_intern_text(trace, INTERN_CATEGORY, view->tool));
}

static void add_to_name(struct buf *name, const char *before, struct cell cell)
{
	if (cell.type == CELL_NULL || (cell.type == CELL_TEXT && !cell.text.size))
		return;
	buf_puts(name, before + (!name->len && *before == ' '));
	cell_write(name, &cell);
}

/* From the columns that say so, and then any error. The arguments have what is cut. */
static const char *event_name(struct buf *name, const struct view *view,
			      const struct record *record)
{
	name->len = 0;
	column_for_each(column, view)
		if (column->in_name)
			add_to_name(name, column->in_name, cell_read(view, column, record));
	if (!name->len)
		buf_puts(name, view->tool);
	if (name->len > NAME_BYTES_MAX) {
		name->len = NAME_BYTES_MAX;
		while (name->len && (name->data[name->len] & 0xc0) == 0x80)
			name->len--;
		buf_puts(name, "...");
	}
	column_for_each(column, view)
		if (column->type == COL_ERROR && column->key)
			add_to_name(name, ": ", cell_read(view, column, record));
	return buf_str(name);
}

/* Views with one type of record share a track. */
static const char *track_for(const struct view *view)
{
	return view->type ?: view->tool;
}

static void write_event(struct perfetto *trace, const struct view *view,
			const struct record *record)
{
	const struct event_header *header = record->row;
	struct track_name track = { header->pid, header->tid, track_for(view) };
	enum column_span span = SPAN_NONE;
	u64 time = header->time, duration = 0;

	perfetto_name_thread(trace, time, header->pid, header->tid, header->comm);
	put_name(trace, view, event_name(&trace->text, view, record));
	column_for_each(column, view) {
		struct cell cell;

		if (!column->key)
			continue;
		cell = cell_read(view, column, record);
		put_argument(trace, column->key, cell);
		if (column->span && cell.type == CELL_UINT) {
			span = column->span;
			duration = cell.uint;
		}
	}
	if (record->stack)
		put_stack(trace, view, record->stack);
	if (span == SPAN_FROM_TIME)
		perfetto_slice(trace, track, time, time + duration);
	else if (span == SPAN_UNTIL_TIME)
		perfetto_slice(trace, track, time - MIN(duration, time), time);
	else
		perfetto_instant(trace, track, time);
}

/* It is named for its state, and the last thing that the program itself called. */
static void write_wait(struct perfetto *trace, const struct view *view, const struct record *record)
{
	const struct stack *stack = record->stack;
	const struct frames *user = &stack->task.user;

	trace->text.len = 0;
	buf_puts(&trace->text, stack->state ?: "wait");
	if (user->len)
		buf_printf(&trace->text, " in %s", user->at[user->len - 1]->name);
	put_name(trace, view, buf_str(&trace->text));
	put_argument(trace, "ongoing", (struct cell){ CELL_BOOL, .uint = stack->ongoing });
	put_stack(trace, view, stack);
	perfetto_slice(trace,
		       (struct track_name){ stack->task.pid, stack->task.tid, track_for(view) },
		       record->time - MIN(stack->value, record->time), record->time);
}

static void write_sample(struct perfetto *trace, const struct view *view,
			 const struct record *record)
{
	const struct stack *stack = record->stack;

	proto_number(&trace->event, SAMPLE_CPU, stack->cpu);
	proto_number(&trace->event, SAMPLE_PID, stack->task.pid);
	proto_number(&trace->event, SAMPLE_TID, stack->task.tid);
	proto_number(&trace->event, SAMPLE_CALLSTACK, callstack_id(trace, view, stack));
	perfetto_packet(trace, record->time, PACKET_PERF_SAMPLE, &trace->event);
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	struct perfetto *trace = output->state;
	const struct stack *stack = record->stack;

	perfetto_trim_interned(trace);
	if (view->kind == RECORD_EVENT) {
		write_event(trace, view, record);
		return;
	}
	perfetto_name_thread(trace, record->time, stack->task.pid, stack->task.tid,
			     stack->task.comm);
	if (stack_is_wait(view, stack))
		write_wait(trace, view, record);
	else
		write_sample(trace, view, record);
}

static void losses(struct output *output, const u64 lost_by[LOSS_REASONS], u64 total)
{
	struct perfetto *trace = output->state;

	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		if (!lost_by[reason])
			continue;
		put_argument(trace, "lost", (struct cell){ CELL_UINT, .uint = lost_by[reason] });
		trace->text.len = 0;
		buf_printf(&trace->text, "lost %llu event%s (%s)", lost_by[reason],
			   plural(lost_by[reason]), loss_key(reason));
		perfetto_lost(trace, output->losses_from, output->losses_to, buf_str(&trace->text));
	}
}

/* A trace has no place for a summary, so the run is a slice, and its notes are instants in that. */
static void finish(struct output *output, const struct summary *summary)
{
	struct perfetto *trace = output->state;
	struct track_name track = { .name = "bpflight" };
	u64 end = output->started + summary->duration_ns;

	output_losses(output, summary->lost_by);
	if (output->traced && summary->duration_ns) {
		proto_string(&trace->event, TRACK_EVENT_NAME, "tracing");
		put_argument(trace, "lost_in_all",
			     (struct cell){ CELL_UINT, .uint = summary_lost(summary) });
		perfetto_slice(trace, track, output->started, end);
	}
	vec_for_each(note, &summary->notes) {
		proto_string(&trace->event, TRACK_EVENT_NAME, *note);
		perfetto_instant(trace, track, end);
	}
	if (!trace->crowded_out)
		return;
	trace->text.len = 0;
	buf_printf(&trace->text, "%llu slices overlapped too many others, and are instants",
		   trace->crowded_out);
	proto_string(&trace->event, TRACK_EVENT_NAME, buf_str(&trace->text));
	perfetto_instant(trace, track, end);
}

static void release(struct output *output)
{
	struct perfetto *trace = output->state;
	struct buf *buffers[] = { &trace->unwritten, &trace->packet,	 &trace->entry,
				  &trace->key,	     &trace->descriptor, &trace->part,
				  &trace->event,     &trace->argument,	 &trace->text,
				  &trace->frames,    &trace->fields };

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		buf_free(buffers[i]);
	dict_free(&trace->interned);
	dict_free(&trace->kernel_symbols);
	dict_free(&trace->threads);
	perfetto_free_tracks(trace);
	vec_free(&trace->flat);
}

const struct sink perfetto_sink = {
	.kinds = KIND(RECORD_EVENT) | KIND(RECORD_STACK),
	.binary = true,
	.needs_times = true,
	.state_size = sizeof(struct perfetto),
	.start = start,
	.record = record,
	.losses = losses,
	.finish = finish,
	.release = release,
};

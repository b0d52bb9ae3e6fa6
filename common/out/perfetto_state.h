/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files of the Perfetto sink share. */
#pragma once

#include "common/base/dict.h"
#include "common/out/perfetto.h"
#include "common/profile/flat.h"

/* Fields of InternedData. */
enum intern_table {
	INTERN_CATEGORY = 1,
	INTERN_ARGUMENT_NAME = 3,
	INTERN_FUNCTION = 5,
	INTERN_FRAME = 6,
	INTERN_CALLSTACK = 7,
	INTERN_BUILD_ID = 16,
	INTERN_PATH = 17,
	INTERN_MAPPING = 19,
	INTERN_KERNEL_SYMBOL = 26,
	INTERN_ARGUMENT_TEXT = 29,
};

/* Fields of a TrackEvent. */
enum {
	TRACK_EVENT_CATEGORY = 3,
	TRACK_EVENT_ARGUMENT = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_TRACK = 11,
	TRACK_EVENT_NAME = 23,
	TRACK_EVENT_REAL_VALUE = 44,
};

/* A row of the timeline: under a thread, or with pid 0 at the top. */
struct track_name {
	u32 pid, tid;
	const char *name;
};

struct perfetto {
	struct output *output;

	/* perfetto_packet.c */
	struct dict interned, kernel_symbols;
	size_t interned_bytes;
	struct buf unwritten; /* interned data, for the next packet */
	bool has_state;	      /* false until a packet has told the reader to start afresh */
	struct buf packet, entry, key;

	/* perfetto_track.c */
	struct dict threads, tracks;
	size_t nr_lanes;
	u64 last_uuid, earliest;
	u64 crowded_out; /* slices that were written as instants */
	struct buf descriptor, part;

	/* perfetto.c */
	struct flat flat;
	struct buf event, argument, text, frames, fields;
};

/* An id lasts until the next packet that uses any: that of an event or a sample. */
u64 perfetto_intern_text(struct perfetto *trace, enum intern_table table, const char *text);
/* Takes an entry's fields, less its id, and empties them. */
u64 perfetto_intern(struct perfetto *trace, enum intern_table table, struct buf *fields);
/* Between records: bounds the memory of what is interned. */
void perfetto_trim_interned(struct perfetto *trace);

/* These complete the TrackEvent in trace->event, and write it. */
void perfetto_instant(struct perfetto *trace, struct track_name track, u64 time);
void perfetto_slice(struct perfetto *trace, struct track_name track, u64 from, u64 to);
void perfetto_free_tracks(struct perfetto *trace);

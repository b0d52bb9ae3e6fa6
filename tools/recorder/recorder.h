/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the recorder's files share. recorder.c says how it works. */
#pragma once

#include "common/sys/writer.h"
#include "tools/recorder/faults.h"
#include "tools/recorder/slice.h"
#include "tools/recorder/when.h"
#include "tools/timeline/flight.h"

#define SHORT_WINDOW 2 /* slices */
#define LONG_WINDOW 10
#define WRITERS_MAX 2
#define MARKS_MAX 16

/* The sources that list what there is, at a cost that grows with the host. */
enum look {
	LOOK_AT_THREADS,
	LOOK_AT_REQUESTS,
	LOOK_AT_SOCKETS,
	LOOK_AT_LIMITS,
	LOOKS
};

#define SIGNS 9

struct looks {
	u64 due[LOOKS], usual_ns[LOOKS];
	s64 credit_ns; /* of CPU time, for those that are not yet due */
	u64 alert_until[LOOKS];
	double usual[SIGNS];
};

/* Each overrides those above it, as the name of a snapshot that both ask for. */
enum asker {
	BY_NOBODY,
	BY_FINDING,
	BY_RULE,
	BY_SIGNAL,
};

/* A snapshot that waits for the seconds after its trigger. */
struct trigger {
	enum asker asker;
	const char *kind, *name; /* one word, and what its record says */
	u64 time, due;
	u64 began;     /* when the first was asked for; faults that are older are not its own */
	u64 from;      /* the start of the earliest slices in which to look for its incident */
	u64 long_from; /* the start of the long window, if it took that to see it; or 0 */
	struct flight_mark marks[MARKS_MAX]; /* it owns their texts */
	size_t nr_marks;
	bool is_held;
};

/* The recorder's own record, which is written once its snapshot has been. */
struct snapshot_row {
	struct event_header header;
	const char *trigger;
	char *path, *title;
	const char *kind, *severity;
};

struct saving {
	struct writer writer;
	struct snapshot_row row;
	const char *kind;
	u64 began, ended; /* its faults began in this time */
	bool is_late, is_given_up;
};

struct snapshot_counts {
	struct dict saved; /* by kind */
	u64 lost, skipped;
	u64 latest; /* by the wall clock */
	struct writer writer;
	bool changed, failing;
};

struct recorder {
	const char *directory, *metrics_path;
	u64 window_ns, max_disk;
	when_vec rules;
	struct triage triage; /* its sources fill the slice that is under way */
	struct flight *flight;
	string_vec notes; /* those of the start, which hold for every snapshot */
	u64 sliced_at, nr_sliced;
	struct job_losses counted[SOURCES], own_counted; /* in the slices so far */
	u64 lost_by[LOSS_REASONS];
	struct hist *waits; /* of the slice that is under way */
	slice_vec slices;
	struct looks looks;
	struct faults faults;
	struct trigger trigger;
	u64 saved_until; /* the end of the latest snapshot */
	u64 rationed_until;
	u64 failures_told; /* SOURCE_BIT() of each */
	struct saving savings[WRITERS_MAX];
	struct snapshot_counts counts;
};

/* slice.c */
int slices_add_sources(struct recorder *recorder);
void slices_begin(struct recorder *recorder);
/* After the child jobs have reported. It adds the slice, and drops those that are too old. */
void slices_cut(struct recorder *recorder, bool is_last);
void slices_free(struct recorder *recorder);

/* looks.c. Returns SOURCE_BIT() of those that it left out. */
u64 looks_take(struct recorder *recorder, u64 now);
bool source_is_a_look(enum source_id id);

/* What a snapshot says. It borrows from the slices. */
struct explanation {
	struct window_of_slices window; /* the seconds that are judged */
	struct triage triage;
	struct summary summary;
	const char *kind, *name;  /* the trigger's, or those of the finding that it came to be */
	u64 from, to;		  /* all that the snapshot covers */
	u64 quiet_from, quiet_to; /* the time that it compares with; empty if there is none */
};

/* explain.c */
void explain_trigger(struct explanation *explanation, struct recorder *recorder);
void explanation_free(struct explanation *explanation);

/* flames.c. For the writer, as it is slow. */
void explain_with_flames(struct explanation *explanation, struct recorder *recorder);

/* changes.c. `before` may be NULL. */
void changes_write(struct incident *out, const struct window_of_slices *before,
		   const struct window_of_slices *during);

/* save.c */
int saves_begin(struct recorder *recorder);
/* Starts to write the trigger's snapshot. */
void save_snapshot(struct recorder *recorder);
/* Tells of those that are written or lost. At the end it waits for them, unless the disk hangs. */
void saves_collect(struct recorder *recorder, bool is_last);

/* counts.c */
int counts_begin(struct recorder *recorder);
void counts_add_saved(struct snapshot_counts *counts, const char *kind, u64 realtime);
void counts_publish(struct recorder *recorder, bool is_last);

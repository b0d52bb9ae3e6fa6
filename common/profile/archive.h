/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Saved profiles, read back and summed. They may be another tool's, and are not trusted.
 *
 * A file can hold several types of sample, which must not be added up. So its stacks are pending
 * until it has been read, and then those of one type are kept.
 */
#pragma once

#include "common/base/buf.h"
#include "common/base/dict.h"
#include "common/record/schema.h"

#define ARCHIVE_FILE_MAX (1 << 30)
#define ARCHIVE_DEPTH_MAX 65536
#define ARCHIVE_FRAMES_MAX (256 << 20)
#define ARCHIVE_TYPES_MAX 4096

enum input_format {
	INPUT_AUTO,
	INPUT_FOLDED,
	INPUT_DIFF_FOLDED,
	INPUT_PERF_SCRIPT,
	INPUT_DTRACE,
	INPUT_BPFTRACE,
	INPUT_JSON,
	INPUT_PPROF,
};

extern const char *const input_format_names[];

/* One of a file's kinds of value: a column of pprof, an event of perf, a map of bpftrace. */
struct sample_type {
	const char *name;   /* what --sample-type takes, or NULL */
	const char *counts; /* the same in all files that may be added up; NULL if it is not told */
	enum unit unit;
	bool is_default, periods_vary;
	u64 period_ns;
	u64 nr_samples;
	u64 last_period;
};

/* What a reader knows of a stack, besides its frames. Its strings are the archive's. */
struct sample {
	struct sample_type *type;
	const char *comm, *state, *cut_by;
	u32 pid, tid, cpu;
	u32 nr_kernel; /* the frames at the leaf that are the kernel's stack */
	bool baseline, has_time;
	u64 time;
	u64 value, scale; /* a scale of 0 is 1 */
	double fraction;
};

struct timed_sample {
	const struct sum *sum;
	u64 time, value;
	u32 cpu;
};

struct archive {
	/* Set by the caller before each file. */
	bool baseline;
	enum input_format format;
	enum unit folded_unit;
	u64 folded_scale;
	const char *wanted_type;
	bool lines; /* beside a folded file, a frame's line becomes part of its name */
	bool by_period, keeps_times;

	enum unit unit;
	const char *counts;
	u64 period_ns; /* 0 unless every file has the same */
	bool compared, has_folded, has_annotations, periods_differ;
	bool has_names, has_pids, has_tids, has_modules;
	bool has_untimed, has_paired; /* the latter: folded stacks with two values */
	size_t nr_files, nr_typed_files, nr_frames;
	u64 total;
	u64 lost_by[LOSS_REASONS], lost_otherwise;
	struct dict strings, frames, stacks;
	VEC(struct timed_sample) timed;
	string_vec notes;

	/* Of the file being read. */
	struct dict types;
	VEC(struct sum *) pending;
	size_t first_timed;
	frame_vec current; /* the stack being read, from the root */
	struct buf key;
};

/* Takes any format that it knows, gzipped or not. It may change `data`. */
int archive_add_file(struct archive *archive, const char *name, struct buf *data);
/* After the last file: makes the values whole numbers, and notes what the files lost. */
void archive_finish(struct archive *archive);
/* Whether archive_each() gives single samples in order of time, and not sums. */
bool archive_is_timed(const struct archive *archive);
void archive_each(struct archive *archive, void (*emit)(void *context, const struct record *record),
		  void *context);
void archive_free(struct archive *archive);

/* The rest is for the readers, which record why they fail. */

int pprof_read(struct archive *archive, const char *name, const struct buf *data);
bool pprof_is_likely(const struct buf *data);
/* Any of the formats that are text. */
int text_read(struct archive *archive, const char *name, struct buf *data);

/* The file's type of that name, which may be NULL. If it is new, it counts what folded files do. */
struct sample_type *archive_type(struct archive *archive, const char *name);
/* Chooses one of the file's types, which must be like the earlier files'. NULL if it has none. */
int sample_type_choose(struct archive *archive, const char *name, struct sample_type **chosen);
/* Keeps the chosen type's stacks, and notes what that leaves out. */
void sample_type_keep(struct archive *archive, const char *name, const struct sample_type *chosen);
/* Keeps the pending stacks of one type, and forgets the rest. With NULL, it forgets all. */
void archive_keep(struct archive *archive, const struct sample_type *type);
/* The one copy of a text, up to its first NUL. */
const char *archive_string(struct archive *archive, const void *text, size_t size);
/* The one copy of a frame whose strings are the archive's. */
const struct frame *archive_frame(struct archive *archive, const struct frame *frame);
/* The kind of frame that a file's name stands for in our own output, or else native. */
enum frame_kind archive_kind_of_mapping(const char *file);
/* Adds a frame to the current stack. Past the limit on depth, archive_add_stack() will fail. */
void archive_push(struct archive *archive, const struct frame *frame);
/* Turns round the current stack's frames from `first` up to `end`. */
void archive_reverse(struct archive *archive, size_t first, size_t end);
/* Adds the current stack, and empties it. */
int archive_add_stack(struct archive *archive, const struct sample *sample);
/* Adds to a count of lost events, which cannot overflow. */
void archive_lose(u64 *count, u64 events);

static inline const char *archive_text(struct archive *archive, const char *text)
{
	return archive_string(archive, text, strlen(text));
}

#define archive_note(archive, ...) vec_push(&(archive)->notes, str_format(__VA_ARGS__))

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Saved profiles, read back and summed. They may be another tool's, and are not trusted. */
#pragma once

#include "common/base/buf.h"
#include "common/base/dict.h"
#include "common/out/schema.h"

#define ARCHIVE_FILE_MAX (1 << 30)
#define ARCHIVE_DEPTH_MAX 65536
#define ARCHIVE_FRAMES_MAX (256 << 20)

struct archive {
	/* Set by the caller before each file. */
	bool baseline;
	enum unit folded_unit;
	u64 folded_scale;

	enum unit unit;
	u64 period_ns; /* 0 unless every file has the same */
	bool compared, has_folded, has_annotations, periods_differ;
	size_t nr_files, nr_frames;
	u64 total;
	struct dict strings, frames, stacks;
	VEC(const struct frame *) current; /* the stack being read, from the root */
	struct buf key;
	string_vec notes;
};

/* Takes folded stacks or pprof, gzipped or not. It may change `data`. */
int archive_add_file(struct archive *archive, const char *name, struct buf *data);
void archive_each(struct archive *archive, void (*emit)(void *context, const struct stack *stack),
		  void *context);
void archive_free(struct archive *archive);

/* The rest is for the readers, which record why they fail. */

int folded_read(struct archive *archive, const char *name, struct buf *data);
int pprof_read(struct archive *archive, const char *name, const struct buf *data);
bool pprof_is_likely(const struct buf *data);

int archive_set_unit(struct archive *archive, const char *name, enum unit unit, u64 period_ns);
/* The one copy of a text, up to its first NUL. */
const char *archive_string(struct archive *archive, const void *text, size_t size);
/* The one copy of a frame whose strings are the archive's. */
const struct frame *archive_frame(struct archive *archive, const struct frame *frame);
/* Adds the current stack, and empties it. */
int archive_add_stack(struct archive *archive, const char *comm, u64 value, u64 scale,
		      bool baseline);

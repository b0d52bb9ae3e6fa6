/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/file_timer.h, for each tool that times calls on files. */
#pragma once

#include "bpf/lib/shared/file_timer.h"
#include "common/run/tool.h"
#include "common/trace/file_calls.h"

/* A tool's state starts with this. */
struct file_timer {
	struct file_timer_config config;
	u32 calls; /* enum file_calls */
	const char *type;
	bool full_paths;
	struct buf path;
};

struct slow_file_row {
	struct slow_file_event event;
	const char *op, *path, *shown;
	char letter[2];
};

#define FILE_TIMER_COST \
	"runs at the start and end of every system call on the host, and times those on descriptors."
#define FILE_TIMER_ALIASES(suffix)                                              \
	(const char *const[])                                                   \
	{                                                                       \
		"ext4" suffix, "xfs" suffix, "btrfs" suffix, "nfs" suffix, NULL \
	}
#define FILE_TIMER_OPT_TYPE \
	OPT_TEXT('t', "type", "FS", struct file_timer, type, "only this kind of filesystem")
#define FILE_TIMER_OPTS_SLOW                                                    \
	OPT_THRESHOLD('m', "min", "MS", struct file_timer, config.min_ns, "ms", \
		      "only calls that take this long (10); 0 shows all"),      \
		OPT_FLAG('F', "full-path", struct file_timer, full_paths,       \
			 "the file's path, not only its name")

/* The JSON keys of a slow call. */
#define SLOW_FILE_KEYS                                                                            \
	COLUMN(struct slow_file_row, op, COL_STRING, "op", NULL, 0),                              \
		COLUMN(struct slow_file_row, event.bytes, COL_UINT, "bytes", NULL, 0),            \
		COLUMN(struct slow_file_row, event.offset, COL_UINT, "offset_bytes", NULL, 0),    \
		COLUMN(struct slow_file_row, event.latency, COL_UINT, "latency_ns", NULL, 0),     \
		COLUMN(struct slow_file_row, event.filesystem, COL_CHARS, "filesystem", NULL, 0), \
		COLUMN(struct slow_file_row, path, COL_STRING, "path", NULL, 0),                  \
		COLUMNS_ERROR(struct slow_file_row, event.error)

/* fsslower's object, which also serves fileslower. */
extern const struct bpf_image fsslower_image;
extern const struct positional slow_file_positionals[];

const char *file_op_name(u32 op);
/* Settles the filesystem, from -t or from the name that the tool was run by. */
int file_timer_prepare(struct job *job);
int file_timer_configure(struct job *job);
int file_timer_begin(struct job *job);
void slow_file_event(struct job *job, const void *data, size_t size);
int file_timer_release(struct job *job);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/fs/file_timer.h, for each tool that times calls on files. */
#pragma once

#include "bpf/abi/file_timer.h"
#include "common/run/tool.h"
#include "tools/fs/lib/unseen_io.h"
#include "tools/lib/async_io.h"
#include "tools/lib/file_syscalls.h"

struct file_timer {
	struct file_timer_config config;
	struct async_io async;
	struct unseen_io unseen;
	u32 calls;		/* enum file_syscalls */
	const char *filesystem; /* the only kind to trace, or NULL */
	bool full_paths;
	struct buf path;
};

DECLARE_PART(file_timer, struct file_timer);

#define FILE_TIMER_PARTS(type, member)                                            \
	PARTS(PART(file_timer, type, member), PART(async_io, type, member.async), \
	      PART(unseen_io, type, member.unseen))

struct slow_file_row {
	struct slow_file_event event;
	const char *op, *path, *shown, *via;
	char letter[2];
};

#define FILE_TIMER_COST \
	"runs at the start and end of every system call on the host, and times those on file descriptors."
#define FILE_TIMER_ALIASES(suffix)                                              \
	(const char *const[])                                                   \
	{                                                                       \
		"ext4" suffix, "xfs" suffix, "btrfs" suffix, "nfs" suffix, NULL \
	}
#define FILE_TIMER_OPT_TYPE(type, member) \
	OPT_TEXT('t', "type", "FS", type, member.filesystem, "only this kind of filesystem")
#define FILE_TIMER_OPTS_SLOW(type, member)                                 \
	OPT_THRESHOLD('m', "min", "MS", type, member.config.min_ns, "ms",  \
		      "only calls that take this long (10); 0 shows all"), \
		OPT_FLAG('F', "full-path", type, member.full_paths,        \
			 "the file's path, not only its name")

/* The JSON keys of a slow call. */
#define SLOW_FILE_KEYS                                                                            \
	COLUMN(struct slow_file_row, op, COL_STRING, "op", NULL, 0, IN_NAME(" ")),                \
		COLUMN(struct slow_file_row, event.bytes, COL_UINT, "bytes", NULL, 0),            \
		COLUMN(struct slow_file_row, event.offset, COL_UINT, "offset_bytes", NULL, 0),    \
		COLUMN(struct slow_file_row, event.latency, COL_UINT, "latency_ns", NULL, 0,      \
		       UNTIL_TIME),                                                               \
		COLUMN(struct slow_file_row, event.filesystem, COL_CHARS, "filesystem", NULL, 0), \
		COLUMN(struct slow_file_row, path, COL_STRING, "path", NULL, 0, IN_NAME(" ")),    \
		COLUMNS_ERROR(struct slow_file_row, event.error),                                 \
		COLUMN_VIA(struct slow_file_row, via),                                            \
		COLUMN(struct slow_file_row, event.is_upper_bound, COL_BOOL, "upper_bound", NULL, \
		       0)

/* fsslower's object, which also serves fileslower. */
extern const struct object_image fsslower_image;
extern const struct positional slow_file_positionals[];

const char *file_op_name(u32 op);
void slow_file_event(struct job *job, const void *data, size_t size);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the survey keeps of each filesystem, from one reading to the next. */
#pragma once

#include "common/sys/space.h"
#include "tools/proc/lib/survey.h"

struct open_file {
	u64 bytes, bytes_before;
	u32 reading;
	bool deleted;
	char *path;
	const struct surveyed_process *holder;
};

struct filesystem {
	struct space_query query;
	u32 reading, rank; /* when it was last seen mounted, and how apt its `mount` is */
	const char *mount;
	u64 mount_pid;
	const char *read_only_mount; /* in the scope */
	u64 read_only_mount_pid;
	bool is_local, is_overlay, is_on_disk, in_scope;
	bool is_read_only, has_writable_mount, was_stopped;
	struct filesystem *upper; /* of an overlay: where its files really are */
	struct space before;
	u64 asked_at, span_ns, retry_at;
	struct dict files; /* by inode */
	const struct surveyed_process *latest_writer, *writer;
	u64 writers;
};

static inline struct filesystem *filesystem_of(const struct survey *survey, u32 device)
{
	return dict_get(&survey->filesystems, &device, sizeof(device));
}

static inline u64 open_file_growth(const struct open_file *file)
{
	return file->bytes_before == UNKNOWN ? 0 : counter_rise(file->bytes_before, file->bytes);
}

/*
 * The file that grew most, if that explains the growth; else a large deleted one; else the largest.
 * Forgets those that have been closed, and sets the use's `deleted_bytes`.
 */
const struct open_file *survey_choose_file(struct survey *survey, struct filesystem *filesystem,
					   struct limit_use *use, u64 grown);

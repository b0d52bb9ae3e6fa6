/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/request.h, for each tool that follows block I/O. */
#pragma once

#include "bpf/lib/shared/request.h"
#include "common/run/tool.h"
#include "common/sys/mounts.h"
#include "common/trace/block.h"

/* A tool's state starts with this, and sets the switches of `config` that it needs. */
struct requests {
	struct request_config config;
	const char *only_disk;
	struct block_names names;
	struct mounts mounts;
	struct buf inner_path, path;
};

/* A struct io_event, decoded. */
struct io_row {
	struct io_event event;
	char letter[2], pattern[2], partition[DISK_NAME_SIZE + 16], flags[BLOCK_FLAGS_SIZE];
	const char *op, *cgroup, *path, *writeback;
	struct block_error error;
};

#define REQUESTS_OPT_DISK \
	OPT_TEXT('d', "disk", "NAME", struct requests, only_disk, "only this disk or partition")
#define REQUESTS_SUBJECT "block requests"
#define REQUESTS_IF_EMPTY \
	"the page cache serves most reads, and buffered writes reach the disk up to half a minute later"

#define IO_ROW_PLACE                                                                \
	COLUMN(struct io_row, event.disk, COL_CHARS, NULL, "DISK", -9),             \
		COLUMN(struct io_row, letter, COL_CHARS, NULL, "T", -1),            \
		COLUMN(struct io_row, event.sector, COL_UINT, NULL, "SECTOR", -10), \
		COLUMN(struct io_row, event.bytes, COL_UINT, NULL, "BYTES", -7)

/* What ends the line of an I/O that failed or is writeback, and all its JSON keys. */
#define IO_ROW_REST                                                                       \
	COLUMN(struct io_row, error.remark, COL_STRING, NULL, "", 0),                     \
		COLUMN(struct io_row, writeback, COL_STRING, NULL, "", 0),                \
		COLUMN(struct io_row, event.disk, COL_CHARS, "disk", NULL, 0),            \
		COLUMN(struct io_row, partition, COL_CHARS, "partition", NULL, 0),        \
		COLUMN(struct io_row, op, COL_STRING, "op", NULL, 0),                     \
		COLUMN(struct io_row, flags, COL_CHARS, "flags", NULL, 0),                \
		COLUMN(struct io_row, event.sector, COL_UINT, "sector", NULL, 0),         \
		COLUMN(struct io_row, event.bytes, COL_UINT, "bytes", NULL, 0),           \
		COLUMN(struct io_row, event.latency, COL_UINT, "latency_ns", NULL, 0),    \
		COLUMN(struct io_row, event.queued, COL_UINT, "queue_ns", NULL, 0),       \
		COLUMN(struct io_row, event.sequential, COL_BOOL, "sequential", NULL, 0), \
		COLUMNS_ERROR(struct io_row, error.number),                               \
		COLUMN(struct io_row, error.status, COL_STRING, "status", NULL, 0),       \
		COLUMN(struct io_row, cgroup, COL_STRING, "cgroup", NULL, 0),             \
		COLUMN(struct io_row, event.writeback, COL_BOOL, "writeback", NULL, 0),   \
		COLUMN(struct io_row, path, COL_STRING, "path", "", 0)

int requests_prepare(struct job *job);
int requests_configure(struct job *job);
/* Notes the errors, and the requests that never completed. */
int requests_conclude(struct job *job);
int requests_release(struct job *job);

/* Gives an owner that has no name one: "[writeback]" or "[unknown]". */
void io_name_owner(char comm[COMM_SIZE], bool writeback);
/* The row's path lasts until the next call. */
void io_row_read(struct job *job, const struct io_event *event, struct io_row *row);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/disk/request.h, for each tool that follows block I/O. */
#pragma once

#include "bpf/abi/request.h"
#include "common/run/tool.h"
#include "common/sys/mounts.h"
#include "tools/disk/lib/block.h"

#define IO_RETRIED_SIZE 32

/* A disk that retried requests, or has some that had not completed at the end. */
struct troubled_disk {
	char name[DISK_NAME_SIZE];
	u64 retries;
	u64 in_flight, oldest_ns;
	u64 stuck; /* in flight since before the trace, in which the disk completed nothing */
};

/* A tool sets the switches of `config` that it needs, at the latest when preparing. */
struct requests {
	struct request_config config;
	const char *only_disk;
	struct block_names names;
	struct mounts mounts;
	struct buf inner_path, path;
	struct dict first_stats; /* /proc/diskstats before the trace */
	u64 began;
	struct dict troubled_disks; /* by name, from the emit_unfinished stage on */
};

DECLARE_PART(requests, struct requests);

/* A struct io_event, decoded. */
struct io_row {
	struct io_event event;
	char letter[2], pattern[2], partition[DISK_NAME_SIZE + 16], flags[BLOCK_FLAGS_SIZE];
	char retried[IO_RETRIED_SIZE];
	const char *op, *cgroup, *path, *writeback;
	struct block_error error;
};

#define REQUESTS_OPT_DISK(type, member) \
	OPT_TEXT('d', "disk", "NAME", type, member.only_disk, "only this disk or partition")
#define REQUESTS_SUBJECT "block requests"
#define REQUESTS_IF_EMPTY \
	"the page cache serves most reads, and buffered writes reach the disk up to half a minute later"

#define IO_ROW_POSITION                                                             \
	COLUMN(struct io_row, event.disk, COL_CHARS, NULL, "DISK", -9),             \
		COLUMN(struct io_row, letter, COL_CHARS, NULL, "T", -1),            \
		COLUMN(struct io_row, event.sector, COL_UINT, NULL, "SECTOR", -10), \
		COLUMN(struct io_row, event.bytes, COL_UINT, NULL, "BYTES", -7)

/* What ends the line of an I/O that failed, was retried or is writeback, and all its JSON keys. */
#define IO_ROW_REST                                                                                \
	COLUMN(struct io_row, error.remark, COL_STRING, NULL, "", 0),                              \
		COLUMN(struct io_row, retried, COL_CHARS, NULL, "", 0),                            \
		COLUMN(struct io_row, writeback, COL_STRING, NULL, "", 0),                         \
		COLUMN(struct io_row, event.disk, COL_CHARS, "disk", NULL, 0, IN_NAME(" ")),       \
		COLUMN(struct io_row, partition, COL_CHARS, "partition", NULL, 0),                 \
		COLUMN(struct io_row, op, COL_STRING, "op", NULL, 0, IN_NAME(" ")),                \
		COLUMN(struct io_row, flags, COL_CHARS, "flags", NULL, 0),                         \
		COLUMN(struct io_row, event.sector, COL_UINT, "sector", NULL, 0),                  \
		COLUMN(struct io_row, event.bytes, COL_UINT, "bytes", NULL, 0),                    \
		COLUMN(struct io_row, event.latency, COL_UINT, "latency_ns", NULL, 0, UNTIL_TIME), \
		COLUMN(struct io_row, event.queued, COL_UINT, "queue_ns", NULL, 0),                \
		COLUMN(struct io_row, event.sequential, COL_BOOL, "sequential", NULL, 0),          \
		COLUMNS_ERROR(struct io_row, error.number),                                        \
		COLUMN(struct io_row, error.status, COL_STRING, "status", NULL, 0),                \
		COLUMN(struct io_row, cgroup, COL_STRING, "cgroup", NULL, 0),                      \
		COLUMN(struct io_row, event.writeback, COL_BOOL, "writeback", NULL, 0),            \
		COLUMN(struct io_row, path, COL_STRING, "path", "", 0),                            \
		COLUMN(struct io_row, event.retries, COL_UINT, "retries", NULL, 0)

/* Two of the part's stages. This counts the requests in flight, and finds the troubled disks. */
int requests_emit_unfinished(struct job *job);
/* Notes the errors and retries, and what could not be seen. */
int requests_conclude(struct job *job);

/* Gives an owner that has no name one: "[writeback]" or "[unknown]". */
void io_name_owner(char comm[COMM_SIZE], bool writeback);
/* A row's remark: "2 retries", or nothing. */
void io_say_retries(char remark[IO_RETRIED_SIZE], u64 retries);
/* The row's path lasts until the next call. */
void io_row_read(struct job *job, const struct io_event *event, struct io_row *row);

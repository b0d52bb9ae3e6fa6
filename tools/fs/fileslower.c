// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/fs/lib/file_timer.h"

struct state {
	struct file_timer timer;
};

static const struct opt opts[] = {
	FILE_TIMER_OPTS_SLOW(struct state, timer),
	OPT_FLAG('a', "all-files", struct state, timer.config.all_files,
		 "pipes, sockets and devices too"),
	{},
};

static const struct column columns[] = {
	COLUMN_ELAPSED(struct slow_file_row, event.header),
	COLUMN_COMM(struct slow_file_row, event.header),
	COLUMN(struct slow_file_row, event.header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN(struct slow_file_row, letter, COL_CHARS, NULL, "D", -1),
	COLUMN(struct slow_file_row, event.bytes, COL_UINT, NULL, "BYTES", -8),
	COLUMN(struct slow_file_row, event.latency, COL_UINT, NULL, "LAT(ms)", 7,
	       SCALED(NS_PER_MS, 2)),
	COLUMN(struct slow_file_row, shown, COL_STRING, NULL, "FILENAME", 0),
	COLUMN(struct slow_file_row, event.error, COL_ERROR, NULL, "", 0),
	SLOW_FILE_KEYS,
	{},
};

static const struct example examples[] = {
	{ "", "reads and writes that take 10 ms or more" },
	{ "-F -p 812 1", "one process's over 1 ms, with their paths" },
	{},
};

const struct tool fileslower_tool = {
	.name = "fileslower",
	.summary = "slow reads and writes of files",
	.cost = FILE_TIMER_COST,
	.subject = "slow reads or writes",
	.if_empty = "try a lower threshold, such as 1",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &fsslower_image,
	.opts = opts,
	.positionals = slow_file_positionals,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .timer.config.min_ns = 10 * NS_PER_MS,
				     .timer.calls = FILE_READS | FILE_WRITES },
	.parts = FILE_TIMER_PARTS(struct state, timer),
	.event = slow_file_event,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/file_timer.h"

static const struct opt opts[] = {
	FILE_TIMER_OPTS_SLOW,
	OPT_FLAG('a', "all-files", struct file_timer, config.all_files,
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
	.if_empty = "try a lower threshold, such as 1; " FILE_CALLS_MISS,
	.examples = examples,
	.shape = &event_shape,
	.bpf = &fsslower_image,
	.opts = opts,
	.positionals = slow_file_positionals,
	.columns = columns,
	.state_size = sizeof(struct file_timer),
	.defaults = &(struct file_timer){ .config.min_ns = 10 * NS_PER_MS,
					  .calls = FILE_READS | FILE_WRITES },
	.stages = { .configure = file_timer_configure, .release = file_timer_release },
	.event = slow_file_event,
};

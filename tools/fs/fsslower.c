// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/fs/lib/file_timer.h"

struct state {
	struct file_timer timer;
};

static const struct opt opts[] = {
	FILE_TIMER_OPT_TYPE(struct state, timer),
	FILE_TIMER_OPTS_SLOW(struct state, timer),
	OPT_ALIAS('d', NULL, "duration"),
	OPT_ALIAS('j', NULL, "csv"),
	OPT_ALIAS('c', NULL, "csv"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct slow_file_row, event.header),
	COLUMN_COMM(struct slow_file_row, event.header),
	COLUMN_PID(struct slow_file_row, event.header),
	COLUMN(struct slow_file_row, letter, COL_CHARS, NULL, "T", -1),
	COLUMN(struct slow_file_row, event.bytes, COL_UINT, NULL, "BYTES", -8),
	COLUMN(struct slow_file_row, event.offset, COL_UINT, NULL, "OFF_KB", -8, SCALED(1024, 0)),
	COLUMN(struct slow_file_row, event.latency, COL_UINT, NULL, "LAT(ms)", 7,
	       SCALED(NS_PER_MS, 2)),
	COLUMN(struct slow_file_row, shown, COL_STRING, NULL, "FILENAME", 0),
	COLUMN(struct slow_file_row, event.error, COL_ERROR, NULL, "", 0),
	SLOW_FILE_KEYS,
	{},
};

static const struct example examples[] = {
	{ "", "reads, writes, opens and fsyncs over 10 ms" },
	{ "-F --unit postgresql 1", "a service's over 1 ms, with their paths" },
	{ "--count-by filesystem,op,path", "which files are slow most often" },
	{},
};

const struct tool fsslower_tool = {
	.name = "fsslower",
	.aliases = FILE_TIMER_ALIASES("slower"),
	.summary = "slow reads, writes, opens and fsyncs, by filesystem",
	.cost = FILE_TIMER_COST,
	.subject = "slow file operations",
	.if_empty = "try a lower threshold, such as 1",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &fsslower_image,
	.opts = opts,
	.positionals = slow_file_positionals,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .timer.config.min_ns = 10 * NS_PER_MS,
				     .timer.calls =
					     FILE_READS | FILE_WRITES | FILE_OPENS | FILE_FSYNCS },
	.parts = FILE_TIMER_PARTS(struct state, timer),
	.event = slow_file_event,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* How near each limit is. lib/survey.h does the reading; this is how it is shown. */
#include "tools/proc/lib/survey.h"

#define TEXT_ROWS 20

struct state {
	struct survey survey;
	struct opt_number rows;
};

static const struct opt opts[] = {
	OPT_NUMBER('r', "rows", "N", struct state, rows, UINT_MAX,
		   "keep the first N rows, or with 0 all (20 in text, else all)"),
	{},
};

#define TEXT(member, key) COLUMN(struct limit_use, member, COL_STRING, key, NULL, 0)
#define NUMBER(member, key, ...) \
	COLUMN(struct limit_use, member, COL_UINT, key, NULL, 0, __VA_ARGS__)

static const struct column columns[] = {
	COLUMN(struct limit_use, resource, COL_STRING, "resource", "RESOURCE", -13),
	COLUMN(struct limit_use, used_text, COL_STRING, NULL, "USED", 10),
	COLUMN(struct limit_use, limit_text, COL_STRING, NULL, "LIMIT", 10),
	NUMBER(used, "used", LEVEL),
	NUMBER(limit, "limit", LEVEL),
	TEXT(unit, "unit"),
	COLUMN(struct limit_use, percent, COL_REAL, "used_percent", "USE%", 6, LEVEL),
	COLUMN(struct limit_use, hits, COL_UINT, "hits", "HITS", 6, SUM),
	COLUMN(struct limit_use, total_hits, COL_UINT, "total_hits", "EVER", 7, LEVEL),
	COLUMN(struct limit_use, process.pid, COL_UINT, "pid", "PID", 7),
	COLUMN(struct limit_use, process.comm, COL_STRING, "comm", "COMM", -15),
	COLUMN(struct limit_use, whose, COL_STRING, NULL, "WHOSE", 0),
	TEXT(cgroup, "cgroup"),
	TEXT(process.cgroup, "process_cgroup"),
	COLUMN(struct limit_use, in_scope, COL_BOOL, "in_scope", NULL, 0),
	TEXT(setting, "setting"),
	TEXT(value, "value"),
	NUMBER(reclaimable, "reclaimable", LEVEL),
	NUMBER(growth, "growth_per_second", LEVEL),
	NUMBER(left_ns, "left_ns", LEVEL),
	NUMBER(stalled_ns, "stalled_ns", SUM),
	NUMBER(io_stalled_ns, "io_stalled_ns", SUM),
	NUMBER(refaults, "refaults", SUM),
	NUMBER(swap_ins, "swap_ins", SUM),
	NUMBER(evictions, "evictions", SUM),
	NUMBER(kills, "oom_kills", SUM),
	NUMBER(users, "users", LEVEL),
	NUMBER(dependent.pid, "user_pid"),
	TEXT(dependent.comm, "user_comm"),
	TEXT(dependent.cgroup, "user_cgroup"),
	NUMBER(uid, "uid"),
	TEXT(disk, "disk"),
	NUMBER(netns, "netns"),
	TEXT(address, "address"),
	NUMBER(port, "port"),
	NUMBER(time_wait, "time_wait", LEVEL),
	TEXT(mount, "mount"),
	NUMBER(mount_pid, "mount_pid"),
	TEXT(path, "path"),
	NUMBER(file_bytes, "file_bytes", LEVEL),
	NUMBER(file_growth, "file_growth_per_second", LEVEL),
	COLUMN(struct limit_use, deleted, COL_BOOL, "deleted", NULL, 0),
	NUMBER(deleted_bytes, "deleted_bytes", LEVEL),
	{},
};

static const struct example examples[] = {
	{ "", "the limits that are nearest, over one second" },
	{ "--unit nginx -r 0", "all that apply to one service" },
	{ "-T 10", "a table every ten seconds" },
	{},
};

static int prepare(struct job *job)
{
	const struct state *state = job->state;

	job_limit_rows(job, TEXT_ROWS, state->rows);
	if (!job->parent)
		job_default_duration(job, NS_PER_SEC);
	return 0;
}

const struct tool limits_tool = {
	.name = "limits",
	.summary = "how near each service is to each of its limits, and how often it hit them",
	.cost = "traces nothing. Each report reads some files for each process, descriptor and cgroup.",
	.subject = "limits",
	.if_empty = "none could be read",
	.examples = examples,
	.shape = &table_shape,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(survey, struct state, survey)),
	.stages = { .prepare = prepare },
	.row_size = sizeof(struct limit_use),
};

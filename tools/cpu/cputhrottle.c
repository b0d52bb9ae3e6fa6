// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/cputhrottle.h"
#include "common/run/tool.h"

#define ROWS_MAX 65536
#define RECENT_PERIODS 64

struct state {
	cgroup_mount_vec mounts;
	struct dict rows; /* by the two cgroups' ids */
};

struct row {
	const char *cgroup, *limited_by;
	struct limit limit;
	u64 periods, stalls, total, max;
	double percent;
	/* The latest period that is counted, and a bit for it and each before it. */
	u64 newest, counted;
};

BPF_IMAGE(cputhrottle);

#define MS(decimals) SCALED(NS_PER_MS, decimals)

static const struct column columns[] = {
	COLUMN(struct row, limit.quota, COL_UINT, "quota_ns", "QUOTA(ms)", 9, LEVEL, MS(1)),
	COLUMN(struct row, limit.period, COL_UINT, "period_ns", "PERIOD(ms)", 10, LEVEL, MS(1)),
	COLUMN(struct row, periods, COL_UINT, "throttled_periods", "HIT", 6, SUM),
	COLUMN(struct row, percent, COL_REAL, "throttled_percent", "HIT%", 6, LEVEL),
	COLUMN(struct row, stalls, COL_UINT, "stalls", "STALLS", 7, SUM),
	COLUMN(struct row, total, COL_UINT, "throttled_ns", "TOTAL(ms)", 10, SUM, MS(1)),
	COLUMN(struct row, max, COL_UINT, "max_ns", "MAX(ms)", 8, LEVEL, MS(1)),
	COLUMN(struct row, cgroup, COL_STRING, "cgroup", "CGROUP", -24),
	COLUMN(struct row, limited_by, COL_STRING, "limited_by", "LIMITED BY", 0),
	{},
};

static const struct example examples[] = {
	{ "", "one table, at Ctrl-C" },
	{ "-T 5", "one every five seconds" },
	{ "-p 812 10 1", "whether a quota holds this process back, and whose" },
	{},
};

static int configure(struct job *job)
{
	const struct kernel *kernel = job_kernel(job);
	struct state *state = job->state;
	struct cputhrottle_config config;
	const struct cgroup_mount *mount;

	if (!kernel_has_field(kernel, "cfs_bandwidth", "period_timer"))
		return fail(EOPNOTSUPP,
			    "this kernel has no CPU quotas: it lacks CONFIG_CFS_BANDWIDTH");
	cgroup_mounts_read(&state->mounts);
	mount = cgroup_mount_for(&state->mounts, "cpu");
	if (!mount)
		return fail(ENOENT,
			    "cputhrottle needs cgroup v2, or v1's cpu hierarchy, to be mounted");
	config.hierarchy = job_name_cgroups(job, mount);
	if (kernel_has_field(kernel, "task_struct", "throttled"))
		object_resize(&job->object, MAP_recent_stops, 1);
	else
		object_enable_available(&job->object, PROGS_wakeup, kernel);
	return object_configure(&job->object, &config);
}

/* Threads stall together, so each period must count once. It is numbered by when it ended. */
static void count_periods(struct row *row, const struct stall *stall)
{
	u64 period = stall->limit.period, last = stall->end / period;
	u64 spanned = (stall->end - stall->start + period - 1) / period;

	if (period != row->limit.period)
		row->newest = row->counted = 0;
	if (last > row->newest) {
		u64 ahead = last - row->newest;

		row->counted = ahead < RECENT_PERIODS ? row->counted << ahead : 0;
		if (spanned > RECENT_PERIODS && ahead > RECENT_PERIODS)
			row->periods += MIN(spanned, ahead) - RECENT_PERIODS;
		row->newest = last;
	}
	for (u64 age = row->newest - last; spanned && age < RECENT_PERIODS; spanned--, age++) {
		row->periods += !(row->counted >> age & 1);
		row->counted |= 1ULL << age;
	}
}

static void event(struct job *job, const void *data, size_t size)
{
	struct state *state = job->state;
	const struct stall *stall = data;
	u64 key[] = { stall->cgroup, stall->limit.cgroup }, length = stall->end - stall->start;
	struct row *row = dict_get(&state->rows, key, sizeof(key));

	if (!row && dict_len(&state->rows) == ROWS_MAX) {
		job_lose(job, LOSS_MAP_FULL, 1);
		return;
	}
	if (!row) {
		row = dict_put(&state->rows, key, sizeof(key), sizeof(*row));
		row->cgroup = cgroup_name(&job->cgroups, stall->cgroup);
		row->limited_by = cgroup_name(&job->cgroups, stall->limit.cgroup);
	}
	if (stall->refilled && stall->limit.period)
		count_periods(row, stall);
	row->limit = stall->limit;
	row->stalls++;
	row->total += length;
	row->max = MAX(row->max, length);
}

static int report(struct job *job)
{
	struct state *state = job->state;
	struct row *row;

	dict_for_each(row, &state->rows) {
		double share = (double)(row->periods * row->limit.period) / (double)job->span_ns;

		row->percent = MIN(100 * share, 100.0);
		job_add_row(job, row, row->total);
	}
	dict_free(&state->rows);
	return 0;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	dict_free(&state->rows);
	cgroup_mounts_free(&state->mounts);
	return 0;
}

const struct tool cputhrottle_tool = {
	.name = "cputhrottle",
	.summary = "which cgroups hit a CPU quota, for how long, and whose quota it is",
	.cost = "a few loads at each context switch. Before Linux 6.18, as much as runqlat for threads that have a quota.",
	.subject = "throttled threads",
	.if_empty =
		"none used up a CPU quota after the trace began; runqlat shows waits for a busy CPU",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &cputhrottle_image,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .configure = configure, .report = report, .release = release },
	.event = event,
	.row_size = sizeof(struct row),
	.buffer_size = 1 << 20,
};

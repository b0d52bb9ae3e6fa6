// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>
#include <math.h>

#include "bpf/abi/threadtime.h"
#include "common/run/tool.h"
#include "common/sys/host.h"
#include "tools/lib/syscalls.h"

#define TEXT_ROWS 20

struct state {
	struct threadtime_config config;
	struct opt_number rows;
	bool per_process;
};

struct row {
	struct threadtime_key key;
	struct time_split split;
	const char *cgroup;
	u64 wall_ns, permille[ACTIVITIES];
};

BPF_IMAGE(threadtime);

static const struct syscall_kind calls[] = {
	{ SYSCALL_ON_FD,
	  "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 sendfile sendfile64 splice copy_file_range fsync fdatasync syncfs sync_file_range fallocate ftruncate getdents64 close" },
	{ SYSCALL_ON_PATH,
	  "open openat openat2 creat stat lstat newfstatat statx unlink unlinkat rename renameat renameat2 mkdir mkdirat rmdir truncate sync msync io_submit" },
	{ SYSCALL_ON_SOCKET,
	  "accept accept4 connect recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg socketcall epoll_wait epoll_pwait epoll_pwait2" },
	{ SYSCALL_POLL, "poll ppoll ppoll_time64" },
	{ SYSCALL_SELECT, "select _newselect pselect6 pselect6_time64" },
	{ SYSCALL_FUTEX, "futex futex_time64" },
	{ SYSCALL_FCNTL, "fcntl fcntl64" },
	{ SYSCALL_LOCK, "flock" },
	{ SYSCALL_AIO_WAIT, "io_getevents io_pgetevents" },
	{ SYSCALL_IO_URING, "io_uring_enter" },
	{},
};

static const struct opt opts[] = {
	OPT_FLAG('L', "tids", struct state, config.per_thread,
		 "a row for each thread, not each process"),
	OPT_FLAG(0, "cgroups", struct state, config.per_cgroup, "a row for each cgroup"),
	OPT_NUMBER('r', "rows", "N", struct state, rows, UINT_MAX,
		   "keep the first N rows, or with 0 all (20 in text, else all)"),
	{},
};

#define COLUMN_ACTIVITY(activity, key, title)                                           \
	COLUMN(struct row, split.totals.ns[activity], COL_UINT, key, NULL, 0, SUM),     \
		COLUMN(struct row, permille[activity], COL_UINT, NULL, title, 6, LEVEL, \
		       SCALED(10, 1))

#define COLUMN_MAX(activity, key) \
	COLUMN(struct row, split.max_ns[activity], COL_UINT, key, NULL, 0, LEVEL)

static const struct column columns[] = {
	COLUMN(struct row, key.pid, COL_UINT, "pid", "PID", -7,
	       SPLIT_IF(struct state, per_process)),
	COLUMN(struct row, key.tid, COL_UINT, "tid", "TID", -7,
	       SPLIT_IF(struct state, config.per_thread)),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "COMM", -16,
	       SPLIT_IF(struct state, per_process)),
	COLUMN(struct row, split.threads, COL_UINT, "threads", "THREADS", 7, LEVEL),
	COLUMN(struct row, wall_ns, COL_UINT, "wall_ns", "WALL(s)", 9, SUM, SCALED(NS_PER_SEC, 2)),
	COLUMN_ACTIVITY(ON_CPU, "cpu_ns", "CPU%"),
	COLUMN_ACTIVITY(RUNNABLE, "runqueue_ns", "RUNQ%"),
	COLUMN_ACTIVITY(THROTTLED, "throttled_ns", "THROT%"),
	COLUMN_ACTIVITY(ON_DISK, "disk_ns", "DISK%"),
	COLUMN_ACTIVITY(ON_LOCK, "lock_ns", "LOCK%"),
	COLUMN_ACTIVITY(ON_NETWORK, "network_ns", "NET%"),
	COLUMN_ACTIVITY(ASLEEP, "sleep_ns", "SLEEP%"),
	COLUMN_ACTIVITY(ON_MEMORY, "memory_ns", "MEM%"),
	COLUMN_MAX(ON_CPU, "max_cpu_ns"),
	COLUMN_MAX(RUNNABLE, "max_runqueue_ns"),
	COLUMN_MAX(THROTTLED, "max_throttled_ns"),
	COLUMN_MAX(ON_DISK, "max_disk_ns"),
	COLUMN_MAX(ON_LOCK, "max_lock_ns"),
	COLUMN_MAX(ON_MEMORY, "max_memory_ns"),
	COLUMN(struct row, split.busiest_tid, COL_UINT, "busiest_tid", NULL, 0, LEVEL),
	COLUMN(struct row, split.nice_cpu_ns, COL_UINT, "nice_cpu_ns", NULL, 0, SUM),
	COLUMN(struct row, split.nice_runqueue_ns, COL_UINT, "nice_runqueue_ns", NULL, 0, SUM),
	COLUMN(struct row, split.confined_ns, COL_UINT, "confined_ns", NULL, 0, SUM),
	COLUMN(struct row, split.confined_tid, COL_UINT, "confined_tid", NULL, 0, LEVEL),
	COLUMN(struct row, split.totals.runs, COL_UINT, "runs", NULL, 0, SUM),
	COLUMN(struct row, split.totals.lock_waits, COL_UINT, "lock_waits", NULL, 0, SUM),
	COLUMN(struct row, split.totals.unmatched_ns, COL_UINT, "unmatched_ns", NULL, 0, SUM),
	COLUMN(struct row, split.blocked_ns, COL_UINT, "blocked_ns", NULL, 0, LEVEL),
	COLUMN(struct row, split.blocked_tid, COL_UINT, "blocked_tid", NULL, 0, LEVEL),
	COLUMN(struct row, cgroup, COL_STRING, "cgroup", "CGROUP", 0,
	       SHOWN_IF(struct state, config.per_cgroup)),
	{},
};

static const struct example examples[] = {
	{ "--duration 10", "the busiest processes" },
	{ "-L -p 812 5", "each thread of one, every 5 seconds" },
	{ "--cgroups --duration 10", "by service or container" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	state->per_process = !state->config.per_cgroup;
	job_limit_rows(job, TEXT_ROWS, state->rows);
	return state->config.per_cgroup && state->config.per_thread
		       ? fail(EUSAGE, "choose one of -L and --cgroups")
		       : 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	u32_vec cpus = {};

	host_online_cpus(&cpus);
	state->config.online_cpus = cpus.len;
	vec_free(&cpus);
	job_skip_self(job);
	state->config.hierarchy = job_name_cgroups(job, scope_hierarchy(job_scope(job), "cpu"));
	object_enable_available(&job->object, PROGS_lock, job_kernel(job));
	return object_select_syscalls(&job->object, calls)
		       ?: object_configure(&job->object, &state->config);
}

static int visit_threads(struct job *job)
{
	return (int)MIN(object_iterate(&job->object, PROG_visit_required, NULL, NULL), 0);
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *described)
{
	struct row *row = described;
	u64 *ns = row->split.totals.ns;

	*row = (struct row){ *(const struct threadtime_key *)key,
			     *(const struct time_split *)value };
	row->cgroup = job_cgroup_name(job, row->key.cgroup);
	for (int activity = 0; activity < ACTIVITIES; activity++)
		row->wall_ns += ns[activity];
	ns[ASLEEP] += ns[ON_MEMORY];
	for (int activity = 0; activity < ACTIVITIES; activity++)
		row->permille[activity] =
			((unsigned __int128)ns[activity] * 1000 + row->wall_ns / 2) /
			MAX(row->wall_ns, 1);
	if (!row->split.blocked_ns)
		row->split.blocked_tid = UNKNOWN;
	row->split.busiest_tid = row->split.busiest_tid ?: UNKNOWN;
	row->split.confined_tid = row->split.confined_tid ?: UNKNOWN;
	/* Most threads idle in one of these two. */
	return row->wall_ns - ns[ON_NETWORK] - ns[ASLEEP] + ns[ON_MEMORY];
}

const struct tool threadtime_tool = {
	.name = "threadtime",
	.summary =
		"how threads' wall time divides: CPU, run queue, quota, disk, lock, network, sleep",
	.cost = "runs on every wakeup and context switch, and visits every thread at each report.",
	.subject = "threads",
	.if_empty = "no task was in the scope",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &threadtime_image,
	.opts = opts,
	.columns = columns,
	.count_key = "runs",
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .begin = visit_threads,
		    .flush = visit_threads },
	.tabulate = tabulate,
	.key_size = sizeof(struct threadtime_key),
	.row_size = sizeof(struct row),
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Names any process's generated code from its /tmp/perf-PID.map. Anyone can write to /tmp, and pids
 * are used again, so a map counts only if its owner and its time fit the process.
 */
#include "common/runtime/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/runtime/perf_map.h"
#include "common/sys/fds.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

/* A file's time lags by up to a tick, and on some filesystems is in whole seconds. */
#define MTIME_LAG_NS (20 * NS_PER_MS)

enum jit_state {
	JIT_NO_MAP,
	JIT_FOREIGN_MAP,
	JIT_HUGE_MAP,
	JIT_NO_FD,
	JIT_MISSED,
	JIT_MAPPED,
	JIT_STATES
};

struct jit {
	struct process process;
	u32 inner_pid, uid;
	int tmp; /* its /tmp, held so that the map can be read once more after it has gone */
	u64 tmp_device, tmp_inode;
	enum jit_state state;
	struct perf_map map;
};

static int open_tmp(const struct jit *jit)
{
	char path[32];
	int root, tmp;

	snprintf(path, sizeof(path), "/proc/%u/root", proc_live_thread(jit->process.id.pid));
	root = open(path, O_PATH | O_CLOEXEC);
	tmp = root < 0 ? -1 : file_open_in_root(root, "/tmp", O_PATH | O_DIRECTORY);
	file_close_if_open(&root);
	if (!process_has_own_pid(&jit->process))
		file_close_if_open(&tmp);
	return tmp;
}

static void jit_open(struct process *process)
{
	struct jit *jit = (struct jit *)process;
	struct proc_status status;
	struct stat tmp;

	jit->tmp = -1;
	if (proc_status(process->id.pid, &status))
		jit->tmp = open_tmp(jit);
	if (jit->tmp < 0 || fstat(jit->tmp, &tmp)) {
		if (fds_exhausted())
			jit->state = JIT_NO_FD;
		else if (process_check_exit(process))
			jit->state = JIT_MISSED;
		return;
	}
	jit->inner_pid = status.inner_pid ?: process->id.pid;
	jit->uid = status.uid;
	jit->tmp_device = tmp.st_dev;
	jit->tmp_inode = tmp.st_ino;
	if (!fd_keep(&jit->tmp))
		file_close_if_open(&jit->tmp);
}

static bool have_one_map(const struct jit *a, const struct jit *b)
{
	return a->inner_pid && a->inner_pid == b->inner_pid && a->tmp_device == b->tmp_device &&
	       a->tmp_inode == b->tmp_inode;
}

static void distrust(struct jit *jit)
{
	jit->inner_pid = 0;
	jit->state = JIT_FOREIGN_MAP;
}

/* The two may write the same file. */
static void jit_meet(struct process *process, struct process *later)
{
	struct jit *jit = (struct jit *)process, *newcomer = (struct jit *)later;

	if (process->id.pid != later->id.pid && !have_one_map(jit, newcomer))
		return;
	if (process_check_exit(process)) {
		process->successor_started = process->successor_started ?: process_start(later);
	} else if (have_one_map(jit, newcomer)) {
		/* Two pid namespaces share a /tmp. */
		distrust(jit);
		distrust(newcomer);
	}
}

/* The latest that the file can have been written, by our boot clock. */
static s64 written_by(const struct stat *status)
{
	u64 boot = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
	u64 lag = MTIME_LAG_NS + (status->st_mtim.tv_nsec ? 0 : NS_PER_SEC);

	return (s64)(timespec_ns(status->st_mtim) + lag - boot);
}

static void read_map(struct jit *jit, int fd)
{
	const struct process *process = &jit->process;
	struct stat status;
	s64 latest;

	if (fstat(fd, &status))
		return;
	latest = written_by(&status);
	if (process->successor_started && latest >= (s64)process->successor_started) {
		/* What was read before still holds. */
		if (jit->state != JIT_MAPPED)
			jit->state = JIT_FOREIGN_MAP;
	} else if ((status.st_uid && status.st_uid != jit->uid) ||
		   latest < (s64)process_start(process)) {
		/* Anyone can write to /tmp, and an earlier process may have left its map. */
		jit->state = JIT_FOREIGN_MAP;
	} else {
		jit->state = perf_map_read(&jit->map, fd, process->has_exited) ? JIT_MAPPED
									       : JIT_HUGE_MAP;
	}
}

static void jit_refresh(struct process *process)
{
	struct jit *jit = (struct jit *)process;
	int reopened = -1, fd;
	char name[32];

	if (!jit->inner_pid)
		return;
	if (jit->tmp < 0)
		reopened = open_tmp(jit);
	snprintf(name, sizeof(name), "perf-%u.map", jit->inner_pid);
	fd = file_open_regular(MAX(jit->tmp, reopened), name, false);
	if (fd >= 0) {
		process_check_exit(process);
		read_map(jit, fd);
	} else if (jit->state == JIT_NO_MAP && (MAX(jit->tmp, reopened) < 0 || fds_exhausted())) {
		jit->state = JIT_NO_FD;
	}
	file_close_if_open(&fd);
	file_close_if_open(&reopened);
}

static const char *jit_find(const struct process *process, u64 address)
{
	const struct jit *jit = (const struct jit *)process;

	return jit->state == JIT_MAPPED ? perf_map_find(&jit->map, address) : NULL;
}

static const char *jit_remedy(const struct process *process)
{
	static const char *const remedies[JIT_STATES] = {
		[JIT_NO_MAP] =
			"have the runtime write /tmp/perf-PID.map: node --perf-basic-prof, jcmd PID Compiler.perfmap, DOTNET_PerfMapEnabled=1",
		[JIT_FOREIGN_MAP] =
			"its /tmp/perf-PID.map belongs to another user, or to another process of that pid, so it was not trusted",
		[JIT_HUGE_MAP] = "its /tmp/perf-PID.map is over 256 MiB or 2 million entries",
		[JIT_NO_FD] = remedy_for_fds,
		[JIT_MISSED] = "the process exited before its /tmp could be opened",
	};
	enum jit_state state = ((const struct jit *)process)->state;
	const char *own = process->code.runtime_remedy;

	if (state == JIT_NO_MAP && own)
		return *own ? own : NULL;
	return remedies[state];
}

static void jit_close(struct process *process)
{
	struct jit *jit = (struct jit *)process;

	file_close_if_open(&jit->tmp);
	perf_map_free(&jit->map);
}

const struct runtime jit_runtime = {
	.process_size = sizeof(struct jit),
	.open = jit_open,
	.meet = jit_meet,
	.refresh = jit_refresh,
	.find = jit_find,
	.remedy = jit_remedy,
	.close = jit_close,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/gethostlatency.h"
#include "bpf/lib/shared/arch.h"
#include "common/base/clock.h"
#include "common/run/probes.h"
#include "common/sys/file.h"
#include "common/sys/libraries.h"
#include "common/trace/instance.h"
#include "common/trace/syscalls.h"

#define LIBCS_MAX 128
#define MISSES_NOTED_MAX 8

struct state {
	struct probes probes;
	const char *libc;
	struct dict familiar;		  /* the roots and inode numbers that have been looked at */
	const struct libc_notice *notice; /* being handled, or NULL */
	u32 last_pid, misses;
	int err;
};

struct row {
	struct lookup_event event;
	const char *host, *function, *remark;
};

BPF_IMAGE(gethostlatency);

static const char *const resolvers[RESOLVERS] = {
	[GETADDRINFO] = "getaddrinfo",		 [GETHOSTBYNAME] = "gethostbyname",
	[GETHOSTBYNAME2] = "gethostbyname2",	 [GETHOSTBYNAME_R] = "gethostbyname_r",
	[GETHOSTBYNAME2_R] = "gethostbyname2_r",
};

static const struct opt opts[] = {
	OPT_TEXT('l', "libc", "PATH", struct state, libc,
		 "probe only this library, or static program, and search for none"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.header),
	COLUMN_PID(struct row, event.header),
	COLUMN_COMM(struct row, event.header),
	COLUMN(struct row, event.latency, COL_UINT, "latency_ns", "LATms", 10,
	       SCALED(NS_PER_MS, 3)),
	COLUMN(struct row, host, COL_STRING, "host", "HOST", 0),
	COLUMN(struct row, remark, COL_STRING, NULL, "", 0),
	COLUMN(struct row, function, COL_STRING, "function", NULL, 0),
	COLUMN(struct row, event.failed, COL_BOOL, "failed", NULL, 0),
	COLUMN(struct row, event.truncated, COL_BOOL, "truncated", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "", "every lookup of a host's name" },
	{ "--container 3f2a", "a container's, through its own libc" },
	{ "--count-by host,failed", "the names that are asked for most" },
	{},
};

static const struct syscall_kind calls[] = { { CALL_MMAP, "mmap mmap2" }, {} };

static int prepare(struct job *job)
{
	templates_register();
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	state->probes.targets.limit = TARGETS_MAX;
	probes_init(job);
	probe_enable(&job->probe, "watch_exec", !state->libc);
	probe_enable(&job->probe, "watch_mmap", !state->libc);
	probe_enable(&job->probe, "list_running", !state->libc);
	return probe_select_syscalls(&job->probe, calls);
}

/* Returns 1 if it is new, and now probed. */
static int probe_file(struct job *job, int fd, const char *path)
{
	struct targets *targets = &((struct state *)job->state)->probes.targets;
	struct binary *binary;
	int err = targets_open_binary(targets, fd, path, &binary);
	size_t count = 0;

	if (err || !binary)
		return err;
	for (u32 i = 0; i < RESOLVERS; i++)
		count += targets_add_function(targets, binary, resolvers[i], i, true);
	err = count ? targets_attach(targets)
		    : fail(ENOEXEC, "it has no getaddrinfo or gethostbyname to probe");
	binary_forget(binary);
	if (!err)
		probes_note(job);
	return err ?: 1;
}

static void adopt_libc(void *context, int fd, const char *path, int root)
{
	struct job *job = context;
	struct state *state = job->state;
	const struct libc_notice *notice = state->notice;
	struct stat status;
	int result;

	if (fd < 0 || fstat(fd, &status))
		return;
	if (dict_len(&state->probes.targets.binaries) == LIBCS_MAX) {
		job_note(job, "no more than %d libcs are probed: narrow the scope", LIBCS_MAX);
		return;
	}
	dict_put(&state->familiar, &(u64){ status.st_ino }, sizeof(u64), 0);
	result = probe_file(job, fd, path);
	if (result < 0 && result != -ENOEXEC && !notice)
		state->err = result;
	else if (result < 0)
		job_note(job, "lookups through %s are missed: %s", path, error_cause());
	else if (result && notice && notice->novelty.inode)
		job_note(
			job,
			"pid %u brought a new libc, %s: any lookup in its first %llu ms was missed",
			notice->header.pid, path,
			(monotonic_ns() - notice->header.time) / NS_PER_MS + 1);
}

/* Those that the task has mapped, and the usual ones under its root. False if it has gone. */
static bool adopt_libcs_of(struct job *job, u32 tid)
{
	struct library_search search = { "c", adopt_libc, job };
	bool is_running = libraries_of_task(&search, tid) >= 0;

	libraries_installed(&search, tid);
	search.name = "/lib/ld-musl-" MUSL_ARCH ".so.1";
	libraries_installed(&search, tid);
	return is_running;
}

static void follow_notice(struct job *job, const struct libc_notice *notice)
{
	const struct novelty *novelty = &notice->novelty;
	u64 key = novelty->root ?: novelty->inode_number;
	struct state *state = job->state;

	/* The threads of a running process come one after another. */
	if (!novelty->inode && notice->header.pid == state->last_pid)
		return;
	state->last_pid = notice->header.pid;
	state->notice = notice;
	if (adopt_libcs_of(job, notice->header.tid) && novelty->root)
		dict_put(&state->familiar, &key, sizeof(key), 0);
	state->notice = NULL;
	if (!novelty->inode || dict_get(&state->familiar, &key, sizeof(key)))
		return;
	if (state->misses++ < MISSES_NOTED_MAX)
		job_note(
			job,
			"the libc of pid %u (%.16s) was out of reach, so its lookups may be missed",
			notice->header.pid, notice->header.comm);
}

static int attach_chosen(struct job *job, const char *path)
{
	int fd = open_regular(AT_FDCWD, path, true);
	int result = fd < 0 ? fail_errno("cannot open %s", path) : probe_file(job, fd, path);

	close_if_open(&fd);
	if (result == -ENOEXEC) {
		char *cause = str_dup(error_cause());

		result = fail(ENOEXEC, "cannot probe %s: %s", path, cause);
		free(cause);
	}
	return MIN(result, 0);
}

/* A command or a later process most likely uses the same libc as we do. */
static int attach(struct job *job)
{
	struct state *state = job->state;

	if (state->libc)
		return attach_chosen(job, state->libc);
	adopt_libcs_of(job, getpid());
	return state->err;
}

static void drain(void *ring)
{
	ring_drain(ring);
}

static int begin(struct job *job)
{
	const struct state *state = job->state;
	long result =
		state->libc ? 0 : probe_iterate(&job->probe, "list_running", drain, &job->events);

	return (int)MIN(result, 0);
}

static void event(struct job *job, const void *data, size_t size)
{
	struct row row;

	if (size == sizeof(struct libc_notice)) {
		follow_notice(job, data);
		return;
	}
	row = (struct row){ .event = *(const struct lookup_event *)data };
	row.host = row.event.has_host ? row.event.host : NULL;
	row.function = resolvers[row.event.resolver];
	row.remark = row.event.truncated ? "[truncated]" : row.event.failed ? "[failed]" : "";
	job_emit(job, &row);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	dict_free(&state->familiar);
	return probes_release(job);
}

const struct tool gethostlatency_tool = {
	.name = "gethostlatency",
	.summary = "how long lookups of host names take",
	.cost = "a few microseconds for each lookup through a probed libc. Without -l it also runs briefly at the end of every system call on the host.",
	.subject = "lookups",
	.if_empty =
		"Go, c-ares and other resolvers of their own bypass libc, and a static program needs -l",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &gethostlatency_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .release = release },
	.event = event,
};

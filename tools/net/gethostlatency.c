// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fcntl.h>
#include <unistd.h>

#include "bpf/abi/arch.h"
#include "bpf/abi/gethostlatency.h"
#include "common/sys/file.h"
#include "common/sys/libraries.h"
#include "tools/lib/probes.h"

struct state {
	struct probes probes;
	const char *libc;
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

static const char *const libcs[] = { "c", "/lib/ld-musl-" MUSL_ARCH ".so.1", NULL };

static const struct opt opts[] = {
	OPT_TEXT('l', "libc", "PATH", struct state, libc,
		 "probe only this library, or static program, and search for none"),
	OPT_FLAG(0, "follow", struct state, probes.follow.is_on,
		 "with -l, also probe what has that path later; without -l, new libcs always are"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.header),
	COLUMN_PID(struct row, event.header),
	COLUMN_COMM(struct row, event.header),
	COLUMN(struct row, event.latency, COL_UINT, "latency_ns", "LATms", 10, SCALED(NS_PER_MS, 3),
	       UNTIL_TIME),
	COLUMN(struct row, host, COL_STRING, "host", "HOST", 0, IN_NAME(" ")),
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

static void add_resolvers(void *job, struct binary *binary)
{
	for (u32 i = 0; i < RESOLVERS; i++)
		attach_points_add_function(&PART_STATE(job, probes)->points, binary, resolvers[i],
					   i, true);
	binary_forget(binary);
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	state->probes.follow.installed = state->libc ? NULL : libcs;
	if (!state->libc || state->probes.follow.is_on)
		probes_follow(job, state->libc ?: "c", add_resolvers);
	return 0;
}

static int probe_file(struct job *job, int fd, const char *path)
{
	struct attach_points *points = &PART_STATE(job, probes)->points;
	size_t before = points->list.len;
	struct binary *binary;
	int err = attach_points_open_binary(points, fd, path, &binary);

	if (err || !binary)
		return err;
	add_resolvers(job, binary);
	return points->list.len > before
		       ? probes_attach(job)
		       : fail(ENOEXEC, "it has no getaddrinfo or gethostbyname to probe");
}

static void probe_installed(void *context, int fd, const char *path, int root)
{
	struct job *job = context;
	int err = probe_file(job, fd, path);

	if (err == -ENOEXEC)
		job_note(job, "each lookup in %s is missed: %s", path, error_cause());
	else if (err)
		((struct state *)job->state)->err = err;
}

static int attach_chosen(struct job *job, const char *path)
{
	int fd = file_open_regular(AT_FDCWD, path, true);
	int result = fd < 0 ? fail_errno("cannot open %s", path) : probe_file(job, fd, path);

	file_close_if_open(&fd);
	if (result == -ENOEXEC) {
		char *cause = str_dup(error_cause());

		result = fail(ENOEXEC, "cannot probe %s: %s", path, cause);
		free(cause);
	}
	return result == -ENOENT && PART_STATE(job, probes)->follow.is_on ? 0 : result;
}

/* A command or a later process most likely uses one of the host's, which then has no gap. */
static int attach(struct job *job)
{
	struct library_search search = { "c", probe_installed, job };
	struct state *state = job->state;

	if (state->libc)
		return attach_chosen(job, state->libc);
	libraries_of_task(&search, getpid());
	for (const char *const *name = libcs; (search.name = *name); name++)
		libraries_installed(&search, getpid());
	return state->err;
}

static void event(struct job *job, const void *data, size_t size)
{
	struct row row = { .event = *(const struct lookup_event *)data };

	row.host = row.event.has_host ? row.event.host : NULL;
	row.function = resolvers[row.event.resolver];
	row.remark = row.event.truncated ? "[truncated]" : row.event.failed ? "[failed]" : "";
	job_emit(job, &row);
}

const struct tool gethostlatency_tool = {
	.name = "gethostlatency",
	.summary = "how long lookups of host names take",
	.cost = "a few microseconds for each lookup through a probed libc. Without -l it also runs briefly at the end of every system call on the host.",
	.subject = "lookups",
	.if_empty =
		"one that began before the trace is not seen; Go, c-ares and other resolvers of their own bypass libc, and a static program needs -l",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &gethostlatency_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults =
		&(const struct state){ .probes = { .finds_own_points = true,
						   .follow = { .file_noun = "libc",
							       .hit_noun = "lookup",
							       .files.only_exported = true } } },
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .configure = configure, .attach = attach },
	.event = event,
};

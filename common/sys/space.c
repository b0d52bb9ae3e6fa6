// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/space.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/sys/proc.h"

#define TIMEOUT_MS 1000
#define TIMEOUTS_MAX 3
#define RUNNABLE_WAITS_MAX 10

static struct space measure(const char *path, u32 mount_id)
{
	int fd = open(path, O_PATH | O_NOFOLLOW);
	struct space space = {};
	struct statx place;
	struct statfs sizes;

	if (fd < 0)
		return (struct space){ errno };
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &place))
		space.error = errno;
	else if ((place.stx_mask & STATX_MNT_ID) && place.stx_mnt_id != mount_id)
		space.error = ENOENT;
	else if (fstatfs(fd, &sizes))
		space.error = errno ?: EIO;
	else
		space = (struct space){ 0,
					sizes.f_blocks * sizes.f_frsize,
					(sizes.f_blocks - MIN(sizes.f_bfree, sizes.f_blocks)) *
						sizes.f_frsize,
					sizes.f_bavail * sizes.f_frsize,
					sizes.f_files,
					MIN(sizes.f_ffree, sizes.f_files) };
	close(fd);
	return space;
}

static void __attribute__((noreturn))
serve(int answers, struct space_query *const *queries, size_t count)
{
	/* If it does hang, it must keep no BPF program attached and no pipe open. */
	dup2(answers, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (size_t i = 0; i < count; i++) {
		const struct space_query *query = queries[i];
		struct space space = { ENOENT };

		for (u32 at = 0; space.error && at < query->nr_places; at++)
			space = measure(query->places[at].path, query->places[at].mount_id);
		if (write(STDIN_FILENO, &space, sizeof(space)) < 0)
			break;
	}
	_exit(0);
}

/* On a loaded host, a child that is slow may only be waiting for a CPU. */
static bool receive(int answers, int child, struct space *space)
{
	struct pollfd ready = { answers, POLLIN };
	struct proc_status status;

	for (int waits = 0; poll(&ready, 1, TIMEOUT_MS) <= 0; waits++)
		if (waits == RUNNABLE_WAITS_MAX || !proc_status(child, &status) ||
		    status.state != 'R')
			break;
	return poll(&ready, 1, 0) > 0 && read(answers, space, sizeof(*space)) == sizeof(*space);
}

/* Returns how many it got through, the last of which may have timed out. */
static size_t ask_child(struct space_query *const *queries, size_t count)
{
	int ends[2], child;
	size_t done = 0;

	if (pipe2(ends, O_CLOEXEC))
		return 0;
	child = fork();
	if (!child)
		serve(ends[1], queries, count);
	close(ends[1]);
	while (child > 0 && done < count && receive(ends[0], child, &queries[done]->answer))
		done++;
	close(ends[0]);
	if (child < 0)
		return 0;
	if (done == count) {
		waitpid(child, NULL, 0);
		return done;
	}
	/* One that hangs may not even die, so it is not waited for. */
	kill(child, SIGKILL);
	queries[done]->answer = (struct space){ ETIMEDOUT };
	return done + 1;
}

void space_ask(struct space_query *const *queries, size_t count)
{
	size_t done = 0;

	for (size_t i = 0; i < count; i++)
		queries[i]->answer = (struct space){ ECANCELED };
	for (int children = 0; done < count && children < TIMEOUTS_MAX; children++)
		done += ask_child(queries + done, count - done);
}

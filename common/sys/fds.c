// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/fds.h"

#include <fcntl.h>
#include <unistd.h>

#define SPARE 12
#define NEEDED_FOR_A_FILE 4

/* Like the table of file descriptors itself, these belong to the process. */
static int spare[SPARE], nr_spare, first_kept;

static int take(int *fds, int wanted)
{
	int count = 0;

	while (count < wanted && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;
	return count;
}

static void close_all(const int *fds, int count)
{
	while (count)
		close(fds[--count]);
}

void fds_reserve(void)
{
	nr_spare = take(spare, SPARE);
	first_kept = nr_spare ? spare[nr_spare - 1] + 1 : 0;
}

void fds_release(void)
{
	close_all(spare, nr_spare);
	nr_spare = 0;
}

bool fd_keep(int *fd)
{
	int moved;

	if (*fd < 0 || *fd >= first_kept)
		return true;
	moved = fcntl(*fd, F_DUPFD_CLOEXEC, first_kept);
	if (moved < 0)
		return false;
	close(*fd);
	*fd = moved;
	return true;
}

bool fds_exhausted(void)
{
	int fds[NEEDED_FOR_A_FILE], count = take(fds, NEEDED_FOR_A_FILE);

	close_all(fds, count);
	return count < NEEDED_FOR_A_FILE;
}

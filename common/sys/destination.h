/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The file that --output names. Root writes it, perhaps in a directory that others control, so no
 * symlink of theirs is followed, and an existing regular file is replaced, never written into.
 */
#pragma once

#include <sys/types.h>

#include "common/base/base.h"

struct destination {
	int directory;
	char *name;	 /* in the directory; NULL unless a new file waits for it */
	char *temporary; /* the name that it has meanwhile, where it cannot do without */
};

/*
 * Returns a file descriptor: of a new file with this mode, or of the device or FIFO that is there.
 */
int destination_open(struct destination *destination, const char *path, mode_t mode);
/*
 * Opens a directory by the same rules. One that is missing is made, for its owner alone; or without
 * `creates`, the result is the directory in which it would be.
 */
int destination_open_directory(const char *path, bool creates);
/* Gives the new file its name, in one step. It sets errno, and records no message. */
int destination_publish(struct destination *destination, int fd);
/* Discards a new file that was not published. */
void destination_close(struct destination *destination);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The file that --output names. Root writes it, perhaps in a folder that others control, so no
 * link of theirs is followed, and an existing regular file is replaced, never written into.
 */
#pragma once

#include <sys/types.h>

#include "common/base/base.h"

struct destination {
	int folder;
	char *name;	 /* in the folder; NULL unless a new file waits for it */
	char *temporary; /* the name that it has meanwhile, where it cannot do without */
};

/* Returns a descriptor: of a new file with this mode, or of the device or FIFO that is there. */
int destination_open(struct destination *destination, const char *path, mode_t mode);
/* Gives the new file its name, in one step. It sets errno, and records no message. */
int destination_publish(struct destination *destination, int fd);
/* Discards a new file that was not published. */
void destination_close(struct destination *destination);

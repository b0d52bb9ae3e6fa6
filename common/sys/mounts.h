/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What is mounted in our own mount namespace. */
#pragma once

#include "common/base/buf.h"
#include "common/base/vec.h"

struct mount {
	u32 device;	  /* as the kernel packs it */
	const char *root; /* the folder of the filesystem that is mounted */
	const char *path, *type, *options;
};

struct mounts {
	VEC(struct mount) list;
	char *text;
	u64 read_at;
};

#define KERNEL_DEVICE(major, minor) ((u32)(major) << 20 | (u32)(minor))
#define KERNEL_MAJOR(device) ((device) >> 20)
#define KERNEL_MINOR(device) ((device)&0xfffff)

void mounts_read(struct mounts *mounts);
/* The mount that a path without links lies on, or NULL. */
const struct mount *mounts_containing(const struct mounts *mounts, const char *path);
/*
 * Sets `out` to where a path within a filesystem appears here, or if nowhere to "[8:1]/path". It
 * reads the mounts again when it meets a new device, at most once a second.
 */
const char *mounts_locate(struct mounts *mounts, u32 device, const char *inner, struct buf *out);
void mounts_free(struct mounts *mounts);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What is mounted in a mount namespace. */
#pragma once

#include "common/base/buf.h"
#include "common/base/vec.h"

struct mount {
	u32 device;	  /* as the kernel packs it */
	const char *root; /* the directory of the filesystem that is mounted */
	const char *path, *type, *options;
	u32 id;
	bool is_read_only; /* this mount; `options` are its filesystem's */
};

struct mounts {
	VEC(struct mount) list;
	char *text;
	u64 read_at;
};

#define KERNEL_DEVICE(major, minor) ((u32)(major) << 20 | (u32)(minor))
#define KERNEL_MAJOR(device) ((device) >> 20)
#define KERNEL_MINOR(device) ((device)&0xfffff)

/* Our own. */
void mounts_read(struct mounts *mounts);
/* Takes over the text of a mountinfo file, which may be NULL. */
void mounts_parse(struct mounts *mounts, char *text);
/* A mount whose mount point is inside this directory, whose path has no symlinks; or NULL. */
const struct mount *mounts_first_below(const struct mounts *mounts, const char *path);
/*
 * Sets `out` to where a path within a filesystem appears here, or if nowhere to "[8:1]/path". It
 * reads the mounts again when they are a second old.
 */
const char *mounts_locate(struct mounts *mounts, u32 device, const char *inner, struct buf *out);
void mounts_free(struct mounts *mounts);

/* Whether a list with commas, such as a mount's options, has this item. */
bool list_has(const char *list, const char *item, size_t length);
#define options_have(options, option) list_has(options, option, strlen(option))

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A cache of where the symlinks in directories' paths lead. Each call takes the absolute path of a
 * file, whose last name is left as it is.
 */
#pragma once

#include "common/base/buf.h"
#include "common/base/dict.h"
#include "common/sys/resolver.h"

struct directories {
	u32 own_namespace; /* of mounts: paths in others cannot be looked up */
	struct dict known; /* by namespace and path */
	struct dict links; /* the names in known paths that have symlinks */
	u64 changes;	   /* to files with those names */
	size_t bytes;
	struct buf key;
	struct resolver resolver;
};

/* The kernel has shown that one path leads to the other. */
void directories_learn(struct directories *directories, u32 namespace, const char *typed,
		       const char *real);
/* This path was unlinked or renamed, and may have been one of the symlinks. */
void directories_see_change(struct directories *directories, const char *path);
/* Sets `real` from what is known, however old. */
bool directories_recall(struct directories *directories, u32 namespace, const char *path,
			struct buf *real);
/* The same, but looks the directory up if that is over a second old. 0 or a negative errno. */
int directories_resolve(struct directories *directories, u32 namespace, const char *path,
			struct buf *real);
void directories_free(struct directories *directories);

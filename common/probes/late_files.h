/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Attach points in files that turn up after the start, and the bounds on them. */
#pragma once

#include "common/probes/rewrites.h"

#define LATE_FILES_MAX 128

/* Set the first three members. Free it before the attach points. */
struct late_files {
	struct attach_points *points;
	bool keeps_places;  /* the tool knows attach points by their index, so retired ones stay
			       listed */
	bool only_exported; /* no debug file is looked for */
	struct dict binaries;
	struct rewrites rewrites; /* of all probed files, also those of the start */
	struct dict examined;	  /* pairs of a file and a wish */
	size_t first, first_name; /* of what the last match added */
};

/* What a probe looks for. */
struct late_wish {
	const char *library;	       /* as in struct probe_spec */
	const struct probe_spec *spec; /* NULL for a tool's own functions */
	u32 spec_index;
	bool with_return;
	bool is_met; /* by some file */
	/* Adds those functions. */
	void (*add)(void *context, struct binary *binary);
	void *context;
};

/*
 * Adds the attach points that the file has for the wish, from files->first on, unless it has been
 * looked at before. -ENOSPC, with the reason, if they would pass a limit. The descriptors stay the
 * caller's.
 */
int late_files_match(struct late_files *files, struct late_wish *wish, int fd, const char *path,
		     int root);
/* Takes back what the last match added, before it is attached. */
void late_files_undo(struct late_files *files);
/* Stops probing some of the oldest that no process in the scope has mapped. False if there is none.
 */
bool late_files_make_room(struct late_files *files);
/* Retires the attach points that have a breakpoint in a rewritten file, and appends its path. */
void late_files_retire_rewritten(struct late_files *files, string_vec *paths);
/* Whether a file with this inode number is probed. */
bool late_files_has_inode(const struct late_files *files, u64 inode);
void late_files_free(struct late_files *files);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells when a file that has breakpoints is written to. */
#pragma once

#include "common/probes/attach_point.h"

struct rewrites {
	int fd; /* readable when one has been; negative if there is no inotify */
	bool is_open;
	struct dict files; /* by their `struct binary *` */
};

/* Watches each file in which these have a breakpoint, if it is not watched yet. */
void rewrites_watch(struct rewrites *rewrites, const struct attach_points *points);
/* Before a file is closed. */
void rewrites_forget(struct rewrites *rewrites, const struct binary *binary);
/* Takes in what has happened. True if any file has been rewritten, and is not forgotten. */
bool rewrites_read(struct rewrites *rewrites);
/* The rewritten file in which this has a breakpoint, or NULL. */
const struct binary *rewrites_find(const struct rewrites *rewrites,
				   const struct attach_point *point);
void rewrites_forget_rewritten(struct rewrites *rewrites);
void rewrites_free(struct rewrites *rewrites);

/* Whether its size or time differs from when it was read. */
bool rewrites_has_changed(const struct binary *binary);

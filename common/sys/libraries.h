/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding the program or library that a short name means, as its process would. */
#pragma once

#include "common/base/base.h"

struct library_search {
	/* A path, or a name: "c", "libssl", "libssl.so.3", "nginx". "" is the program, NULL any
	 * file. */
	const char *name;
	/*
	 * The file descriptors stay the caller's. `root` is the directory that `path` starts from,
	 * or -1.
	 */
	void (*found)(void *context, int fd, const char *path, int root);
	void *context;
};

/* Whether a search for this name would take a file that is mapped under this path. */
bool libraries_name_fits(const char *path, const char *name);
/* A task's root directory, to close; or -1. */
int libraries_open_root(u32 tid);

/* Each of these returns how many files it passed on. */

/* Among the files that a task has mapped to run, even if they are deleted. -1 if it has gone. */
int libraries_of_task(const struct library_search *search, u32 tid);
/* Among a program and what its loader says that it will load. That runs the loader. */
int libraries_of_program(const struct library_search *search, const char *path);
/*
 * In the usual directories for libraries, and then for programs, under a task's root, or with 0
 * ours.
 */
int libraries_installed(const struct library_search *search, u32 tid);

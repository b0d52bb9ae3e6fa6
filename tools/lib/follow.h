/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* --follow, for the part `probes`: watches for files that the scope loads, and probes them. */
#pragma once

#include "bpf/abi/new_files.h"
#include "common/probes/late_files.h"
#include "common/run/tool.h"

struct follow {
	bool is_on;
	/*
	 * A tool that keeps something for each attach point sets this. It prepares those from
	 * `first` on, before they are attached; after a failure they are taken back, and their
	 * places used again.
	 */
	int (*adopt)(struct job *job, size_t first);
	/* What notes call such a file, and what is missed in it, if not "file" and "hit". */
	const char *file_noun, *hit_noun;
	/* Names to look for among what is installed under each task's root, up to a NULL. */
	const char *const *installed;

	VEC(struct late_wish) wishes;
	struct late_files files;
	struct object watcher;
	struct ring notices;
	const struct new_file_notice *notice; /* being handled, or NULL */
	bool has_met_file;		      /* the one that it is about */
	bool found_no_room;		      /* for that or another */
	struct dict roots;		      /* that a process has been looked at in */
	struct dict searched_roots;	      /* for what is installed */
	u64 found_full_at, longest_gap;
	u32 arrivals, failures, rewritten;
};

/* The steps of the part's stages. The wishes are all made before it is configured. */
int follow_configure(struct job *job);
int follow_attach(struct job *job);
int follow_begin(struct job *job);
void follow_tick(struct job *job);
void follow_finish(struct job *job);
void follow_free(struct follow *follow);

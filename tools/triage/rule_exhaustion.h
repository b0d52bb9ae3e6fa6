/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A limit that is used up or nearly so. Files say how full a resource is, and failed system calls
 * say who is hurt; without those, it is whoever depends on it.
 */
#pragma once

#include "tools/triage/rule_limit.h"

/* How a resource's end shows, and its name for people. */
struct resource {
	const char *name, *noun;
	const char *const *errors;
	const char *const *calls; /* NULL for any but a few */
	bool is_own;		  /* each process has one */
	bool is_shared;		  /* with processes that have nothing to do with each other */
};

/* One row, and the failures that it could account for. */
struct exhaustion {
	const struct snapshot *snapshot;
	const struct limits_row *row;
	const struct resource *resource;
	u64 failures;
	const struct syscount_row *worst; /* NULL if there were none */
};

/* `resource` is NULL if these rules do not judge it. */
struct exhaustion exhaustion_of(const struct snapshot *snapshot, const struct limits_row *row);
const char *exhaustion_failure_text(const struct exhaustion *it, struct incident *out);
void exhaustion_begin(const struct exhaustion *it, struct incident *out, enum severity severity,
		      const char *title);
/* The row's process if it is to blame, or else whoever fails or depends on it. Returns a scope. */
const char *exhaustion_blame(const struct exhaustion *it, struct incident *out, bool is_culprit);
void exhaustion_suggest(const struct exhaustion *it, struct incident *out);

/* rule_filesystem.c */
void filesystem_judge_space(const struct exhaustion *it, struct incident *out);
void filesystem_judge_forced(const struct exhaustion *it, struct incident *out);
void filesystem_judge_refusals(const struct snapshot *snapshot, struct incident *out);
int filesystem_refusal_rank(const struct limits_row *row);

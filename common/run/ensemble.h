/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For a tool that works through others: it enlists them in its run, and observes their records. */
#pragma once

#include "common/out/output.h"
#include "common/run/cost.h"
#include "common/run/tool.h"

/*
 * When preparing. The new job goes through each stage before this one. If it fails, it gets a
 * `failure` and the run goes on. `arguments` ends with NULL.
 */
struct job *job_enlist(struct job *job, const struct tool *tool, const char *const *arguments,
		       struct observer observer);

/* The same, by one of the tool's names. */
struct job *job_enlist_named(struct job *job, const struct tool *tool, const char *name,
			     const char *const *arguments, struct observer observer);
/* If the job was dropped, records why as the latest failure, and returns -err. */
int job_recall_failure(const struct job *job, int err);

/* What the user asked of the run. */
struct run_wishes {
	enum format format;
	u64 duration, interval;
};

/* When preparing. Without a command, the run lasts `default_duration` unless the user says. */
int job_lead(struct job *job, u64 default_duration, struct run_wishes *wishes);
/* When preparing: enlisted jobs report this often, unless they report once. */
void job_slice(struct job *job, u64 slice);

/* So far. A leader's run says none of its notes on stderr. */
const struct summary *job_summary(const struct job *job);
void job_write_incident(struct job *job, const struct incident *incident);

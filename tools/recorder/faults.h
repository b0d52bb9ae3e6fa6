/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The faults that the recorder knows of, so that one that lasts gives one snapshot. A fault is a
 * kind of finding with its subject, or a rule of --when. It is over once it has not been seen for a
 * while, and that while doubles each time that it comes back, so one that recurs gives few.
 */
#pragma once

#include "common/out/incident.h"

#define FAULT_HOLD_MIN_NS (30 * NS_PER_SEC)
#define FAULT_HOLD_MAX_NS (3600 * NS_PER_SEC)
#define FAULT_MEMORY_NS (4 * FAULT_HOLD_MAX_NS)
/* For so long, a fault accounts for the lateness of its subject and its victims. */
#define PARTY_HOLD_NS (6 * NS_PER_SEC)
#define FAULTS_MAX 4096

/* A zeroed one knows none. Times are by any one clock, and never 0. */
struct faults {
	struct dict known;   /* struct fault */
	struct dict parties; /* when each service, or kind of shortage, was last in a finding */
	u64 hold_ns;	     /* the first while, if that is longer than the least */
	char own_name[COMM_SIZE]; /* writing a snapshot is no fault, or each could lead to the next
				   */
};

/* True if it is new. */
bool faults_see(struct faults *faults, const char *key, u64 now);
/* Those that began in that time got no snapshot, and are new again from `retry_at`. */
void faults_retry(struct faults *faults, u64 from, u64 to, u64 retry_at);
/* Sees every finding that is worth a snapshot, and returns the first new cause, or NULL. */
const struct finding *faults_see_findings(struct faults *faults, const struct incident *incident,
					  u64 now);
bool finding_is_worth_a_snapshot(const struct finding *finding);
/* Whether it had been going on before that time. */
bool faults_knew(const struct faults *faults, const struct finding *finding, u64 time);
void faults_expire(struct faults *faults, u64 now);
void faults_free(struct faults *faults);

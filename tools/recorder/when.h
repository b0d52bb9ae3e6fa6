/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The rules of --when. */
#pragma once

#include "common/cli/opt.h"

enum when_kind {
	WHEN_RUNQ,
	WHEN_DISK,
	WHEN_REQUEST,
	WHEN_PRESSURE,
	WHEN_PROBE,
	WHEN_KINDS,
};

extern const char *const when_kind_names[WHEN_KINDS];
/* In the order of triage's counters. */
extern const char *const when_resources[3];

struct when {
	enum when_kind kind;
	const char *text; /* as it was given */
	char *subject;	  /* a disk, ports, a resource or a probe; or NULL */
	u32 resource;
	u64 threshold; /* nanoseconds, or a percentage */
	struct job *job;
};

typedef VEC(struct when) when_vec;

#define WHEN_RULES_MAX 8

/* Adds to a when_vec. */
int opt_parse_when(const struct opt *opt, const char *text, void *field);
void when_free(when_vec *rules);

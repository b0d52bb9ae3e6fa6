/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * For testing each rule on both sides of each threshold. A test fills in a snapshot, and changes
 * one value at a time. It writes the numbers out, so that a change to thresholds.h shows.
 */
#pragma once

#include "tests/unit/unit.h"

#include "tools/triage/rule.h"

#define MS NS_PER_MS
#define SEC NS_PER_SEC
/* Of the window, which is ten seconds. */
#define PERCENT (100 * MS)
#define WINDOW .window_ns = 10 * SEC, .syscall_coverage = 1
#define ONE(row)          \
	{                 \
		&(row), 1 \
	}
#define ALL(rows)                      \
	{                              \
		rows, ARRAY_SIZE(rows) \
	}
#define WITHOUT(id) .sources[id].failure = "it needs root"

enum verdict_part {
	SEVERITIES,
	FIRST_FINDING,
	CHECK_LINES,
};

/* The text lasts until the next call. */
const char *verdict(const struct snapshot *snapshot, enum verdict_part part);
void assert_status(const struct snapshot *snapshot, const char *kind, const char *expected);

/* These read the variable `snapshot`. */
#define assert_finds(expected) assert_string_equal(verdict(&snapshot, SEVERITIES), expected)
#define assert_says(expected) assert_string_equal(verdict(&snapshot, FIRST_FINDING), expected)
#define assert_checks(expected) assert_string_equal(verdict(&snapshot, CHECK_LINES), expected)
/* It leaves the variable at the threshold. */
#define assert_edge(variable, threshold, below, from)                               \
	((variable) = (threshold)-1, assert_finds(below), (variable) = (threshold), \
	 assert_finds(from))
#define assert_grades(variable, warning, critical, kind)      \
	(assert_edge(variable, warning, "", "warning " kind), \
	 assert_edge(variable, critical, "warning " kind, "critical " kind))

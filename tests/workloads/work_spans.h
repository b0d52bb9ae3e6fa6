/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A workload's own clock, which tests compare a tool's times with. Spans are summed in memory and
 * written at the end, so they add no system call to what is traced. Without WORK_CLOCK, they are
 * off.
 */
#pragma once

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct span {
	const char *name;
	_Atomic long long sum, max;
};

static const char *spans_path;

static __attribute__((constructor)) void find_spans_path(void)
{
	spans_path = getenv("WORK_CLOCK");
}

static inline long long span_clock(clockid_t clock)
{
	struct timespec now = {};

	if (spans_path)
		clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void span_add(struct span *span, long long ns)
{
	long long max = span->max;

	span->sum += ns;
	while (ns > max && !atomic_compare_exchange_weak(&span->max, &max, ns))
		;
}

/* Adds to the span of this name, which spent() and longest() in checks.jq read. */
#define SPAN(name, ns)                                                                  \
	do {                                                                            \
		static struct span span_                                                \
			__attribute__((used, section("spans"), aligned(8))) = { name }; \
		span_add(&span_, ns);                                                   \
	} while (0)

#define TIMED(name, ...)                                          \
	do {                                                      \
		long long began_ = span_clock(CLOCK_MONOTONIC);   \
		__VA_ARGS__;                                      \
		SPAN(name, span_clock(CLOCK_MONOTONIC) - began_); \
	} while (0)

static inline void write_spans(void)
{
	extern struct span __start_spans[], __stop_spans[];
	FILE *file = spans_path ? fopen(spans_path, "a") : NULL;

	if (!file)
		return;
	for (const struct span *span = __start_spans; span < __stop_spans; span++)
		if (span->sum)
			fprintf(file, "{\"name\": \"%s\", \"sum\": %lld, \"max\": %lld}\n",
				span->name, (long long)span->sum, (long long)span->max);
	fclose(file);
}

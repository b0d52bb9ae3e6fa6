/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Workloads with a known truth, in one program: work NAME [ARGUMENT...] */
#pragma once

#include "tests/workloads/work_spans.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline, used))

struct workload {
	const char *name;
	void (*run)(char **args);
};

/* Each file lists its own: WORKLOADS({ "name", function }, ...); */
#define WORKLOADS(...)                        \
	static const struct workload listed[] \
		__attribute__((used, section("workloads"), aligned(8))) = { __VA_ARGS__ }

static inline long number(const char *text)
{
	return text ? strtol(text, NULL, 0) : 0;
}

#define CHECK(condition)                    \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			exit(99);           \
		}                           \
	} while (0)

/* A signal handler. Unlike SIG_IGN, it lets the signal be delivered. */
static inline void do_nothing(int signal_number)
{
}

long long now_ns(clockid_t clock);
void nap_us(long microseconds);
int next_cpu(const cpu_set_t *allowed, int cpu);
void move_to(pthread_t thread, int cpu);
/* Keeps the process, and threads that it starts, on its first CPU. */
void pin_to_one_cpu(void);
/* Prints "ready", for a test that waits for it, and then sleeps until it is killed. */
void hold(void) __attribute__((noreturn));

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The few names that are most like one that was not found. */
#pragma once

#include "common/base/buf.h"

#define NEAREST_KEPT 4
#define NEAREST_NAME_SIZE 96

/* Set `wanted` in a zeroed one. */
struct nearest {
	const char *wanted;
	struct {
		char name[NEAREST_NAME_SIZE];
		u32 distance;
	} best[NEAREST_KEPT];
	size_t count;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* Appends them with commas between, the nearest first. */
void nearest_write(const struct nearest *nearest, struct buf *out);

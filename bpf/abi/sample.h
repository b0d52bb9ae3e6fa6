/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

/* What tells how many samples were due between two that were taken. */
enum sample_spacing {
	SPACED_BY_CLOCK,
	SPACED_BY_COUNT, /* of a software event */
	SPACED_UNEVENLY, /* nothing does: the period varies, or the interrupt comes late */
};

/* Of one CPU. */
struct last_sample {
	u64 event; /* a CPU that comes back has a new one */
	u64 at;	   /* a time, or the event's count */
	u64 switches;
	u32 tid;
	bool wanted, throttled;
	/* In all: samples in the scope, and skipped ones that may have been. */
	u64 taken, doubtful;
};

struct sampler_config {
	u32 spacing;
};

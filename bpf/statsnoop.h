/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/event.h"
#include "bpf/lib/shared/path.h"

/* Calls by path come first, then those with a folder too, then those by descriptor. */
enum stat_call {
	CALL_STAT = 1,
	CALL_LSTAT,
	CALL_STATFS,
	CALL_NEWFSTATAT,
	CALL_STATX,
	CALL_FSTAT,
	CALL_FSTATFS,
};

struct statsnoop_config {
	bool only_failures, full_paths;
};

struct stat_event {
	struct event_header header;
	s32 error;
	u32 call;
	struct typed_path path;
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/event.h"
#include "bpf/lib/shared/path.h"

struct opensnoop_config {
	u32 flags_wanted;  /* any of these */
	u32 access_wanted; /* a bit for each access mode */
	bool only_failures, full_paths;
};

struct open_event {
	struct event_header header;
	s32 result;
	u32 uid, flags, mode;
	struct typed_path path;
	u32 opened_size, padding;
	/* The typed path follows, then the path of the file opened, then with -c a stack_owner. */
};

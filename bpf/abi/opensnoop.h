/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/path.h"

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
	u32 opened_size;
	u8 via;
	bool is_direct; /* the result is a direct descriptor of io_uring's */
	/* The typed path follows, then with -c a stack_owner, then the path of the file opened. */
};

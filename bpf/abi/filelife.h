/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/path.h"

enum file_change {
	FILE_CREATED,
	FILE_UNLINKED,
	FILE_RENAMED,
	FILE_EXCHANGED,
};

struct file_change_event {
	struct event_header header;
	u32 change, mount_namespace;
	u64 missed_births; /* so far, for lack of room in the ring buffer */
	struct typed_path path;
	/* A rename's new path. For a new file, no typed part and its true path as the directory. */
	struct typed_path other;
};

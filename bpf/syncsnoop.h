/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/event.h"

/* Those from CALL_FSYNC on take a descriptor. */
enum sync_call {
	CALL_SYNC = 1,
	CALL_MSYNC,
	CALL_FSYNC,
	CALL_FDATASYNC,
	CALL_SYNC_FILE_RANGE,
	CALL_SYNCFS,
};

struct sync_event {
	struct event_header header;
	u32 call;
	u32 path_size; /* of the path that follows */
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A call in progress: see bpf/lib/call_in_progress.h. */
#pragma once

#include "bpf/abi/hit.h"

struct call_key {
	u64 owner, frame, id;
};

struct call_in_progress {
	u64 since;
	u64 return_address; /* 0 in the kernel */
	u32 tid;	    /* of a goroutine, the pid */
	bool is_go;
	bool ended_late; /* after the window had closed */
	u64 arguments[CALL_ARGUMENTS];
};

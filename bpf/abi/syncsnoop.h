/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

/* Those from SYSCALL_FSYNC on take a file descriptor. */
enum sync_syscall {
	SYSCALL_SYNC = 1,
	SYSCALL_MSYNC,
	SYSCALL_FSYNC,
	SYSCALL_FDATASYNC,
	SYSCALL_SYNC_FILE_RANGE,
	SYSCALL_SYNCFS,
};

struct sync_event {
	struct event_header header;
	u16 call, via;
	u32 path_size; /* of the path that follows */
};

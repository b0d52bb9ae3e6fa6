/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"

struct state_event {
	struct tcp_event tcp;
	u64 socket;
	u64 duration; /* in the old state; UNKNOWN_NS if its start was not seen */
	u32 from, to;
	s32 error;
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"

struct life_event {
	struct tcp_event tcp;
	u64 tx_bytes, rx_bytes;
	u64 duration; /* UNKNOWN_NS if it is older than the trace */
	s32 error;
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"

struct tcpconnect_config {
	u64 min_ns;
	bool only_failed;
};

struct connect_event {
	struct tcp_event tcp;
	u64 latency; /* UNKNOWN_NS if no handshake was seen */
	u32 uid;
	s32 error; /* among the attempts, not 0 once it has been reported */
};

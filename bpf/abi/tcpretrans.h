/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"

struct tcpretrans_config {
	bool reports_failures; /* the tracepoint fires for them too, with an errno */
};

struct retransmit_event {
	struct tcp_event tcp;
	u32 state, sequence, segments;
	bool is_loss_probe;
};

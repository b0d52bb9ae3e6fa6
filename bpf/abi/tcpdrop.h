/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"
#include "bpf/abi/stack.h"

#define NO_REASON (~0U)

struct tcpdrop_config {
	u32 overflow_reason;	       /* NO_REASON if the kernel has none */
	bool has_reason, has_receiver; /* among kfree_skb's arguments */
	bool with_stack;
};

struct drop_event {
	struct tcp_event tcp;
	struct stack_owner stack;
	u32 reason, state, flags;
	u32 backlog; /* the limit of the queue that overflowed */
	bool inbound, overflow;
};

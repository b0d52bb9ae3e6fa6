/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/hit.h"
#include "bpf/abi/stack.h"

struct funcslower_config {
	u64 min_ns;
	u32 arguments;
};

struct slow_call {
	struct event_header header;
	struct stack_owner owner;
	u64 latency, result;
	u64 arguments[CALL_ARGUMENTS];
	u32 function;
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"

struct accept_event {
	struct event_header header;
	struct flow flow;
	u32 via;
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"

struct tcprtt_config {
	bool by_laddr, by_raddr;
	bool needs_flow;
};

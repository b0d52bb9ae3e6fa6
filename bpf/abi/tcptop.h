/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/socket.h"

struct tcptop_key {
	struct flow flow;
	u32 pid, padding;
	char comm[COMM_SIZE];
};

struct traffic {
	u64 tx_bytes, rx_bytes;
};

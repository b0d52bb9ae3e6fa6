/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

struct exitsnoop_config {
	bool threads, only_failed;
};

struct exit_event {
	struct event_header header;
	u64 age;
	u32 ppid, uid;
	s32 status; /* as from wait() */
	char parent_comm[COMM_SIZE];
};

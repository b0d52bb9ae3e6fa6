/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/load_config.h"
#include "bpf/abi/stack.h"

enum unique_by {
	UNIQUE_BY_PROCESS,
	UNIQUE_BY_CGROUP,
	NOT_UNIQUE,
};

struct capable_config {
	struct cgroup_hierarchy hierarchy;
	enum unique_by unique_by;
	bool unaudited, only_denied;
};

struct capable_event {
	struct event_header header;
	struct stack_owner owner;
	u32 uid, capability;
	bool allowed, has_options, audit, in_setid;
};

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

#define HOST_SIZE 256

enum resolver {
	GETADDRINFO,
	GETHOSTBYNAME,
	GETHOSTBYNAME2,
	GETHOSTBYNAME_R,
	GETHOSTBYNAME2_R,
	RESOLVERS
};

struct lookup_event {
	struct event_header header;
	u64 latency;
	u32 resolver;
	bool failed, has_host, truncated;
	char host[HOST_SIZE + 1];
};

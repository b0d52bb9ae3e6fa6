/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/event.h"

#define HOST_SIZE 256

enum {
	CALL_MMAP = 1
};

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

/* Notices that agree in this are sent at most once a second. */
struct novelty {
	u64 root; /* of a program that starts; 0 for a library that is mapped */
	u64 inode, inode_number;
};

/* A task may have a libc that is not probed yet. Its size tells it from a lookup. */
struct libc_notice {
	struct event_header header;
	struct novelty novelty;
};

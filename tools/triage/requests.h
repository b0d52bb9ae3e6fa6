/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a snapshot holds of requests. They are the whole host's whatever the scope, since the cause
 * of a wait is at the other end of a socket.
 */
#pragma once

#include "bpf/abi/turn.h"
#include "common/base/vec.h"

/* A process that serves or asks. The rest is always the server's. */
struct request_end {
	u32 pid;
	bool serves, in_scope;
	enum transport transport;
	const char *address, *path; /* either may be NULL */
	u64 port, netns;
};

/* As one end saw it. struct turn explains the fields. */
struct slow_request {
	struct request_end end;
	char comm[COMM_SIZE];
	u32 tid;
	u32 connection; /* the client's port or inode */
	u64 asked_at, latency_ns, queue_ns, idle_ns;
	u64 silent_from, silent_to;
	u32 streak;
	enum outcome outcome;
	bool overlapped, streams, before_trace;
};

/* Of all that were answered. One that counts nothing says who is bound to the DNS port. */
struct request_total {
	struct request_end end;
	struct tally tally;
};

struct request_log {
	VEC(struct slow_request) slow;
	VEC(struct request_total) totals;
	bool unix_queues_unseen;
};

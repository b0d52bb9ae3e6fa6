/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What reqlat and reqslower share with their loader. A turn is a request and its answer as a socket
 * shows them: bytes one way, then bytes the other.
 */
#pragma once

#include "bpf/abi/socket.h"

#define DNS_PORT 53
/* A socket that is closed sooner after its last bytes was waiting for no answer. */
#define GAVE_UP_NS (100 * NS_PER_MS)
/* A request that waits this long to be read counts as queued. */
#define QUEUED_NS (2 * NS_PER_MS)
/* So many of a connection's turns may be a TLS handshake or a login. */
#define OPENING_TURNS 2

enum role {
	ROLE_ANY,
	ROLE_SERVER,
	ROLE_CLIENT,
};

enum transport {
	OVER_ANY,
	OVER_TCP,
	OVER_UNIX,
	OVER_DNS,
};

enum send_syscall {
	SEND_BUFFER = 1, /* its third argument is the size */
	SEND_OTHER,
};

enum measure {
	MEASURE_LATENCY,
	MEASURE_QUEUE,
	MEASURE_SERVICE,
};

struct turn_config {
	u64 min_ns;
	u64 tick_ns; /* of a jiffy */
	enum role role;
	enum transport transport;
	enum measure measure;
	u32 skipped_turns;
	/*
	 * For triage: takes TCP's arrivals from the kernel's own timestamps, which saves a hook,
	 * and follows every process of the host, marking those in the scope.
	 */
	bool survey;
};

/* One side's view of what is asked. The address, port and path are always the server's. */
struct service {
	struct address address; /* of a Unix socket, a hash of its path */
	u32 netns;
	u32 pid;
	u16 port;
	u8 role, transport;
	u32 in_scope;
};

struct unix_path {
	u32 length;
	char bytes[UNIX_NAME_SIZE];
};

enum outcome {
	OUTCOME_ANSWERED,
	OUTCOME_ONGOING,
	OUTCOME_UNANSWERED, /* it was closed, or asked again */
};

struct turn {
	struct event_header header; /* names the socket's owner */
	struct service service;
	struct address client;
	u32 client_port; /* of a Unix socket, its inode */
	u32 number;	 /* on its connection, from 1; 0 if that is older than the trace */
	u64 latency_ns, queue_ns;
	u64 idle_ns; /* since the last answer on its connection; 0 if none was seen */
	u64 silent_from, silent_to; /* in a survey: the server's last long pause between answers */
	u32 streak;		    /* how many turns under the minimum came just before */
	u16 parts;		    /* in which the request came */
	u8 outcome;
	bool overlapped, before_trace;
	bool streams; /* its connection has carried bytes that asked or answered nothing */
};

/* Sums over answered turns. */
struct tally {
	u64 count, latency_ns, queue_ns;
	u64 overlapped;
	u64 opening; /* one for each connection that got as far as OPENING_TURNS */
	u64 queued;  /* and not pipelined, on a connection that has had several, mostly queued */
	u64 unanswered;
};

static inline void tally_add(struct tally *into, const struct tally *more)
{
	for (u32 i = 0; i < sizeof(*more) / sizeof(u64); i++)
		((u64 *)into)[i] += ((const u64 *)more)[i];
}

enum turn_state {
	TURN_NONE,
	TURN_OPEN,
	TURN_ANSWERED, /* and not yet reported */
};

/* One end of a connection, or a socket that asks or serves DNS. Times are BPF's. */
struct connection {
	struct turn turn;
	struct tally tally; /* not yet in the table */
	u64 task;	    /* the owner's address; 0 if it was only found among open files */
	u64 asked_at, last_asked_at, read_at, answered_at, last_answered_at;
	u64 listed_at; /* when it was last found among open files */
	union {
		struct {
			u32 received, sent;
			u32 segments_in, segments_out; /* when its rest began */
		} tcp;
		struct {
			u64 socket;
			u64 sent_by, answered_by; /* devices */
			u32 pending;
		} dns;
		bool send_seen; /* of a Unix socket, since its last read */
	};
	u32 last_size, first_size;
	u32 turns, queued_turns;
	u8 state;
	bool wanted, older;
	bool resting;  /* its counters are out of date: see turn_rest.h */
	bool doubtful; /* the open turn may be bytes that need no answer */
	bool tls13, tickets_due, to_last_byte;
	bool resolver; /* it only says who is bound to the DNS port */
};

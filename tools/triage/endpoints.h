/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A snapshot's requests, joined: each server with its clients, and each request with its upstream.
 */
#pragma once

#include "tools/triage/rule.h"

struct wait {
	const struct slow_request *request;
	struct endpoint *endpoint;
	const struct wait *on_behalf_of; /* the request that a client was itself serving */
	bool passed_on;			 /* a server spent it waiting for an upstream */
};

struct side {
	VEC(struct wait *) waits;
	VEC(const struct request_total *) totals;
	struct tally tally;
	bool in_scope; /* one of its processes is */
};

/* An address and port, or a path. Either side is empty if it is on another host. */
struct endpoint {
	const struct request_end *name;
	struct side clients, servers;
	u32 pid; /* of the server that kept its clients waiting longest; 0 if it is not local */
	bool delays_scope; /* the scope waits for it, even through others, or is slow to serve it */
};

struct endpoints {
	struct dict all; /* of struct endpoint */
	struct wait *waits;
};

struct endpoints endpoints_join(const struct snapshot *snapshot);
void endpoints_free(struct endpoints *endpoints);

/* "10.0.0.1:80" or "/run/app.sock". */
const char *endpoint_label(struct incident *out, const struct endpoint *endpoint);
/* The option that keeps reqlat or reqslower to it, with a space before. */
const char *endpoint_filter(struct incident *out, const struct endpoint *endpoint);
/* Makes it the subject, with a process that serves it. Returns as finding_blame() does. */
const char *endpoint_blame(const struct snapshot *snapshot, struct incident *out,
			   const struct endpoint *endpoint, u32 pid);
/* Adds as victims the clients whose requests were slow. */
void endpoint_add_victims(const struct snapshot *snapshot, struct incident *out,
			  const struct endpoint *endpoint, u32 except_pid);

/* Anywhere on the host. Zeroed if threadtime did not see it. */
const struct threadtime_row *process_of(const struct snapshot *snapshot, u32 pid);
/* The process's name, or else that of its thread in some request; or NULL. */
const char *requester_name(const struct snapshot *snapshot, u32 pid);
const char *requester_label(const struct snapshot *snapshot, struct incident *out, u32 pid);

/* rules_upstream.c */
rule_fn slow_upstreams;
/* Some long wait could not be told from a long poll. */
bool upstreams_are_in_doubt(const struct snapshot *snapshot);

static inline u64 read_at(const struct slow_request *request)
{
	return request->asked_at + request->queue_ns;
}

static inline u64 ended_at(const struct slow_request *request)
{
	return request->asked_at + request->latency_ns;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What reqlat and reqslower share: filters, the columns of a service, and unfinished turns. */
#pragma once

#include "bpf/abi/turn.h"
#include "tools/net/lib/tcp.h"

#define TURNS_COST \
	"runs for every packet, and for every read from a socket, on the host. Before Linux 6.3, also briefly at the start of every system call, unless --protocol leaves out unix."
#define TURNS_IF_EMPTY \
	"a request counts once bytes come back, so one-way streams, socket pairs and UDP other than DNS show nothing"
#define TURNS_IF_FULL \
	"a connection that found no room is not timed, and each packet that it sends counts as a loss"

/* A service as a row holds it, in a member named `names`. Its texts last as long as the job. */
struct service_names {
	const char *role, *protocol;
	const char *address, *path; /* either may be NULL */
	const char *endpoint;	    /* for people */
	u64 port, netns;
};

#define COLUMNS_SERVICE(row)                                                              \
	COLUMN(row, names.role, COL_STRING, "role", NULL, 0, IN_NAME(" ")),               \
		COLUMN(row, names.protocol, COL_STRING, "protocol", NULL, 0),             \
		COLUMN(row, names.address, COL_STRING, "address", NULL, 0, IN_NAME(" ")), \
		COLUMN(row, names.port, COL_UINT, "port", NULL, 0, IN_NAME(":")),         \
		COLUMN(row, names.path, COL_STRING, "path", NULL, 0, IN_NAME(" ")),       \
		COLUMN(row, names.netns, COL_UINT, "netns", NULL, 0)

struct turns {
	struct turn_config config;
	struct flow_filter filter;
	/* Gets each turn that is ongoing at the end, and each query whose socket has gone. */
	void (*unfinished)(struct job *job, const struct turn *turn);
	/* If set, gets the ongoing ones instead, and they make no records. */
	void (*ongoing)(void *context, const struct turn *turn);
	void *ongoing_context;
	struct dict tallies;	    /* struct tally by struct service, of the latest report */
	struct dict all_tallies;    /* and of the run */
	struct dict unflushed;	    /* what of that BPF's connections still hold */
	VEC(struct turn) resolvers; /* in a survey: who is bound to the DNS port */
	struct dict texts;
	u64 listed_at, swept_at;
	bool hooks_system_calls, paused;
};

DECLARE_PART(turns, struct turns);

/* reqslower's records. */
struct turn_row {
	struct turn turn;
	struct service_names names;
	const char *client_address, *client;
	u64 client_port, number, queue_ns, service_ns;
	bool ongoing, unanswered;
	const char *remark;
};

/*
 * Detaches from packets, and forgets every connection. A request that waits is found again, as one
 * from before the trace, on resuming or at the end.
 */
int turns_pause(struct job *job);
int turns_resume(struct job *job);

/*
 * For a survey that `has_generations`, after each interval. It leaves in `all_tallies` and
 * `resolvers` what that interval had, and with `with_open` reports the turns that are open now.
 * Without, the quick turns that BPF has not yet summed come with a later interval.
 */
int turns_end_interval(struct job *job, bool with_open);
/* Forgets those, and the texts of all records so far. */
void turns_begin_interval(struct job *job);

struct service_names turns_name(struct job *job, const struct service *service);
/* Lasts as long as the job. */
const char *turns_text(struct job *job, const char *text);
/* Whether the time that a request waits to be read is known. */
bool service_has_queue(const struct service *service);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The turns of one end of a connection, whatever carries them. The includer defines turn_deliver().
 * A TCP socket's lock orders the hooks that come here. The two ends of a Unix socket take turns
 * unless they pipeline, and then their figures are flagged anyway.
 */
#pragma once

#include "bpf/abi/turn.h"
#include "bpf/lib/overflow.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"
#include "bpf/net/socket.h"

/* Bytes that were read, and got no answer before the next came so much later, needed none. */
#define ONE_WAY_NS NS_PER_SEC
/* Bytes that follow an answer so much later were not asked for. */
#define PUSH_NS (100 * NS_PER_MS)
/* A longer pause after a short write starts another message. */
#define PAUSE_NS NS_PER_MS
#define FULL_SEGMENT 1200
#define SIZE_UNKNOWN (~0U)
#define TALLY_BATCH 1024
#define SILENCES 1024

/* Sizes on the wire. */
#define TLS_HELLO_MIN 150
#define TLS_ALERT_MAX 31
#define TLS13_ALERT 24

CONFIG(struct turn_config);
/* By the socket's address, or by dns_key(). */
GROWING_MAP(connections, u64, struct connection, 65536);
TABLE_BY_KEY(struct service, struct tally)

/* Gets each turn that passes the filters. */
static __always_inline void turn_deliver(struct turn *turn);

static __always_inline struct connection *connection_find(u64 key)
{
	return bpf_map_lookup_elem(&connections, &key);
}

/* Replaces any that is there. */
static __always_inline struct connection *connection_create(u64 key)
{
	static const struct connection zero;

	return map_try_store(&connections, &key, &zero, OVERFLOW_OWN) ? connection_find(key) : NULL;
}

static __always_inline bool is_server(const struct connection *connection)
{
	return connection->turn.service.role == ROLE_SERVER;
}

static __always_inline bool service_is_wanted(const struct service *service)
{
	return (!config.role || service->role == config.role) &&
	       (!flow_filter.netns || service->netns == flow_filter.netns) &&
	       port_is_wanted(&flow_filter.rports, service->port);
}

static __always_inline void connection_describe(struct connection *connection,
						const struct flow *flow, enum role role,
						enum transport transport)
{
	struct turn *turn = &connection->turn;
	bool server = role == ROLE_SERVER;

	turn->service.address = server ? flow->laddr : flow->raddr;
	turn->service.port = server ? flow->lport : flow->rport;
	turn->service.netns = flow->netns;
	turn->service.role = role;
	turn->service.transport = transport;
	turn->client = server ? flow->raddr : flow->laddr;
	turn->client_port = server ? flow->rport : flow->lport;
	connection->wanted = service_is_wanted(&turn->service);
}

static __always_inline void connection_own(struct connection *connection, struct task_struct *task)
{
	struct turn *turn = &connection->turn;

	turn->header.pid = task_pid(task);
	turn->header.tid = task_tid(task);
	task_comm(task, turn->header.comm);
	turn->service.in_scope = scope_covers_task(task);
}

GLOBAL int own_by_current(u64 key)
{
	struct connection *connection = connection_find(key);

	if (connection) {
		connection->task = bpf_get_current_task();
		connection_own(connection, current_task());
	}
	return 0;
}

/* The current task uses the socket. */
static __always_inline void connection_used(struct connection *connection, u64 key)
{
	if (connection->task != bpf_get_current_task())
		own_by_current(key);
}

/* A task has it open. One that has used it wins, and then the first in the scope. */
static __always_inline void connection_held(struct connection *connection, struct task_struct *task)
{
	if (!connection->task && !connection->turn.service.in_scope)
		connection_own(connection, task);
}

static __always_inline bool connection_is_shown(const struct connection *connection)
{
	return connection->wanted &&
	       (config.survey || !load_config.scope.narrowed || connection->turn.service.in_scope);
}

/* What the turn is summed under. */
static __always_inline struct service service_key(const struct turn *turn)
{
	struct service key = turn->service;

	if (config.survey) {
		key.pid = turn->header.pid;
		return key;
	}
	key.in_scope = false;
	if (key.role == ROLE_SERVER && key.transport != OVER_UNIX)
		key.address = (struct address){};
	return key;
}

GLOBAL int flush_tally(u64 key)
{
	struct connection *connection = connection_find(key);
	struct service service;
	u64 *from, *to;

	if (!connection || !window.open)
		return 0;
	service = service_key(&connection->turn);
	from = (u64 *)&connection->tally;
	to = (u64 *)table_entry(&service);
	if (!to)
		return 0;
#pragma unroll
	for (u32 i = 0; i < sizeof(struct tally) / sizeof(u64); i++) {
		add_to(&to[i], from[i]);
		from[i] = 0;
	}
	return 0;
}

GLOBAL int deliver_turn(u64 key, u64 now)
{
	struct connection *connection = connection_find(key);

	if (!connection)
		return 0;
	connection->turn.header.time = now;
	turn_deliver(&connection->turn);
	connection->turn.streak = 0;
	return flush_tally(key);
}

static __always_inline u64 time_between(u64 from, u64 to)
{
	return to > from ? to - from : 0;
}

static __always_inline bool turn_counts(const struct connection *connection)
{
	return window.open && connection_is_shown(connection) &&
	       (connection->older || connection->turns > config.skipped_turns);
}

/* When each service last answered anybody. Two that share a slot hide each other's pauses. */
static struct silence {
	u64 last, from, to;
} silences[SILENCES];

static __always_inline void note_answer(struct turn *turn, u64 time)
{
	const struct service *service = &turn->service;
	u32 hash = service->port + service->netns * 61 +
		   (service->transport == OVER_UNIX ? service->address.words[0] : 0);
	struct silence *silence = &silences[at_most(hash % SILENCES, SILENCES - 1)];
	u64 last = silence->last, pause = time_between(last, time);

	/* Seldom, so that CPUs do not fight over the cache line. */
	if (pause >= PAUSE_NS)
		silence->last = time;
	if (pause >= config.min_ns) {
		silence->from = last;
		silence->to = time;
	}
	turn->silent_from = silence->from;
	turn->silent_to = silence->to;
}

/* A quick turn only adds to its connection's tally, which takes no further lookup. */
static __always_inline void turn_report(struct connection *connection, u64 key)
{
	struct tally *tally = &connection->tally;
	struct turn *turn = &connection->turn;
	u64 end = connection->answered_at;

	connection->state = TURN_NONE;
	if (config.survey && is_server(connection))
		note_answer(turn, end);
	if (!turn_counts(connection))
		return;
	turn->outcome = OUTCOME_ANSWERED;
	turn->latency_ns = time_between(connection->asked_at, end);
	turn->queue_ns =
		at_most(time_between(connection->asked_at, connection->read_at), turn->latency_ns);
	tally->count++;
	tally->latency_ns += turn->latency_ns;
	tally->queue_ns += turn->queue_ns;
	tally->overlapped += turn->overlapped;
	tally->opening += turn->number == (u32)OPENING_TURNS + connection->tls13;
	if (turn->queue_ns >= QUEUED_NS && !turn->overlapped &&
	    ++connection->queued_turns * 2 > connection->turns + 1)
		tally->queued++;
	if (turn->latency_ns >= config.min_ns)
		deliver_turn(key, end);
	else if (!(turn->streak++ % TALLY_BATCH))
		flush_tally(key);
}

GLOBAL int report_answered(u64 key)
{
	struct connection *connection = connection_find(key);

	if (connection && connection->state == TURN_ANSWERED)
		turn_report(connection, key);
	return 0;
}

/* No answer will come any more. */
GLOBAL int abandon_turn(u64 key, u64 now)
{
	struct connection *connection = connection_find(key);

	if (!connection || connection->state != TURN_OPEN)
		return report_answered(key);
	connection->state = TURN_NONE;
	if (!turn_counts(connection) || time_between(connection->last_asked_at, now) < GAVE_UP_NS)
		return 0;
	connection->turn.outcome = OUTCOME_UNANSWERED;
	connection->turn.latency_ns = time_between(connection->asked_at, now);
	connection->turn.queue_ns = time_between(connection->asked_at, connection->read_at ?: now);
	connection->tally.unanswered++;
	return connection->turn.latency_ns >= config.min_ns ? deliver_turn(key, now) : 0;
}

static __always_inline void turn_open(struct connection *connection, u64 time)
{
	connection->state = TURN_OPEN;
	connection->asked_at = connection->last_asked_at = time;
	connection->read_at = 0;
	connection->turn.idle_ns = connection->last_answered_at
					   ? time_between(connection->last_answered_at, time) ?: 1
					   : 0;
	connection->doubtful = connection->to_last_byte = false;
	connection->turn.parts = 1;
	connection->turn.overlapped = connection->turn.before_trace = false;
}

static __always_inline void turn_open_next(struct connection *connection, u64 time)
{
	turn_open(connection, time);
	connection->turns++;
	connection->turn.number = connection->older ? 0 : connection->turns;
}

/* For a request that was there before its connection was first seen. */
static __always_inline void turn_open_earlier(struct connection *connection, u64 time)
{
	turn_open_next(connection, time);
	connection->doubtful = connection->turn.before_trace = true;
}

/* A client's Finished, by SHA-256 or SHA-384, with or without a ChangeCipherSpec. */
static __always_inline bool is_tls13_finished(u32 size)
{
	return size == 58 || size == 64 || size == 74 || size == 80;
}

/*
 * A TLS 1.3 client asks as soon as it has finished the handshake, so the server's session tickets
 * look like the answer. That one request is timed to the last bytes that follow it.
 */
static __always_inline void follow_handshake(struct connection *connection, u64 time, u32 size,
					     bool opened)
{
	if (connection->tickets_due) {
		connection->tickets_due = false;
		/* It is the third turn, as in TLS 1.2, whether or not the tickets came first. */
		if (!opened)
			turn_open_next(connection, time);
		connection->to_last_byte = true;
	} else if (opened && connection->turn.number == 1) {
		connection->first_size = size;
	} else if (opened && connection->turn.number == 2 && is_tls13_finished(size) &&
		   connection->first_size >= TLS_HELLO_MIN) {
		connection->tls13 = connection->tickets_due = true;
	}
}

/* Bytes of a request leave a client, or reach a server. */
static __always_inline void turn_asked(struct connection *connection, u64 key, u64 time, u32 size)
{
	u64 pause = time_between(connection->last_asked_at, time);
	bool opens = connection->state != TURN_OPEN;

	if (connection->state == TURN_ANSWERED)
		report_answered(key);
	if (connection->tls13 && size == TLS13_ALERT)
		return;
	if (opens) {
		turn_open_next(connection, time);
	} else if ((connection->doubtful || pause >= ONE_WAY_NS) &&
		   (connection->read_at || !is_server(connection))) {
		turn_open(connection, time);
		connection->turn.streams = true;
	} else {
		connection->turn.parts += connection->turn.parts < 0xffff;
		if (connection->last_size < FULL_SEGMENT && !connection->tickets_due &&
		    (pause >= PAUSE_NS || connection->turn.parts > 2))
			connection->turn.overlapped = true;
	}
	if (!config.survey)
		follow_handshake(connection, time, size, opens);
	connection->last_asked_at = time;
	connection->last_size = size;
}

/* An answer that goes on after a long pause may well be the answer to another request. */
static __always_inline void turn_continued(struct connection *connection, u64 key, u64 time,
					   u32 size)
{
	u64 pause = time_between(connection->last_answered_at, time);

	if (pause >= PUSH_NS && connection->last_answered_at)
		connection->turn.streams = true;
	if (config.survey || connection->turn.overlapped || !connection->turns ||
	    connection->last_size >= FULL_SEGMENT || pause < PAUSE_NS ||
	    pause < connection->turn.latency_ns / 2 || !turn_counts(connection) ||
	    (connection->tls13 && (size == TLS13_ALERT || connection->tickets_due)))
		return;
	connection->turn.overlapped = true;
	connection->tally.overlapped++;
	flush_tally(key);
}

/* Bytes of an answer leave a server, or reach a client. */
static __always_inline void turn_answered(struct connection *connection, u64 key, u64 time,
					  u32 size)
{
	if (connection->state == TURN_OPEN) {
		connection->state = TURN_ANSWERED;
		connection->answered_at = time;
		/* An older client has no owner until it reads. */
		if (!connection->to_last_byte && (connection->task || is_server(connection)))
			turn_report(connection, key);
	} else if (connection->state == TURN_NONE) {
		turn_continued(connection, key, time, size);
	} else if (connection->to_last_byte && size > TLS_ALERT_MAX &&
		   time_between(connection->answered_at, time) < 10 * NS_PER_SEC) {
		connection->answered_at = time;
	}
	connection->last_answered_at = time;
	connection->last_size = size;
}

/* The current task reads from the socket. */
static __always_inline void turn_read(struct connection *connection, u64 key, u64 now)
{
	connection_used(connection, key);
	if (!is_server(connection)) {
		if (connection->state == TURN_ANSWERED && !connection->to_last_byte)
			report_answered(key);
		return;
	}
	/* These came before the last answer left: a pipelined request, or the rest of one. */
	if (connection->state == TURN_NONE && connection->turns && !connection->tls13) {
		turn_open_next(connection, connection->last_asked_at);
		connection->doubtful = connection->turn.overlapped = true;
	}
	if (!connection->read_at)
		connection->read_at = now;
}

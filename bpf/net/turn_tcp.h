/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Turns over TCP. The socket's own counters say what is new, and its timestamps stand in for a hook
 * that did not run: before the trace, before the connection was established, or in a survey.
 */
#pragma once

#include "bpf/net/packet.h"
#include "bpf/net/turn_rest.h"

static __always_inline void tcp_describe(struct connection *connection, const struct sock *sk,
					 enum role role)
{
	struct flow flow = {};

	socket_flow(&flow, sk);
	connection_describe(connection, &flow, role, OVER_TCP);
	connection->tcp.sent = tcp_sent(sk);
	connection->tcp.received = QUEUE_FIELD(sk, copied_seq);
}

/* Whether a request awaits its answer. A server that has bytes unread has one in any case. */
static __always_inline bool tcp_awaits_answer(const struct sock *sk, enum role role)
{
	if (role == ROLE_CLIENT)
		return tcp_last_speaker(sk) > 0;
	return QUEUE_FIELD(sk, rcv_nxt) - QUEUE_FIELD(sk, copied_seq) > tcp_got_fin(sk) ||
	       (tcp_last_speaker(sk) < 0 && !tcp_got_fin(sk));
}

enum adoption {
	ADOPT_IF_WAITING,
	ADOPT_AT_RECEIVE,
	ADOPT_AT_SEND,
};

/* Starts to follow a connection that is older than the trace, or had found no room. */
GLOBAL int tcp_adopt(u64 key, int when)
{
	const struct sock *sk = (void *)key;
	enum role role = tcp_role(sk);
	u64 now = bpf_ktime_get_ns();
	struct connection *connection;

	if (when == ADOPT_IF_WAITING && !tcp_awaits_answer(sk, role))
		return 0;
	connection = connection_create(key);
	if (!connection) {
		if (window.open && when != ADOPT_AT_RECEIVE)
			lose(LOSS_MAP_FULL);
		return 0;
	}
	connection->older = true;
	tcp_describe(connection, sk, role);
	if (when == ADOPT_AT_SEND)
		connection->tcp.sent--;
	if (when != ADOPT_IF_WAITING)
		return 0;
	if (role == ROLE_CLIENT) {
		turn_open_earlier(connection,
				  time_between(age_of_stamp(QUEUE_FIELD(sk, lsndtime)), now));
	} else {
		turn_open_earlier(connection, tcp_arrival_time(sk, now));
		/* When it was read is not known. */
		if (connection->tcp.received == QUEUE_FIELD(sk, rcv_nxt))
			connection->read_at = connection->asked_at;
	}
	connection->tcp.received = QUEUE_FIELD(sk, rcv_nxt);
	return 0;
}

static __always_inline struct connection *tcp_connection(u64 key, enum adoption when)
{
	struct connection *connection = connection_find(key);

	if (connection && config.survey && connection->resting)
		tcp_end_rest(key, false);
	if (connection)
		return connection;
	tcp_adopt(key, when);
	return connection_find(key);
}

static __always_inline void tcp_arrived(struct connection *connection, u64 key, u64 time, u32 end)
{
	u32 size = end - connection->tcp.received;

	connection->tcp.received = end;
	if (is_server(connection))
		turn_asked(connection, key, time, size);
	else
		turn_answered(connection, key, time, size);
}

/* Takes in data that came unseen. A FIN has a sequence number too. */
static __always_inline void tcp_catch_up(struct connection *connection, u64 key, u64 now)
{
	const struct sock *sk = (void *)key;
	u32 end = QUEUE_FIELD(sk, rcv_nxt);
	s32 size = end - connection->tcp.received;

	if (size > 1 || (size == 1 && !tcp_got_fin(sk)))
		tcp_arrived(connection, key, tcp_arrival_time(sk, now), end);
}

GLOBAL int tcp_catch_up_now(u64 key)
{
	struct connection *connection = connection_find(key);

	if (connection)
		tcp_catch_up(connection, key, bpf_ktime_get_ns());
	return 0;
}

GLOBAL int tcp_read(u64 key)
{
	struct connection *connection = tcp_connection(key, ADOPT_AT_RECEIVE);
	u64 now;

	if (!connection || !connection->wanted)
		return 0;
	now = bpf_ktime_get_ns();
	connection_used(connection, key);
	tcp_catch_up(connection, key, now);
	turn_read(connection, key, now);
	tcp_rest_if_hot(connection, key);
	return 0;
}

/* A packet leaves, perhaps in a softirq or through a second device. False if it is not followed. */
GLOBAL int tcp_transmitted(u64 key)
{
	const struct sock *sk = (void *)key;
	struct connection *connection = connection_find(key);
	u32 sent, size;
	u64 now;

	if (!connection)
		return false;
	if (config.survey && connection->resting)
		tcp_end_rest(key, true);
	sent = tcp_sent(sk);
	size = sent - connection->tcp.sent;
	if ((s32)size <= 0 || !connection->wanted)
		return true;
	connection->tcp.sent = sent;
	now = bpf_ktime_get_ns();
	if (is_server(connection)) {
		turn_answered(connection, key, now, size);
		tcp_rest_if_hot(connection, key);
		return true;
	}
	/* The last answer may have come unseen, and be unread. */
	if (connection->state == TURN_OPEN)
		tcp_catch_up_now(key);
	turn_asked(connection, key, now, size);
	return true;
}

/* It was found among open files, without its lock: so only a quiet one is brought up to date. */
GLOBAL int tcp_listed(u64 key)
{
	const struct sock *sk = (void *)key;
	struct connection *connection = connection_find(key);
	u32 state = socket_state(sk);

	if (state != STATE_ESTABLISHED && state != STATE_CLOSE_WAIT && state != STATE_FIN_WAIT2)
		return 0;
	if (!connection)
		return tcp_adopt(key, ADOPT_IF_WAITING);
	if (connection->resting)
		return age_of_stamp(tcp_last_received(sk)) < config.min_ns ? 0 : flush_tally(key) ?: tcp_adopt(key, ADOPT_IF_WAITING);
	return age_of_stamp(tcp_last_received(sk)) > 2 * config.tick_ns ? tcp_catch_up_now(key) : 0;
}

SEC("?tp_btf/tcp_probe")
int BPF_PROG(tcp_arrival, struct sock *sk, struct sk_buff *skb)
{
	u32 length = KREAD((struct sk_buff___queued *)skb, len), end;
	struct connection *connection;
	struct tcp_header header;
	u64 key = address_of(sk);

	if (bpf_probe_read_kernel(&header, sizeof(header), BPF_CORE_READ(skb, data)) ||
	    length <= (header.length >> 4) * 4U)
		return 0;
	connection = tcp_connection(key, ADOPT_AT_RECEIVE);
	end = bpf_ntohl(header.sequence) + length - (header.length >> 4) * 4;
	if (connection && connection->wanted && (s32)(end - connection->tcp.received) > 0)
		tcp_arrived(connection, key, bpf_ktime_get_ns(), end);
	return 0;
}

SEC("?tp_btf/inet_sock_set_state")
int BPF_PROG(tcp_changed, const struct sock *sk, int from, int to)
{
	struct connection *connection;
	u64 key;

	if ((to != STATE_SYN_SENT && to != STATE_ESTABLISHED && to != STATE_CLOSE) ||
	    !changes_tcp(sk))
		return 0;
	key = address_of(sk);
	if (to == STATE_SYN_SENT) {
		if (connection_create(key))
			own_by_current(key);
	} else if (to == STATE_ESTABLISHED) {
		connection = from == STATE_SYN_SENT ? connection_find(key) : NULL;
		connection = connection ?: connection_create(key);
		if (connection)
			tcp_describe(connection, (void *)key,
				     from == STATE_SYN_SENT ? ROLE_CLIENT : ROLE_SERVER);
	} else if ((connection = connection_find(key))) {
		if (connection->wanted && !connection->resting) {
			tcp_catch_up_now(key);
			abandon_turn(key, bpf_ktime_get_ns());
		}
		if (connection->tally.count || connection->tally.unanswered)
			flush_tally(key);
		bpf_map_delete_elem(&connections, &key);
	}
	return 0;
}

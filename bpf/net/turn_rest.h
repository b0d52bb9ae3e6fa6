/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A survey must cost a saturated server next to nothing. So a connection that takes quick turns in
 * quick succession is left alone for a while, in which the hooks return at once. A rest is shorter
 * than any turn that is reported, so each of those is still seen to end. It is timed from TCP's own
 * timestamps, or else from the end of the rest. The quick turns of a rest are estimated.
 */
#pragma once

#include "bpf/net/turn_sock.h"

#define REST_NS (30 * NS_PER_MS)
#define HOT_CYCLE_NS (5 * NS_PER_MS) /* from one answer to the next */
#define HOT_STREAK 8
#define REST_TURNS_MAX 10000
#define RESTS 4096

/* By a hash of the socket. One that is overwritten just ends early. */
static struct rest {
	u32 hash, since;
} rests[RESTS];

static __always_inline bool is_resting(u32 hash)
{
	struct rest *rest = &rests[hash % RESTS];

	return config.survey && hash && rest->hash == hash && age_of_stamp(rest->since) < REST_NS;
}

static __always_inline u64 last_cycle(const struct connection *connection)
{
	return connection->turn.idle_ns + connection->turn.latency_ns;
}

static __always_inline bool is_hot(const struct connection *connection)
{
	return config.survey && connection->state == TURN_NONE &&
	       connection->turn.streak >= HOT_STREAK && connection->turn.idle_ns &&
	       last_cycle(connection) < HOT_CYCLE_NS;
}

static __always_inline void rest_begin(struct connection *connection, u32 hash)
{
	rests[hash % RESTS] = (struct rest){ hash, bpf_jiffies64() };
	connection->resting = true;
}

/* Its turns are taken to be like the last that was seen. */
static __always_inline void rest_end(struct connection *connection, u64 turns)
{
	struct tally *tally = &connection->tally;

	connection->resting = false;
	connection->last_answered_at = connection->turn.idle_ns = 0;
	if (!window.open)
		return;
	tally->count += turns;
	tally->latency_ns += turns * connection->turn.latency_ns;
	tally->queue_ns += turns * connection->turn.queue_ns;
	tally->overlapped += turns * connection->turn.overlapped;
}

static __always_inline bool tcp_is_resting(struct sock *sk)
{
	return config.survey && is_resting(KREAD(sk, __sk_common.skc_hash));
}

static __always_inline void tcp_rest_if_hot(struct connection *connection, u64 key)
{
	const struct sock *sk = (void *)key;

	if (!is_hot(connection))
		return;
	rest_begin(connection, BPF_CORE_READ(sk, __sk_common.skc_hash));
	connection->tcp.segments_in = QUEUE_FIELD(sk, data_segs_in);
	connection->tcp.segments_out = QUEUE_FIELD(sk, data_segs_out);
}

/* At the first read or send after it. */
GLOBAL int tcp_end_rest(u64 key, int sends)
{
	struct connection *connection = connection_find(key);
	const struct sock *sk = (void *)key;
	u64 received_ago, sent_ago;
	u32 in, out;

	if (!connection)
		return 0;
	in = QUEUE_FIELD(sk, data_segs_in) - connection->tcp.segments_in;
	out = QUEUE_FIELD(sk, data_segs_out) - connection->tcp.segments_out;
	rest_end(connection, time_between(1, in < out ? in : out));
	connection->tcp.sent = tcp_sent(sk) - !!sends;
	connection->tcp.received = QUEUE_FIELD(sk, copied_seq);
	received_ago = age_of_stamp(tcp_last_received(sk));
	if (is_server(connection) && sends && received_ago >= REST_NS) {
		turn_open_next(connection, bpf_ktime_get_ns() - received_ago);
		connection->read_at = connection->asked_at;
	} else if (!is_server(connection) && !sends) {
		sent_ago = age_of_stamp(QUEUE_FIELD(sk, lsndtime));
		if (sent_ago >= received_ago + REST_NS)
			turn_open_next(connection, bpf_ktime_get_ns() - sent_ago);
	}
	return 0;
}

static __always_inline u32 unix_hash(u64 key)
{
	return key * 0x9e3779b97f4a7c15 >> 32;
}

/* Once the client has read its answer. Both ends rest together. */
static __always_inline void unix_rest_if_hot(struct connection *client, u64 key, u64 peer)
{
	struct connection *server;

	if (is_server(client) || !is_hot(client))
		return;
	server = connection_find(peer);
	if (!server || server->state != TURN_NONE)
		return;
	rest_begin(client, unix_hash(key));
	rest_begin(server, unix_hash(peer));
}

/* If the server is the first to act, it has had a request since the rest. */
GLOBAL int unix_end_rest(u64 key, u64 now, int server_acts, int sends)
{
	struct connection *connection = connection_find(key);
	u64 end;

	if (!connection || !connection->resting)
		return 0;
	end = at_most(connection->last_answered_at + REST_NS, now);
	rest_end(connection, REST_NS / (last_cycle(connection) + REST_NS / REST_TURNS_MAX));
	if (!server_acts)
		return 0;
	turn_open_next(connection, end);
	connection->read_at = sends ? end : 0;
	return 0;
}

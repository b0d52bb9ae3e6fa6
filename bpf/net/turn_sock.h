/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a TCP socket's own counters and timestamps say of its turns. */
#pragma once

#include "bpf/net/turn.h"

#define TCP_FIELD(sk, field) BPF_CORE_READ((struct tcp_sock *)(sk), field)
#define QUEUE_FIELD(sk, field) BPF_CORE_READ((struct tcp_sock___queues *)(sk), field)
#define BARE_ACK 2 /* the truesize by which the kernel marks one */
/* An ACK that comes later than this after the data answers a keepalive. */
#define DELAYED_ACK_MAX_NS (500 * NS_PER_MS)

static __always_inline u32 tcp_sent(const struct sock *sk)
{
	return TCP_FIELD(sk, bytes_sent) - TCP_FIELD(sk, bytes_retrans);
}

static __always_inline u32 tcp_last_received(const struct sock *sk)
{
	return BPF_CORE_READ((struct inet_connection_sock___queues *)sk, icsk_ack.lrcvtime);
}

static __always_inline bool tcp_got_fin(const struct sock *sk)
{
	return BPF_CORE_READ(sk, __sk_common.skc_flags) >>
		       bpf_core_enum_value(enum sock_flags, SOCK_DONE) &
	       1;
}

static __always_inline u64 age_of_stamp(u32 stamp)
{
	return (u32)(bpf_jiffies64() - stamp) * config.tick_ns;
}

/* Of the last data. The socket's clock is exact, unless a later packet has moved it on. */
static __always_inline u64 tcp_arrival_time(const struct sock *sk, u64 now)
{
	u64 coarse = time_between(age_of_stamp(tcp_last_received(sk)), now);
	u64 exact = QUEUE_FIELD(sk, tcp_clock_cache);

	return exact <= coarse + config.tick_ns && exact + 2 * config.tick_ns >= coarse ? exact
											: coarse;
}

/*
 * 1 if our data came last, -1 if the peer's did, and 0 if that cannot be told. Within one jiffy it
 * goes by the last segment received: after our data, that is a bare ACK.
 */
static __always_inline int tcp_last_speaker(const struct sock *sk)
{
	u32 sent_at = QUEUE_FIELD(sk, lsndtime);
	s32 lead = sent_at - tcp_last_received(sk);
	bool has_sent = TCP_FIELD(sk, bytes_sent), has_received = TCP_FIELD(sk, bytes_received);

	if (!has_sent || !has_received)
		return has_sent - has_received;
	if (lead)
		return lead > 0 ? 1 : -1;
	if (TCP_FIELD(sk, snd_una) != TCP_FIELD(sk, snd_nxt))
		return 1;
	if (QUEUE_FIELD(sk, snd_wl1) != QUEUE_FIELD(sk, rcv_nxt))
		return -1;
	return (u32)(QUEUE_FIELD(sk, rcv_tstamp) - sent_at) * config.tick_ns < DELAYED_ACK_MAX_NS;
}

/* An accepted socket keeps its listener's backlog. If that is 0: only a client counts its SYN. */
static __always_inline enum role tcp_role(const struct sock *sk)
{
	u32 acked = TCP_FIELD(sk, bytes_acked);

	if (BPF_CORE_READ(sk, sk_max_ack_backlog) || !acked ||
	    (TCP_FIELD(sk, snd_una) == TCP_FIELD(sk, write_seq) && acked == tcp_sent(sk)))
		return ROLE_SERVER;
	return ROLE_CLIENT;
}

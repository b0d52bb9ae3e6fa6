/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Facts about a TCP socket. Pointers here may be plain addresses. */
#pragma once

#include "bpf/lib/socket.h"

const volatile struct flow_filter flow_filter SEC(".rodata.flows");

struct payload {
	u64 tx, rx;
};

/* For the argument of inet_sock_set_state, which SCTP and MPTCP report to as well. */
static __always_inline bool changes_tcp(const struct sock *sk)
{
	return KREAD(sk, sk_protocol) == IPPROTO_TCP;
}

/* NULL unless it is TCP. An MPTCP socket stands for its oldest subflow. */
static __always_inline struct sock *socket_of_file(struct file *file)
{
	struct sock *sk = any_socket_of_file(file);

	return sk && socket_protocol(sk) == PROTOCOL_TCP ? sk : NULL;
}

static __always_inline struct sock *visited_socket(struct bpf_iter__task_file *ctx)
{
	return socket_of_file(ctx->file);
}

/* Of a handshake in progress, whose own family field is its listener's. */
static __always_inline void request_flow(struct flow *flow, const struct request_sock *request)
{
	read_flow(flow, (const void *)request, BPF_CORE_READ(request, rsk_ops, family));
	flow->lport = BPF_CORE_READ(request, __req_common.skc_num);
}

/*
 * The listener of a socket that is changing from LISTEN to SYN_RECV. It is still a byte copy of
 * that listener, so a list that was empty there points back into it.
 */
static __always_inline struct sock *socket_parent(const struct sock *child)
{
	struct list_head *head = BPF_CORE_READ((struct tcp_sock *)child, tsorted_sent_queue.next);

	return (struct sock *)CONTAINER(head, struct tcp_sock, tsorted_sent_queue);
}

/* Bytes sent and received, each once. The kernel counts sequence numbers, and so SYN and FIN. */
static __always_inline struct payload socket_payload(const struct sock *sk, u32 state)
{
	const struct tcp_sock *tcp = (const void *)sk;
	u32 next = BPF_CORE_READ(tcp, snd_nxt);
	u64 tx = BPF_CORE_READ(tcp, bytes_acked) + (u32)(next - BPF_CORE_READ(tcp, snd_una));
	u64 rx = BPF_CORE_READ(tcp, bytes_received);
	u64 got_fin = 1ULL << bpf_core_enum_value(enum sock_flags, SOCK_DONE);

	if (tx && state_follows_own_fin(state) && next == BPF_CORE_READ(tcp, write_seq))
		tx--;
	/*
	 * Only the side that connected counts its SYN. The other has its listener's backlog; if
	 * that is 0, the counters of data tell, which alone would be too high after a local drop.
	 */
	if (tx && !BPF_CORE_READ(sk, sk_max_ack_backlog) &&
	    tx != BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans))
		tx--;
	if (rx && BPF_CORE_READ(sk, __sk_common.skc_flags) & got_fin)
		rx--;
	return (struct payload){ tx, rx };
}

static __always_inline bool port_is_wanted(const volatile struct port_set *set, u32 port)
{
	return !set->given || set->bits[at_most(port / 8, PORTS / 8 - 1)] >> port % 8 & 1;
}

static __always_inline bool address_is_wanted(const volatile struct address_choice *choice,
					      const struct address *address)
{
	u32 difference = 0;

	if (!choice->given)
		return true;
	for (int i = 0; i < 4; i++)
		difference |= choice->address.words[i] ^ address->words[i];
	return !difference;
}

static __always_inline bool flow_is_wanted(const struct flow *flow)
{
	return (!flow_filter.family || flow->family == flow_filter.family) &&
	       (!flow_filter.netns || flow->netns == flow_filter.netns) &&
	       port_is_wanted(&flow_filter.lports, flow->lport) &&
	       port_is_wanted(&flow_filter.rports, flow->rport) &&
	       address_is_wanted(&flow_filter.laddr, &flow->laddr) &&
	       address_is_wanted(&flow_filter.raddr, &flow->raddr);
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Facts about a TCP socket. Pointers here may be plain addresses. */
#pragma once

#include "bpf/lib/file.h"
#include "bpf/lib/shared/socket.h"

#include <bpf/bpf_endian.h>

const volatile struct flow_filter flow_filter SEC(".rodata.flows");

struct payload {
	u64 tx, rx;
};

static __always_inline u32 socket_state(const struct sock *sk)
{
	return BPF_CORE_READ(sk, __sk_common.skc_state);
}

static __always_inline bool socket_is_tcp(const struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_protocol) == IPPROTO_TCP &&
	       BPF_CORE_READ(sk, sk_type) == SOCK_STREAM;
}

/* For the argument of inet_sock_set_state, which SCTP and MPTCP report to as well. */
static __always_inline bool changes_tcp(const struct sock *sk)
{
	return KREAD(sk, sk_protocol) == IPPROTO_TCP;
}

/* NULL unless it is TCP. An MPTCP socket stands for its first subflow. */
static __always_inline struct sock *socket_of_file(struct file *file)
{
	struct mptcp_sock___optional *multipath;
	struct socket *socket;
	struct sock *sk;
	u16 family;

	if (!file || file_type(file) != S_IFSOCK)
		return NULL;
	socket = BPF_CORE_READ(file, private_data);
	sk = BPF_CORE_READ(socket, sk);
	family = BPF_CORE_READ(sk, __sk_common.skc_family);
	if (family != AF_INET && family != AF_INET6)
		return NULL;
	if (socket_is_tcp(sk))
		return sk;
	multipath = (void *)sk;
	if (bpf_core_field_exists(multipath->first) &&
	    BPF_CORE_READ(sk, sk_protocol) == IPPROTO_MPTCP)
		return BPF_CORE_READ(multipath, first);
	return NULL;
}

static __always_inline struct sock *visited_socket(struct bpf_iter__task_file *ctx)
{
	return socket_of_file(ctx->file);
}

static __always_inline u32 socket_netns(const struct sock_common *common)
{
	return BPF_CORE_READ(common, skc_net.net, ns.inum);
}

static __always_inline void read_flow(struct flow *flow, const struct sock_common *common,
				      u32 family)
{
	const struct sock_common___ipv6 *ipv6 = (const void *)common;

	if (bpf_core_field_exists(ipv6->skc_v6_daddr) && family == AF_INET6) {
		bpf_core_read(&flow->laddr, sizeof(flow->laddr), &ipv6->skc_v6_rcv_saddr);
		bpf_core_read(&flow->raddr, sizeof(flow->raddr), &ipv6->skc_v6_daddr);
	}
	if (!bpf_core_field_exists(ipv6->skc_v6_daddr) || family != AF_INET6 ||
	    is_ipv4(&flow->laddr) || is_ipv4(&flow->raddr)) {
		flow->laddr = ipv4_address(BPF_CORE_READ(common, skc_rcv_saddr));
		flow->raddr = ipv4_address(BPF_CORE_READ(common, skc_daddr));
		flow->family = 4;
	} else {
		flow->family = 6;
	}
	flow->rport = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	flow->netns = socket_netns(common);
}

static __always_inline void socket_flow(struct flow *flow, const struct sock *sk)
{
	read_flow(flow, (const void *)sk, BPF_CORE_READ(sk, __sk_common.skc_family));
	/* Unlike skc_num, this outlasts the close. */
	flow->lport = bpf_ntohs(BPF_CORE_READ((struct inet_sock *)sk, inet_sport));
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

static __always_inline bool state_follows_own_fin(u32 state)
{
	return state == STATE_FIN_WAIT1 || state == STATE_FIN_WAIT2 || state == STATE_CLOSING ||
	       state == STATE_LAST_ACK;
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

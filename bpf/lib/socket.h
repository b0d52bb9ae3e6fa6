/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What any socket is, and its addresses. Pointers here may be plain addresses. */
#pragma once

#include "bpf/abi/socket.h"
#include "bpf/lib/file.h"
#include "bpf/lib/mptcp.h"

#include <bpf/bpf_endian.h>

static __always_inline u32 socket_state(const struct sock *sk)
{
	return BPF_CORE_READ(sk, __sk_common.skc_state);
}

static __always_inline bool socket_is_tcp(const struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_protocol) == IPPROTO_TCP &&
	       BPF_CORE_READ(sk, sk_type) == SOCK_STREAM;
}

static __always_inline bool state_follows_own_fin(u32 state)
{
	return state == STATE_FIN_WAIT1 || state == STATE_FIN_WAIT2 || state == STATE_CLOSING ||
	       state == STATE_LAST_ACK;
}

static __always_inline bool socket_is_inet(const struct sock *sk)
{
	u16 family = BPF_CORE_READ(sk, __sk_common.skc_family);

	return family == AF_INET || family == AF_INET6;
}

/* Before Linux 6.5, Unix sockets can be a module, whose types we do not have. */
static __always_inline bool kernel_has_unix_sockets(void)
{
	return bpf_core_field_exists(((struct unix_sock___builtin *)0)->peer);
}

static __always_inline enum socket_protocol socket_protocol(const struct sock *sk)
{
	u16 type = BPF_CORE_READ(sk, sk_type);

	if (socket_is_inet(sk)) {
		if (socket_is_tcp(sk))
			return PROTOCOL_TCP;
		if (type == SOCK_DGRAM && BPF_CORE_READ(sk, sk_protocol) == IPPROTO_UDP)
			return PROTOCOL_UDP;
		return PROTOCOL_OTHER;
	}
	if (!kernel_has_unix_sockets() || BPF_CORE_READ(sk, __sk_common.skc_family) != AF_UNIX)
		return PROTOCOL_OTHER;
	return type == SOCK_DGRAM ? PROTOCOL_UNIX_DGRAM : PROTOCOL_UNIX;
}

/* NULL unless the file is a socket. An MPTCP socket stands for its oldest subflow. */
static __always_inline struct sock *any_socket_of_file(struct file *file)
{
	struct socket *socket;
	struct sock *sk;

	if (!file || file_type(file) != S_IFSOCK)
		return NULL;
	socket = BPF_CORE_READ(file, private_data);
	sk = BPF_CORE_READ(socket, sk);
	if (BPF_CORE_READ(sk, sk_protocol) == IPPROTO_MPTCP && socket_is_inet(sk))
		return oldest_subflow((void *)sk);
	return sk;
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

static __always_inline struct sock *unix_peer(const struct sock *sk)
{
	if (!kernel_has_unix_sockets())
		return NULL;
	return BPF_CORE_READ((struct unix_sock___builtin *)sk, peer);
}

/* NULL if it has no name. An accepted socket has its listener's. */
static __always_inline struct unix_address___builtin *unix_address(const struct sock *sk)
{
	if (!kernel_has_unix_sockets())
		return NULL;
	return BPF_CORE_READ((struct unix_sock___builtin *)sk, addr);
}

/* Copies the name into UNIX_NAME_SIZE bytes, and returns its size. */
static __always_inline u32 read_unix_name(char *name, struct unix_address___builtin *address)
{
	u64 size;

	if (!kernel_has_unix_sockets() || !address)
		return 0;
	/* It is a struct sockaddr_un, which starts with the family. */
	size = at_most(BPF_CORE_READ(address, len) - sizeof(u16), UNIX_NAME_SIZE);
	return bpf_probe_read_kernel(name, size, (char *)&address->name + sizeof(u16)) ? 0 : size;
}

static __always_inline u32 socket_drops(const struct sock *sk)
{
	const struct sock___numa_drops *numa = (const void *)sk;
	struct numa_drop_counters___optional *counters = NULL;

	if (bpf_core_field_exists(numa->sk_drop_counters))
		counters = BPF_CORE_READ(numa, sk_drop_counters);
	if (!counters)
		return BPF_CORE_READ(sk, sk_drops.counter);
	return BPF_CORE_READ(counters, drops0.counter) + BPF_CORE_READ(counters, drops1.counter);
}

static __always_inline enum socket_waiter first_waiter(struct socket_wq *queue)
{
	struct list_head *first = BPF_CORE_READ(queue, wait.head.next);
	struct wait_queue_entry___socket *entry;

	if (!first || first == &queue->wait.head)
		return WAITER_NONE;
	entry = CONTAINER(first, struct wait_queue_entry___socket, entry);
	return BPF_CORE_READ(entry, private) ? WAITER_THREAD : WAITER_EPOLL;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The hooks that TCP, Unix sockets and DNS share, and the listing of what is open. */
#pragma once

#include "bpf/net/turn_dns.h"
#include "bpf/net/turn_tcp.h"
#include "bpf/net/turn_unix.h"

#define ACCEPT_QUEUE_MAX 1024
/* An answer that is timed to its last bytes is whole after this pause. */
#define SETTLED_NS (50 * NS_PER_MS)

static __always_inline bool has_tcp(void)
{
	return !config.transport || config.transport == OVER_TCP;
}

static __always_inline bool is_inet(u32 family)
{
	return family == AF_INET || family == AF_INET6;
}

SEC("?tp_btf/net_dev_queue")
int BPF_PROG(transmitted, struct sk_buff *skb)
{
	struct sock *sk = KREAD(skb, sk);
	u32 state, protocol;
	u64 key;

	if (!sk)
		return 0;
	state = KREAD(sk, __sk_common.skc_state);
	/* These two are not whole sockets. */
	if (state == STATE_NEW_SYN_RECV || state == STATE_TIME_WAIT || tcp_is_resting(sk) ||
	    !is_inet(KREAD(sk, __sk_common.skc_family)))
		return 0;
	protocol = KREAD(sk, sk_protocol);
	key = address_of(sk);
	if (protocol == IPPROTO_UDP)
		return has_dns() ? dns_transmitted(address_of(skb), key) : 0;
	if (protocol != IPPROTO_TCP || !has_tcp() ||
	    KREAD((struct sk_buff___queued *)skb, truesize) <= BARE_ACK || tcp_transmitted(key) ||
	    state != STATE_ESTABLISHED)
		return 0;
	tcp_adopt(key, ADOPT_AT_SEND);
	tcp_transmitted(key);
	return 0;
}

/* A TCP packet belongs to the socket that reads it, and a Unix one to the socket that sent it. */
SEC("?tp_btf/skb_copy_datagram_iovec")
int BPF_PROG(copied, const struct sk_buff *skb)
{
	struct sock *sk = KREAD(skb, sk);
	u32 family;

	if (!sk || tcp_is_resting(sk))
		return 0;
	family = KREAD(sk, __sk_common.skc_family);
	if (family == AF_UNIX)
		unix_read(address_of(sk));
	else if (has_tcp() && is_inet(family) && KREAD(sk, sk_protocol) == IPPROTO_TCP &&
		 KREAD(sk, sk_type) == SOCK_STREAM &&
		 KREAD(sk, __sk_common.skc_state) != STATE_CLOSE)
		tcp_read(address_of(sk));
	return 0;
}

GLOBAL int settle(u64 key)
{
	struct connection *connection = connection_find(key);
	u64 now = bpf_ktime_get_ns();

	if (!connection)
		return 0;
	connection->listed_at = now;
	return time_between(connection->answered_at, now) >= SETTLED_NS ? report_answered(key) : 0;
}

/* Gives a connection in an accept queue its listener's holder, and returns the next. */
GLOBAL u64 list_queued(u64 request_address, u64 listener)
{
	struct request_sock *request = (void *)request_address;
	u64 key = (u64)BPF_CORE_READ(request, sk);
	struct connection *connection, *holder = connection_find(listener);

	tcp_listed(key);
	connection = connection_find(key);
	if (connection && holder && !connection->task && !connection->turn.service.in_scope) {
		connection->turn.header = holder->turn.header;
		connection->turn.service.in_scope = holder->turn.service.in_scope;
	}
	return (u64)BPF_CORE_READ(request, dl_next);
}

static __always_inline int list_accept_queue(u64 listener, struct task_struct *task)
{
	u64 request = (u64)BPF_CORE_READ((struct inet_connection_sock *)listener,
					 icsk_accept_queue.rskq_accept_head);
	struct connection *holder = request ? connection_create(listener) : NULL;

	if (!holder)
		return 0;
	connection_own(holder, task);
#pragma nounroll
	for (int i = 0; i < ACCEPT_QUEUE_MAX && request; i++)
		request = list_queued(request, listener);
	bpf_map_delete_elem(&connections, &listener);
	return 0;
}

/* Finds requests that wait and their owners, and marks the sockets that are still open. */
SEC("iter/task_file")
int list_sockets(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	struct connection *connection;
	struct sock *sk;
	u64 key = 0;
	u32 family;

	if (!task || !file)
		return 0;
	sk = any_socket_of_file(file);
	if (!sk)
		return 0;
	family = BPF_CORE_READ(sk, __sk_common.skc_family);
	if (family == AF_UNIX) {
		key = unix_listed((u64)sk) ? (u64)sk : 0;
	} else if (is_inet(family) && has_tcp() && socket_is_tcp(sk)) {
		if (socket_state(sk) == STATE_LISTEN)
			return list_accept_queue((u64)sk, task);
		key = (u64)sk;
		tcp_listed(key);
	} else if (is_inet(family) && has_dns() && BPF_CORE_READ(sk, sk_protocol) == IPPROTO_UDP) {
		key = dns_listed((u64)sk);
	}
	connection = connection_find(key);
	if (!connection)
		return 0;
	connection_held(connection, task);
	return settle(key);
}

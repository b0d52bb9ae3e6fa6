/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * From a packet to its socket, for tracepoints that are not given one: tracing programs may not
 * search the kernel's own tables. It holds the sockets that have an owner.
 */
#pragma once

#include "bpf/net/packet.h"
#include "bpf/net/socket_owner.h"

#define REUSEPORT_GROUP_MAX 256
/* How far behind a socket an acknowledgement can be, and still be taken for one of its own. */
#define ACKNOWLEDGED_LAG_MAX (1 << 24)

/* A listener's key has no remote end. */
GROWING_MAP(sockets_by_flow, struct flow, u64, 131072);
/* How many of each listener's drops are accounted for. */
GROWING_MAP(listener_drops, u64, u32, 16384);

static __always_inline struct sock *indexed(const struct flow *flow)
{
	u64 *found = bpf_map_lookup_elem(&sockets_by_flow, flow);

	return found ? (struct sock *)*found : NULL;
}

static __always_inline void set_indexed(const struct flow *flow, u64 socket, bool present)
{
	bool is_there = (u64)indexed(flow) == socket;

	if (present && !is_there)
		map_try_store(&sockets_by_flow, flow, &socket, OVERFLOW_OWN);
	else if (!present && is_there)
		bpf_map_delete_elem(&sockets_by_flow, flow);
}

GLOBAL int index_listener(u64 socket, int present)
{
	u32 drops = socket_drops((void *)socket);
	struct flow flow = {};

	socket_flow(&flow, (void *)socket);
	flow.raddr = (struct address){};
	flow.rport = 0;
	set_indexed(&flow, socket, present);
	if (!present)
		bpf_map_delete_elem(&listener_drops, &socket);
	else if (!map_entry(&listener_drops, &socket, &drops))
		overflow(OVERFLOW_OWN);
	return 0;
}

/* `anywhere` adds a key without the namespace, for packets that no longer tell theirs. */
GLOBAL int index_connection(u64 socket, int present, int anywhere)
{
	struct flow flow = {};

	socket_flow(&flow, (void *)socket);
	set_indexed(&flow, socket, present);
	flow.netns = 0;
	if (anywhere)
		set_indexed(&flow, socket, present);
	return 0;
}

/* Call this from inet_sock_set_state. */
static __always_inline void index_follow(const struct sock *sk, int from, int to, bool anywhere)
{
	/* Each child renews its listener, whose key a sibling may have held and taken away. */
	if (from == STATE_LISTEN && to == STATE_SYN_RECV) {
		sk = socket_parent(sk);
		if (socket_is_followed(sk))
			index_listener((u64)sk, true);
	} else if (to == STATE_LISTEN ? socket_is_followed(sk) : from == STATE_LISTEN) {
		index_listener(address_of(sk), to == STATE_LISTEN);
	} else if (to == STATE_ESTABLISHED ? socket_is_followed(sk)
					   : to == STATE_CLOSE && from != STATE_CLOSE) {
		index_connection(address_of(sk), to == STATE_ESTABLISHED, anywhere);
	}
}

GLOBAL int index_seed(u64 socket, int anywhere)
{
	u32 state = socket_state((void *)socket);

	if (state == STATE_CLOSE || !socket_is_followed((void *)socket))
		return 0;
	return state == STATE_LISTEN ? index_listener(socket, true)
				     : index_connection(socket, true, anywhere);
}

static __always_inline struct sock *find_connection(const struct packet *packet)
{
	struct sock *sk = indexed(&packet->flow);

	/* Another namespace may have the same addresses, but not the same sequence numbers. */
	if (sk && !packet->flow.netns &&
	    BPF_CORE_READ((struct tcp_sock *)sk, snd_nxt) - packet->acknowledged >
		    ACKNOWLEDGED_LAG_MAX)
		return NULL;
	return sk;
}

/* As the kernel searches: the address itself, any IPv4 address, then any at all. */
static __always_inline struct sock *find_listener(const struct flow *flow)
{
	struct flow key = *flow;
	struct sock *sk;

	key.raddr = (struct address){};
	key.rport = 0;
	sk = indexed(&key);
	key.laddr = ipv4_address(0);
	if (!sk && flow->family == 4)
		sk = indexed(&key);
	key.laddr = (struct address){};
	key.family = 6;
	return sk ?: indexed(&key);
}

/*
 * Accounts for one drop by this listener, if one is due, and says whether its queue explains it.
 * Some connections may have been accepted since.
 */
GLOBAL int take_overflow(u64 socket)
{
	const struct sock *sk = (void *)socket;
	u32 drops = socket_drops(sk);
	u32 *seen = drops ? bpf_map_lookup_elem(&listener_drops, &socket) : NULL;

	if (!seen || (s32)(drops - *seen) <= 0)
		return false;
	__sync_fetch_and_add(seen, 1);
	return BPF_CORE_READ(sk, sk_ack_backlog) >= BPF_CORE_READ(sk, sk_max_ack_backlog) / 2;
}

/* Accounts for all of its drops: a packet that the kernel reports may have counted twice. */
static __always_inline void settle_drops(const struct sock *listener)
{
	u64 key = (u64)listener;
	u32 *seen = bpf_map_lookup_elem(&listener_drops, &key);

	if (seen)
		*seen = socket_drops(listener);
}

/* The member, if it has overflowed. */
GLOBAL u64 take_member_overflow(u64 group_address, u64 index)
{
	struct sock_reuseport *group = (void *)group_address;
	u64 member = 0;

	bpf_probe_read_kernel(&member, sizeof(member), (u64 *)&group->socks + index);
	return take_overflow(member) ? member : 0;
}

/* Which has just overflowed, of a listener and those that share its port; or 0. */
GLOBAL u64 find_overflow(u64 socket)
{
	struct sock_reuseport *group = BPF_CORE_READ((struct sock *)socket, sk_reuseport_cb);
	u64 members, found = 0;

	if (!group)
		return take_overflow(socket) ? socket : 0;
	members = BPF_CORE_READ(group, num_socks);
#pragma nounroll
	for (u64 i = 0; i < REUSEPORT_GROUP_MAX && i < members && !found; i++)
		found = take_member_overflow((u64)group, i);
	return found;
}

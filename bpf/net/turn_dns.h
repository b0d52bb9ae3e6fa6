/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Turns of DNS over UDP, by packets' headers. A client's socket may have several queries out, as
 * for A and AAAA; answers are taken to come in order. An ICMP error is an answer too.
 */
#pragma once

#include "bpf/net/packet.h"
#include "bpf/net/turn.h"

#define ETH_P_8021Q 0x8100
#define ICMP 1
#define ICMP_UNREACHABLE 3
#define ICMP6 58
#define ICMP6_UNREACHABLE 1
#define ICMP_HEADER_SIZE 8
/* A query that follows an unanswered one so much later is a retry. */
#define RETRY_NS (900 * NS_PER_MS)
#define PARALLEL_QUERIES 2

struct datagram {
	struct flow flow; /* as its receiver sees it */
	bool refused;	  /* an ICMP error brought it back */
};

/* When each client's query reached the DNS port. Those that are only forwarded age out. */
MAP(recent_queries, LRU_HASH, struct flow, u64, 4096);
static bool dns_was_asked;

static __always_inline bool has_dns(void)
{
	return !config.transport || config.transport == OVER_DNS;
}

/* Odd, so no socket has this address. */
static __always_inline u64 dns_key(u32 netns, u32 port)
{
	return (u64)netns << 32 | port << 1 | 1;
}

/* Returns the protocol inside, or 0, and moves on to its header. */
static __always_inline u32 read_ip(struct flow *flow, const u8 **at)
{
	union {
		struct ipv4_header v4;
		struct ipv6_header v6;
	} header;

	if (bpf_probe_read_kernel(&header, sizeof(header), *at))
		return 0;
	if (header.v4.version_length >> 4 == 6) {
		flow->laddr = header.v6.destination;
		flow->raddr = header.v6.source;
		*at += sizeof(header.v6);
		return header.v6.next;
	}
	flow->laddr = ipv4_address(header.v4.destination);
	flow->raddr = ipv4_address(header.v4.source);
	*at += (header.v4.version_length & 0xfUL) * 4;
	return bpf_ntohs(header.v4.fragment) & IPV4_FRAGMENT_OFFSET ? 0 : header.v4.protocol;
}

static __always_inline bool read_datagram(struct datagram *datagram, const u8 *at)
{
	u32 protocol = read_ip(&datagram->flow, &at);
	u16 ports[2];
	u8 type = 0;

	if (protocol == ICMP || protocol == ICMP6) {
		bpf_probe_read_kernel(&type, sizeof(type), at);
		if (type != (protocol == ICMP ? ICMP_UNREACHABLE : ICMP6_UNREACHABLE))
			return false;
		at += ICMP_HEADER_SIZE;
		protocol = read_ip(&datagram->flow, &at);
		datagram->refused = true;
	}
	if (protocol != IPPROTO_UDP || bpf_probe_read_kernel(ports, sizeof(ports), at))
		return false;
	datagram->flow.rport = bpf_ntohs(ports[0]);
	datagram->flow.lport = bpf_ntohs(ports[1]);
	return true;
}

static __always_inline int dns_queried(const struct flow *flow, const struct sock *sk, u64 device)
{
	u64 key = dns_key(flow->netns, flow->lport), now = bpf_ktime_get_ns();
	struct connection *connection = connection_find(key);

	dns_was_asked = true;
	if (connection && connection->state == TURN_OPEN && connection->dns.socket == (u64)sk) {
		if (now - connection->last_asked_at >= RETRY_NS || connection->doubtful) {
			abandon_turn(key, now);
		} else {
			/* Through another device it is the same packet. */
			if (connection->dns.sent_by == device &&
			    connection->turn.service.address.words[3] == flow->raddr.words[3])
				connection->turn.overlapped |=
					++connection->dns.pending > PARALLEL_QUERIES;
			return 0;
		}
	}
	connection = connection_create(key);
	if (!connection) {
		lose_many(LOSS_MAP_FULL, window.open);
		return 0;
	}
	connection_describe(connection, flow, ROLE_CLIENT, OVER_DNS);
	connection->older = true;
	connection->listed_at = now;
	connection->dns.socket = (u64)sk;
	connection->dns.sent_by = device;
	connection->dns.pending = 1;
	turn_open_next(connection, now);
	return own_by_current(key);
}

/* The current task answers a query. A survey leaves this side out. Its stack frame is large. */
static __noinline int dns_served(struct flow *flow)
{
	struct flow client = { .raddr = flow->raddr, .rport = flow->rport, .netns = flow->netns };
	u64 *found = bpf_map_lookup_elem(&recent_queries, &client), asked_at;
	struct turn turn = {};
	struct service key;
	struct tally *tally;

	if (!found)
		return 0;
	asked_at = *found;
	turn.service =
		(struct service){ flow->laddr, flow->netns, 0, DNS_PORT, ROLE_SERVER, OVER_DNS };
	if (!service_is_wanted(&turn.service) || !scope_has_task(current_task()))
		return 0;
	turn.header.time = bpf_ktime_get_ns();
	turn.header.pid = task_pid(current_task());
	turn.header.tid = task_tid(current_task());
	task_comm(current_task(), turn.header.comm);
	turn.client = flow->raddr;
	turn.client_port = flow->rport;
	turn.latency_ns = time_between(asked_at, turn.header.time);
	key = service_key(&turn);
	tally = table_entry(&key);
	if (tally) {
		add_to(&tally->count, 1);
		add_to(&tally->latency_ns, turn.latency_ns);
	}
	if (turn.latency_ns >= config.min_ns)
		turn_deliver(&turn);
	return 0;
}

/* A packet of a UDP socket leaves. */
GLOBAL int dns_transmitted(u64 packet, u64 socket)
{
	const struct sk_buff *skb = (void *)packet;
	const struct sock *sk = (void *)socket;
	struct net_device *device = BPF_CORE_READ(skb, dev);
	struct datagram datagram = {};
	struct flow *flow = &datagram.flow;

	if (!read_datagram(&datagram,
			   BPF_CORE_READ(skb, head) + BPF_CORE_READ(skb, network_header)))
		return 0;
	flow_reverse(flow);
	flow->netns = socket_netns((void *)sk);
	/* A tunnel's packet keeps the socket of the one inside. */
	if (flow->lport != BPF_CORE_READ(sk, __sk_common.skc_num))
		return 0;
	if (flow->lport == DNS_PORT)
		return config.survey || BPF_CORE_READ(device, nd_net.net, ns.inum) != flow->netns
			       ? 0
			       : dns_served(flow);
	/* NAT may have changed where the packet goes, as for Docker's resolver. */
	if (BPF_CORE_READ(sk, __sk_common.skc_dport))
		socket_flow(flow, sk);
	return flow->rport == DNS_PORT ? dns_queried(flow, sk, (u64)device) : 0;
}

GLOBAL int dns_answered(u64 key, u64 device, int refused)
{
	struct connection *connection = connection_find(key);

	if (!connection || connection->state != TURN_OPEN ||
	    (connection->dns.answered_by && connection->dns.answered_by != device))
		return 0;
	connection->dns.answered_by = device;
	connection->answered_at = bpf_ktime_get_ns();
	turn_report(connection, key);
	if (--connection->dns.pending && !refused) {
		connection->state = TURN_OPEN;
		if (connection->turn.overlapped)
			connection->asked_at = connection->last_asked_at = connection->answered_at;
	}
	return flush_tally(key);
}

/* It was found among open files. Returns its key, or 0. */
GLOBAL u64 dns_listed(u64 socket)
{
	const struct sock *sk = (void *)socket;
	struct connection *connection;
	struct flow flow = {};
	u64 key;

	socket_flow(&flow, sk);
	key = flow.lport == DNS_PORT ? socket : dns_key(flow.netns, flow.lport);
	connection = connection_find(key);
	if (flow.lport == DNS_PORT ? !config.survey : connection || flow.rport != DNS_PORT)
		return connection && connection->dns.socket == socket ? key : 0;
	if (flow.lport != DNS_PORT &&
	    first_waiter(BPF_CORE_READ((struct sock___queues *)sk, sk_wq)) != WAITER_THREAD)
		return 0;
	connection = connection_create(key);
	if (!connection)
		return 0;
	connection->resolver = flow.lport == DNS_PORT;
	connection_describe(connection, &flow, connection->resolver ? ROLE_SERVER : ROLE_CLIENT,
			    OVER_DNS);
	if (!connection->resolver) {
		dns_was_asked = connection->older = true;
		connection->dns.socket = socket;
		connection->dns.pending = 1;
		turn_open_earlier(connection, bpf_ktime_get_ns());
	}
	return key;
}

SEC("?tp_btf/netif_receive_skb")
int BPF_PROG(dns_arrival, struct sk_buff *skb)
{
	struct datagram datagram = {};
	struct flow *flow = &datagram.flow;
	struct net_device *device;
	u16 protocol;
	u64 now;

	if (config.survey && !dns_was_asked)
		return 0;
	protocol = bpf_ntohs(KREAD(skb, protocol));
	if ((protocol != ETH_P_IP && protocol != ETH_P_IPV6 && protocol != ETH_P_8021Q) ||
	    !read_datagram(&datagram, BPF_CORE_READ(skb, data) + (protocol == ETH_P_8021Q ? 4 : 0)))
		return 0;
	device = BPF_CORE_READ(skb, dev);
	flow->netns = BPF_CORE_READ(device, nd_net.net, ns.inum);
	if (datagram.refused || flow->lport != DNS_PORT)
		return dns_answered(
			dns_key(flow->netns, datagram.refused ? flow->rport : flow->lport),
			(u64)device, datagram.refused);
	flow->laddr = (struct address){};
	flow->lport = 0;
	now = bpf_ktime_get_ns();
	if (!config.survey)
		map_store(&recent_queries, flow, &now);
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The TCP header of a packet anywhere in the stack. */
#pragma once

#include "bpf/net/socket.h"

#define FLAG_SYN 0x02
#define FLAG_RST 0x04
#define FLAG_ACK 0x10

#define IPV4_FRAGMENT_OFFSET 0x1fff
#define IPV6_EXTENSIONS_MAX 4
#define IPV6_HOP_BY_HOP 0
#define IPV6_ROUTING 43
#define IPV6_DESTINATION 60
#define HEADER_UNSET 0xffff

struct ipv4_header {
	u8 version_length, service;
	u16 length, id, fragment;
	u8 ttl, protocol;
	u16 checksum;
	u32 source, destination;
};

struct ipv6_header {
	u8 version_class, label[3];
	u16 length;
	u8 next, hops;
	struct address source, destination;
};

struct tcp_header {
	u16 source, destination;
	u32 sequence, acknowledged;
	u8 length, flags;
};

struct packet {
	struct flow flow; /* as its receiver sees it, without the namespace */
	u32 acknowledged;
	u32 flags;
};

/* These two return where the TCP header starts, or NULL. */
static __always_inline const u8 *read_ipv4(struct flow *flow, const u8 *at)
{
	struct ipv4_header header;

	if (bpf_probe_read_kernel(&header, sizeof(header), at) || header.version_length >> 4 != 4 ||
	    header.protocol != IPPROTO_TCP || bpf_ntohs(header.fragment) & IPV4_FRAGMENT_OFFSET)
		return NULL;
	flow->family = 4;
	flow->laddr = ipv4_address(header.destination);
	flow->raddr = ipv4_address(header.source);
	return at + (header.version_length & 0xfUL) * 4;
}

static __always_inline const u8 *read_ipv6(struct flow *flow, const u8 *at)
{
	struct ipv6_header header;
	struct {
		u8 next, length;
	} extension;

	if (bpf_probe_read_kernel(&header, sizeof(header), at) || header.version_class >> 4 != 6)
		return NULL;
	flow->family = 6;
	flow->laddr = header.destination;
	flow->raddr = header.source;
	at += sizeof(header);
	extension.next = header.next;
	for (int i = 0; i < IPV6_EXTENSIONS_MAX; i++) {
		if (extension.next != IPV6_HOP_BY_HOP && extension.next != IPV6_ROUTING &&
		    extension.next != IPV6_DESTINATION)
			break;
		if (bpf_probe_read_kernel(&extension, sizeof(extension), at))
			return NULL;
		at += (extension.length + 1UL) * 8;
	}
	return extension.next == IPPROTO_TCP ? at : NULL;
}

/* False unless it is TCP. `skb` is a tracepoint's argument. */
static __always_inline bool read_packet(struct packet *packet, const struct sk_buff *skb)
{
	u16 protocol = bpf_ntohs(KREAD(skb, protocol)), offset = KREAD(skb, network_header);
	struct tcp_header header;
	const u8 *at;

	if ((protocol != ETH_P_IP && protocol != ETH_P_IPV6) || offset == HEADER_UNSET)
		return false;
	at = BPF_CORE_READ(skb, head) + offset;
	at = protocol == ETH_P_IP ? read_ipv4(&packet->flow, at) : read_ipv6(&packet->flow, at);
	if (!at || bpf_probe_read_kernel(&header, sizeof(header), at))
		return false;
	packet->flow.lport = bpf_ntohs(header.destination);
	packet->flow.rport = bpf_ntohs(header.source);
	packet->acknowledged = bpf_ntohl(header.acknowledged);
	packet->flags = header.flags;
	return true;
}

/* 0 once TCP has taken both its device and its route away. */
static __always_inline u32 packet_netns(const struct sk_buff *skb)
{
	struct dst_entry *route = (void *)(KREAD(skb, _skb_refdst) & ~SKB_DST_NOREF);
	struct net_device *device = BPF_CORE_READ(skb, dev) ?: BPF_CORE_READ(route, dev);

	return BPF_CORE_READ(device, nd_net.net, ns.inum);
}

static __always_inline void flow_reverse(struct flow *flow)
{
	struct address address = flow->laddr;
	u32 port = flow->lport;

	flow->laddr = flow->raddr;
	flow->lport = flow->rport;
	flow->raddr = address;
	flow->rport = port;
}

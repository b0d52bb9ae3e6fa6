// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpdrop.h"
#include "bpf/lib/event.h"
#include "bpf/net/socket_index.h"
#include "bpf/lib/stack.h"

CONFIG(struct tcpdrop_config);

static __always_inline int send(void *ctx, u32 cpu_slot, struct drop_event *event,
				const struct sock *sk)
{
	struct owner owner;

	if (!flow_is_wanted(&event->tcp.flow) || !socket_owner(&owner, sk) ||
	    !name_owner(&event->tcp.header, &owner))
		return 0;
	if (event->overflow)
		event->backlog = BPF_CORE_READ(sk, sk_max_ack_backlog);
	if (!config.with_stack || stack_take(&event->stack, capture_slot(cpu_slot), ctx, NULL))
		event_send(&event->tcp.header, sizeof(*event));
	return 0;
}

/* The kernel's own word on the socket, which may be a handshake or in TIME_WAIT; or NULL. */
static __always_inline struct sock *given_socket(const u64 *ctx, const struct sk_buff *skb)
{
	struct sock *sk = NULL;
	u32 state;

	if (config.has_receiver)
		bpf_probe_read_kernel(&sk, sizeof(void *), ctx + 3);
	sk = sk ?: BPF_CORE_READ(skb, sk);
	state = socket_state(sk);
	return state == STATE_NEW_SYN_RECV || state == STATE_TIME_WAIT || socket_is_tcp(sk) ? sk
											    : NULL;
}

/* A packet keeps its sender's socket on its way through a veth pair. */
static __always_inline bool is_sender(const struct sock *sk, const struct flow *received)
{
	return bpf_ntohs(BPF_CORE_READ(sk, __sk_common.skc_dport)) == received->lport &&
	       received->lport != received->rport;
}

static __always_inline struct sock *search(struct packet *packet, bool inbound)
{
	struct sock *sk = find_connection(packet);

	if (sk || !inbound)
		return sk;
	sk = find_listener(&packet->flow);
	if (!sk || (packet->flags & (FLAG_SYN | FLAG_ACK)) == FLAG_SYN)
		return sk;
	/* Any other packet may belong to a connection that we do not know. */
	return NULL;
}

SEC("tp_btf/kfree_skb")
int BPF_PROG(dropped, struct sk_buff *skb)
{
	struct drop_event event = { .reason = NO_REASON };
	struct sock *sk, *full = NULL;
	struct packet packet = {};

	if (!window.open || !read_packet(&packet, skb))
		return 0;
	if (config.has_reason)
		event.reason = (u32)(long)tracepoint_arg(ctx, 2);
	sk = given_socket(ctx, skb);
	event.inbound = KREAD(skb, skb_iif) && !is_sender(sk, &packet.flow);
	if (!event.inbound)
		flow_reverse(&packet.flow);
	packet.flow.netns = sk ? socket_netns((void *)sk) : packet_netns(skb);
	sk = sk ?: search(&packet, event.inbound);
	packet.flow.netns = packet.flow.netns ?: socket_netns((void *)sk);
	event.state = socket_state(sk);
	if (event.state == STATE_NEW_SYN_RECV)
		sk = BPF_CORE_READ((struct sock_common___request *)sk, skc_listener);

	/* The last packet of a handshake can find the queue full too. Few kernels say so. */
	if (event.inbound && (packet.flags & (FLAG_SYN | FLAG_RST | FLAG_ACK)) == FLAG_ACK) {
		full = sk ?: find_listener(&packet.flow);
		full = socket_state(full) == STATE_LISTEN ? (void *)find_overflow((u64)full) : NULL;
	}
	event.overflow = full || (config.has_reason && event.reason == config.overflow_reason);
	sk = full ?: sk;
	if (event.overflow)
		event.state = STATE_LISTEN;
	if (event.state == STATE_LISTEN && (full || config.has_receiver))
		settle_drops(sk);
	event.tcp.flow = packet.flow;
	event.flags = packet.flags;
	return send(ctx, SLOT_FIRST, &event, sk);
}

/* A SYN that finds the queue full is freed like any other: only the listener's counter tells. */
SEC("tp_btf/consume_skb")
int BPF_PROG(consumed, struct sk_buff *skb)
{
	struct drop_event event;
	struct packet packet;
	struct sock *sk;

	/* TCP clears the device of what it receives, and a listener takes no ownership. */
	if (KREAD(skb, dev) || KREAD(skb, sk) || !KREAD(skb, skb_iif) || !KREAD(skb, _skb_refdst))
		return 0;
	packet = (struct packet){};
	if (!read_packet(&packet, skb) || (packet.flags & (FLAG_SYN | FLAG_ACK)) != FLAG_SYN)
		return 0;
	packet.flow.netns = packet_netns(skb);
	sk = find_listener(&packet.flow);
	sk = sk ? (struct sock *)find_overflow((u64)sk) : NULL;
	if (!sk)
		return 0;
	event = (struct drop_event){
		.tcp.flow = packet.flow,
		.reason = config.overflow_reason,
		.state = STATE_LISTEN,
		.flags = packet.flags,
		.inbound = true,
		.overflow = true,
	};
	return send(ctx, SLOT_SECOND, &event, sk);
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(changed, const struct sock *sk, int from, int to)
{
	if (changes_tcp(sk))
		index_follow(sk, from, to, !config.has_receiver);
	return 0;
}

SEC("iter/task_file")
int index_existing_required(struct bpf_iter__task_file *ctx)
{
	for_each_subflow(socket, visited_socket(ctx)) index_seed(socket, !config.has_receiver);
	return 0;
}

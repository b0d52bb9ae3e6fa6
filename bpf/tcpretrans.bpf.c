// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/tcpretrans.h"
#include "bpf/lib/event.h"
#include "bpf/lib/socket_owner.h"

CONFIG(struct tcpretrans_config);

static __always_inline int send(struct retransmit_event *event, const struct sock *sk)
{
	struct owner owner;

	if (!flow_is_wanted(&event->tcp.flow) || !socket_owner(&owner, sk))
		return 0;
	name_owner(&event->tcp.header, &owner);
	event_send(&event->tcp.header, sizeof(*event));
	return 0;
}

SEC("tp_btf/tcp_retransmit_skb")
int BPF_PROG(resent, const struct sock *sk, const struct sk_buff *skb)
{
	const struct tcp_skb_cb *control = (const void *)&skb->cb;
	struct retransmit_event event = {
		.state = socket_state(sk),
		.sequence = BPF_CORE_READ(control, seq),
		.segments = BPF_CORE_READ(control, tcp_gso_segs),
	};

	if (config.reports_failures && (int)(long)tracepoint_arg(ctx, 2))
		return 0;
	socket_flow(&event.tcp.flow, sk);
	return send(&event, sk);
}

SEC("tp_btf/tcp_retransmit_synack")
int BPF_PROG(resent_synack, const struct sock *listener, const struct request_sock *request)
{
	struct retransmit_event event = {
		.state = STATE_SYN_RECV,
		.sequence = BPF_CORE_READ((struct tcp_request_sock *)request, snt_isn),
		.segments = 1,
	};

	request_flow(&event.tcp.flow, request);
	return send(&event, listener);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpretrans.h"
#include "bpf/lib/event.h"
#include "bpf/lib/regs.h"
#include "bpf/net/socket_owner.h"

CONFIG(struct tcpretrans_config);

struct loss_probe {
	u64 sk, next_sequence;
};

/* Those that are being sent, by the task that the timer has truncated into. */
MAP(loss_probes, HASH, u64, struct loss_probe, 4096);

static __always_inline int send(struct retransmit_event *event, const struct sock *sk)
{
	struct owner owner;

	if (!flow_is_wanted(&event->tcp.flow) || !socket_owner(&owner, sk) ||
	    !name_owner(&event->tcp.header, &owner))
		return 0;
	event_send(&event->tcp.header, sizeof(*event));
	return 0;
}

/* Its timer is pending until the probe has left. All else that is resent was first marked lost. */
static __always_inline bool resends_loss_probe(const struct sock *sk)
{
	return BPF_CORE_READ((struct inet_connection_sock *)sk, icsk_pending) ==
		       ICSK_TIME_LOSS_PROBE &&
	       !BPF_CORE_READ((struct tcp_sock *)sk, lost_out);
}

SEC("tp_btf/tcp_retransmit_skb")
int BPF_PROG(resent, const struct sock *sk, const struct sk_buff *skb)
{
	const struct tcp_skb_cb *control = (const void *)&skb->cb;
	struct retransmit_event event = {
		.state = socket_state(sk),
		.sequence = BPF_CORE_READ(control, seq),
		.segments = BPF_CORE_READ(control, tcp_gso_segs),
		.is_loss_probe = resends_loss_probe(sk),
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

/* A loss probe takes new data if there is any, and then passes no tracepoint. */
SEC("?kprobe")
int probing(struct saved_regs *regs)
{
	struct tcp_sock *tcp = (void *)REGS_ARG(regs, 0);
	struct loss_probe probe = { (u64)tcp, BPF_CORE_READ(tcp, snd_nxt) };
	u64 task = bpf_get_current_task();

	map_store(&loss_probes, &task, &probe);
	return 0;
}

SEC("?kretprobe")
int probed(struct saved_regs *regs)
{
	u64 task = bpf_get_current_task();
	const struct loss_probe *probe = bpf_map_lookup_elem(&loss_probes, &task);
	struct retransmit_event event = { .is_loss_probe = true };
	const struct sock *sk;

	if (!probe)
		return 0;
	sk = (void *)probe->sk;
	event.sequence = probe->next_sequence;
	bpf_map_delete_elem(&loss_probes, &task);
	if (BPF_CORE_READ((struct tcp_sock *)sk, snd_nxt) == event.sequence)
		return 0;
	event.state = socket_state(sk);
	socket_flow(&event.tcp.flow, sk);
	return send(&event, sk);
}

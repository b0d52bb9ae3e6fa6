// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcplife.h"
#include "bpf/lib/event.h"
#include "bpf/net/socket_owner.h"

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(changed, const struct sock *sk, int from, int to)
{
	struct life_event event;
	struct payload payload;
	struct owner owner;

	/* When two CPUs finish one handshake, each makes a socket, and one closes from SYN_RECV. */
	if (to != STATE_CLOSE || from == STATE_SYN_RECV || from == STATE_CLOSE ||
	    from == STATE_LISTEN || from == STATE_SYN_SENT || !changes_tcp(sk) ||
	    !socket_owner(&owner, sk))
		return 0;
	event = (struct life_event){ .error = KREAD(sk, sk_err) };
	socket_flow(&event.tcp.flow, sk);
	if (!flow_is_wanted(&event.tcp.flow) || !name_owner(&event.tcp.header, &owner))
		return 0;
	payload = socket_payload(sk, from);
	event.tx_bytes = payload.tx;
	event.rx_bytes = payload.rx;
	event.duration = owner.born ? event.tcp.header.time - owner.born : UNKNOWN_NS;
	event_send(&event.tcp.header, sizeof(event));
	return 0;
}

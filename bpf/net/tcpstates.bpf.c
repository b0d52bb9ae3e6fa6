// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpstates.h"
#include "bpf/lib/event.h"
#include "bpf/net/socket_owner.h"

struct stay {
	u64 since, state;
};

GROWING_MAP(stays, u64, struct stay, 131072);

/* Returns the time in the old state. */
static __always_inline u64 move(u64 socket, u32 from, u32 to, u64 now, bool is_wanted)
{
	struct stay *old = bpf_map_lookup_elem(&stays, &socket), new = { now, to };
	u64 duration = old && old->state == from ? now - old->since : UNKNOWN_NS;

	if (old && old->state != from && is_wanted)
		lose(LOSS_UNMATCHED);
	if (to == STATE_CLOSE)
		bpf_map_delete_elem(&stays, &socket);
	else if (old)
		*old = new;
	else
		map_try_store(&stays, &socket, &new, OVERFLOW_OWN);
	return duration;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(changed, const struct sock *sk, int from, int to)
{
	struct state_event event = { .socket = (u64)sk, .from = from, .to = to };
	struct owner owner;
	bool is_wanted;

	if (from == to || !changes_tcp(sk))
		return 0;
	if (!socket_owner(&owner, sk)) {
		/* It may have left the scope by being accepted. */
		if (to == STATE_CLOSE && bpf_map_lookup_elem(&stays, &event.socket))
			bpf_map_delete_elem(&stays, &event.socket);
		return 0;
	}
	socket_flow(&event.tcp.flow, sk);
	is_wanted = flow_is_wanted(&event.tcp.flow) && name_owner(&event.tcp.header, &owner);
	event.duration = move(event.socket, from, to,
			      is_wanted ? event.tcp.header.time : bpf_ktime_get_ns(), is_wanted);
	event.error = to == STATE_CLOSE ? KREAD(sk, sk_err) : 0;
	if (is_wanted)
		event_send(&event.tcp.header, sizeof(event));
	return 0;
}

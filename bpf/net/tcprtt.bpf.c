// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcprtt.h"
#include "bpf/lib/hist.h"
#include "bpf/net/socket_owner.h"

#define SRTT_SHIFT 3

CONFIG(struct tcprtt_config);
HIST_BY_KEY(struct flow)

SEC("tp_btf/tcp_probe")
int BPF_PROG(received, struct sock *sk)
{
	struct flow flow = {};
	struct owner owner;
	u64 rtt;

	if (load_config.scope.narrowed ? !socket_owner(&owner, sk) : !window.open)
		return 0;
	rtt = BPF_CORE_READ((struct tcp_sock *)sk, srtt_us) * NS_PER_US >> SRTT_SHIFT;
	if (config.needs_flow)
		socket_flow(&flow, sk);
	if (!rtt || !flow_is_wanted(&flow))
		return 0;
	if (!config.by_laddr && !config.by_raddr)
		return hist_add(rtt);
	flow.lport = flow.rport = 0;
	if (!config.by_laddr)
		flow.laddr = (struct address){};
	if (!config.by_raddr)
		flow.raddr = (struct address){};
	hist_add_keyed(&flow, rtt);
	return 0;
}

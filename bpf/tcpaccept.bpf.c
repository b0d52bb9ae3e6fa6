// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/socket_call.h"

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct tcp_event event;
	struct syscall call;
	struct sock *sk;

	if (!syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	sk = socket_accepted(regs, result);
	if (!sk)
		return 0;
	event = (struct tcp_event){};
	socket_flow(&event.flow, sk);
	event_begin(&event.header, current_task());
	if (flow_is_wanted(&event.flow))
		event_send(&event.header, sizeof(event));
	return 0;
}

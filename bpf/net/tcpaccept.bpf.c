// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpaccept.h"
#include "bpf/lib/event.h"
#include "bpf/lib/io_uring.h"
#include "bpf/lib/scope.h"
#include "bpf/net/socket_syscall.h"

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct accept_event event;
	struct syscall call;
	struct sock *sk;

	if (!syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	sk = socket_accepted(regs, result);
	if (!sk)
		return 0;
	event = (struct accept_event){};
	socket_flow(&event.flow, sk);
	event_begin(&event.header, current_task());
	if (flow_is_wanted(&event.flow))
		event_send(&event.header, sizeof(event));
	return 0;
}

static __always_inline bool async_submitted(void *ctx, struct async_request *request, u32 cpu_slot)
{
	return true;
}

static __always_inline void async_completed(const struct async_request *request, long result,
					    u32 cpu_slot)
{
	struct accept_event event = { .via = request->via };
	struct sock *sk;

	if (result < 0 || !window.open)
		return;
	if (!request->file)
		lose(LOSS_UNMATCHED);
	sk = socket_of_file((void *)request->file);
	if (!sk)
		return;
	socket_flow(&event.flow, sk);
	async_event_begin(&event.header, request);
	if (flow_is_wanted(&event.flow))
		event_send(&event.header, sizeof(event));
}

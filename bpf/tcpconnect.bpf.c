// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* One event for each connect, once its outcome is known. tcpconnlat uses this too. */
#include "bpf/tcpconnect.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/socket_call.h"

/* struct sockaddr_in6, whose flow label is where sockaddr_in has its address. */
struct user_address {
	u16 family, port;
	u32 ipv4;
	struct address ipv6;
};

CONFIG(struct tcpconnect_config);
/* By socket. One that failed stays until connect() has returned the error, to be shown once. */
GROWING_MAP(attempts, u64, struct connect_event, 65536);

static __always_inline void begin(struct connect_event *event, const struct sock *sk,
				  struct task_struct *task)
{
	event_begin(&event->tcp.header, task);
	event->uid = task_uid(task);
	socket_flow(&event->tcp.flow, sk);
}

static __always_inline void finish(struct connect_event *attempt, const struct sock *sk)
{
	u64 now = bpf_ktime_get_ns();

	attempt->latency = now - attempt->tcp.header.time;
	attempt->tcp.header.time = now;
	/* The local port is chosen after the change to SYN_SENT. */
	socket_flow(&attempt->tcp.flow, sk);
	if (attempt->latency >= config.min_ns && flow_is_wanted(&attempt->tcp.flow))
		event_send(&attempt->tcp.header, sizeof(*attempt));
}

/* 0 if not even a SYN was sent: only connect() knows why. */
static __always_inline int failure_of(const struct sock *sk)
{
	if (KREAD(sk, sk_err) || !BPF_CORE_READ((struct tcp_sock *)sk, segs_out))
		return KREAD(sk, sk_err);
	return KREAD(sk, sk_err_soft) ?: ECANCELED;
}

SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(destroyed, struct sock *sk)
{
	u64 key = (u64)sk;
	struct connect_event *attempt = window.open ? bpf_map_lookup_elem(&attempts, &key) : NULL;

	if (!attempt)
		return 0;
	if (!attempt->error)
		lose(LOSS_UNMATCHED);
	bpf_map_delete_elem(&attempts, &key);
	return 0;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(changed, const struct sock *sk, int from, int to)
{
	struct connect_event *attempt;
	u64 key = (u64)sk;

	if (!changes_tcp(sk) || !window.open)
		return 0;
	if (to == STATE_SYN_SENT && scope_has_task(current_task())) {
		struct connect_event event = {};

		begin(&event, sk, current_task());
		if (flow_is_wanted(&event.tcp.flow))
			map_store(&attempts, &key, &event);
	}
	attempt = from == STATE_SYN_SENT ? bpf_map_lookup_elem(&attempts, &key) : NULL;
	if (!attempt)
		return 0;
	attempt->error = to == STATE_CLOSE ? failure_of(sk) : 0;
	if (to != STATE_CLOSE || attempt->error)
		finish(attempt, sk);
	if (!attempt->error)
		bpf_map_delete_elem(&attempts, &key);
	return 0;
}

static __always_inline void read_destination(struct flow *flow, const struct syscall *call)
{
	struct user_address to = {};

	bpf_probe_read_user(&to, at_most((u32)call->args[2], sizeof(to)), (void *)call->args[1]);
	if (to.family != AF_INET && to.family != AF_INET6)
		return;
	flow->raddr = to.family == AF_INET ? ipv4_address(to.ipv4) : to.ipv6;
	flow->rport = bpf_ntohs(to.port);
	if (is_ipv4(&flow->raddr) && flow->family == 6) {
		flow->laddr = ipv4_address(0);
		flow->family = 4;
	}
}

/* A connect that finds no route or no free port sends nothing, and may change no state. */
SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct connect_event event, *attempt;
	struct syscall call;
	struct sock *sk;
	u64 key;

	if (result >= 0 || result == -EINPROGRESS || !socket_call_is(&call, regs, CALL_CONNECT) ||
	    !scope_has_task(call.task))
		return 0;
	sk = socket_of_file(file_of_fd(call.task, (int)call.args[0]));
	if (!sk || socket_state(sk) != STATE_CLOSE)
		return 0;
	key = (u64)sk;
	attempt = bpf_map_lookup_elem(&attempts, &key);
	if (attempt) {
		bool reported = attempt->error;

		bpf_map_delete_elem(&attempts, &key);
		if (reported)
			return 0;
	}
	event = (struct connect_event){ .latency = UNKNOWN_NS, .error = (s32)-result };
	begin(&event, sk, call.task);
	read_destination(&event.tcp.flow, &call);
	if (!config.min_ns && flow_is_wanted(&event.tcp.flow))
		event_send(&event.tcp.header, sizeof(event));
	return 0;
}

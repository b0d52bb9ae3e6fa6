// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * One event for each connect, once its outcome is known. tcpconnlat uses this too. It follows only
 * the owners of MPTCP's subflows, as any other connect is made by its owner.
 */
#include "bpf/abi/tcpconnect.h"
#include "bpf/lib/event.h"
#include "bpf/net/socket_owner.h"

/* struct sockaddr_in6, whose flow label is where sockaddr_in has its address. */
struct user_address {
	u16 family, port;
	u32 ipv4;
	struct address ipv6;
};

struct choice {
	u32 pid;
	u16 port, family;
};

CONFIG(struct tcpconnect_config);
/* By socket. One that failed stays until connect() has returned the error, to be shown once. */
GROWING_MAP(attempts, u64, struct connect_event, 65536);
/* Those that found no room there, and have been counted as lost. */
SOCKET_SET(lost_attempts);

/* With only failures wanted: who may yet fall back from one version of IP to the other. */
MAP(first_choices, LRU_HASH, struct choice, u8, 4096);

static __always_inline struct choice choice_of(const struct connect_event *event, u32 family)
{
	return (struct choice){ event->tcp.header.pid, event->tcp.flow.rport, family };
}

/* As it starts, since a client that races two addresses gives up on the loser only later. */
static __always_inline void keep_choice(const struct connect_event *event)
{
	const struct flow *flow = &event->tcp.flow;
	struct choice choice = choice_of(event, flow->family);
	u8 present = true;

	if (config.only_failed && (flow->family == 6 || event->error))
		map_entry(&first_choices, &choice, &present);
}

static __always_inline bool outcome_is_wanted(const struct connect_event *event)
{
	struct choice other = choice_of(event, event->tcp.flow.family == 6 ? 4 : 6);
	struct choice own = choice_of(event, event->tcp.flow.family);

	if (!config.only_failed)
		return true;
	if (event->error) {
		keep_choice(event);
		return true;
	}
	bpf_map_delete_elem(&first_choices, &own);
	return !bpf_map_delete_elem(&first_choices, &other);
}

static __always_inline void begin(struct connect_event *event, const struct sock *sk,
				  struct task_struct *task)
{
	event_begin(&event->tcp.header, task);
	event->uid = task_uid(task);
	socket_flow(&event->tcp.flow, sk);
}

/* False if it is not wanted, or lost. */
static __always_inline bool begin_joining(struct connect_event *event, const struct sock *sk)
{
	struct owner owner;

	socket_flow(&event->tcp.flow, sk);
	if (!socket_owner(&owner, sk) || !flow_is_wanted(&event->tcp.flow))
		return false;
	event->uid = owner.uid;
	return name_owner(&event->tcp.header, &owner);
}

static __always_inline void keep_attempt(const struct sock *sk)
{
	struct connect_event event = {};
	u64 key = (u64)sk;

	socket_set_remove(&lost_attempts, sk);
	if (joined_subflow(sk)) {
		if (!begin_joining(&event, sk))
			return;
	} else {
		if (!scope_has_task(current_task()))
			return;
		begin(&event, sk, current_task());
		if (!flow_is_wanted(&event.tcp.flow))
			return;
	}
	keep_choice(&event);
	if (map_store(&attempts, &key, &event))
		return;
	socket_set_add(&lost_attempts, sk);
	if (config.min_ns)
		overflow(OVERFLOW_OWN);
}

static __always_inline void finish(struct connect_event *attempt, const struct sock *sk)
{
	u64 now = bpf_ktime_get_ns();

	attempt->latency = now - attempt->tcp.header.time;
	attempt->tcp.header.time = now;
	/* The local port is chosen after the change to SYN_SENT. */
	socket_flow(&attempt->tcp.flow, sk);
	if (attempt->error == EADDRNOTAVAIL && !attempt->tcp.flow.lport) {
		attempt->latency = UNKNOWN_NS;
		if (config.min_ns)
			return;
	}
	if (attempt->latency >= config.min_ns && flow_is_wanted(&attempt->tcp.flow) &&
	    outcome_is_wanted(attempt))
		event_send(&attempt->tcp.header, sizeof(*attempt));
}

/* 0 if it has a port, and yet sent no SYN: only connect() knows why. */
static __always_inline int failure_of(const struct sock *sk)
{
	if (!KREAD(sk, sk_err) && !BPF_CORE_READ((struct inet_sock *)sk, inet_sport))
		return EADDRNOTAVAIL;
	if (KREAD(sk, sk_err) || !BPF_CORE_READ((struct tcp_sock *)sk, segs_out))
		return KREAD(sk, sk_err);
	return KREAD(sk, sk_err_soft) ?: ECANCELED;
}

SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(destroyed, struct sock *sk)
{
	u64 key = (u64)sk;
	struct connect_event *attempt = window.open ? bpf_map_lookup_elem(&attempts, &key) : NULL;

	if (subflow_parent(sk))
		forget_owner(sk);
	socket_set_remove(&lost_attempts, sk);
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

	if (!changes_tcp(sk))
		return 0;
	if (to == STATE_SYN_SENT && subflow_parent(sk))
		own_connecting(sk);
	if (!window.open)
		return 0;
	if (to == STATE_SYN_SENT)
		keep_attempt(sk);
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

/* A connect that finds no route sends nothing, and may change no state. */
static __always_inline int syscall_failed(struct pt_regs *regs, long result)
{
	struct connect_event event, *attempt;
	struct syscall call;
	struct sock *sk;
	u64 key;

	if (result == -EINPROGRESS || !socket_syscall_is(&call, regs, SYSCALL_CONNECT) ||
	    !scope_has_task(call.task))
		return 0;
	sk = socket_of_file(file_of_fd(call.task, (int)call.args[0]));
	if (!sk || socket_state(sk) != STATE_CLOSE)
		return 0;
	if (socket_set_has(&lost_attempts, sk)) {
		socket_set_remove(&lost_attempts, sk);
		return 0;
	}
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
	if (!config.min_ns && flow_is_wanted(&event.tcp.flow) && outcome_is_wanted(&event))
		event_send(&event.tcp.header, sizeof(event));
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct sock *sk;

	if (result < 0)
		return syscall_failed(regs, result);
	sk = socket_accepted(regs, result);
	if (sk && subflow_parent(sk))
		own_accepted(sk);
	return 0;
}

SEC("iter/task_file")
int seed_subflows(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct sock *sk = visited_socket(ctx);

	if (task && sk && subflow_parent(sk))
		own_held(sk, task);
	return 0;
}

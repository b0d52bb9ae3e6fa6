/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Whose each TCP socket is: the task that connected, listened or accepted, and until it is
 * accepted, its listener's owner. The scope is asked then, as most events come in a softirq.
 * One object of a run loads the programs named owners_*, which run before any tool's own.
 */
#pragma once

#include "bpf/lib/scope.h"
#include "bpf/lib/socket_call.h"

#define SEEDED_QUEUE_MAX 1024

enum claim {
	CLAIM_INHERITED, /* from its listener */
	CLAIM_HELD,	 /* it was found among a task's descriptors */
	CLAIM_MADE,
};

struct owner {
	u64 born; /* 0 if the socket is older than the trace */
	u32 pid, tid;
	char comm[COMM_SIZE];
	u32 claim;
	u32 in_scope;
};

/* By address. Sockets outside the scope are here only while they wait to be accepted. */
GROWING_MAP(shared_owners, u64, struct owner, 131072);

static __always_inline struct owner *find_owner(const struct sock *sk)
{
	u64 key = (u64)sk;

	return bpf_map_lookup_elem(&shared_owners, &key);
}

static __always_inline struct owner unknown_owner(void)
{
	return (struct owner){ .comm = UNKNOWN_OWNER, .in_scope = !runtime.scope.narrowed };
}

/* Fills in the owner, who may be unknown. False if the socket's events are not wanted now. */
static __always_inline bool socket_owner(struct owner *owner, const struct sock *sk)
{
	const struct owner *found = find_owner(sk);

	*owner = found ? *found : unknown_owner();
	return window.open && owner->in_scope;
}

static __always_inline void name_owner(struct event_header *header, const struct owner *owner)
{
	header->time = bpf_ktime_get_ns();
	header->pid = owner->pid;
	header->tid = owner->tid;
	__builtin_memcpy(header->comm, owner->comm, COMM_SIZE);
}

static __always_inline void set_owner(const struct sock *sk, struct task_struct *task,
				      struct owner *old, u64 born, enum claim claim)
{
	struct owner owner = { .born = born, .claim = claim, .in_scope = true };
	u64 key = (u64)sk;

	if (!scope_covers_task(task)) {
		if (old)
			bpf_map_delete_elem(&shared_owners, &key);
		return;
	}
	owner.pid = task_pid(task);
	owner.tid = task_tid(task);
	task_comm(task, owner.comm);
	if (old)
		*old = owner;
	else
		map_store(&shared_owners, &key, &owner);
}

static __always_inline void inherit_owner(u64 child, const struct sock *listener, u64 born)
{
	struct owner owner;

	socket_owner(&owner, listener);
	owner.born = born;
	owner.claim = CLAIM_INHERITED;
	map_store(&shared_owners, &child, &owner);
}

SEC("?tp_btf/tcp_destroy_sock")
int BPF_PROG(owners_forget, struct sock *sk)
{
	u64 key = (u64)sk;

	bpf_map_delete_elem(&shared_owners, &key);
	return 0;
}

SEC("?tp_btf/inet_sock_set_state")
int BPF_PROG(owners_follow, const struct sock *sk, int from, int to)
{
	struct task_struct *task;
	struct owner *old;

	if (!changes_tcp(sk))
		return 0;
	if (from == STATE_LISTEN && to == STATE_SYN_RECV) {
		inherit_owner((u64)sk, socket_parent(sk), bpf_ktime_get_ns());
	} else if (to == STATE_SYN_SENT || to == STATE_LISTEN) {
		set_owner(sk, current_task(), find_owner(sk), bpf_ktime_get_ns(), CLAIM_MADE);
	} else if (to == STATE_FIN_WAIT1 || to == STATE_LAST_ACK) {
		/* Only a close or shutdown leads here. It reveals who accepted through io_uring. */
		task = current_task();
		old = find_owner(sk);
		if (old && old->claim == CLAIM_INHERITED && !(KREAD(task, flags) & PF_KTHREAD))
			set_owner(sk, task, old, old->born, CLAIM_MADE);
	}
	return 0;
}

SEC("?tp_btf/sys_exit")
int BPF_PROG(owners_accept, struct pt_regs *regs, long result)
{
	struct sock *sk = socket_accepted(regs, result);
	struct owner *old;

	if (!sk)
		return 0;
	old = find_owner(sk);
	set_owner(sk, current_task(), old, old ? old->born : 0, CLAIM_MADE);
	return 0;
}

/* Returns the next in the queue. */
GLOBAL u64 seed_queued(u64 request_address, u64 listener)
{
	struct request_sock *request = (void *)request_address;
	struct sock *child = BPF_CORE_READ(request, sk);
	struct owner *old = find_owner(child);

	if (child && (!old || old->claim == CLAIM_INHERITED))
		inherit_owner((u64)child, (void *)listener, old ? old->born : 0);
	return (u64)BPF_CORE_READ(request, dl_next);
}

/* Of several holders in the scope the first wins, unless it is init, which holds for services. */
SEC("?iter/task_file")
int owners_seed(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct sock *sk = visited_socket(ctx);
	struct owner *old;
	u64 request;

	if (!task || !sk || socket_state(sk) == STATE_CLOSE || !scope_covers_task(task))
		return 0;
	old = find_owner(sk);
	if (old && (old->claim == CLAIM_MADE || (old->claim == CLAIM_HELD && old->pid != 1)))
		return 0;
	set_owner(sk, task, old, old ? old->born : 0, CLAIM_HELD);
	if (socket_state(sk) != STATE_LISTEN)
		return 0;
	request = (u64)BPF_CORE_READ((struct inet_connection_sock *)sk,
				     icsk_accept_queue.rskq_accept_head);
#pragma nounroll
	for (int i = 0; i < SEEDED_QUEUE_MAX && request; i++)
		request = seed_queued(request, (u64)sk);
	return 0;
}

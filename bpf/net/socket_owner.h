/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Whose each TCP socket is: the task that connected, listened or accepted, and until it is
 * accepted, its listener's owner. The scope is asked then, as most events come in a softirq.
 * All subflows of an MPTCP socket have the owner of the oldest.
 * One object of a run loads the programs named owners_*, which run before any tool's own.
 */
#pragma once

#include "bpf/lib/scope.h"
#include "bpf/net/socket_syscall.h"
#include "bpf/net/socket_set.h"

#define SEEDED_QUEUE_MAX 1024
#define UNKNOWN_UID (~0U)
/* For set_owner(), which reads the clock only for a task in the scope. */
#define BORN_NOW (~0ULL)

enum claim {
	CLAIM_INHERITED, /* from its listener */
	CLAIM_HELD,	 /* it was found among a task's file descriptors */
	CLAIM_MADE,
};

struct owner {
	u64 born; /* 0 if the socket is older than the trace */
	u32 pid, tid;
	char comm[COMM_SIZE];
	u32 uid;
	u16 claim;
	bool in_scope;
	bool no_room; /* all that is known of the owner is that the scope has it */
};

/* By address. Sockets outside the scope are here only while they wait to be accepted. */
GROWING_MAP(shared_owners, u64, struct owner, 131072);
/* Those in the scope that found no room there. */
SOCKET_SET(shared_ownerless);

static __always_inline struct owner *find_owner(const struct sock *sk)
{
	u64 key = (u64)sk;

	return bpf_map_lookup_elem(&shared_owners, &key);
}

static __always_inline bool socket_is_followed(const struct sock *sk)
{
	return find_owner(sk) || socket_set_has(&shared_ownerless, sk);
}

/* Fills in the owner. False if the socket is not followed, and so has an unknown one. */
static __always_inline bool read_owner(struct owner *owner, const struct sock *sk)
{
	const struct owner *found = find_owner(sk);

	if (found) {
		*owner = *found;
		return true;
	}
	*owner = (struct owner){ .comm = UNKNOWN_OWNER, .uid = UNKNOWN_UID };
	owner->no_room = socket_set_has(&shared_ownerless, sk);
	owner->in_scope = owner->no_room || !load_config.scope.narrowed;
	return owner->no_room;
}

/* The same, but false if the socket's events are not wanted now. */
static __always_inline bool socket_owner(struct owner *owner, const struct sock *sk)
{
	read_owner(owner, sk);
	return window.open && owner->in_scope;
}

/* No scope shows a record whose owner is unknown. */
static __always_inline bool owner_is_lost(const struct owner *owner)
{
	return load_config.scope.narrowed && owner->no_room;
}

/* Call it for an event that has passed every filter. False if that is lost, and counted. */
static __always_inline bool name_owner(struct event_header *header, const struct owner *owner)
{
	if (owner_is_lost(owner)) {
		lose(LOSS_MAP_FULL);
		return false;
	}
	header->time = bpf_ktime_get_ns();
	header->pid = owner->pid;
	header->tid = owner->tid;
	__builtin_memcpy(header->comm, owner->comm, COMM_SIZE);
	return true;
}

static __always_inline void store_owner(const struct sock *sk, const struct owner *owner)
{
	u64 key = (u64)sk;

	if (!map_try_store(&shared_owners, &key, owner, OVERFLOW_SOCKET_OWNERS) && owner->in_scope)
		socket_set_add(&shared_ownerless, sk);
}

static __always_inline void forget_owner(const struct sock *sk)
{
	u64 key = (u64)sk;

	/* Deleting takes a lock, even for a key that is absent, as most are under a scope. */
	if (!load_config.scope.narrowed || find_owner(sk))
		bpf_map_delete_elem(&shared_owners, &key);
	socket_set_remove(&shared_ownerless, sk);
}

static __always_inline void set_owner(const struct sock *sk, struct task_struct *task,
				      struct owner *old, u64 born, enum claim claim)
{
	struct owner owner = { .born = born, .claim = claim, .in_scope = true };

	if (!scope_covers_task(task)) {
		if (old)
			forget_owner(sk);
		else
			socket_set_remove(&shared_ownerless, sk);
		return;
	}
	if (born == BORN_NOW)
		owner.born = bpf_ktime_get_ns();
	owner.pid = task_pid(task);
	owner.tid = task_tid(task);
	owner.uid = task_uid(task);
	typed_task_comm(task, owner.comm);
	if (old)
		*old = owner;
	else
		store_owner(sk, &owner);
}

static __always_inline void inherit_owner(const struct sock *child, const struct sock *listener,
					  u64 born)
{
	struct owner owner;

	read_owner(&owner, listener);
	owner.born = born;
	owner.claim = CLAIM_INHERITED;
	store_owner(child, &owner);
}

/* Gives a subflow the owner of another. `born` is for one that has no entry yet. */
GLOBAL int copy_owner(u64 to, u64 from, u64 born)
{
	const struct owner *old = find_owner((void *)to);
	struct owner owner;

	if (!read_owner(&owner, (void *)from)) {
		forget_owner((void *)to);
		return 0;
	}
	owner.born = old ? old->born : born;
	store_owner((void *)to, &owner);
	return 0;
}

/* From the oldest subflow, to the others. */
GLOBAL int spread_owner(u64 oldest)
{
	for_each_subflow(socket, next_subflow(oldest)) copy_owner(socket, oldest, 0);
	return 0;
}

/* The path manager makes a subflow in a worker or an interrupt. False if it is not such a one. */
static __always_inline bool own_joining_subflow(const struct sock *sk, bool is_new)
{
	struct sock *joined = joined_subflow(sk);

	if (joined)
		copy_owner(address_of(sk), (u64)joined, is_new ? bpf_ktime_get_ns() : 0);
	return joined;
}

/* It also listens on an endpoint's own port, for every process, in the task that set that up. */
static __always_inline bool listens_for_path_manager(const struct sock *sk)
{
	struct sock *parent = (void *)subflow_parent(sk);

	return parent && !BPF_CORE_READ(parent, sk_socket, file);
}

/* And it closes single subflows in whichever task removes their endpoint. */
static __always_inline bool is_closed_by_holder(const struct sock *sk, struct task_struct *task)
{
	struct sock *parent = (void *)subflow_parent(sk);

	return !(KREAD(task, flags) & PF_KTHREAD) &&
	       (!parent || socket_state(parent) != STATE_ESTABLISHED);
}

static __always_inline void own_connecting(const struct sock *sk)
{
	if (!own_joining_subflow(sk, true))
		set_owner(sk, current_task(), find_owner(sk), BORN_NOW, CLAIM_MADE);
}

static __always_inline void own_accepted(const struct sock *sk)
{
	struct owner *old = find_owner(sk);

	set_owner(sk, current_task(), old, old ? old->born : 0, CLAIM_MADE);
	spread_owner((u64)sk);
}

/* Of several holders in the scope the first wins, unless it is init, which holds for services. */
static __always_inline bool own_held(const struct sock *sk, struct task_struct *task)
{
	struct owner *old;

	/* A subflow that has closed can stay at the head of its list. */
	if ((socket_state(sk) == STATE_CLOSE && !next_subflow((u64)sk)) || !scope_covers_task(task))
		return false;
	old = find_owner(sk);
	if (old && (old->claim == CLAIM_MADE || (old->claim == CLAIM_HELD && old->pid != 1)))
		return false;
	set_owner(sk, task, old, old ? old->born : 0, CLAIM_HELD);
	spread_owner((u64)sk);
	return true;
}

SEC("?tp_btf/tcp_destroy_sock")
int BPF_PROG(owners_forget, struct sock *sk)
{
	forget_owner(sk);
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
		inherit_owner(sk, socket_parent(sk), bpf_ktime_get_ns());
	} else if (from == STATE_SYN_RECV && to == STATE_ESTABLISHED) {
		own_joining_subflow(sk, false);
	} else if (to == STATE_SYN_SENT) {
		own_connecting(sk);
	} else if (to == STATE_LISTEN && !listens_for_path_manager(sk)) {
		set_owner(sk, current_task(), find_owner(sk), BORN_NOW, CLAIM_MADE);
	} else if (to == STATE_FIN_WAIT1 || to == STATE_LAST_ACK) {
		/* Only a close or shutdown leads here. It reveals who accepted through io_uring. */
		task = current_task();
		old = find_owner(sk);
		if (old && old->claim == CLAIM_INHERITED && is_closed_by_holder(sk, task))
			set_owner(sk, task, old, old->born, CLAIM_MADE);
	}
	return 0;
}

SEC("?tp_btf/sys_exit")
int BPF_PROG(owners_accept, struct pt_regs *regs, long result)
{
	struct sock *sk = socket_accepted(regs, result);

	if (sk)
		own_accepted(sk);
	return 0;
}

/* Returns the next in the queue. */
GLOBAL u64 seed_queued(u64 request_address, u64 listener)
{
	struct request_sock *request = (void *)request_address;
	struct sock *child = BPF_CORE_READ(request, sk);
	struct owner *old = find_owner(child);

	if (child && (!old || old->claim == CLAIM_INHERITED)) {
		inherit_owner(child, (void *)listener, old ? old->born : 0);
		spread_owner((u64)child);
	}
	return (u64)BPF_CORE_READ(request, dl_next);
}

SEC("?iter/task_file")
int owners_seed(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct sock *sk = visited_socket(ctx);
	u64 request;

	if (!task || !sk || !own_held(sk, task) || socket_state(sk) != STATE_LISTEN)
		return 0;
	request = (u64)BPF_CORE_READ((struct inet_connection_sock *)sk,
				     icsk_accept_queue.rskq_accept_head);
#pragma nounroll
	for (int i = 0; i < SEEDED_QUEUE_MAX && request; i++)
		request = seed_queued(request, (u64)sk);
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An MPTCP socket is a list of subflows, each a TCP socket that the kernel makes. The list is read
 * without its lock, so each step is checked. All pointers here may be plain addresses.
 */
#pragma once

#include "bpf/lib/base.h"

/* Above what the kernel's path manager allows. */
#define SUBFLOWS_MAX 72

static __always_inline bool kernel_has_mptcp(void)
{
	return bpf_core_field_exists(((struct mptcp_sock___optional *)0)->conn_list) &&
	       bpf_core_field_exists(((struct mptcp_subflow_context___optional *)0)->conn);
}

static __always_inline struct mptcp_subflow_context___optional *
subflow_context(const struct sock *sk)
{
	return BPF_CORE_READ((struct inet_connection_sock *)sk, icsk_ulp_data);
}

/* The MPTCP socket of a subflow; NULL for any other TCP socket. */
static __always_inline struct mptcp_sock___optional *subflow_parent(const struct sock *sk)
{
	struct mptcp_subflow_context___optional *context;

	if (!kernel_has_mptcp())
		return NULL;
	context = subflow_context(sk);
	/* TLS keeps its own context in the same field. */
	if (!context || (u64)BPF_CORE_READ(context, tcp_sock) != address_of(sk))
		return NULL;
	return (void *)BPF_CORE_READ(context, conn);
}

/* A subflow that has just joined waits in a second list. */
static __always_inline struct sock *subflow_at(struct mptcp_sock___optional *parent,
					       struct list_head *node)
{
	struct mptcp_subflow_context___optional *context;

	if (node == &parent->conn_list)
		node = BPF_CORE_READ(parent, join_list.next);
	if (node == &parent->join_list)
		return NULL;
	context = CONTAINER(node, struct mptcp_subflow_context___optional, node);
	if (BPF_CORE_READ(context, conn) != (void *)parent)
		return NULL;
	return BPF_CORE_READ(context, tcp_sock);
}

static __always_inline struct sock *oldest_subflow(struct mptcp_sock___optional *parent)
{
	if (!kernel_has_mptcp() || !parent)
		return NULL;
	return subflow_at(parent, BPF_CORE_READ(parent, conn_list.next));
}

/* 0 after the last, and for a socket that is no subflow. */
GLOBAL u64 next_subflow(u64 socket)
{
	struct mptcp_sock___optional *parent = subflow_parent((void *)socket);
	struct mptcp_subflow_context___optional *context;

	if (!kernel_has_mptcp() || !parent)
		return 0;
	context = subflow_context((void *)socket);
	return (u64)subflow_at(parent, BPF_CORE_READ(context, node.next));
}

/* The subflow that this one has joined; NULL for the oldest, and for plain TCP. */
static __always_inline struct sock *joined_subflow(const struct sock *sk)
{
	struct sock *oldest = oldest_subflow(subflow_parent(sk));

	return oldest && (u64)oldest != address_of(sk) ? oldest : NULL;
}

/* Sets the u64 `socket` to the address of a socket, and then of each subflow after it. */
#define for_each_subflow(socket, first)                                                            \
	_Pragma("nounroll") for (u64 socket = (u64)(first), left_ = SUBFLOWS_MAX; socket && left_; \
				 socket = next_subflow(socket), left_--)

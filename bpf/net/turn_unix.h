/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Turns over a Unix socket that was connected to a listener. A send is also the other end's
 * arrival. It is seen at sk_data_ready, or before Linux 6.3 at its system call; one that is missed,
 * as by io_uring, is taken to be as late as its read.
 */
#pragma once

#include "bpf/lib/syscall.h"
#include "bpf/net/turn_rest.h"

GROWING_MAP(unix_paths, u64, struct unix_path, 4096);

static __always_inline bool has_unix_sockets(void)
{
	return kernel_has_unix_sockets() && (!config.transport || config.transport == OVER_UNIX);
}

/* The other end of a connection, or 0. */
static __always_inline u64 other_end(const struct sock *sk)
{
	return has_unix_sockets() && BPF_CORE_READ(sk, sk_type) != SOCK_DGRAM ? (u64)unix_peer(sk)
									      : 0;
}

static __always_inline bool has_unread(const struct sock *sk)
{
	return BPF_CORE_READ((struct sock___queues *)sk, sk_receive_queue.qlen);
}

static __always_inline u32 unix_last_size(const struct sock *sk)
{
	struct sk_buff *last = BPF_CORE_READ((struct sock___queues *)sk, sk_receive_queue.prev);

	return BPF_CORE_READ((struct sk_buff___queued *)last, len);
}

/* An accepted socket shares its listener's address. A client seldom has one, and a pair never. */
static __always_inline int address_holders(u64 socket)
{
	struct unix_address___builtin *address = unix_address((void *)socket);

	return kernel_has_unix_sockets() && address ? BPF_CORE_READ(address, refcnt.refs.counter)
						    : 0;
}

/* Keeps the path for the loader, and returns its hash. */
GLOBAL u64 name_unix_socket(u64 server)
{
	union {
		struct unix_path path;
		u32 words[sizeof(struct unix_path) / sizeof(u32)];
	} name = {};
	u64 hash = 0;

	if (!has_unix_sockets())
		return 0;
	name.path.length = read_unix_name(name.path.bytes, unix_address((void *)server));
#pragma unroll
	for (u32 i = 0; i < ARRAY_SIZE(name.words); i++) {
		hash = (hash + name.words[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	map_entry(&unix_paths, &hash, &name.path);
	return hash;
}

/*
 * Makes sure that one end is followed. Nothing tells of a close, so the client's inode tells a
 * connection from an earlier one at the same address. False if there is no such connection.
 */
GLOBAL int unix_follow(u64 key, u64 peer)
{
	struct connection *connection = connection_find(key);
	struct flow flow = {};
	int ours, theirs;
	u32 inode;
	u64 hash;

	if (!has_unix_sockets())
		return false;
	ours = address_holders(key);
	theirs = address_holders(peer);
	if (ours == theirs)
		return false;
	inode = BPF_CORE_READ((struct sock *)(ours > theirs ? peer : key), sk_socket, file, f_inode,
			      i_ino);
	/* A client that has closed has no inode any more. */
	if (connection && connection->turn.service.transport == OVER_UNIX &&
	    is_server(connection) == (ours > theirs) &&
	    (!inode || connection->turn.client_port == inode))
		return true;
	if (!inode)
		return false;
	hash = name_unix_socket(ours > theirs ? key : peer);
	connection = connection_create(key);
	if (!connection) {
		lose_many(LOSS_MAP_FULL, window.open);
		return false;
	}
	flow.netns = socket_netns((void *)(ours > theirs ? key : peer));
	connection_describe(connection, &flow, ours > theirs ? ROLE_SERVER : ROLE_CLIENT,
			    OVER_UNIX);
	__builtin_memcpy(&connection->turn.service.address, &hash, sizeof(hash));
	connection->turn.client_port = inode;
	connection->older = true;
	connection->listed_at = bpf_ktime_get_ns();
	return true;
}

/* Bytes leave this end or reach it. */
GLOBAL int unix_passed(u64 key, u64 now, int leave, u32 size)
{
	struct connection *connection = connection_find(key);

	if (!connection)
		return 0;
	if (is_server(connection) == !leave)
		turn_asked(connection, key, now, size);
	else
		turn_answered(connection, key, now, size);
	if (!leave)
		connection->send_seen = true;
	return 0;
}

/* This end is used, for the first time since any rest. */
static __always_inline void unix_resume(struct connection *connection, u64 key, u64 peer, u64 now,
					bool sends)
{
	if (!config.survey || !connection->resting)
		return;
	unix_end_rest(key, now, is_server(connection), sends);
	unix_end_rest(peer, now, is_server(connection), sends);
}

/* The current task sends. */
GLOBAL int unix_sent(u64 sender, u64 receiver, u32 size)
{
	struct connection *connection;
	u64 now;

	if (is_resting(unix_hash(sender)) || !unix_follow(sender, receiver) ||
	    !unix_follow(receiver, sender))
		return 0;
	connection = connection_find(sender);
	if (!connection)
		return 0;
	connection_used(connection, sender);
	now = bpf_ktime_get_ns();
	unix_resume(connection, sender, receiver, now, true);
	unix_passed(sender, now, true, size);
	return unix_passed(receiver, now, false, size);
}

/* The current task reads what `sender` sent. */
GLOBAL int unix_read(u64 sender)
{
	struct connection *connection;
	u64 key, now;

	if (is_resting(unix_hash(sender)))
		return 0;
	key = other_end((void *)sender);
	if (!key || !unix_follow(key, sender))
		return 0;
	connection = connection_find(key);
	if (!connection)
		return 0;
	now = bpf_ktime_get_ns();
	connection_used(connection, key);
	unix_resume(connection, key, sender, now, false);
	if (!connection->send_seen && is_server(connection) != (connection->state == TURN_OPEN)) {
		if (unix_follow(sender, key))
			unix_passed(sender, now, true, SIZE_UNKNOWN);
		unix_passed(key, now, false, SIZE_UNKNOWN);
	}
	connection->send_seen = false;
	turn_read(connection, key, now);
	unix_rest_if_hot(connection, key, sender);
	return 0;
}

/* It was found among open files. Of a request before the trace, only an unread one shows. */
GLOBAL int unix_listed(u64 key)
{
	u64 peer = other_end((void *)key);
	struct connection *connection;
	bool unread;

	if (!has_unix_sockets() || !peer)
		return false;
	unread = has_unread((void *)(address_holders(key) > address_holders(peer) ? key : peer));
	if ((!unread && !connection_find(key)) || !unix_follow(key, peer))
		return false;
	connection = connection_find(key);
	if (connection && unread && !connection->turns) {
		turn_open_earlier(connection, bpf_ktime_get_ns());
		connection->send_seen = is_server(connection);
	}
	return true;
}

/* It comes before the reader is woken, though one that was running may have been quicker. */
SEC("?tp_btf/sk_data_ready")
int BPF_PROG(unix_arrival, const struct sock *sk)
{
	u64 receiver, sender;

	if (KREAD(sk, __sk_common.skc_family) != AF_UNIX)
		return 0;
	receiver = address_of(sk);
	if (is_resting(unix_hash(receiver)))
		return 0;
	sender = other_end((void *)receiver);
	return sender && has_unread((void *)receiver)
		       ? unix_sent(sender, receiver, unix_last_size((void *)receiver))
		       : 0;
}

SEC("?tp_btf/sys_enter")
int BPF_PROG(unix_send_call, struct pt_regs *regs)
{
	struct syscall call;
	struct sock *sk;
	u64 peer;

	if (!syscall_select(&call, regs))
		return 0;
	syscall_read_args(&call, regs);
	sk = any_socket_of_file(file_of_fd(call.task, (int)call.args[0]));
	if (!sk)
		return 0;
	peer = BPF_CORE_READ(sk, __sk_common.skc_family) == AF_UNIX ? other_end(sk) : 0;
	return peer ? unix_sent((u64)sk, peer,
				call.kind == SEND_BUFFER ? call.args[2] : SIZE_UNKNOWN)
		    : 0;
}

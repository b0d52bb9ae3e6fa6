/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What links an open file to other processes: its pipe, its peer and its locks. */
#pragma once

#include "bpf/abi/waitchain.h"
#include "bpf/lib/file.h"
#include "bpf/lib/socket.h"

#define FMODE_READ 1
#define FMODE_WRITE 2
#define FILE_TYPE_FIFO 0010000
#define FILE_TYPE_CHARACTER 0020000
#define FILE_TYPE_BLOCK 0060000
#define PIPEFS_MAGIC 0x50495045
#define F_WRLCK 1

/* Only iterators use these, and one at a time. */
static struct seen_file seen;
static struct held_lock held[FILE_LOCKS_KEPT];
static u32 nr_held;

static __always_inline bool is_terminal(u32 device)
{
	u32 major = device >> 20;

	return major == 4 || major == 5 || (major >= 136 && major <= 143);
}

static __always_inline void see_pipe(struct pipe_inode_info___wait *pipe)
{
	u32 tail = BPF_CORE_READ(pipe, tail);
	u64 slot = tail & (BPF_CORE_READ(pipe, ring_size) - 1);
	struct pipe_buffer___wait *buffer = (void *)BPF_CORE_READ(pipe, bufs) +
					    slot * bpf_core_type_size(struct pipe_buffer___wait);

	seen.progress = (u64)tail << 32 | BPF_CORE_READ(buffer, offset);
}

static __always_inline void see_unix(struct sock *sk)
{
	struct sock *peer = unix_peer(sk);

	seen.class = FILE_UNIX;
	seen.sock = (u64)sk;
	seen.peer = (u64)peer;
	seen.bound = (u64)unix_address(sk);
	seen.peer_bound = (u64)unix_address(peer);
	seen.progress = BPF_CORE_READ((struct sock___queues *)sk, sk_wmem_alloc.refs.counter);
	seen.accepted = seen.bound && peer && !seen.peer_bound;
	/* Only while the peer has yet to read: a Unix socket keeps no times. */
	seen.awaits_answer = seen.progress > 1 && seen.peer_bound;
}

static __always_inline void see_tcp(struct sock *sk, u32 state)
{
	struct tcp_sock___queues *tcp = (void *)sk;
	u32 heard = BPF_CORE_READ((struct inet_connection_sock___queues *)sk, icsk_ack.lrcvtime);

	seen.class = FILE_TCP;
	seen.connecting = state == STATE_SYN_SENT;
	seen.progress = BPF_CORE_READ((struct tcp_sock *)sk, snd_una);
	seen.unread = seen.listens ? BPF_CORE_READ(sk, sk_ack_backlog)
				   : BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, copied_seq);
	/* An accepted socket inherits its listener's backlog. */
	seen.accepted = state == STATE_ESTABLISHED && BPF_CORE_READ(sk, sk_max_ack_backlog);
	seen.awaits_answer = !seen.listens && !BPF_CORE_READ(sk, sk_max_ack_backlog) &&
			     (s32)(BPF_CORE_READ(tcp, lsndtime) - heard) >= 0;
}

static __always_inline void see_socket(struct sock *sk)
{
	enum socket_protocol protocol = socket_protocol(sk);
	u32 state = socket_state(sk);

	seen.listens = state == STATE_LISTEN;
	seen.unread = BPF_CORE_READ((struct sock___queues *)sk, sk_receive_queue.qlen);
	if (socket_is_inet(sk))
		socket_flow(&seen.flow, sk);
	if (protocol == PROTOCOL_TCP)
		see_tcp(sk, state);
	else if (protocol == PROTOCOL_UDP)
		seen.class = FILE_UDP;
	else if (protocol == PROTOCOL_UNIX || protocol == PROTOCOL_UNIX_DGRAM)
		see_unix(sk);
}

/* Fills in `seen`. */
GLOBAL int see_file(u64 file_address)
{
	struct file *file = (struct file *)file_address;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	u32 type = inode_type(inode), mode = BPF_CORE_READ(file, f_mode);
	u32 device = BPF_CORE_READ((struct inode___wait *)inode, i_rdev);

	__builtin_memset(&seen, 0, sizeof(seen));
	seen.file = file_address;
	seen.inode = (u64)inode;
	seen.inode_number = BPF_CORE_READ(inode, i_ino);
	seen.device = BPF_CORE_READ(inode, i_sb, s_dev);
	seen.readable = mode & FMODE_READ;
	seen.writable = mode & FMODE_WRITE;
	if (type == FILE_TYPE_FIFO) {
		seen.class =
			BPF_CORE_READ(inode, i_sb, s_magic) == PIPEFS_MAGIC ? FILE_PIPE : FILE_FIFO;
		see_pipe(BPF_CORE_READ(file, private_data));
	} else if (type == S_IFSOCK) {
		see_socket(any_socket_of_file(file));
	} else if (type == FILE_TYPE_CHARACTER && is_terminal(device)) {
		seen.class = FILE_TERMINAL;
	} else if (type == FILE_TYPE_BLOCK) {
		seen.block_device = device;
	}
	return 0;
}

/* Adds a lock to `held` if this open file or this process owns it. Returns the next in the list. */
GLOBAL u64 see_lock(u64 node, u64 task_address, u32 is_flock)
{
	struct task_struct *task = (struct task_struct *)task_address;
	struct list_head *link = (struct list_head *)node;
	struct file_lock___range *range;
	u64 owner, index = nr_held;
	u32 type, pid;

	if (bpf_core_type_exists(struct file_lock_core___split)) {
		struct file_lock_core___split *lock =
			CONTAINER(link, struct file_lock_core___split, flc_list);

		range = (void *)lock;
		owner = (u64)BPF_CORE_READ(lock, flc_owner);
		type = BPF_CORE_READ(lock, flc_type);
		pid = BPF_CORE_READ(lock, flc_pid);
	} else {
		struct file_lock___flat *lock = CONTAINER(link, struct file_lock___flat, fl_list);

		range = (void *)lock;
		owner = (u64)BPF_CORE_READ(lock, fl_owner);
		type = BPF_CORE_READ(lock, fl_type);
		pid = BPF_CORE_READ(lock, fl_pid);
	}
	if (index < FILE_LOCKS_KEPT &&
	    (owner == seen.file || owner == (u64)BPF_CORE_READ(task, files))) {
		struct held_lock *lock = &held[at_most(index, FILE_LOCKS_KEPT - 1)];

		lock->start = BPF_CORE_READ(range, fl_start);
		lock->end = BPF_CORE_READ(range, fl_end);
		lock->is_flock = is_flock;
		lock->is_exclusive = type == F_WRLCK;
		lock->by_process = owner != seen.file;
		lock->taken_here = pid == (u32)BPF_CORE_READ(task, tgid);
		nr_held++;
	}
	return (u64)BPF_CORE_READ(link, next);
}

GLOBAL int see_lock_list(u64 head_address, u64 task_address, u32 is_flock)
{
	struct list_head *head = (struct list_head *)head_address;
	u64 node = (u64)BPF_CORE_READ(head, next);

#pragma nounroll
	for (int i = 0; i < FILE_LOCKS_WALKED && node && node != head_address; i++)
		node = see_lock(node, task_address, is_flock);
	return 0;
}

/* Fills in `held` for the file in `seen`. Reading /proc/locks would stall all who take locks. */
static __always_inline void see_locks(struct task_struct *task)
{
	struct inode___wait *inode = (void *)seen.inode;
	struct file_lock_context___wait *locks = BPF_CORE_READ(inode, i_flctx);

	nr_held = 0;
	if (!locks)
		return;
	see_lock_list((u64)&locks->flc_flock, address_of(task), true);
	see_lock_list((u64)&locks->flc_posix, address_of(task), false);
}

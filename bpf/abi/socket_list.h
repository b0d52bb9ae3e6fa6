/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What bpf/lib/socket_list.h writes for each file descriptor that is a socket. */
#pragma once

#include "bpf/abi/socket.h"

/* Connections that are listed of each accept queue, from its head. */
#define LISTED_QUEUE_MAX 64

/* Who sleeps on a socket, whether to read or to write. */
struct socket_holder {
	u64 started;
	u32 pid, ppid;
	s32 fd; /* -1 for a connection that its listener's holder has not accepted */
	bool in_scope;
	char comm[COMM_SIZE];
};

/* Sockets go by their address in the kernel, which is never shown. */
struct socket_info {
	u64 address;
	u64 inode;    /* 0 until it is accepted */
	u64 listener; /* in whose queue it waits, or 0 */
	u64 peer;     /* of a Unix socket: its other end, or else who sent its oldest datagram */
	/* Changes whenever its holder takes from the queue. For TCP, the next byte's number. */
	u64 position;
	u64 newest; /* changes whenever a UDP or Unix socket gets a message */
	/* Of a Unix socket, only the namespace. Unconnected UDP has its newest datagram's source.
	 */
	struct flow flow;
	/* Bytes, or a listener's connections. Of UDP, the memory that they take. */
	u32 unread;
	u32 messages; /* unread, of UDP and Unix sockets */
	u32 unsent;   /* of TCP, bytes; else the memory of what has been sent and not taken */
	u32 unacked;
	u32 receive_buffer, send_buffer;
	u32 backlog; /* of a listener, or the most datagrams that a Unix socket queues */
	u32 drops;
	u32 next_received, next_sent; /* TCP's sequence numbers */
	/* Of TCP: jiffies since data last came and went, or else since the handshake. */
	u32 since_received, since_sent;
	u8 protocol, state, waiter;
	u8 name_size;	    /* of a Unix socket's name, which follows the record */
	bool accepted;	    /* it is a server's end */
	bool connected;	    /* it has a peer of its own, not a datagram's source */
	bool peer_closed;   /* nothing more will come */
	bool full;	    /* it takes no more: for TCP, its window is zero */
	bool held_back;	    /* it can send no more: for TCP, its peer's window is zero */
	bool blocks_sender; /* a Unix socket's queue is full, and a thread waits for room */
	bool buffer_set;    /* by SO_RCVBUF */
	bool filtered;	    /* its drops include what its own filter refuses */
	bool truncated;	    /* its queue is too long to add up, and `unread` is too low */
};

struct socket_record {
	struct socket_holder holder;
	struct socket_info info;
};

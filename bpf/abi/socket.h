/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the tools that know sockets share with their loaders. */
#pragma once

#include "bpf/abi/event.h"

#define PORTS 65536
#define UNKNOWN_OWNER "[unknown]"
#define UNKNOWN_NS (~0ULL)
#define UNIX_NAME_SIZE 108

enum socket_protocol {
	PROTOCOL_OTHER,
	PROTOCOL_TCP,
	PROTOCOL_UDP,
	PROTOCOL_UNIX, /* with connections: a stream, or sequenced packets */
	PROTOCOL_UNIX_DGRAM,
};

/* The kernel's numbers, which are ABI. */
enum tcp_state {
	STATE_NONE,
	STATE_ESTABLISHED,
	STATE_SYN_SENT,
	STATE_SYN_RECV,
	STATE_FIN_WAIT1,
	STATE_FIN_WAIT2,
	STATE_TIME_WAIT,
	STATE_CLOSE,
	STATE_CLOSE_WAIT,
	STATE_LAST_ACK,
	STATE_LISTEN,
	STATE_CLOSING,
	STATE_NEW_SYN_RECV,
};

enum socket_syscall {
	SYSCALL_ACCEPT = 1,
	SYSCALL_CONNECT,
	SYSCALL_SOCKETCALL,
};

/* In network order. IPv4 has its mapped form, ::ffff:a.b.c.d, whatever the socket's family. */
struct address {
	u32 words[4];
};

struct flow {
	struct address laddr, raddr;
	u32 lport, rport;
	u32 family; /* 4 or 6: what is on the wire */
	u32 netns;
};

struct port_set {
	u8 bits[PORTS / 8];
	bool given;
};

struct address_choice {
	struct address address;
	bool given;
};

struct flow_filter {
	u32 family, netns; /* 0 for any */
	struct address_choice laddr, raddr;
	struct port_set lports, rports;
};

/* Starts each event. The header names the socket's owner. */
struct tcp_event {
	struct event_header header;
	struct flow flow;
};

SHARED struct address ipv4_address(u32 address)
{
	return (struct address){ { 0, 0, __builtin_bswap32(0xffff), address } };
}

SHARED bool is_ipv4(const struct address *address)
{
	return !(address->words[0] | address->words[1] |
		 (address->words[2] ^ __builtin_bswap32(0xffff)));
}

enum socket_waiter {
	WAITER_NONE,
	WAITER_EPOLL,  /* it is in an epoll set, which says little */
	WAITER_THREAD, /* one is blocked on it, or in poll() or select() */
};

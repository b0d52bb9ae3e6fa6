/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The sockets that processes hold at one moment, in every network namespace, each with its holders
 * and its local peer. Those that nobody holds, as in TIME_WAIT, are not among them.
 */
#pragma once

#include "bpf/abi/socket_list.h"
#include "common/base/dict.h"
#include "common/record/flow.h"

struct object;

struct listed_socket {
	struct socket_info info;
	/* Whom to name of those that hold it. Until it is accepted, its listener's. */
	struct socket_holder owner;
	VEC(struct socket_holder) holders; /* one for each process */
	bool in_scope;			   /* any of them is */
	const char *name; /* of a Unix socket, or else of its peer; NULL if neither has one */
	/*
	 * NULL unless it is on this host. For a TCP connection that is too far back in an accept
	 * queue to be listed, or found it full, the listener.
	 */
	struct listed_socket *peer;
	struct listed_socket *listener; /* in whose queue it waits */
	struct listed_socket *oldest;	/* in a listener's queue */
};

/* A zeroed one is empty. It owns all that it gives out. */
struct socket_list {
	struct dict sockets; /* struct listed_socket, by address */
	struct dict by_inode, names;
};

/* For an object that includes bpf/lib/socket_list.h. Replaces what the list had. */
int socket_list_read(struct socket_list *list, struct object *object);
/* The same from what its iterator wrote. */
void socket_list_parse(struct socket_list *list, const char *data, size_t size);
/* By the number in /proc/PID/fd's "socket:[N]", or NULL. */
struct listed_socket *socket_list_find(const struct socket_list *list, u64 inode);
void socket_list_free(struct socket_list *list);

/* Of socket_info's times. */
u64 jiffies_to_ns(u32 jiffies);

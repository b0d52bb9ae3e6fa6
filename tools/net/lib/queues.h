/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows sockets' queues from one listing to the next, to tell those that move from those that
 * stand still. Only a socket with something queued or dropped is remembered.
 */
#pragma once

#include "tools/lib/socket_list.h"

/* Of sockets that have closed since the last report. */
#define CLOSED_QUEUES_MAX 65536

struct queue_peer {
	struct socket_holder owner; /* zeroed unless it is on this host */
	bool waits;		    /* a thread of its is blocked on it */
	bool polls;		    /* or it is at least in an epoll set */
	bool held_back;
};

/* A socket as it was last seen. Times are lower bounds. */
struct queue {
	struct socket_info info;
	struct socket_holder owner;
	struct queue_peer peer; /* of a listener, a client that still waits */
	char name[UNIX_NAME_SIZE + 1];
	u32 holders;
	bool in_scope, closed;
	u32 abandoned;	/* connections in an accept queue that their clients have closed */
	u64 wait_ns;	/* of the oldest thing in its receive or accept queue */
	u64 stalled_ns; /* for which its holder has taken nothing from that */
	u64 held_ns;	/* for which it could send nothing */

	/* Since the last report. */
	u64 new_drops;
	u64 taken_bytes;   /* of TCP */
	u64 queued_ns;	   /* between looks that both found something unread */
	u64 total_wait_ns; /* over the looks */
	u32 most_unread;
	bool grew;

	u64 seen_at;
	u64 quiet_ns;  /* since the last message came */
	u64 oldest;    /* tells apart the connections at the head of an accept queue */
	u64 marked_at; /* when TCP's byte number `mark` was next to come */
	u32 mark;
};

/* A zeroed one has seen nothing. */
struct queues {
	struct dict sockets; /* struct queue */
	u64 looked_at;
	u32 looks; /* since the last report */
	u64 nr_closed, left_out;
};

void queues_look(struct queues *queues, const struct socket_list *list, u64 now);
/* Whether it is worth a row. */
bool queue_has_something(const struct queue *queue);
/* After a report: forgets closed sockets, and counts from zero. */
void queues_restart(struct queues *queues);
void queues_free(struct queues *queues);

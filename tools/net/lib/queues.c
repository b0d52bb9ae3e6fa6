// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/net/lib/queues.h"

#include <stdio.h>

/* Memory is used again at once, but not inodes. */
struct queue_key {
	u64 address, inode;
};

/* A connection that is not yet accepted goes by its client's inode. */
static struct queue_key key_of(const struct listed_socket *socket)
{
	bool by_peer = socket->listener && socket->peer;

	return (struct queue_key){ socket->info.address,
				   by_peer ? socket->peer->info.inode : socket->info.inode };
}

static struct queue *find(const struct queues *queues, const struct listed_socket *socket)
{
	struct queue_key key = key_of(socket);

	return dict_get(&queues->sockets, &key, sizeof(key));
}

/* A connection's drops are mostly of duplicates. */
static bool counts_drops(const struct socket_info *info)
{
	return info->protocol != PROTOCOL_TCP || info->state == STATE_LISTEN;
}

static bool has_unread(const struct socket_info *info)
{
	return info->unread || info->messages;
}

static bool is_connecting(const struct socket_info *info)
{
	return info->protocol == PROTOCOL_TCP && info->state == STATE_SYN_SENT;
}

static bool has_something(const struct socket_info *info)
{
	return has_unread(info) || info->unsent || info->unacked || info->held_back ||
	       is_connecting(info) || (info->drops && counts_drops(info));
}

bool queue_has_something(const struct queue *queue)
{
	if (queue->info.listener)
		return false;
	if (queue->closed || is_connecting(&queue->info))
		return queue->new_drops || queue->queued_ns || queue->held_ns;
	return has_something(&queue->info);
}

static struct queue_peer peer_of(const struct listed_socket *peer)
{
	if (!peer)
		return (struct queue_peer){};
	return (struct queue_peer){ peer->owner, peer->info.waiter == WAITER_THREAD,
				    peer->info.waiter != WAITER_NONE, peer->info.held_back };
}

/* Of the many that a listener or a datagram socket can have: the scope's, and one that waits. */
static void offer_peer(struct queue *queue, const struct listed_socket *offered)
{
	struct queue_peer peer = peer_of(offered);
	const struct queue_peer *old = &queue->peer;

	if (!offered || (old->owner.pid && old->owner.in_scope > peer.owner.in_scope))
		return;
	if (!old->owner.pid || peer.owner.in_scope > old->owner.in_scope ||
	    peer.held_back > old->held_back || peer.owner.pid == old->owner.pid)
		queue->peer = peer;
}

/* A byte that had come by an earlier look, and is still unread, has waited since. */
static u64 tcp_wait(struct queue *queue, const struct socket_info *info, u64 now)
{
	if (!queue->marked_at || (s32)(queue->mark - (u32)info->position) <= 0) {
		queue->mark = info->next_received;
		queue->marked_at = now - MIN(jiffies_to_ns(info->since_received), now - 1);
	}
	return now - queue->marked_at;
}

static void follow_reading(struct queue *queue, const struct socket_info *info, u64 elapsed,
			   u64 now)
{
	const struct socket_info *old = &queue->info;
	bool stayed = has_unread(old) && has_unread(info);

	queue->stalled_ns =
		stayed && info->position == old->position ? queue->stalled_ns + elapsed : 0;
	if (info->protocol != PROTOCOL_TCP || !info->unread) {
		/* What is there now was there before, if either end of the queue is the same. */
		queue->quiet_ns =
			stayed && info->newest == old->newest && info->unread <= old->unread
				? queue->quiet_ns + elapsed
				: 0;
		queue->wait_ns = MAX(queue->stalled_ns, queue->quiet_ns);
		return;
	}
	queue->wait_ns = tcp_wait(queue, info, now);
	if (stayed)
		queue->taken_bytes += (u32)(info->position - old->position);
}

/* follow_towards() then adds what the connections in its queue say. */
static void follow_accepting(struct queue *queue, const struct listed_socket *oldest, u64 elapsed)
{
	struct queue_key key = oldest ? key_of(oldest) : (struct queue_key){};
	u64 identity = key.address * 31 + key.inode;

	queue->stalled_ns = oldest && identity == queue->oldest ? queue->stalled_ns + elapsed : 0;
	queue->oldest = identity;
	queue->wait_ns = queue->abandoned = 0;
}

static void follow_sending(struct queue *queue, const struct socket_info *info, u64 elapsed)
{
	if (is_connecting(info))
		queue->held_ns = is_connecting(&queue->info) ? queue->held_ns + elapsed : 0;
	else if (info->held_back && info->protocol == PROTOCOL_TCP)
		queue->held_ns = jiffies_to_ns(info->since_sent);
	else if (info->held_back && queue->info.held_back && info->unsent >= queue->info.unsent)
		queue->held_ns += elapsed;
	else
		queue->held_ns = 0;
}

static void follow(struct queues *queues, const struct listed_socket *socket, u64 now)
{
	struct queue_key key = key_of(socket);
	struct queue *queue = dict_put(&queues->sockets, &key, sizeof(key), sizeof(*queue));
	const struct socket_info *info = &socket->info;
	u64 elapsed = queue->seen_at ? now - queue->seen_at : 0;

	if (queues->looked_at && counts_drops(info))
		queue->new_drops += (u32)(info->drops - queue->info.drops);
	queue->grew |= queues->looked_at && info->unread > queue->info.unread;
	if (has_unread(&queue->info) && has_unread(info))
		queue->queued_ns += elapsed;
	if (info->listener)
		queue->wait_ns = info->protocol == PROTOCOL_TCP ? jiffies_to_ns(info->since_sent)
								: queue->wait_ns + elapsed;
	else if (info->state == STATE_LISTEN)
		follow_accepting(queue, socket->oldest, elapsed);
	else
		follow_reading(queue, info, elapsed, now);
	follow_sending(queue, info, elapsed);
	queue->most_unread = MAX(queue->most_unread, info->unread);
	if (info->connected || info->state == STATE_LISTEN)
		queue->peer = peer_of(socket->peer);
	else
		offer_peer(queue, socket->peer);
	snprintf(queue->name, sizeof(queue->name), "%s", socket->name ?: "");
	queue->info = *info;
	queue->owner = socket->owner;
	queue->holders = socket->holders.len;
	queue->in_scope = socket->in_scope;
	queue->seen_at = now;
	queue->closed = false;
}

/* What a listener or a datagram socket knows only through the sockets that lead to it. */
static void follow_towards(struct queues *queues, const struct listed_socket *socket)
{
	const struct listed_socket *peer = socket->peer;
	struct queue *queue;

	if (socket->listener && (queue = find(queues, socket->listener))) {
		queue->wait_ns = MAX(queue->wait_ns, find(queues, socket)->wait_ns);
		if (socket->info.peer_closed)
			queue->abandoned++;
		else
			offer_peer(queue, peer);
	} else if (peer && socket->info.connected && !peer->info.connected &&
		   (queue = find(queues, peer))) {
		offer_peer(queue, socket);
	}
}

/* From the back, as a removal moves the last into its place. */
static void forget_or_close(struct queues *queues, u64 now)
{
	for (size_t i = dict_len(&queues->sockets); i--;) {
		struct queue *queue = queues->sockets.values.at[i];

		if (queue->seen_at == now) {
			queue->total_wait_ns += queue->wait_ns;
			continue;
		}
		if (queue->closed)
			continue;
		queue->closed = true;
		if (queue_has_something(queue) && queues->nr_closed < CLOSED_QUEUES_MAX) {
			queues->nr_closed++;
			continue;
		}
		queues->left_out += queue_has_something(queue);
		dict_remove(&queues->sockets, queue);
	}
}

void queues_look(struct queues *queues, const struct socket_list *list, u64 now)
{
	const struct listed_socket *socket;

	dict_for_each(socket, &list->sockets)
		if (has_something(&socket->info) || socket->listener || find(queues, socket))
			follow(queues, socket, now);
	dict_for_each(socket, &list->sockets)
		follow_towards(queues, socket);
	forget_or_close(queues, now);
	queues->looked_at = now;
	queues->looks++;
}

void queues_restart(struct queues *queues)
{
	for (size_t i = dict_len(&queues->sockets); i--;) {
		struct queue *queue = queues->sockets.values.at[i];

		queue->new_drops = queue->taken_bytes = queue->queued_ns = queue->total_wait_ns = 0;
		queue->most_unread = 0;
		queue->grew = false;
		if (queue->closed || !(has_something(&queue->info) || queue->info.listener))
			dict_remove(&queues->sockets, queue);
	}
	queues->looks = 0;
	queues->nr_closed = queues->left_out = 0;
}

void queues_free(struct queues *queues)
{
	dict_free(&queues->sockets);
}

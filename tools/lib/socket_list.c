// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Merges the records of a socket's holders, and pairs the two ends of each local connection. */
#include "tools/lib/socket_list.h"

#include <arpa/inet.h>

#include "common/base/clock.h"

#define INIT_PID 1
/* How far apart the two ends' sequence numbers can be, with what is in flight between them. */
#define SEQUENCE_LAG_MAX (1 << 26)

/* Namespace 0 stands for any. One that is only bound has no remote end, and no address. */
struct flow_key {
	struct address laddr, raddr;
	u32 lport, rport, netns, protocol;
};

u64 jiffies_to_ns(u32 jiffies)
{
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return jiffies * timespec_ns(tick);
}

static void add_record(struct socket_list *list, const struct socket_record *record,
		       const char *name)
{
	const struct socket_info *info = &record->info;
	struct listed_socket *socket =
		dict_put(&list->sockets, &info->address, sizeof(info->address), sizeof(*socket));
	char text[UNIX_NAME_SIZE + 1];

	/* It was accepted, or closed and its memory used again, during the listing. */
	if (socket->info.inode != info->inode || socket->info.listener != info->listener)
		socket->holders.len = 0;
	if (!socket->holders.len) {
		socket->info = *info;
		unix_name_text(text, name, info->name_size);
		socket->name = *text ? dict_intern(&list->names, text) : NULL;
		/* Most have one holder. */
		if (!socket->holders.cap) {
			socket->holders.at = mem_zalloc(sizeof(record->holder));
			socket->holders.cap = 1;
		}
	}
	if (!socket->holders.len || vec_last(&socket->holders)->pid != record->holder.pid) {
		vec_push(&socket->holders, record->holder);
		vec_last(&socket->holders)->comm[COMM_SIZE - 1] = '\0';
	}
}

/* init holds sockets on behalf of services. */
static bool is_better_owner(const struct socket_holder *holder, const struct socket_holder *than)
{
	if (holder->in_scope != than->in_scope)
		return holder->in_scope;
	if ((holder->pid == INIT_PID) != (than->pid == INIT_PID))
		return than->pid == INIT_PID;
	return holder->started < than->started;
}

/* The oldest holder; but if that has forked a single worker, the worker. */
static void choose_owner(struct listed_socket *socket)
{
	const struct socket_holder *oldest = socket->holders.at, *worker = NULL;
	u32 workers = 0;

	vec_for_each(holder, &socket->holders)
		if (is_better_owner(holder, oldest))
			oldest = holder;
	vec_for_each(holder, &socket->holders) {
		if (holder->ppid == oldest->pid && holder->in_scope == oldest->in_scope &&
		    streq(holder->comm, oldest->comm)) {
			worker = holder;
			workers++;
		}
	}
	socket->owner = workers == 1 ? *worker : *oldest;
	socket->in_scope = oldest->in_scope;
}

static struct listed_socket *at_address(const struct socket_list *list, u64 address)
{
	return address ? dict_get(&list->sockets, &address, sizeof(address)) : NULL;
}

static bool is_loopback(const struct address *address)
{
	if (is_ipv4(address))
		return ntohl(address->words[3]) >> 24 == 127;
	return !(address->words[0] | address->words[1] | address->words[2]) &&
	       ntohl(address->words[3]) == 1;
}

static void put_socket(struct dict *dict, const void *key, size_t size,
		       struct listed_socket *socket)
{
	*(struct listed_socket **)dict_put(dict, key, size, sizeof(void *)) = socket;
}

static struct listed_socket *get_socket(const struct dict *dict, const void *key, size_t size)
{
	struct listed_socket **found = dict_get(dict, key, size);

	return found ? *found : NULL;
}

static bool is_inet(const struct socket_info *info)
{
	return info->protocol == PROTOCOL_TCP || info->protocol == PROTOCOL_UDP;
}

static void index_flow(struct dict *flows, struct listed_socket *socket)
{
	const struct socket_info *info = &socket->info;
	const struct flow *flow = &info->flow;
	struct flow_key key = { .lport = flow->lport,
				.netns = flow->netns,
				.protocol = info->protocol };

	if (info->connected) {
		key.laddr = flow->laddr;
		key.raddr = flow->raddr;
		key.rport = flow->rport;
	} else if (info->protocol == PROTOCOL_TCP && !info->full &&
		   info->unread <= LISTED_QUEUE_MAX) {
		return;
	}
	put_socket(flows, &key, sizeof(key), socket);
	key.netns = 0;
	if (info->connected && !is_loopback(&flow->laddr))
		put_socket(flows, &key, sizeof(key), socket);
}

static bool sequences_agree(const struct socket_info *a, const struct socket_info *b)
{
	return a->next_sent - b->next_received + SEQUENCE_LAG_MAX < 2 * SEQUENCE_LAG_MAX &&
	       b->next_sent - a->next_received + SEQUENCE_LAG_MAX < 2 * SEQUENCE_LAG_MAX;
}

static struct listed_socket *find_inet_peer(const struct dict *flows,
					    const struct socket_info *info)
{
	const struct flow *flow = &info->flow;
	struct flow_key key = { flow->raddr, flow->laddr, flow->rport,
				flow->lport, flow->netns, info->protocol };
	struct listed_socket *peer = get_socket(flows, &key, sizeof(key));

	if (peer || !flow->rport)
		return peer;
	/* Another namespace may have the same addresses, but not the same sequence numbers. */
	key.netns = 0;
	peer = get_socket(flows, &key, sizeof(key));
	if (peer && info->protocol == PROTOCOL_TCP && sequences_agree(info, &peer->info))
		return peer;
	if (!is_loopback(&flow->raddr) &&
	    memcmp(&flow->raddr, &flow->laddr, sizeof(flow->laddr)) != 0)
		return NULL;
	if (info->protocol == PROTOCOL_TCP && (info->accepted || info->peer_closed))
		return NULL;
	key = (struct flow_key){ .lport = flow->rport,
				 .netns = flow->netns,
				 .protocol = info->protocol };
	return get_socket(flows, &key, sizeof(key));
}

/* A connected UDP socket's datagram, at a receiver that is bound to any address. */
static void index_udp_port(struct dict *flows, struct listed_socket *socket)
{
	struct flow_key key = { .lport = socket->info.flow.lport,
				.netns = socket->info.flow.netns,
				.protocol = PROTOCOL_UDP };

	if (!get_socket(flows, &key, sizeof(key)))
		put_socket(flows, &key, sizeof(key), socket);
}

static void link_sockets(struct socket_list *list)
{
	struct listed_socket *socket;
	struct dict flows = {};

	dict_for_each(socket, &list->sockets) {
		const struct socket_info *info = &socket->info;

		choose_owner(socket);
		if (info->inode)
			put_socket(&list->by_inode, &info->inode, sizeof(info->inode), socket);
		if (is_inet(info))
			index_flow(&flows, socket);
		if (info->protocol == PROTOCOL_UDP)
			index_udp_port(&flows, socket);
		socket->listener = at_address(list, info->listener);
		if (socket->listener && !socket->listener->oldest)
			socket->listener->oldest = socket;
	}
	dict_for_each(socket, &list->sockets) {
		socket->peer = is_inet(&socket->info) ? find_inet_peer(&flows, &socket->info)
						      : at_address(list, socket->info.peer);
		if (socket->peer && !socket->name && socket->info.connected)
			socket->name = socket->peer->name;
	}
	dict_free(&flows);
}

void socket_list_parse(struct socket_list *list, const char *data, size_t size)
{
	struct socket_record record;

	socket_list_free(list);
	while (size >= sizeof(record)) {
		size_t whole;

		memcpy(&record, data, sizeof(record));
		whole = sizeof(record) + record.info.name_size;
		if (whole > size)
			break;
		add_record(list, &record, data + sizeof(record));
		data += whole;
		size -= whole;
	}
	link_sockets(list);
}

struct listed_socket *socket_list_find(const struct socket_list *list, u64 inode)
{
	return get_socket(&list->by_inode, &inode, sizeof(inode));
}

void socket_list_free(struct socket_list *list)
{
	struct listed_socket *socket;

	dict_for_each(socket, &list->sockets)
		vec_free(&socket->holders);
	dict_free(&list->sockets);
	dict_free(&list->by_inode);
	dict_free(&list->names);
}

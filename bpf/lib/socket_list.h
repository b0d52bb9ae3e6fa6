/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Lists the TCP, UDP and Unix sockets that any process holds, in or out of the scope, and the
 * connections in their accept queues. Going by open files reaches every network namespace, and
 * gives the owners. No lock is taken, so a busy socket's numbers may be of different moments.
 * tools/lib/socket_list.h is the other side.
 */
#pragma once

#include "bpf/abi/socket_list.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/socket.h"

#define SUMMED_MESSAGES_MAX 4096
#define QUEUE_END 1
#define IPV4_SOURCE_OFFSET 12
#define IPV6_SOURCE_OFFSET 8

struct socket_listing {
	struct socket_record record;
	char name[UNIX_NAME_SIZE];
	u64 next, end; /* of the queue being added up */
};

/* One reader runs the iterator at a time. */
MAP(socket_listing, ARRAY, u32, struct socket_listing, 1);

static __always_inline struct socket_listing *listing_at(u32 slot)
{
	return bpf_map_lookup_elem(&socket_listing, &slot);
}

static __always_inline struct sk_buff_head *receive_queue(const struct sock *sk)
{
	return &((struct sock___queues *)sk)->sk_receive_queue;
}

/* NULL if it is empty. */
static __always_inline struct sk_buff *queue_head(struct sk_buff_head *queue)
{
	return BPF_CORE_READ(queue, qlen) ? BPF_CORE_READ(queue, next) : NULL;
}

static __always_inline struct sk_buff *next_message(struct sk_buff *skb)
{
	return (void *)BPF_CORE_READ((struct sk_buff___queued *)skb, next);
}

static __always_inline u32 unix_consumed(struct sk_buff *skb)
{
	struct unix_skb_parms___builtin *parms = (void *)&skb->cb;

	return bpf_core_field_exists(parms->consumed) ? BPF_CORE_READ(parms, consumed) : 0;
}

/* Buffers are used again at once, but seldom with the same data area. */
static __always_inline u64 message_identity(struct sk_buff *skb)
{
	return (u64)skb * 31 + (u64)BPF_CORE_READ(skb, head);
}

/* A difference of sequence numbers that were not read together. */
static __always_inline u32 bytes_between(u32 from, u32 to)
{
	return (s32)(to - from) > 0 ? to - from : 0;
}

static __always_inline void describe_tcp(struct socket_info *info, const struct sock *sk)
{
	const struct inet_connection_sock___queues *timers = (const void *)sk;
	const struct tcp_sock___queues *queues = (const void *)sk;
	const struct tcp_sock *tcp = (const void *)sk;
	u64 got_fin = 1ULL << bpf_core_enum_value(enum sock_flags, SOCK_DONE);
	u32 now = bpf_jiffies64();

	info->connected = info->flow.rport;
	if (info->state == STATE_SYN_SENT || info->state == STATE_CLOSE)
		return;
	/* It inherits its listener's backlog. */
	info->accepted = info->listener || BPF_CORE_READ(sk, sk_max_ack_backlog);
	info->next_received = BPF_CORE_READ(queues, rcv_nxt);
	info->position = BPF_CORE_READ(queues, copied_seq);
	info->unread = bytes_between(info->position, info->next_received);
	info->next_sent = BPF_CORE_READ(tcp, snd_nxt);
	info->unsent = bytes_between(info->next_sent, BPF_CORE_READ(tcp, write_seq));
	info->unacked = bytes_between(BPF_CORE_READ(tcp, snd_una), info->next_sent);
	/* A FIN has a sequence number too. */
	if (info->unread && BPF_CORE_READ(sk, __sk_common.skc_flags) & got_fin)
		info->unread--;
	if (state_follows_own_fin(info->state) && info->unsent)
		info->unsent--;
	else if (state_follows_own_fin(info->state) && info->unacked)
		info->unacked--;
	info->since_received = bytes_between(BPF_CORE_READ(timers, icsk_ack.lrcvtime), now);
	info->since_sent = bytes_between(BPF_CORE_READ(queues, lsndtime), now);
	info->full = info->unread && !info->peer_closed &&
		     !bytes_between(info->next_received, BPF_CORE_READ(queues, rcv_wup) +
								 BPF_CORE_READ(queues, rcv_wnd));
	/* A window too small for a segment is probed like one of zero. */
	info->held_back = info->unsent && (!BPF_CORE_READ(queues, snd_wnd) ||
					   (BPF_CORE_READ((struct inet_connection_sock *)sk,
							  icsk_pending) == ICSK_TIME_PROBE0 &&
					    BPF_CORE_READ(queues, snd_wnd) < info->unsent));
}

/* From its headers, which are another packet's if it has been read and freed meanwhile. */
static __always_inline void read_datagram_source(struct flow *flow, struct sk_buff *skb)
{
	unsigned char *head = BPF_CORE_READ(skb, head);
	unsigned char *network = head + BPF_CORE_READ(skb, network_header);
	u16 transport = BPF_CORE_READ((struct sk_buff___queued *)skb, transport_header);
	u16 ports[2] = {};
	u32 ipv4 = 0;

	bpf_probe_read_kernel(ports, sizeof(ports), head + transport);
	if (bpf_ntohs(ports[1]) != flow->lport)
		return;
	flow->rport = bpf_ntohs(ports[0]);
	if (BPF_CORE_READ(skb, protocol) == bpf_htons(ETH_P_IPV6)) {
		bpf_probe_read_kernel(&flow->raddr, sizeof(flow->raddr),
				      network + IPV6_SOURCE_OFFSET);
	} else {
		bpf_probe_read_kernel(&ipv4, sizeof(ipv4), network + IPV4_SOURCE_OFFSET);
		flow->raddr = ipv4_address(ipv4);
	}
}

/* The reader moves what has arrived to a queue of its own, all at once. */
static __always_inline void describe_udp(struct socket_info *info, const struct sock *sk)
{
	struct sk_buff_head *moved = &((struct udp_sock *)sk)->reader_queue;
	struct sk_buff_head *arrived = receive_queue(sk);
	struct sk_buff *oldest = queue_head(moved) ?: queue_head(arrived), *newest;
	struct sk_buff_head *last = BPF_CORE_READ(arrived, qlen) ? arrived : moved;

	info->connected = info->flow.rport;
	info->messages = BPF_CORE_READ(moved, qlen) + BPF_CORE_READ(arrived, qlen);
	if (!oldest)
		return;
	info->unread = BPF_CORE_READ((struct sock___queues *)sk, sk_backlog.rmem_alloc.counter);
	info->position = message_identity(oldest);
	newest = BPF_CORE_READ(last, prev);
	info->newest = message_identity(newest);
	if (!info->connected && (void *)newest != last)
		read_datagram_source(&info->flow, newest);
}

GLOBAL int add_unix_message(u32 slot)
{
	struct socket_listing *listing = listing_at(slot);
	struct sk_buff *skb;

	if (!listing || !listing->next || listing->next == listing->end)
		return false;
	skb = (void *)listing->next;
	listing->next = (u64)next_message(skb);
	if (listing->next)
		listing->record.info.unread +=
			BPF_CORE_READ((struct sk_buff___queued *)skb, len) - unix_consumed(skb);
	return true;
}

DEFINE_LOOP(add_unix_messages, add_unix_message, SUMMED_MESSAGES_MAX)

static __always_inline u32 send_memory(const struct sock *sk)
{
	/* One is the socket's own reference. */
	return bytes_between(1,
			     BPF_CORE_READ((struct sock___queues *)sk, sk_wmem_alloc.refs.counter));
}

static __always_inline bool unix_queue_is_full(const struct sock *sk)
{
	struct sk_buff_head *queue = receive_queue(sk);

	return BPF_CORE_READ(queue, qlen) > BPF_CORE_READ(sk, sk_max_ack_backlog);
}

static __always_inline bool unix_blocks_sender(const struct sock *sk)
{
	return kernel_has_unix_sockets() && unix_queue_is_full(sk) &&
	       first_waiter(&((struct unix_sock___builtin *)sk)->peer_wq) == WAITER_THREAD;
}

/* A sender is charged for what its peer has not read, and poll() holds it back from a quarter. */
static __always_inline bool unix_buffer_is_full(const struct sock *sk)
{
	u32 size = BPF_CORE_READ((struct sock___queues *)sk, sk_sndbuf);

	return send_memory(sk) > size / 4;
}

static __always_inline void describe_unix(struct socket_listing *listing, const struct sock *sk)
{
	struct socket_info *info = &listing->record.info;
	struct sk_buff_head *queue = receive_queue(sk);
	struct sk_buff *oldest = queue_head(queue);
	struct sock *peer = unix_peer(sk);
	bool is_dgram = info->protocol == PROTOCOL_UNIX_DGRAM;

	info->connected = peer;
	info->accepted =
		!is_dgram && peer && unix_address(sk) && (info->listener || !unix_address(peer));
	info->held_back = unix_buffer_is_full(sk) ||
			  (is_dgram && peer && unix_peer(peer) != sk && unix_queue_is_full(peer));
	info->peer = (u64)peer;
	info->messages = BPF_CORE_READ(queue, qlen);
	if (is_dgram)
		info->backlog = BPF_CORE_READ(sk, sk_max_ack_backlog);
	if (!oldest)
		return;
	if (!peer)
		info->peer = (u64)BPF_CORE_READ(oldest, sk);
	info->position = message_identity(oldest) + unix_consumed(oldest);
	info->newest = message_identity(BPF_CORE_READ(queue, prev));
	info->full = unix_buffer_is_full((void *)info->peer) ||
		     (is_dgram && !peer && unix_queue_is_full(sk));
	listing->next = (u64)oldest;
	listing->end = (u64)queue;
	info->truncated = !add_unix_messages(0);
}

static __always_inline void describe_listener(struct socket_info *info, const struct sock *sk)
{
	struct sk_buff_head *queue = receive_queue(sk);

	info->unread = info->protocol == PROTOCOL_TCP ? BPF_CORE_READ(sk, sk_ack_backlog)
						      : BPF_CORE_READ(queue, qlen);
	info->backlog = BPF_CORE_READ(sk, sk_max_ack_backlog);
	info->full = info->unread > info->backlog;
}

/* Fills in the listing's `info`. False if it is not of a protocol that we know. */
GLOBAL int describe_socket(u64 address, u64 listener)
{
	const struct sock___queues *queues = (void *)address;
	struct socket_listing *listing = listing_at(0);
	const struct sock *sk = (void *)address;
	enum socket_protocol protocol = socket_protocol(sk);
	struct socket_wq *waiters;
	struct socket_info *info;

	if (!listing || protocol == PROTOCOL_OTHER)
		return false;
	info = &listing->record.info;
	__builtin_memset(info, 0, sizeof(*info));
	info->address = address;
	info->listener = listener;
	info->protocol = protocol;
	info->state = socket_state(sk);
	info->receive_buffer = BPF_CORE_READ(queues, sk_rcvbuf);
	info->send_buffer = BPF_CORE_READ(queues, sk_sndbuf);
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	info->buffer_set = BPF_CORE_READ_BITFIELD_PROBED(queues, sk_userlocks) & SOCK_RCVBUF_LOCK;
	info->filtered = BPF_CORE_READ(queues, sk_filter);
	info->peer_closed = BPF_CORE_READ(queues, sk_shutdown) & RCV_SHUTDOWN;
	info->drops = socket_drops(sk);
	waiters = BPF_CORE_READ(queues, sk_wq);
	info->waiter = first_waiter(waiters);
	if (protocol != PROTOCOL_TCP)
		info->unsent = send_memory(sk);
	if (protocol == PROTOCOL_TCP || protocol == PROTOCOL_UDP) {
		socket_flow(&info->flow, sk);
	} else {
		info->flow.netns = socket_netns((void *)sk);
		info->name_size = read_unix_name(listing->name, unix_address(sk));
		info->blocks_sender = unix_blocks_sender(sk);
	}
	if (info->state == STATE_LISTEN)
		describe_listener(info, sk);
	else if (protocol == PROTOCOL_TCP)
		describe_tcp(info, sk);
	else if (protocol == PROTOCOL_UDP)
		describe_udp(info, sk);
	else
		describe_unix(listing, sk);
	return true;
}

/* Describes an entry of an accept queue. Returns the next one or QUEUE_END, or 0 if it cannot. */
GLOBAL u64 describe_queued(u64 entry, u64 listener)
{
	struct request_sock *request = (void *)entry;
	struct sk_buff *skb = (void *)entry;
	struct sock *sk;
	u64 next;

	if (socket_is_inet((void *)listener)) {
		sk = BPF_CORE_READ(request, sk);
		next = (u64)BPF_CORE_READ(request, dl_next);
		/* It has been accepted, and the request is another's by now. */
		if (BPF_CORE_READ((struct inet_sock *)sk, inet_sport) !=
		    BPF_CORE_READ((struct inet_sock *)listener, inet_sport))
			return 0;
	} else {
		sk = BPF_CORE_READ(skb, sk);
		next = (u64)next_message(skb);
		if (entry == (u64)receive_queue((void *)listener) ||
		    unix_address(sk) != unix_address((void *)listener))
			return 0;
	}
	return describe_socket((u64)sk, listener) ? next ?: QUEUE_END : 0;
}

static __always_inline void write_listing(struct seq_file *seq, struct socket_listing *listing)
{
	bpf_seq_write(seq, listing,
		      sizeof(listing->record) +
			      at_most(listing->record.info.name_size, UNIX_NAME_SIZE));
}

static __always_inline void read_holder(struct socket_holder *holder, struct task_struct *task)
{
	struct task_struct___process *leader = (void *)BPF_CORE_READ(task, group_leader);

	holder->started = BPF_CORE_READ(leader, start_time);
	holder->pid = task_pid(task);
	holder->ppid = untyped_task_pid(BPF_CORE_READ(task, real_parent));
	holder->in_scope = scope_covers_task(task);
	task_comm((void *)leader, holder->comm);
}

SEC("iter/task_file")
int list_sockets_required(struct bpf_iter__task_file *ctx)
{
	struct bpf_iter__task_file___numbered *numbered = (void *)ctx;
	struct seq_file *seq = numbered->meta->seq;
	struct socket_listing *listing = listing_at(0);
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	struct sock *sk = any_socket_of_file(file);
	u64 entry;

	if (!task || !listing || !sk || !describe_socket((u64)sk, 0))
		return 0;
	read_holder(&listing->record.holder, task);
	listing->record.holder.fd = numbered->fd;
	listing->record.info.inode = BPF_CORE_READ(file, f_inode, i_ino);
	write_listing(seq, listing);
	if (listing->record.info.state != STATE_LISTEN || !listing->record.info.unread)
		return 0;
	listing->record.holder.fd = -1;
	if (listing->record.info.protocol == PROTOCOL_TCP)
		entry = (u64)BPF_CORE_READ((struct inet_connection_sock *)sk,
					   icsk_accept_queue.rskq_accept_head);
	else
		entry = (u64)queue_head(receive_queue(sk));
#pragma nounroll
	for (int i = 0; i < LISTED_QUEUE_MAX && entry > QUEUE_END; i++) {
		entry = describe_queued(entry, (u64)sk);
		if (entry)
			write_listing(seq, listing);
	}
	return 0;
}

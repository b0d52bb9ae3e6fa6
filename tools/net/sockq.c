// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Lists every socket a few times a second, and reports those with something queued or dropped. */
#include <limits.h>

#include "common/base/clock.h"
#include "tools/net/lib/queues.h"
#include "tools/net/lib/tcp.h"

#define LOOK_EVERY_NS (200 * NS_PER_MS)
/* Where there are many sockets, it rests this many times as long as a look takes. */
#define REST_PER_LOOK 25
#define TEXT_ROWS 40

struct state {
	bool tcp, udp, local, peers;
	struct port_set ports;
	u32 netns;
	u64 min_wait;
	struct opt_number rows;
	struct queues queues;
	u64 next_look;
	struct dict texts; /* of the rows being reported */
};

struct row {
	struct queue queue;
	const char *protocol, *state, *role, *path, *laddr, *raddr, *peer_comm;
	const char *local, *remote, *remark;
	u64 netns, family, lport, rport, peer_pid;
	u64 connections, abandoned, backlog, unread, messages, unsent, unacked, drops;
	u64 recv_q, send_q, longest_ns, mean_wait_ns;
	bool zero_window, peer_zero_window, waits, answered;
};

BPF_IMAGE(sockq);

static const struct opt opts[] = {
	OPT_FLAG(0, "tcp", struct state, tcp, "only TCP, and any other protocol that is named"),
	OPT_FLAG(0, "udp", struct state, udp, "the same for UDP"),
	OPT_FLAG(0, "unix", struct state, local, "and for Unix sockets"),
	OPT_PORTS('P', "port", struct state, ports, "only these ports, at either end"),
	OPT_UINT(0, "netns-id", "N", struct state, netns, 1, ~0U,
		 "only the network namespace with this inode number"),
	OPT_THRESHOLD('m', "min-wait", "MS", struct state, min_wait, "ms",
		      "only what has waited this long, or drops now: 10, 250us, 2s"),
	OPT_FLAG(0, "peers", struct state, peers,
		 "under a scope, add the other ends of its sockets"),
	OPT_NUMBER('r', "rows", "N", struct state, rows, UINT_MAX,
		   "keep the first N rows, or with 0 all (40 in text, else all)"),
	{},
};

#define KEY(member, type, key) COLUMN(struct row, member, type, key, NULL, 0)
#define AMOUNT(member, key) COLUMN(struct row, member, COL_UINT, key, NULL, 0, LEVEL)
#define FLAG(member, key) COLUMN(struct row, member, COL_BOOL, key, NULL, 0, LEVEL)

static const struct column columns[] = {
	COLUMN(struct row, queue.owner.pid, COL_UINT, "pid", "PID", -7),
	COLUMN(struct row, queue.owner.comm, COL_CHARS, "comm", "COMM", -16),
	COLUMN(struct row, protocol, COL_STRING, "protocol", "PROTO", -10),
	COLUMN(struct row, state, COL_STRING, "state", "STATE", -11),
	COLUMN(struct row, local, COL_STRING, NULL, "LOCAL", -21),
	COLUMN(struct row, remote, COL_STRING, NULL, "REMOTE", -21),
	COLUMN(struct row, recv_q, COL_UINT, NULL, "RECV-Q", 8),
	COLUMN(struct row, send_q, COL_UINT, NULL, "SEND-Q", 8),
	COLUMN(struct row, queue.new_drops, COL_UINT, "new_drops", "DROPS", 6, SUM),
	COLUMN(struct row, longest_ns, COL_UINT, NULL, "WAIT(s)", 8, SCALED(NS_PER_SEC, 2)),
	COLUMN(struct row, remark, COL_STRING, NULL, "", 0),
	KEY(queue.owner.fd, COL_INT, "fd"),
	KEY(queue.info.inode, COL_UINT, "inode"),
	KEY(role, COL_STRING, "role"),
	KEY(family, COL_UINT, "family"),
	KEY(laddr, COL_STRING, "laddr"),
	KEY(lport, COL_UINT, "lport"),
	KEY(raddr, COL_STRING, "raddr"),
	KEY(rport, COL_UINT, "rport"),
	KEY(path, COL_STRING, "path"),
	KEY(netns, COL_UINT, "netns"),
	KEY(peer_pid, COL_UINT, "peer_pid"),
	KEY(peer_comm, COL_STRING, "peer_comm"),
	AMOUNT(queue.holders, "holders"),
	AMOUNT(connections, "connections"),
	AMOUNT(abandoned, "abandoned"),
	AMOUNT(backlog, "backlog"),
	AMOUNT(unread, "unread_bytes"),
	AMOUNT(messages, "unread_messages"),
	AMOUNT(unsent, "unsent_bytes"),
	AMOUNT(unacked, "unacked_bytes"),
	AMOUNT(queue.most_unread, "max_queued"),
	COLUMN(struct row, queue.taken_bytes, COL_UINT, "read_bytes", NULL, 0, SUM),
	AMOUNT(drops, "drops"),
	AMOUNT(queue.info.receive_buffer, "rcvbuf_bytes"),
	AMOUNT(queue.info.send_buffer, "sndbuf_bytes"),
	AMOUNT(queue.wait_ns, "wait_ns"),
	AMOUNT(mean_wait_ns, "mean_wait_ns"),
	AMOUNT(queue.stalled_ns, "stalled_ns"),
	AMOUNT(queue.held_ns, "send_wait_ns"),
	COLUMN(struct row, queue.queued_ns, COL_UINT, "queued_ns", NULL, 0, SUM),
	FLAG(queue.info.full, "full"),
	FLAG(zero_window, "zero_window"),
	FLAG(peer_zero_window, "peer_zero_window"),
	FLAG(queue.grew, "grew"),
	FLAG(answered, "answered"),
	FLAG(waits, "blocked"),
	FLAG(queue.peer.waits, "peer_blocked"),
	FLAG(queue.peer.polls, "peer_polls"),
	FLAG(queue.info.peer_closed, "peer_closed"),
	FLAG(queue.info.buffer_set, "rcvbuf_set"),
	FLAG(queue.info.filtered, "filtered"),
	FLAG(queue.closed, "closed"),
	FLAG(queue.info.truncated, "truncated"),
	{},
};

static const struct example examples[] = {
	{ "", "what is queued or dropped, after watching for a second" },
	{ "-m 500 5", "every five seconds, what has waited for half a second" },
	{ "--unit api --peers", "a service's sockets, and their other ends" },
	{ "--udp", "who drops datagrams" },
	{},
};

static int prepare(struct job *job)
{
	const struct state *state = job->state;

	job_limit_rows(job, TEXT_ROWS, state->rows);
	if (!job->parent)
		job_default_duration(job, NS_PER_SEC);
	return 0;
}

static int look(struct job *job)
{
	struct state *state = job->state;
	u64 cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID), now = monotonic_ns();
	struct socket_list list = {};
	int err = socket_list_read(&list, &job->object);

	queues_look(&state->queues, &list, now);
	socket_list_free(&list);
	cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
	state->next_look = now + MAX(LOOK_EVERY_NS, cpu * REST_PER_LOOK);
	return err;
}

static int tick(struct job *job)
{
	const struct state *state = job->state;

	return !job->on_demand && monotonic_ns() >= state->next_look ? look(job) : 0;
}

static bool has_port(const struct port_set *set, u32 port)
{
	return port < PORTS && set->bits[port / 8] >> port % 8 & 1;
}

static bool protocol_is_wanted(const struct state *state, enum socket_protocol protocol)
{
	if (!state->tcp && !state->udp && !state->local)
		return true;
	if (protocol == PROTOCOL_TCP)
		return state->tcp;
	return protocol == PROTOCOL_UDP ? state->udp : state->local;
}

static bool is_wanted(const struct state *state, const struct queue *queue)
{
	const struct flow *flow = &queue->info.flow;

	if (!queue_has_something(queue) || !protocol_is_wanted(state, queue->info.protocol))
		return false;
	if (!queue->in_scope && !(state->peers && queue->peer.owner.in_scope))
		return false;
	if (state->ports.given && !has_port(&state->ports, flow->lport) &&
	    !has_port(&state->ports, flow->rport))
		return false;
	return (!state->netns || flow->netns == state->netns) &&
	       (queue->new_drops || MAX(queue->wait_ns, queue->held_ns) >= state->min_wait);
}

static void describe_ends(struct row *row, struct dict *texts)
{
	const struct socket_info *info = &row->queue.info;
	struct ends ends = tcp_ends_of(&info->flow);

	row->netns = ends.netns;
	row->family = row->lport = row->rport = UNKNOWN;
	row->local = row->remote = "*";
	if (info->protocol != PROTOCOL_TCP && info->protocol != PROTOCOL_UDP) {
		row->path = *row->queue.name ? dict_intern(texts, row->queue.name) : NULL;
		*(info->name_size ? &row->local : &row->remote) = row->path ?: "*";
		return;
	}
	row->family = ends.family;
	row->laddr = dict_intern(texts, ends.laddr);
	row->lport = ends.lport;
	row->local = dict_intern(texts, ends.local);
	if (!ends.rport)
		return;
	row->raddr = dict_intern(texts, ends.raddr);
	row->rport = ends.rport;
	row->remote = dict_intern(texts, ends.remote);
}

/* What a protocol does not have is null. */
static void describe_amounts(struct row *row)
{
	const struct socket_info *info = &row->queue.info;
	bool is_tcp = info->protocol == PROTOCOL_TCP, listens = info->state == STATE_LISTEN;

	row->connections = listens ? info->unread : UNKNOWN;
	row->abandoned = listens ? row->queue.abandoned : UNKNOWN;
	row->backlog = listens || info->protocol == PROTOCOL_UNIX_DGRAM ? info->backlog : UNKNOWN;
	row->unread = listens ? UNKNOWN : info->unread;
	row->messages = listens || is_tcp ? UNKNOWN : info->messages;
	row->unsent = listens ? UNKNOWN : info->unsent;
	row->unacked = listens || !is_tcp ? UNKNOWN : info->unacked;
	row->drops = listens || !is_tcp ? info->drops : UNKNOWN;
	row->recv_q = info->unread;
	row->send_q = listens ? info->backlog : (u64)info->unsent + info->unacked;
	row->zero_window = is_tcp && !listens && row->queue.info.full;
	row->peer_zero_window = is_tcp && info->held_back;
	row->answered = is_tcp && info->unread && info->since_sent < info->since_received;
	row->waits = info->waiter == WAITER_THREAD;
}

static const char *remark(const struct row *row, struct dict *texts)
{
	const struct queue *queue = &row->queue;
	struct buf text = {};
	const char *kept;

	if (queue->info.full)
		buf_join(&text, ", ", row->zero_window ? "zero window" : "full");
	if (queue->info.held_back)
		buf_join(&text, ", ",
			 row->peer_zero_window ? "peer's window is zero" : "peer is full");
	if (row->drops != UNKNOWN && row->drops != queue->new_drops)
		buf_printf(&text, "%s%llu drops in all", text.len ? ", " : "", row->drops);
	if (queue->closed)
		buf_join(&text, ", ", "closed since");
	if (queue->info.truncated)
		buf_join(&text, ", ", "and more unread");
	if (row->peer_comm)
		buf_printf(&text, "%speer %s (%llu)", text.len ? ", " : "", row->peer_comm,
			   row->peer_pid);
	kept = text.len ? dict_intern(texts, buf_str(&text)) : NULL;
	buf_free(&text);
	return kept;
}

static const char *role_of(const struct socket_info *info)
{
	if (info->accepted || info->state == STATE_LISTEN)
		return "server";
	return info->connected ? "client" : NULL;
}

static const char *state_of(const struct socket_info *info)
{
	if (info->protocol == PROTOCOL_TCP || info->state == STATE_LISTEN)
		return tcp_state_name(info->state);
	return info->connected ? "ESTABLISHED" : "UNCONNECTED";
}

static void add_row(struct job *job, const struct queue *queue)
{
	struct state *state = job->state;
	const struct socket_holder *peer = &queue->peer.owner;
	struct row row = { .queue = *queue,
			   .protocol = socket_protocol_name(queue->info.protocol),
			   .state = state_of(&queue->info),
			   .role = role_of(&queue->info),
			   .peer_pid = *peer->comm ? peer->pid : UNKNOWN,
			   .peer_comm = *peer->comm ? dict_intern(&state->texts, peer->comm) : NULL,
			   .longest_ns = MAX(queue->wait_ns, queue->held_ns),
			   .mean_wait_ns = queue->total_wait_ns / state->queues.looks };

	/* A sender sees first that a window is too small to use. */
	row.queue.info.full |=
		queue->peer.held_back && queue->info.unread && queue->info.state != STATE_LISTEN;
	row.queue.peer.waits |= queue->info.blocks_sender;
	describe_ends(&row, &state->texts);
	describe_amounts(&row);
	row.remark = remark(&row, &state->texts);
	job_add_row(job, &row, queue->new_drops * NS_PER_SEC + row.longest_ns + row.recv_q);
}

static int report(struct job *job)
{
	struct state *state = job->state;
	const struct queue *queue;
	int err = look(job);

	dict_free(&state->texts);
	dict_for_each(queue, &state->queues.sockets)
		if (is_wanted(state, queue))
			add_row(job, queue);
	if (state->queues.left_out)
		job_lose(job, LOSS_MAP_FULL, state->queues.left_out);
	queues_restart(&state->queues);
	return err;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	queues_free(&state->queues);
	dict_free(&state->texts);
	return 0;
}

const struct tool sockq_tool = {
	.name = "sockq",
	.summary = "sockets with connections or bytes waiting, zero windows or drops",
	.cost = "goes through the open files up to five times a second, in at most 4% of a CPU. Nothing runs for a packet or a system call.",
	.subject = "sockets with anything queued or dropped",
	.if_empty = "a queue that moves quickly is mostly empty",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &sockq_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare,
		    .begin = look,
		    .tick = tick,
		    .report = report,
		    .release = release },
	.row_size = sizeof(struct row),
};

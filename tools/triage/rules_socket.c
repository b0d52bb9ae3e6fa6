// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What waits in sockets' queues, or is dropped from them, while somebody needs it to be taken. */
#include "tools/triage/rule.h"

static bool is_tcp(const struct sockq_row *row)
{
	return text_is(row->protocol, "tcp");
}

static bool listens(const struct sockq_row *row)
{
	return text_is(row->state, "LISTEN");
}

/* A port that is held only as a lock collects dead connections, for which nobody waits. */
static bool neglects_connections(const struct sockq_row *row)
{
	if (!listens(row) || !(row->connections > row->abandoned || row->grew || row->peer_blocked))
		return false;
	return row->wait_ns >= UNSERVED_NS ||
	       (row->mean_wait_ns >= SLOW_ACCEPT_NS && row->queued_ns >= UNSERVED_NS);
}

/* A full buffer alone is flow control: it is how a reader sets the pace. */
static bool holds_back_sender(const struct sockq_row *row)
{
	if (!row->full || row->peer_closed || row->wait_ns < UNSERVED_NS || listens(row) ||
	    text_is(row->protocol, "udp"))
		return false;
	if (is_tcp(row))
		return row->stalled_ns >= UNSERVED_NS ||
		       (double)row->unread_bytes * (double)row->queued_ns >=
			       (double)row->read_bytes * DRAIN_TIME_NS;
	return row->peer_blocked || (row->peer_polls && row->peer_pid != row->pid);
}

/* What a client leaves unread is a goodbye, or a ticket. What a server does is a request. */
static bool neglects_request(const struct sockq_row *row)
{
	if (!text_is(row->role, "server") || !row->unread_bytes || row->peer_closed ||
	    row->answered || row->read_bytes || row->wait_ns < UNSERVED_NS)
		return false;
	return row->peer_comm ? row->peer_polls : is_tcp(row);
}

static bool is_unserved(const struct sockq_row *row)
{
	return neglects_connections(row) || holds_back_sender(row) || neglects_request(row);
}

/* A server's clients pause as they please, which harms it only if a thread waits. */
static bool waits_for_remote_reader(const struct sockq_row *row)
{
	return row->peer_zero_window && !row->peer_comm && row->send_wait_ns >= UNSERVED_NS &&
	       (row->blocked || text_is(row->role, "client"));
}

/* "port 80", "/run/app.sock", or "its connection to 10.0.0.1:80". */
static const char *socket_label(struct incident *out, const struct sockq_row *row)
{
	if (!row->laddr)
		return row->path ?: "an unnamed Unix socket";
	if (text_is(row->role, "client"))
		return incident_text(out, "its connection to %s",
				     format_endpoint(out, row->raddr, row->rport));
	return incident_text(out, "port %llu", row->lport);
}

static const char *peer_label(struct incident *out, const struct sockq_row *row)
{
	if (row->peer_comm)
		return format_process(out, row->peer_pid, row->peer_comm, 1);
	return row->raddr ? format_endpoint(out, row->raddr, row->rport) : "its peer";
}

static const char *blame_owner(const struct snapshot *snapshot, struct incident *out,
			       const struct sockq_row *row)
{
	const char *scope = finding_blame_process(snapshot, out, row->pid, row->comm, NULL);

	if (row->laddr) {
		fact_text(subject(out), "address", row->laddr);
		fact_number(subject(out), "port", row->lport);
	} else {
		fact_text(subject(out), "path", row->path);
	}
	fact_text(evidence(out), "protocol", row->protocol);
	cite(out, row, netns);
	return scope;
}

static void add_peer_as_victim(const struct snapshot *snapshot, struct incident *out,
			       const struct sockq_row *row)
{
	if (row->peer_comm)
		finding_victim(snapshot, out, row->peer_pid, row->peer_comm, NULL);
}

static void begin_unaccepted(struct incident *out, const struct sockq_row *row,
			     enum severity severity, u64 cost_ns, const char *owner)
{
	bool never = row->stalled_ns >= row->queued_ns || row->stalled_ns >= UNSERVED_NS;

	add_finding(out, severity, cost_ns, "%s %s connections on %s%s", owner,
		    never ? "does not accept" : "accepts", socket_label(out, row),
		    never ? "" : " too slowly");
	explain(out,
		"Its accept queue holds %llu, with a backlog of %llu; the oldest has waited at least %s.%s",
		row->connections, row->backlog, format_duration(out, row->wait_ns),
		never ? "" : " Its workers may all be busy.");
	cite(out, row, connections);
	cite(out, row, backlog);
	cite(out, row, mean_wait_ns);
}

static void begin_unread(struct incident *out, const struct sockq_row *row, enum severity severity,
			 u64 cost_ns, const char *owner)
{
	const char *effect = "so its request has no answer";

	if (row->full)
		effect = is_tcp(row) ? "and the window is zero, so it can send no more"
				     : "and the queue is full, so it can send no more";
	add_finding(out, severity, cost_ns, "%s %s %s%s", owner,
		    row->stalled_ns >= row->queued_ns || row->stalled_ns >= UNSERVED_NS
			    ? "does not read from"
			    : "barely reads from",
		    socket_label(out, row),
		    row->members > 1 ? incident_text(out, ", on %llu sockets", row->members) : "");
	explain(out, "%s from %s has lain unread for at least %s, %s.",
		format_size(out, row->unread_bytes), peer_label(out, row),
		format_duration(out, row->wait_ns), effect);
	cite(out, row, unread_bytes);
	cite(out, row, rcvbuf_bytes);
}

static void local_readers(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->sockq, GROUP_BY(pid), wait_ns, is_unserved) {
		enum severity severity =
			row->stalled_ns >= UNSERVED_NS ? SEVERITY_CRITICAL : SEVERITY_WARNING;
		const char *owner = format_process(out, row->pid, row->comm, 1), *scope;
		u64 cost_ns = MIN(row->wait_ns, snapshot->window_ns);

		if (listens(row))
			begin_unaccepted(out, row, severity, cost_ns, owner);
		else
			begin_unread(out, row, severity, cost_ns, owner);
		scope = blame_owner(snapshot, out, row);
		cite(out, row, wait_ns);
		fact_number(evidence(out), "sockets", row->members);
		add_peer_as_victim(snapshot, out, row);
		vec_for_each(each, &snapshot->sockq)
			if (each->pid == row->pid && is_unserved(each))
				add_peer_as_victim(snapshot, out, each);
		suggest(out, "offcputime%s", scope);
		suggest(out, "sockq%s", scope);
	}
}

static void remote_readers(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->sockq, GROUP_BY(raddr), send_wait_ns,
			waits_for_remote_reader) {
		add_finding(out, SEVERITY_WARNING, MIN(row->send_wait_ns, snapshot->window_ns),
			    "%s does not read what %s sends", peer_label(out, row),
			    format_process(out, row->pid, row->comm, 1));
		explain(out, "Its window has been zero for %s, and %s is waiting to be sent.",
			format_duration(out, row->send_wait_ns),
			format_size(out, row->unsent_bytes));
		finding_blame(snapshot, out, 0, NULL, NULL);
		fact_text(subject(out), "address", row->raddr);
		fact_number(subject(out), "port", row->rport);
		finding_victim(snapshot, out, row->pid, row->comm, NULL);
		cite(out, row, unsent_bytes);
		cite(out, row, send_wait_ns);
		fact_number(evidence(out), "sockets", row->members);
		suggest(out, "sockq --tcp -P %llu", row->rport);
	}
}

static void unserved_sockets(const struct snapshot *snapshot, struct incident *out)
{
	local_readers(snapshot, out);
	remote_readers(snapshot, out);
}

/* A filter's refusals count as drops too; and a client need not read the answers that it gets. */
static bool drops_datagrams(const struct sockq_row *row)
{
	if (!text_is(row->protocol, "udp") || !row->new_drops)
		return false;
	if (row->filtered && row->max_queued < row->rcvbuf_bytes / 2)
		return false;
	return !(text_is(row->role, "client") && row->queued_ns &&
		 row->stalled_ns >= row->queued_ns);
}

static void udp_drops(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->sockq, GROUP_BY(netns, lport), new_drops, drops_datagrams) {
		enum severity severity = rule_grade((double)row->new_drops, DROPPED_DATAGRAMS);
		const char *setting = row->rcvbuf_set ? "SO_RCVBUF" : "net.core.rmem_default";
		const char *scope;

		if (!severity)
			break;
		add_finding(out, severity, MIN(row->new_drops * DROP_COST_NS, snapshot->window_ns),
			    "%s drops UDP datagrams on port %llu",
			    format_process(out, row->pid, row->comm, 1), row->lport);
		explain(out,
			"%llu were dropped, %.0f a second, as it %s. Its receive buffer is %llu bytes, set by %s%s.",
			row->new_drops, per_second(snapshot, row->new_drops),
			row->stalled_ns >= UNSERVED_NS ? "has stopped reading"
						       : "reads slower than they come",
			row->rcvbuf_bytes, setting,
			row->rcvbuf_set ? ", which net.core.rmem_max caps and the kernel doubles"
					: "");
		scope = blame_owner(snapshot, out, row);
		fact_number(evidence(out), "drops", row->new_drops);
		cite(out, row, rcvbuf_bytes);
		fact_text(evidence(out), "setting", setting);
		add_peer_as_victim(snapshot, out, row);
		suggest(out, "sockq --udp%s", scope);
		suggest(out, "threadtime%s", scope);
	}
}

const struct rule socket_rules[] = {
	{ "unserved-socket", FROM_SOCKQ, unserved_sockets },
	{ "udp-drops", FROM_SOCKQ, udp_drops },
	{},
};

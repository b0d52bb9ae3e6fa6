// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

static double retransmitted(const struct snapshot *snapshot, u64 segments)
{
	return counters_percent(segments, snapshot->host.segments_sent + segments);
}

static void name_peer(struct incident *out, const char *address, u64 port)
{
	fact_text(subject(out), "address", address);
	fact_number(subject(out), "port", port);
}

static void retransmits(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->tcpretrans, GROUP_BY(netns), segments, NULL) {
		u64 segments = row->segments;
		/* Only our own namespace's counters say how many segments were sent. */
		bool ours = row->netns == snapshot->own_netns;
		enum severity severity =
			ours ? rule_grade(retransmitted(snapshot, segments), RETRANSMITTED)
			     : rule_grade(per_second(snapshot, segments), RETRANSMITS_ELSEWHERE);

		if (!severity || segments < RETRANSMITS_MIN)
			continue;
		add_finding(out, severity, row->records * RETRANSMIT_COST_NS,
			    "TCP is losing packets, most of all from %s to %s",
			    format_process(out, row->pid, row->comm, 1),
			    format_endpoint(out, row->raddr, row->rport));
		explain(out, "%llu segments of %llu connection%s were sent again, %s.", segments,
			row->members, plural(row->members),
			ours ? incident_text(out, "%.1f%% of all",
					     retransmitted(snapshot, segments))
			     : incident_text(out, "in network namespace %llu", row->netns));
		finding_blame_process(snapshot, out, row->pid, row->comm, NULL);
		name_peer(out, row->raddr, row->rport);
		fact_number(subject(out), "local_port", row->lport);
		for_each_ranked(flow, &snapshot->tcpretrans, GROUP_BY(netns, pid), segments, NULL)
			if (flow->netns == row->netns && flow->pid)
				finding_victim(snapshot, out, flow->pid, flow->comm, NULL);
		cite(out, row, segments);
		suggest(out, "tcpretrans --count-by comm,raddr,rport,state");
	}
}

static void retransmits_by_counters(const struct snapshot *snapshot, struct incident *out)
{
	u64 segments = snapshot->host.segments_retransmitted;
	enum severity severity = rule_grade(retransmitted(snapshot, segments), RETRANSMITTED);

	if (!severity || segments < RETRANSMITS_MIN)
		return;
	add_finding(out, severity, segments * RETRANSMIT_COST_NS, "TCP is losing packets");
	explain(out, "%llu segments were sent again, %.1f%% of all.", segments,
		retransmitted(snapshot, segments));
	fact_number(evidence(out), "segments", segments);
	suggest(out, "tcpretrans --count-by comm,raddr,rport,state");
}

static bool is_ipv6(const char *address)
{
	return address && strchr(address, ':');
}

/* Some are just under way. */
static bool has_failed(const struct tcpconnect_row *row)
{
	if (text_is_among(row->error, LIST("ECANCELED", "EINPROGRESS")))
		return row->latency_ns / row->records >= UNANSWERED_NS;
	return row->error;
}

/* Which programs reached which ports by falling back, or failed there at IPv4's loopback too. */
struct fallback {
	char comm[COMM_SIZE];
	u32 port, from_ipv6;
};

static struct fallback fallback_of(const struct tcpconnect_row *row, bool from_ipv6)
{
	struct fallback key = { .port = row->rport, .from_ipv6 = from_ipv6 };

	strncpy(key.comm, row->comm ?: "", COMM_SIZE - 1);
	return key;
}

static void find_fallbacks(const struct snapshot *snapshot, struct dict *fallbacks)
{
	vec_for_each(row, &snapshot->tcpconnect) {
		struct fallback key = fallback_of(row, !is_ipv6(row->raddr));

		if (!row->error || (text_is(row->raddr, "127.0.0.1") && has_failed(row)))
			dict_put(fallbacks, &key, sizeof(key), 0);
	}
}

/* A client may try one version of IP in vain, which does no harm if it is soon over. */
static bool is_first_try(const struct dict *fallbacks, const struct tcpconnect_row *row)
{
	struct fallback key = fallback_of(row, is_ipv6(row->raddr));

	if (is_ipv6(row->raddr) && text_is(row->error, "ENETUNREACH"))
		return true;
	return dict_get(fallbacks, &key, sizeof(key)) &&
	       row->latency_ns / row->records < TIMED_OUT_NS;
}

static bool is_connecting(const struct sockq_row *row)
{
	return text_is(row->state, "SYN_SENT");
}

typedef VEC(struct tcpconnect_row) connect_vec;

static bool has_destination(const connect_vec *failures, const char *address, u64 port)
{
	vec_for_each(row, failures)
		if (row->rport == port && text_is(row->raddr, address))
			return true;
	return false;
}

/* tcpconnect does not see a connect that began before the trace, and still hangs. */
static void gather_failures(const struct snapshot *snapshot, connect_vec *failures)
{
	struct dict fallbacks = {};

	find_fallbacks(snapshot, &fallbacks);
	vec_for_each(row, &snapshot->tcpconnect)
		if (has_failed(row) && !is_first_try(&fallbacks, row))
			vec_push(failures, *row);
	dict_free(&fallbacks);
	for_each_ranked(row, &snapshot->sockq, GROUP_BY(raddr, rport), send_wait_ns, is_connecting)
		if (row->send_wait_ns >= TIMED_OUT_NS &&
		    !has_destination(failures, row->raddr, row->rport))
			vec_push(failures,
				 (struct tcpconnect_row){ .pid = row->pid,
							  .comm = row->comm,
							  .raddr = row->raddr,
							  .rport = row->rport,
							  .error = "EINPROGRESS",
							  .records = 1,
							  .latency_ns = row->send_wait_ns });
}

static void report_failures(const struct snapshot *snapshot, struct incident *out,
			    const connect_vec *failures, const struct tcpconnect_row *row,
			    enum severity severity)
{
	const char *mean = format_duration(out, row->latency_ns / row->records);

	add_finding(out, severity, MAX(row->latency_ns, row->records * FAILED_CONNECT_COST_NS),
		    "%s cannot connect to %s", format_process(out, row->pid, row->comm, 1),
		    format_endpoint(out, row->raddr, row->rport));
	if (text_is(row->error, "EINPROGRESS"))
		explain(out, "%llu connect%s had no answer, after at least %s on average.",
			row->records, plural(row->records), mean);
	else
		explain(out, "%llu connect%s failed, most with %s, after %s on average.",
			row->records, plural(row->records), row->error, mean);
	finding_blame_process(snapshot, out, row->pid, row->comm, NULL);
	name_peer(out, row->raddr, row->rport);
	finding_victim(snapshot, out, row->pid, row->comm, NULL);
	vec_for_each(each, failures)
		if (each->rport == row->rport && text_is(each->raddr, row->raddr))
			finding_victim(snapshot, out, each->pid, each->comm, NULL);
	fact_number(evidence(out), "count", row->records);
	cite(out, row, latency_ns);
	fact_text(evidence(out), "error", row->error);
	suggest(out, "tcpconnect -P %llu", row->rport);
}

static void connect_failures(const struct snapshot *snapshot, struct incident *out)
{
	connect_vec failures = {};

	gather_failures(snapshot, &failures);
	for_each_ranked(row, &failures, GROUP_BY(raddr, rport), records, NULL) {
		enum severity severity = rule_grade((double)row->records, FAILED_CONNECTS);

		if (severity || row->latency_ns >= TIMED_OUT_NS)
			report_failures(snapshot, out, &failures, row,
					MAX(severity, SEVERITY_WARNING));
	}
	vec_free(&failures);
}

static bool is_overflow(const struct tcpdrop_row *row)
{
	return text_is(row->reason, "TCP_LISTEN_OVERFLOW");
}

/* Local clients, whose SYNs were sent again or are still unanswered. */
static void add_clients(const struct snapshot *snapshot, struct incident *out, u64 netns, u64 port)
{
	vec_for_each(row, &snapshot->sockq)
		if (is_connecting(row) && row->peer_comm && row->rport == port &&
		    row->netns == netns)
			finding_victim(snapshot, out, row->pid, row->comm, NULL);
	vec_for_each(row, &snapshot->tcpretrans)
		if (row->pid && row->rport == port && row->netns == netns &&
		    address_is_loopback(row->raddr))
			finding_victim(snapshot, out, row->pid, row->comm, NULL);
}

static void report_overflow(const struct snapshot *snapshot, struct incident *out,
			    const struct tcpdrop_row *row)
{
	const char *scope;

	add_finding(out, rule_grade((double)row->records, OVERFLOWS),
		    row->records * OVERFLOW_COST_NS,
		    "%s does not accept connections on port %llu fast enough",
		    format_process(out, row->pid, row->comm, 1), row->lport);
	explain(out,
		"Its queue of %llu, the lesser of listen()'s backlog and net.core.somaxconn, was full for %llu attempt%s, each of which then waits a second or more.",
		row->backlog, row->records, plural(row->records));
	scope = finding_blame_process(snapshot, out, row->pid, row->comm, NULL);
	fact_number(subject(out), "port", row->lport);
	add_clients(snapshot, out, row->netns, row->lport);
	fact_number(evidence(out), "count", row->records);
	cite(out, row, backlog);
	suggest(out, "offcputime%s", scope);
	suggest(out, "tcpdrop --count-by reason,lport,comm%s", scope);
}

static bool was_traced(const struct snapshot *snapshot, const struct sockq_row *listener)
{
	vec_for_each(row, &snapshot->tcpdrop)
		if (is_overflow(row) && row->netns == listener->netns &&
		    row->lport == listener->lport)
			return true;
	return false;
}

static bool has_overflowed(const struct sockq_row *row)
{
	return text_is(row->state, "LISTEN") && row->new_drops && row->max_queued > row->backlog;
}

/* A listener outside the scope is known only by its own count of drops. */
static void overflows(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->tcpdrop, GROUP_BY(netns, lport), records, is_overflow)
		report_overflow(snapshot, out, row);
	for_each_ranked(row, &snapshot->sockq, GROUP_BY(netns, lport), new_drops, has_overflowed)
		if (!was_traced(snapshot, row))
			report_overflow(snapshot, out,
					&(struct tcpdrop_row){ .pid = row->pid,
							       .comm = row->comm,
							       .netns = row->netns,
							       .lport = row->lport,
							       .backlog = row->backlog,
							       .records = row->new_drops });
}

static void overflows_by_counters(const struct snapshot *snapshot, struct incident *out)
{
	u64 count = snapshot->host.listen_overflows;

	if (!count)
		return;
	add_finding(out, rule_grade((double)count, OVERFLOWS), count * OVERFLOW_COST_NS,
		    "a server does not accept connections fast enough");
	explain(out, "A listen queue was full for %llu attempt%s; ss -ltn shows which are now.",
		count, plural(count));
	fact_number(evidence(out), "count", count);
	suggest(out, "tcpdrop --count-by reason,lport,comm");
}

const struct rule network_rules[] = {
	{ "tcp-retransmits", FROM_TCPRETRANS, retransmits, retransmits_by_counters },
	{ "tcp-connect-failures", FROM_TCPCONNECT, connect_failures },
	{ "listen-overflow", FROM_TCPDROP, overflows, overflows_by_counters },
	{},
};

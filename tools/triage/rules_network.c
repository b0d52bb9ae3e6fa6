// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

#include <unistd.h>

#include "common/sys/proc.h"

static u64 tcp_counter(const struct triage *triage, const char *name)
{
	return counter_change(&triage->counters,
			      after_prefix(name, "TcpExt") ? PROC_NETSTAT : PROC_SNMP, name, 0);
}

static double retransmitted(const struct triage *triage, u64 segments)
{
	return percent(segments, tcp_counter(triage, "Tcp.OutSegs") + segments);
}

static const char *endpoint(struct triage *triage, const struct tally_row *row)
{
	const char *address = text_of(row, "raddr") ?: "[unknown]";

	return strchr(address, ':') ? words(triage, "[%s]:%llu", address, number_of(row, "rport"))
				    : words(triage, "%s:%llu", address, number_of(row, "rport"));
}

static void name_peer(struct triage *triage, const struct tally_row *row)
{
	fact_text(subject(triage), "address", text_of(row, "raddr"));
	fact_number(subject(triage), "port", number_of(row, "rport"));
}

static void retransmits(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_TCPRETRANS, LIST("netns"), "segments", NULL) {
		u64 segments = number_of(row, "segments");
		/* Only our own namespace's counters say how many segments were sent. */
		bool ours = number_of(row, "netns") == proc_namespace(getpid(), "net");
		enum severity severity =
			ours ? grade(retransmitted(triage, segments), RETRANSMITTED)
			     : grade(per_second(triage, segments), RETRANSMITS_ELSEWHERE);

		if (!severity || segments < RETRANSMITS_MIN)
			continue;
		find(triage, severity, row->records * RETRANSMIT_COST_NS,
		     "TCP is losing packets, most of all from %s to %s",
		     process_name(triage, row, 1), endpoint(triage, row));
		explain(triage, "%llu segments of %llu connection%s were sent again, %s.", segments,
			row->members, plural(row->members),
			ours ? words(triage, "%.1f%% of all", retransmitted(triage, segments))
			     : words(triage, "in network namespace %llu", number_of(row, "netns")));
		blame_row(triage, row);
		name_peer(triage, row);
		fact_number(subject(triage), "local_port", number_of(row, "lport"));
		cite(triage, row, LIST("segments"));
		suggest(triage, "tcpretrans --count-by comm,raddr,rport,state");
	}
}

static void retransmits_by_counters(struct triage *triage)
{
	u64 segments = tcp_counter(triage, "Tcp.RetransSegs");
	enum severity severity = grade(retransmitted(triage, segments), RETRANSMITTED);

	if (!severity || segments < RETRANSMITS_MIN)
		return;
	find(triage, severity, segments * RETRANSMIT_COST_NS, "TCP is losing packets");
	explain(triage, "%llu segments were sent again, %.1f%% of all.", segments,
		retransmitted(triage, segments));
	fact_number(evidence(triage), "segments", segments);
	suggest(triage, "tcpretrans --count-by comm,raddr,rport,state");
}

/* A client may try IPv6 in vain, or race two addresses; and some connects are just under way. */
static bool has_failed(const struct tally_row *row)
{
	u64 waited = number_of(row, "latency_ns") / row->records;

	if (text_is(row, "error", "ENETUNREACH") && strchr(text_of(row, "raddr"), ':'))
		return false;
	if (text_is_among(row, "error", LIST("ECANCELED", "EINPROGRESS")))
		return waited >= UNANSWERED_NS;
	return text_of(row, "error");
}

static void connect_failures(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_TCPCONNECT, LIST("raddr", "rport"), "records",
			has_failed) {
		enum severity severity = grade((double)row->records, FAILED_CONNECTS);

		if (!severity)
			break;
		find(triage, severity,
		     MAX(number_of(row, "latency_ns"), row->records * FAILED_CONNECT_COST_NS),
		     "%s cannot connect to %s", process_name(triage, row, 1),
		     endpoint(triage, row));
		explain(triage, "%llu connects failed, most with %s, after %s on average.",
			row->records, text_of(row, "error"),
			duration(triage, number_of(row, "latency_ns") / row->records));
		blame_row(triage, row);
		name_peer(triage, row);
		cite(triage, row, LIST("records", "latency_ns"));
		fact_text(evidence(triage), "error", text_of(row, "error"));
		suggest(triage, "tcpconnect -P %llu", number_of(row, "rport"));
	}
}

static bool is_overflow(const struct tally_row *row)
{
	return text_is(row, "reason", "TCP_LISTEN_OVERFLOW");
}

static void overflows(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_TCPDROP, LIST("netns", "lport"), "records", is_overflow) {
		u64 port = number_of(row, "lport");

		find(triage, grade((double)row->records, OVERFLOWS),
		     row->records * OVERFLOW_COST_NS,
		     "%s does not accept connections on port %llu fast enough",
		     process_name(triage, row, 1), port);
		explain(triage,
			"Its queue of %llu was full for %llu attempt%s, each of which then waits a second or more.",
			number_of(row, "backlog"), row->records, plural(row->records));
		suggest(triage, "offcputime%s", blame_row(triage, row));
		suggest(triage, "tcpdrop --count-by reason,lport,comm");
		fact_number(subject(triage), "port", port);
		cite(triage, row, LIST("records", "backlog"));
	}
}

static void overflows_by_counters(struct triage *triage)
{
	u64 count = tcp_counter(triage, "TcpExt.ListenOverflows");

	if (!count)
		return;
	find(triage, grade((double)count, OVERFLOWS), count * OVERFLOW_COST_NS,
	     "a server does not accept connections fast enough");
	explain(triage, "A listen queue was full for %llu attempt%s; ss -ltn shows which are now.",
		count, plural(count));
	fact_number(evidence(triage), "count", count);
	suggest(triage, "tcpdrop --count-by reason,lport,comm");
}

const struct rule network_rules[] = {
	{ "tcp-retransmits", FROM_TCPRETRANS, retransmits, retransmits_by_counters },
	{ "tcp-connect-failures", FROM_TCPCONNECT, connect_failures },
	{ "listen-overflow", FROM_TCPDROP, overflows, overflows_by_counters },
	{},
};

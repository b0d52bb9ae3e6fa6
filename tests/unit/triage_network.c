// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

TEST(retransmits_are_a_share_here_and_a_rate_elsewhere)
{
	struct tcpretrans_row flow = { .pid = 7,
				       .comm = "app",
				       .netns = 5,
				       .lport = 999,
				       .raddr = "::1",
				       .rport = 80,
				       .records = 1 };
	struct snapshot snapshot = { WINDOW, .own_netns = 5, .tcpretrans = ONE(flow),
				     .host.segments_sent = 9900 };

	assert_grades(flow.segments, 100, 1100, "tcp-retransmits");
	assert_says(
		"TCP is losing packets, most of all from app (7) to [::1]:80 | 1100 segments of 1 connection were sent again, 10.0% of all. | pid=7 comm=app cgroup= address=::1 port=80 local_port=999 | victim | pid=7 comm=app cgroup= | segments=1100 | bpflight tcpretrans --count-by comm,raddr,rport,state --duration 10");
	snapshot.host.segments_sent = 0;
	assert_edge(flow.segments, 10, "", "critical tcp-retransmits");
	flow.netns = 6;
	assert_grades(flow.segments, 50, 10000, "tcp-retransmits");
}

TEST(retransmits_by_counters)
{
	struct snapshot snapshot = { WINDOW, WITHOUT(FROM_TCPRETRANS), .host.segments_sent = 9900 };

	assert_grades(snapshot.host.segments_retransmitted, 100, 1100, "tcp-retransmits");
	snapshot.host.segments_sent = 0;
	assert_edge(snapshot.host.segments_retransmitted, 10, "", "critical tcp-retransmits");
}

TEST(connect_failures_leave_out_fallbacks_and_those_under_way)
{
	struct tcpconnect_row connects = {
		.comm = "app", .raddr = "10.0.0.1", .rport = 80, .error = "ENETUNREACH"
	};
	struct snapshot snapshot = { WINDOW, .tcpconnect = ONE(connects) };

	assert_grades(connects.records, 2, 100, "tcp-connect-failures");
	connects.raddr = "2001:db8::1";
	assert_finds("");
	connects.error = "EINPROGRESS";
	assert_edge(connects.latency_ns, 100 * 200 * MS, "", "critical tcp-connect-failures");
	connects.error = NULL;
	assert_finds("");
}

TEST(a_first_try_is_excused_by_a_quick_fallback_of_the_same_program)
{
	struct tcpconnect_row rows[] = {
		{ .comm = "app",
		  .raddr = "::1",
		  .rport = 80,
		  .error = "ECONNREFUSED",
		  .records = 9 },
		{ .comm = "app", .raddr = "127.0.0.1", .rport = 80, .records = 9 }
	};
	struct snapshot snapshot = { WINDOW, .tcpconnect = ALL(rows) };

	assert_edge(rows[0].latency_ns, 9 * SEC, "", "warning tcp-connect-failures");
	rows[0].latency_ns = 0;
	assert_edge(rows[1].rport, 81, "", "warning tcp-connect-failures");
	rows[1].rport = 80;
	rows[1].error = "ECONNREFUSED";
	assert_finds("warning tcp-connect-failures");
	rows[1].error = NULL;
	rows[0].raddr = "127.0.0.2";
	assert_finds("warning tcp-connect-failures");
}

TEST(one_connect_that_hangs_is_enough_even_from_before_the_run)
{
	struct tcpconnect_row connect = {
		.comm = "app", .raddr = "10.0.0.1", .error = "ECANCELED", .records = 1
	};
	struct sockq_row older = { .comm = "app", .raddr = "10.0.0.1", .state = "SYN_SENT" };
	struct snapshot snapshot = { WINDOW, .tcpconnect = ONE(connect), .sockq = ONE(older) };

	assert_edge(older.send_wait_ns, SEC, "", "warning tcp-connect-failures");
	older.send_wait_ns = 0;
	assert_edge(connect.latency_ns, SEC, "", "warning tcp-connect-failures");
}

TEST(any_listen_overflow_counts)
{
	struct tcpdrop_row drops = {
		.comm = "app", .lport = 80, .reason = "NO_SOCKET", .records = 1
	};
	struct snapshot snapshot = { WINDOW, .tcpdrop = ONE(drops) };

	assert_finds("");
	drops.reason = "TCP_LISTEN_OVERFLOW";
	assert_finds("warning listen-overflow");
	assert_edge(drops.records, 20, "warning listen-overflow", "critical listen-overflow");
	snapshot.sources[FROM_TCPDROP].failure = "it needs root";
	assert_grades(snapshot.host.listen_overflows, 1, 20, "listen-overflow");
}

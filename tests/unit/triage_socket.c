// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

#define SERVER .pid = 7, .comm = "app", .role = "server", .peer_pid = 8, .peer_comm = "web"
#define TCP_SERVER SERVER, .protocol = "tcp", .laddr = "0.0.0.0", .lport = 80

TEST(an_accept_queue_is_unserved_if_a_live_client_waits_long)
{
	struct sockq_row row = { TCP_SERVER, .state = "LISTEN", .connections = 3, .backlog = 5 };
	struct snapshot snapshot = { WINDOW, .sockq = ONE(row) };

	assert_edge(row.wait_ns, 2 * SEC, "", "warning unserved-socket");
	assert_edge(row.stalled_ns, 2 * SEC, "warning unserved-socket", "critical unserved-socket");
	assert_edge(row.abandoned, 3, "critical unserved-socket", "");
	row.grew = true;
	assert_finds("critical unserved-socket");
	row.wait_ns = row.stalled_ns = 0;
	row.queued_ns = 2 * SEC;
	assert_edge(row.mean_wait_ns, 250 * MS, "", "warning unserved-socket");
	assert_edge(row.queued_ns, 2 * SEC, "", "warning unserved-socket");
}

TEST(a_few_unread_bytes_matter_only_as_a_request_that_is_waited_for)
{
	struct sockq_row row = { TCP_SERVER, .unread_bytes = 6, .peer_polls = true };
	struct snapshot snapshot = { WINDOW, .sockq = ONE(row) };

	assert_edge(row.wait_ns, 2 * SEC, "", "warning unserved-socket");
	assert_edge(row.peer_closed, 1, "warning unserved-socket", "");
	row.peer_closed = false;
	assert_edge(row.answered, 1, "warning unserved-socket", "");
	row.answered = false;
	row.peer_polls = false;
	assert_finds("");
	row.peer_comm = NULL;
	assert_finds("warning unserved-socket");
	row.role = "client";
	assert_finds("");
}

TEST(a_full_buffer_is_flow_control_unless_it_hardly_drains)
{
	struct sockq_row row = { TCP_SERVER, .full = true, .unread_bytes = 1000, .read_bytes = 1000,
				 .queued_ns = 10 * SEC };
	struct snapshot snapshot = { WINDOW, .sockq = ONE(row) };

	assert_edge(row.wait_ns, 2 * SEC, "", "warning unserved-socket");
	assert_edge(row.read_bytes, 1001, "warning unserved-socket", "");
	assert_edge(row.stalled_ns, 2 * SEC, "", "critical unserved-socket");
	row.protocol = "unix";
	row.role = NULL;
	assert_edge(row.peer_polls, 1, "", "critical unserved-socket");
	row.peer_pid = row.pid;
	assert_edge(row.peer_blocked, 1, "", "critical unserved-socket");
}

TEST(a_remote_zero_window_matters_to_a_client_or_a_blocked_thread)
{
	struct sockq_row row = { .pid = 7,
				 .comm = "app",
				 .role = "client",
				 .raddr = "10.0.0.1",
				 .rport = 80,
				 .peer_zero_window = true };
	struct snapshot snapshot = { WINDOW, .sockq = ONE(row) };

	assert_edge(row.send_wait_ns, 2 * SEC, "", "warning unserved-socket");
	row.role = "server";
	assert_edge(row.blocked, 1, "", "warning unserved-socket");
	row.peer_comm = "local";
	assert_finds("");
}

TEST(udp_drops_leave_out_filters_and_ignored_answers)
{
	struct sockq_row row = { .pid = 7,
				 .comm = "statsd",
				 .protocol = "udp",
				 .laddr = "0.0.0.0",
				 .lport = 8125,
				 .rcvbuf_bytes = 1000 };
	struct snapshot snapshot = { WINDOW, .sockq = ONE(row) };

	assert_grades(row.new_drops, 3, 1000, "udp-drops");
	assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING),
			       "1000 bytes, set by net.core.rmem_default"));
	row.filtered = true;
	assert_edge(row.max_queued, 500, "", "critical udp-drops");
	row.role = "client";
	row.queued_ns = SEC;
	assert_edge(row.stalled_ns, SEC, "critical udp-drops", "");
}

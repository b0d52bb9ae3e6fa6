// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

enum {
	BACKEND = 7,
	PROXY,
	USER,
	CRON
};

#define END(process, is_server, at)                                             \
	{                                                                       \
		.pid = (process), .serves = (is_server), .transport = OVER_TCP, \
		.address = "10.0.0.1", .port = (at)                             \
	}
#define LOG(list, sums) .requests = { .slow = ALL(list), .totals = ALL(sums) }
/* As assert_edge(), for a member of each of an array's requests. */
#define assert_each_edge(requests, member, threshold, below, from)       \
	(set_each(requests, member, (threshold)-1), assert_finds(below), \
	 set_each(requests, member, threshold), assert_finds(from))
#define set_each(requests, member, value)                            \
	({                                                           \
		for (size_t i_ = 0; i_ < ARRAY_SIZE(requests); i_++) \
			(requests)[i_].member = (value);             \
	})

static struct slow_request asked(struct request_end end, u64 at, u64 latency_ns)
{
	return (struct slow_request){ end, "app", end.pid, 1000, 100 * SEC + at, latency_ns };
}

static void fill(struct slow_request *requests, size_t count, struct request_end end,
		 u64 latency_ns)
{
	for (size_t i = 0; i < count; i++)
		requests[i] = asked(end, i * 600 * MS, latency_ns);
}

TEST(a_slow_peer_is_told_from_a_long_poll_by_length_and_by_how_soon_it_is_asked_again)
{
	struct request_total totals[] = { { END(USER, false, 81), { .count = 15 } } };
	struct slow_request slow[15];
	struct snapshot snapshot = { WINDOW, LOG(slow, totals) };

	fill(slow, 15, totals[0].end, 0);
	assert_each_edge(slow, latency_ns, 200 * MS, "", "warning slow-upstream");
	assert_edge(totals[0].tally.count, 30, "warning slow-upstream", "");
	totals[0].tally.count = 15;
	assert_each_edge(slow, latency_ns, 1900 * MS, "warning slow-upstream", "");
	assert_checks(
		"long polls?: 15 requests of app (9) waited up to 1.90 s for 10.0.0.1:81: see reqslower -P 81; partial: slow-upstream");
	set_each(slow, latency_ns, 500 * MS);
	assert_each_edge(slow, idle_ns, 20 * MS, "", "warning slow-upstream");
	set_each(slow, idle_ns, MS);
	slow[0].connection = 1;
	assert_finds("");
	slow[1].connection = 2;
	assert_each_edge(slow, latency_ns, 900 * MS, "warning slow-upstream", "");
	set_each(slow, latency_ns, 500 * MS);
	assert_each_edge(slow, streams, 1, "warning slow-upstream", "");
	set_each(slow, streams, false);
	totals[0].end.port = 9092;
	set_each(slow, end.port, 9092);
	assert_finds("");
}

TEST(a_busy_server_holds_no_long_polls)
{
	struct request_total totals[] = { { END(USER, false, 81), { .count = 3 } },
					  { END(BACKEND, true, 81), { .count = 3 } } };
	struct threadtime_row server = { .pid = BACKEND, .comm = "db" };
	struct slow_request slow[3];
	struct snapshot snapshot = { WINDOW, LOG(slow, totals), .threadtime = ONE(server) };

	fill(slow, 3, totals[0].end, 3 * SEC);
	assert_edge(server.cpu_ns, 5 * SEC + 1, "", "critical slow-upstream");
	assert_each_edge(slow, latency_ns, 2 * SEC, "warning slow-upstream",
			 "critical slow-upstream");
	assert_each_edge(slow, latency_ns, 2500 * MS / 3 + 1, "", "warning slow-upstream");
}

TEST(the_end_of_a_chain_of_upstreams_is_blamed_from_any_scope_on_it)
{
	struct request_total totals[] = { { END(USER, false, 80), { .count = 6 } },
					  { END(PROXY, true, 80), { .count = 6 } },
					  { END(PROXY, false, 81), { .count = 6 } },
					  { END(BACKEND, true, 81), { .count = 6 } } };
	struct slow_request slow[24];
	struct snapshot snapshot = { WINDOW, LOG(slow, totals), .narrowed = true };

	for (size_t i = 0; i < 4; i++)
		fill(slow + 6 * i, 6, totals[i].end, 500 * MS);
	assert_finds("");
	for (size_t i = 0; i < 24; i += 6) {
		slow[i].end.in_scope = true;
		assert_finds("warning slow-upstream");
		slow[i].end.in_scope = false;
	}
	snapshot.narrowed = false;
	assert_says(
		"app (8) waits for app (7) at 10.0.0.1:81, which answers slowly | 6 of 6 answers took 500 ms on average. The longest wait was 500 ms. Its own clients on 10.0.0.1:80 wait as long. | pid=7 comm=app cgroup= address=10.0.0.1 port=81 | victim | pid=8 comm=app cgroup= | victim | pid=9 comm=app cgroup= | answers=6 slow=6 mean_ns=500000000 max_ns=500000000 unanswered=0 ongoing=0 | bpflight reqslower -P 81 --min 200 --duration 10 | bpflight offcputime --comm app --duration 10");
	assert_edge(totals[2].tally.count, 121, "warning slow-upstream", "");
	totals[2].tally.count = 6;
	assert_each_edge(slow, latency_ns, 10 * SEC, "critical slow-upstream", "");
	set_each(slow, idle_ns, MS);
	assert_each_edge(slow, latency_ns, 1900 * MS, "warning slow-upstream", "");

	snapshot.requests.totals.len = 0;
	set_each(slow, outcome, OUTCOME_ONGOING);
	set_each(slow, before_trace, true);
	assert_each_edge(slow, latency_ns, 5 * SEC, "", "critical slow-upstream");
	/* Of a remote server nothing says that it answers nobody else. */
	snapshot.requests.slow.len = 18;
	assert_each_edge(slow, latency_ns, 65 * SEC, "", "critical slow-upstream");
}

TEST(a_local_peer_has_hung_if_it_answers_nobody_and_a_thread_awaits_it)
{
	struct request_total totals[] = { { END(BACKEND, true, 81) } };
	struct waitchain_row thread = { .pid = USER, .holder_pid = BACKEND, .op = "answer" };
	struct slow_request slow[1];
	struct snapshot snapshot = { WINDOW, LOG(slow, totals), .waitchain = ONE(thread) };

	fill(slow, 1, (struct request_end)END(USER, false, 81), 5 * SEC);
	slow[0].outcome = OUTCOME_ONGOING;
	slow[0].before_trace = true;
	assert_edge(thread.ongoing, 1, "", "critical slow-upstream");
	assert_edge(slow[0].latency_ns, 5 * SEC, "", "critical slow-upstream");
	assert_edge(totals[0].tally.count, 1, "critical slow-upstream", "");
	totals[0] = (struct request_total){ END(BACKEND, true, 6379) };
	slow[0].end.port = 6379;
	assert_finds("");
}

TEST(a_database_holds_no_long_polls_even_while_it_answers_others)
{
	struct request_total totals[] = { { END(USER, false, 5432), { .count = 500 } } };
	struct slow_request slow[2];
	struct snapshot snapshot = { WINDOW, LOG(slow, totals) };

	fill(slow, 2, totals[0].end, 0);
	set_each(slow, outcome, OUTCOME_ONGOING);
	assert_each_edge(slow, latency_ns, 5 * SEC, "", "critical slow-upstream");
	assert_edge(snapshot.requests.slow.len, 2, "", "critical slow-upstream");
}

TEST(a_peer_never_answers_if_requests_pile_up_or_are_given_up)
{
	struct slow_request slow[3];
	struct snapshot snapshot = { WINDOW, .requests.slow = ALL(slow) };

	fill(slow, 3, (struct request_end)END(USER, false, 81), 3 * SEC);
	set_each(slow, outcome, OUTCOME_ONGOING);
	assert_edge(slow[2].asked_at, slow[0].asked_at + SEC, "", "critical slow-upstream");
	assert_edge(slow[0].before_trace, 1, "critical slow-upstream", "");
	slow[0].outcome = OUTCOME_UNANSWERED;
	assert_each_edge(slow, overlapped, 1, "critical slow-upstream", "");
}

TEST(a_dns_server_is_slow_by_its_answers_or_by_their_lack)
{
	struct request_end client = { USER, false, true, OVER_DNS, "127.0.0.53", NULL, 53 };
	struct request_total totals[] = {
		{ { BACKEND, true, false, OVER_DNS, "0.0.0.0", NULL, 53 } }, { client }
	};
	struct slow_request slow[3];
	struct snapshot snapshot = { WINDOW, LOG(slow, totals) };

	fill(slow, 3, client, 0);
	assert_each_edge(slow, latency_ns, 200 * MS, "", "warning slow-upstream");
	assert_edge(totals[1].tally.count, 61, "warning slow-upstream", "");
	totals[1].tally.count = 0;
	snapshot.requests.slow.len = 1;
	slow[0].outcome = OUTCOME_ONGOING;
	assert_edge(slow[0].latency_ns, 2 * SEC, "", "critical slow-upstream");
	assert_non_null(
		strstr(verdict(&snapshot, FIRST_FINDING),
		       "| pid=7 comm= cgroup= address=127.0.0.53 port=53 | victim | pid=9"));
}

static struct slow_request held(u64 at, u64 length)
{
	struct slow_request request = asked((struct request_end)END(BACKEND, true, 81), at, length);

	request.queue_ns = length;
	request.idle_ns = 20 * MS;
	request.streak = 50;
	request.silent_from = request.asked_at - request.idle_ns;
	request.silent_to = request.asked_at + length;
	return request;
}

TEST(a_stall_is_a_silence_that_holds_up_requests_which_are_mostly_quick)
{
	struct request_total totals[] = { { END(BACKEND, true, 81), { .count = 100 } } };
	struct slow_request slow[] = { held(0, 150 * MS), held(2 * SEC, 150 * MS) };
	struct threadtime_row server = { .pid = BACKEND, .comm = "db" };
	struct snapshot snapshot = { WINDOW, LOG(slow, totals), .threadtime = ONE(server) };

	assert_edge(slow[1].silent_to, slow[1].asked_at + 150 * MS, "", "warning stall");
	assert_edge(totals[0].tally.count, 7, "", "warning stall");
	assert_edge(server.max_runqueue_ns, 150 * MS, "warning stall", "");
	server.max_runqueue_ns = 0;
	snapshot.window_ns = 31 * SEC;
	assert_finds("");
	snapshot.window_ns = 30 * SEC;
	assert_each_edge(slow, streak, 1, "", "warning stall");
	assert_each_edge(slow, queue_ns, 75 * MS, "", "warning stall");
	snapshot.narrowed = true;
	assert_edge(slow[0].end.in_scope, 1, "", "warning stall");

	snapshot = (struct snapshot){ WINDOW, LOG(slow, totals) };
	slow[0] = slow[1] = held(0, 500 * MS - 1);
	assert_finds("");
	slow[0] = slow[1] = held(0, 500 * MS);
	assert_finds("warning stall");
	set_each(slow, queue_ns, 0);
	assert_finds("");
	slow[1].tid++;
	assert_each_edge(slow, streak, 3, "", "warning stall");
}

TEST(a_stall_names_the_client_whose_request_began_it)
{
	struct request_total totals[] = { { END(BACKEND, true, 81), { .count = 100 } } };
	struct slow_request slow[] = { held(10 * MS, 190 * MS), held(0, 200 * MS),
				       asked((struct request_end)END(CRON, false, 81), 0,
					     200 * MS) };
	struct snapshot snapshot = { WINDOW, LOG(slow, totals) };

	slow[0].connection++;
	slow[1].queue_ns = slow[1].streak = 0;
	assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING),
			       "max_ns=200000000 total_ns=200000000 answers=100 trigger_pid=10"));
	assert_edge(slow[1].silent_from, slow[1].asked_at + 1, "warning stall", "");
}

TEST(a_busy_thread_matters_only_if_requests_wait_for_it)
{
	struct request_total totals[] = { { END(BACKEND, true, 81), { .count = 100 } } };
	struct threadtime_row row = {
		.pid = BACKEND, .comm = "db", .cpu_ns = 8 * SEC, .max_cpu_ns = 8 * SEC
	};
	struct snapshot snapshot = { WINDOW, .requests.totals = ALL(totals),
				     .threadtime = ONE(row) };
	struct tally *tally = &totals[0].tally;

	assert_edge(tally->queue_ns, 200 * MS, "", "warning single-thread");
	assert_edge(tally->overlapped, 50, "warning single-thread", "");
	assert_edge(tally->queued, 3, "", "warning single-thread");
	assert_edge(row.cpu_ns, 12 * SEC, "warning single-thread", "");
	row.cpu_ns = 8 * SEC;
	assert_edge(row.max_cpu_ns, 75 * PERCENT, "", "warning single-thread");
	assert_edge(row.runqueue_ns, 2600 * MS, "warning single-thread", "");
	assert_status(&snapshot, "single-thread", "healthy");
	snapshot.requests.unix_queues_unseen = true;
	assert_status(&snapshot, "single-thread", "partial");
	row.runqueue_ns = 0;
	snapshot.narrowed = true;
	assert_edge(totals[0].end.in_scope, 1, "", "warning single-thread");
}

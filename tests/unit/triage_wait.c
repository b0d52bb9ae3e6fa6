// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

#define WAITER(pid_, comm_)                                                                 \
	.pid = (pid_), .tid = (pid_), .process_comm = (comm_), .threads = 1, .stuck = true, \
	.in_scope = true
#define HELD_BY(pid_, comm_)                                                        \
	.holder_pid = (pid_), .holder_tid = (pid_), .holder_process_comm = (comm_), \
	.root_pid = (pid_), .root_tid = (pid_), .root_process_comm = (comm_),       \
	.holder_description = "sleeps", .root_description = "sleeps", .root_kind = "sleep"
#define FOR_FLOCK \
	.kind = "flock", .op = "lock", .object = "/l", .description = "waits for a flock on /l"

TEST(a_lock_that_never_comes_free_is_critical_and_is_its_holders)
{
	struct waitchain_row wait = { WAITER(7, "app"), HELD_BY(9, "backup"), FOR_FLOCK,
				      .ongoing = true };
	struct threadtime_row app = { .pid = 7, .comm = "app", .threads = 1, .lock_waits = 9 };
	struct snapshot snapshot = { WINDOW, .waitchain = ONE(wait), .threadtime = ONE(app) };

	assert_edge(wait.wait_ns, 5 * SEC, "", "critical blocked");
	assert_says(
		"backup (9) holds a lock that app (7) waits for | For 5.00 s now, app (7) waits for a flock on /l. That is up to backup (9), which sleeps. 1 thread is stuck. | pid=9 comm=backup cgroup= tid=9 | victim | pid=7 comm=app cgroup= | kind=flock object=/l wait_ns=5000000000 threads=1 holder_pid=9 deadlock=0 | bpflight waitchain --pid 7 --duration 10 | bpflight offcputime --comm backup --duration 10");
	app.lock_ns = 5 * SEC;
	assert_finds("critical blocked");
	app.lock_ns = 0;
	snapshot.window_ns = 4 * SEC;
	assert_edge(wait.wait_ns, 3200 * MS, "", "critical blocked");
	snapshot.window_ns = SEC;
	assert_edge(wait.wait_ns, 2 * SEC, "", "critical blocked");
	wait.in_scope = false;
	assert_finds("");
	wait.root_in_scope = true;
	assert_finds("critical blocked");
	wait.op = "answer";
	assert_finds("");
	snapshot.sources[FROM_WAITCHAIN].failure = "it needs root";
	assert_status(&snapshot, "blocked", "unchecked");
}

TEST(a_full_pipe_harms_a_service_and_not_a_pipeline_that_works)
{
	struct waitchain_row wait = { WAITER(7, "tar"),	  HELD_BY(9, "xz"),  .kind = "pipe",
				      .op = "write",	  .description = "", .ongoing = true,
				      .wait_ns = 10 * SEC };
	struct snapshot snapshot = { WINDOW, .waitchain = ONE(wait) };

	assert_edge(wait.root_asleep_ns, 4 * SEC, "", "warning blocked");
	wait.holder_kind = "child";
	assert_edge(wait.root_asleep_ns, 60 * SEC, "", "warning blocked");
	wait.root_asleep_ns = 0;
	wait.wait_ns = 600 * SEC;
	assert_finds("");
	wait.listens = true;
	assert_finds("critical blocked");
	wait.listens = false;
	wait.cgroup = "/app";
	wait.holder_cgroup = "/logs";
	assert_finds("critical blocked");
	wait.root_kind = "terminal";
	wait.root_op = "read";
	assert_finds("");
}

TEST(a_deadlock_is_the_cause_of_its_unserved_socket)
{
	struct waitchain_row wait = { WAITER(7, "app"), HELD_BY(7, "app"), FOR_FLOCK,
				      .ongoing = true, .wait_ns = SEC };
	struct sockq_row port = {
		.pid = 7, .comm = "app", .state = "LISTEN", .connections = 1, .wait_ns = 9 * SEC
	};
	struct snapshot snapshot = { WINDOW, .waitchain = ONE(wait), .sockq = ONE(port) };

	assert_finds("warning unserved-socket");
	wait.deadlock = wait.root_deadlock = true;
	assert_finds("critical blocked, warning unserved-socket");
	port.stalled_ns = port.queued_ns = 9 * SEC;
	assert_finds("critical blocked, critical unserved-socket");
}

TEST(a_stop_is_as_grave_as_the_task_is_needed)
{
	struct waitchain_row rows[] = {
		{ WAITER(9, "db"), .kind = "stopped", .object = "SIGSTOP",
		  .description = "is stopped by SIGSTOP", .ongoing = true },
		{ WAITER(7, "app"), HELD_BY(9, "db"), FOR_FLOCK, .wait_ns = 9 * SEC },
	};
	struct snapshot snapshot = { WINDOW, .waitchain = ALL(rows) };

	rows[1].root_kind = "stopped";
	assert_edge(rows[0].wait_ns, 5 * SEC, "", "warning stopped-task");
	rows[0].listens = true;
	assert_finds("critical stopped-task");
	rows[0].shell_job = true;
	assert_finds("");
	rows[1].ongoing = true;
	rows[0].in_scope = false;
	assert_edge(rows[0].wait_ns, 2 * SEC, "", "critical stopped-task");
	assert_says(
		"db (9) is stopped by SIGSTOP | It has not run for 2.00 s. It holds up 1 thread. kill -CONT 9 resumes it. | pid=9 comm=db cgroup= | victim | pid=7 comm=app cgroup= | kind=stopped object=SIGSTOP wait_ns=2000000000 tracer_pid= | bpflight waitchain --waiters --comm db --duration 10 | bpflight sockq --comm db --duration 10");
	rows[1].stuck = false;
	assert_finds("");
}

TEST(a_stop_outside_the_scope_counts_if_the_scope_has_sent_it_something)
{
	struct waitchain_row db = { WAITER(9, "db"), .kind = "frozen", .description = "is frozen",
				    .ongoing = true, .wait_ns = 5 * SEC };
	struct sockq_row socket = { .pid = 9 };
	struct snapshot snapshot = { WINDOW, .waitchain = ONE(db), .sockq = ONE(socket) };

	db.in_scope = false;
	assert_edge(socket.unread_bytes, 1, "", "warning stopped-task");
}

TEST(one_freezer_gives_one_finding)
{
#define FROZEN \
	.kind = "frozen", .object = "/a", .description = "", .ongoing = true, .wait_ns = 9 * SEC
	struct waitchain_row rows[] = { { WAITER(7, "sh"), FROZEN }, { WAITER(9, "db"), FROZEN } };
	struct threadtime_row shell = {
		.pid = 7, .comm = "sh", .blocked_tid = 7, .blocked_ns = 9 * SEC
	};
	struct snapshot snapshot = { WINDOW, .waitchain = ALL(rows), .threadtime = ONE(shell) };

	rows[1].listens = true;
	assert_finds("critical stopped-task");
	rows[1].object = "/b";
	assert_finds("critical stopped-task, warning stopped-task");
}

TEST(lock_contention_needs_several_waits)
{
	struct threadtime_row app = {
		.pid = 7, .comm = "app", .threads = 4, .wall_ns = 40 * SEC, .lock_waits = 99
	};
	struct snapshot snapshot = { WINDOW, .threadtime = ONE(app) };

	assert_grades(app.lock_ns, 50 * PERCENT, 200 * PERCENT, "lock-contention");
	assert_edge(app.lock_waits, 4, "", "critical lock-contention");
	assert_says(
		"the threads of app (7) wait for locks | Its 4 threads waited 20.0 s in all, 50% of their time; 4 waits began during the run. | pid=7 comm=app cgroup= | victim | pid=7 comm=app cgroup= | lock_ns=20000000000 lock_waits=4 wall_ns=40000000000 threads=4 | bpflight offcputime --comm app --duration 10 | bpflight futexctn --comm app --duration 10");
}

TEST(lock_contention_is_its_holders_and_an_accept_lock_is_none)
{
	struct threadtime_row app = { .pid = 7,
				      .comm = "app",
				      .threads = 4,
				      .wall_ns = 40 * SEC,
				      .lock_ns = 30 * SEC,
				      .lock_waits = 99 };
	struct waitchain_row sample = { WAITER(7, "app"), HELD_BY(9, "backup"), FOR_FLOCK,
					.wait_ns = 28 * SEC };
	struct snapshot snapshot = { WINDOW, .host_threadtime = ONE(app),
				     .waitchain = ONE(sample) };

	sample.in_scope = false;
	assert_finds("critical lock-contention");
	assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING),
			       "| pid=9 comm=backup cgroup= | victim | pid=7 "));
	sample.in_scope = true;
	snapshot.threadtime.at = &app;
	snapshot.threadtime.len = 1;
	assert_finds("critical lock-contention");
	sample.wait_ns = SEC;
	assert_finds("critical lock-contention");
	sample.stuck = false;
	assert_finds("");
}

TEST(a_task_is_stuck_for_long_or_for_most_of_the_window)
{
	struct threadtime_row app = { .pid = 7, .comm = "app", .blocked_tid = 8 };
	struct blocked_thread thread = { 8, "io_schedule" };
	struct snapshot snapshot = { WINDOW, .threadtime = ONE(app),
				     .blocked_threads = ONE(thread) };

	assert_edge(app.blocked_ns, 5 * SEC, "", "critical stuck-task");
	assert_says(
		"app (7) is stuck in the kernel, in io_schedule | Its thread 8 has been in uninterruptible sleep for at least 5.00 s. | pid=7 comm=app cgroup= tid=8 | blocked_ns=5000000000 function=io_schedule | bpflight offcputime --state 2 --comm app --duration 10");
	snapshot.window_ns = SEC;
	assert_edge(app.blocked_ns, 800 * MS, "", "critical stuck-task");
	thread.is_kernel_thread = true;
	assert_finds("");
	app.max_disk_ns = app.blocked_ns;
	assert_finds("warning stuck-task");
}

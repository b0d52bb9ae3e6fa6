// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The trace itself: open the window, serve rings, timers and signals, close it, report. */
#include "common/run/run.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/sys/file.h"
#include "common/sys/host.h"
#include "common/trace/generation.h"

#define TICK_NS (40 * NS_PER_MS)
#define SLOW_TICK_NS (250 * NS_PER_MS)
/* Past this, events wait in the ring, where the kernel counts those that find no room. */
#define BACKLOG_MAX (1 << 20)
#define NEVER (~0ULL)

struct loop {
	struct run *run;
	int signals, epoll;
	VEC(int) pidfds; /* in the order of the scope's pids */
	size_t living;
	u64 started, deadline, next_report, next_tick;
	u64 reports;
	int signal_number;
	bool done;
};

static void ending_signals(sigset_t *set)
{
	sigemptyset(set);
	sigaddset(set, SIGINT);
	sigaddset(set, SIGTERM);
	sigaddset(set, SIGHUP);
}

void run_block_signals(struct run *run)
{
	sigset_t set;

	ending_signals(&set);
	sigaddset(&set, SIGCHLD);
	/* These become errors from write(). Unlike ignoring them, blocking is easy to undo. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, &run->inheritance.blocked);
	/* If our parent ignores it, the kernel would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
}

/* Watches a process for its exit, or with no pid, a ring. */
static int watch(struct loop *loop, int fd, u32 pid)
{
	/* A ring is readable whenever it is not empty; only an edge means that BPF wants us. */
	struct epoll_event event = { .events = EPOLLIN | (pid ? EPOLLONESHOT : EPOLLET),
				     .data.u64 = pid };

	return epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event)
		       ? fail_errno("cannot wait for events")
		       : 0;
}

static int open_descriptors(struct loop *loop)
{
	const u32_vec *pids = &loop->run->scope.options.pids;
	sigset_t set;
	int err = 0;

	ending_signals(&set);
	sigaddset(&set, SIGCHLD);
	loop->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	loop->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (loop->signals < 0 || loop->epoll < 0)
		return fail_errno("cannot wait for events");
	vec_for_each(ring, &loop->run->rings)
		err = err ?: watch(loop, (*ring)->fd, 0);
	for (size_t i = 0; !err && i < pids->len; i++) {
		int fd = (int)syscall(SYS_pidfd_open, pids->at[i], 0);

		/* One that cannot be watched counts as living for ever. */
		loop->living += fd >= 0 || errno != ESRCH;
		vec_push(&loop->pidfds, fd);
		if (fd >= 0)
			err = watch(loop, fd, pids->at[i]);
	}
	return err;
}

static void read_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGCHLD)
			loop->signal_number = (int)info.ssi_signo;
		else if (!loop->run->launch.pid || !launch_reap(&loop->run->launch, 0))
			continue;
		loop->done = true;
	}
}

static void read_exits(struct loop *loop)
{
	struct epoll_event events[64];
	int count = epoll_wait(loop->epoll, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.u64) {
			scope_forget_pid(&loop->run->scope, events[i].data.u64);
			loop->living--;
		}
	}
	if (loop->pidfds.len && !loop->living) {
		run_note(loop->run,
			 str_dup("the trace ended because every process of --pid has exited"));
		loop->done = true;
	}
}

/* Opens the window, closes it, or moves it on to the next generation. */
static int set_window(struct job *job, bool open)
{
	const struct window *window = &job->probe.window;

	job->generation = window->generation;
	return job->bpf ? probe_set_window(&job->probe, open, window->generation ^ window->open)
			: 0;
}

static int open_window(struct job *job, size_t unused)
{
	return set_window(job, true);
}

static int end_generation(struct job *job, size_t last)
{
	return job->reports_once && !last ? 0 : job_stage(job, flush) ?: set_window(job, !last);
}

static int write_report(struct job *job)
{
	struct output *output = &job->run->output;
	u64 before = job->records;
	int err;

	output_begin(output, &job->view);
	err = job_stage(job, report);
	output_end(output, &job->view);
	if (job->records == before && output->periodic && output->format == FORMAT_TEXT &&
	    !job->view.running)
		buf_printf(&output->stream.pending, "(no %s)\n", job->tool->subject);
	return err ?: job_stage(job, supplement);
}

static int report_job(struct job *job, size_t last)
{
	if (job->view.kind == RECORD_EVENT || (job->reports_once && !last))
		return 0;
	job->span_ns = job->run->summary.duration_ns - job->reported_ns;
	job->reported_ns += job->span_ns;
	return job->observer.record || job->view.kind == RECORD_INCIDENT ? job_stage(job, report)
									 : write_report(job);
}

static int report(struct loop *loop, bool last)
{
	struct run *run = loop->run;
	int err = run_each(run, end_generation, last);

	run->output.report_time = clock_ns(CLOCK_REALTIME);
	run->summary.duration_ns = monotonic_ns() - loop->started;
	if (!err && run_has_probes(run))
		err = wait_for_programs();
	progress_clear(run);
	vec_for_each(ring, &run->rings)
		ring_drain(*ring);
	if (!err && last)
		err = run_stage(run, sweep);
	return err ?: run_each(run, report_job, last);
}

static u64 interval_of(const struct run *run)
{
	return run->options.interval ? run->options.interval : run->slice;
}

static bool is_stalled(const struct loop *loop)
{
	return stream_backlog(&loop->run->output.stream) > BACKLOG_MAX;
}

static int serve_timers(struct loop *loop)
{
	struct run *run = loop->run;
	u64 now = monotonic_ns();
	int err = 0;

	if (now >= loop->deadline || loop->done || run->satisfied) {
		loop->done = true;
		return 0;
	}
	if (now >= loop->next_tick) {
		loop->next_tick =
			now + (run->streams_events || run->ticks_often ? TICK_NS : SLOW_TICK_NS);
		run->output.realtime_offset = host_realtime_offset();
		err = run_stage(run, tick);
		loop->done = cost_passes_limit(run);
	}
	if (!err && !loop->done && now >= loop->next_report) {
		while (loop->next_report <= now)
			loop->next_report += interval_of(run);
		/* For a reader that is far behind, this interval joins the next. */
		if (++loop->reports == run->options.intervals)
			loop->done = true;
		else if (!is_stalled(loop))
			err = report(loop, false);
	}
	return err;
}

static int flush(struct loop *loop)
{
	struct stream *stream = &loop->run->output.stream;
	int err;

	/* A pipe may end at the same terminal. */
	if (stream_backlog(stream) && (stream->terminal || !stream->regular))
		progress_clear(loop->run);
	err = stream_flush(stream);
	progress_show(loop->run, monotonic_ns() - loop->started);
	return err;
}

static int wait_for_work(struct loop *loop, bool busy)
{
	struct stream *stream = &loop->run->output.stream;
	u64 now = monotonic_ns(),
	    due = MIN(loop->next_tick, MIN(loop->next_report, loop->deadline));
	u64 wait = busy || due < now ? 0 : due - now;
	struct timespec timeout = { (time_t)(wait / NS_PER_SEC), (long)(wait % NS_PER_SEC) };
	struct pollfd fds[] = {
		{ .fd = loop->signals, .events = POLLIN },
		{ .fd = loop->epoll, .events = POLLIN },
		{ .fd = stream->regular ? -1 : stream->fd,
		  .events = stream_backlog(stream) ? POLLOUT : 0 },
	};

	if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0 && errno != EINTR)
		return fail_errno("cannot wait for events");
	if (fds[0].revents)
		read_signals(loop);
	if (fds[1].revents || (loop->pidfds.len && !loop->living))
		read_exits(loop);
	return fds[2].revents & (POLLERR | POLLHUP) ? stream_hung_up(stream) : 0;
}

static int serve(struct loop *loop)
{
	bool busy = false;
	int err = 0;

	while (!err && !loop->done) {
		err = wait_for_work(loop, busy);
		busy = false;
		vec_for_each(ring, &loop->run->rings)
			if (!is_stalled(loop) || !loop->run->streams_events)
				busy |= ring_read(*ring);
		err = err ?: serve_timers(loop) ?: flush(loop);
	}
	return err;
}

static int announce(struct run *run)
{
	const struct view **views = mem_zalloc(run->jobs.len * sizeof(void *));
	int ready_fd = (int)run->options.ready_fd.value, err;

	size_t nr_views = 0;

	vec_for_each(job, &run->jobs)
		if (!(*job)->observer.record)
			views[nr_views++] = &(*job)->view;
	output_start(&run->output, views, nr_views);
	free(views);
	err = run_each(run, open_window, 0) ?: run_stage(run, begin);
	if (err)
		return err;
	progress_banner(run);
	err = stream_flush(&run->output.stream);
	if (err || !run->options.ready_fd.given)
		return err;
	if (write(ready_fd, "\n", 1) != 1)
		return fail_errno("cannot write to --ready-fd %d", ready_fd);
	if (ready_fd > STDERR_FILENO)
		close(ready_fd);
	return 0;
}

static void count_losses(struct job *job)
{
	u64 lost_by[LOSS_REASONS] = {};

	probe_add_losses(&job->probe, lost_by);
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		job_lose(job, reason, lost_by[reason]);
}

static int conclude(struct loop *loop)
{
	struct run *run = loop->run;
	int err;

	bpf_usage_update(&run->cost.bpf);
	err = report(loop, true);

	vec_for_each(job, &run->jobs) {
		/*
		 * Leaving a tracepoint that others share takes a grace period: the
		 * report comes first.
		 */
		if (!(*job)->observer.record)
			probe_detach(&(*job)->probe);
		if (job_is_tracing(*job))
			count_losses(*job);
	}
	if (run->scope.descendants.object)
		probe_add_losses(&run->scope.descendants, run->summary.lost_by);
	probe_detach(&run->scope.descendants);
	/* On a terminal the notes belong under the report. */
	err = err ?: stream_flush(&run->output.stream) ?: run_stage(run, conclude);
	if (err)
		return err;
	run_note_losses(run);
	vec_for_each(job, &run->jobs)
		if (!(*job)->records && !(*job)->observer.record)
			run_note_empty(*job);
	cost_conclude(run);
	output_finish(&run->output, &run->summary);
	/*
	 * timeout(1) signals twice; only a signal from now on means "stop
	 * waiting for the reader".
	 */
	read_signals(loop);
	return stream_drain(&run->output.stream, loop->signals);
}

int run_trace(struct run *run, int *signal_number)
{
	const struct run_options *options = &run->options;
	struct loop loop = { .run = run, .started = monotonic_ns() };
	int err = open_descriptors(&loop) ?: announce(run);
	u64 now = monotonic_ns();

	loop.deadline = options->duration ? now + options->duration : NEVER;
	loop.done = (*vec_last(&run->jobs))->tool->instant;
	loop.next_report = interval_of(run) ? now + interval_of(run) : NEVER;
	if (!err && run->launch.argv)
		err = launch_start(&run->launch, &run->inheritance, scope_adopt_self, &run->scope);
	if (!err)
		run_note(run, scope_hint_children(&run->scope));
	err = err ?: serve(&loop) ?: conclude(&loop);
	*signal_number = loop.signal_number;
	vec_for_each(fd, &loop.pidfds)
		close_if_open(fd);
	vec_free(&loop.pidfds);
	close_if_open(&loop.signals);
	close_if_open(&loop.epoll);
	return err;
}

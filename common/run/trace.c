// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The trace itself, from the start record to the summary. It opens the window, fills the loop, and
 * runs it. Each wakeup then does, in this order, those of these that are due:
 *
 *	take signals and exits		ending.c
 *	read every ring buffer
 *	stop after --duration
 *	tick
 *	end jobs' intervals		intervals.c
 *	write what the reader takes	run_output.c
 *
 * BPF wakes us only when a ring buffer has filled to a threshold, so it is the tick that bounds
 * how long a lone event waits.
 */
#include <unistd.h>

#include "common/base/clock.h"
#include "common/run/run.h"
#include "common/sys/fds.h"
#include "common/sys/host.h"

#define TICK_NS (40 * NS_PER_MS)
#define SLOW_TICK_NS (250 * NS_PER_MS)

static int read_rings(void *self)
{
	struct run *run = self;

	vec_for_each(ring, &run->rings) {
		if (run->streams_events && run_output_is_stalled(run))
			break;
		if (ring_read(*ring))
			loop_stay_awake(&run->loop);
	}
	return 0;
}

static int stop(void *loop)
{
	loop_stop(loop);
	return 0;
}

static int tick(void *self)
{
	struct run *run = self;
	int err;

	run->output.realtime_offset = host_realtime_offset();
	err = run_stage(run, tick);
	if (cost_passes_limit(run))
		loop_stop(&run->loop);
	return err;
}

static int flush(void *self)
{
	struct run *run = self;
	int err = run_output_flush(run);

	progress_show(run, monotonic_ns() - run->started);
	return err;
}

static int fill_loop(struct run *run)
{
	struct loop *loop = &run->loop;
	int err = 0;

	/* A ring buffer is readable whenever it is not empty; only an edge means BPF wants us. */
	vec_for_each(ring, &run->rings)
		err = err ?: loop_add_fd(loop, (*ring)->fd, EPOLLIN | EPOLLET, NULL, NULL);
	loop_add_timer(loop, EVERY_WAKEUP, read_rings, run);
	if (run->options.duration)
		loop_add_timer(loop, run->options.duration, stop, loop);
	loop_add_timer(loop, run->ticks_often ? TICK_NS : SLOW_TICK_NS, tick, run);
	run_add_interval_timers(run);
	loop_add_timer(loop, EVERY_WAKEUP, flush, run);
	return err;
}

static int tell_ready(const struct opt_number *ready_fd)
{
	int fd = (int)ready_fd->value;

	if (!ready_fd->given)
		return 0;
	if (write(fd, "\n", 1) != 1)
		return fail_errno("cannot write to --ready-fd %d", fd);
	if (fd > STDERR_FILENO)
		close(fd);
	return 0;
}

static int begin(struct run *run)
{
	int err = run_output_start(run) ?: run_open_window(run);

	err = err ?: run_stage(run, begin);
	if (err)
		return err;
	progress_banner(run);
	return stream_flush(&run->output.stream) ?: tell_ready(&run->options.ready_fd);
}

static int serve(struct run *run, struct ending *ending)
{
	int err = 0;

	run->output.stream.patience_ms = 0;
	run->output.stream.abort_fd = ending->signals;
	loop_start_clock(&run->loop);
	if (run->launch.argv)
		err = launch_start(&run->launch, &run->inheritance, scope_adopt_self, &run->scope);
	if (err)
		return err;
	run_note(run, scope_hint_children(&run->scope));
	if (run->main_job->tool->instant)
		return 0;
	ending_check_processes(ending);
	if (run->loop.stopped)
		return 0;
	/* The first tick is at once, and so is the first look at the ring buffers. */
	loop_stay_awake(&run->loop);
	return tick(run) ?: loop_run(&run->loop);
}

static int conclude(struct run *run, struct ending *ending)
{
	int err;

	ending_ignore_command(ending);
	object_usage_update(&run->cost.bpf);
	err = run_end_last_interval(run);
	if (err)
		return err;
	run_note_losses(run);
	vec_for_each(job, &run->jobs) {
		if ((*job)->object.missed_listing)
			run_warn(
				run,
				str_dup("bpflight ran out of file descriptors and could not list the tasks, so what was still waiting or running is missing; raise ulimit -Hn"));
		if ((*job)->object.wrapper_links.len)
			job_note(
				*job,
				"this ran at fexit, which cannot see a call that seccomp refuses, or one in progress while another tracer attaches to it: BPFLIGHT_AVOID=fentry sees those, at a cost to every system call");
		run_note_in_flight(*job);
	}
	run_output_note_empty(run);
	cost_conclude(run);
	return run_output_finish(run, ending);
}

int run_trace(struct run *run, int *signal_number)
{
	struct ending ending = { .signals = -1 };
	int err;

	run->started = monotonic_ns();
	err = loop_open(&run->loop) ?: ending_watch(&ending, run);
	fds_release();
	err = err ?: fill_loop(run);
	err = err ?: begin(run);
	err = err ?: serve(run, &ending);
	err = err ?: conclude(run, &ending);
	*signal_number = ending.signal_number;
	ending_close(&ending);
	loop_close(&run->loop);
	return err;
}

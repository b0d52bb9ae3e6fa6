// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The run's output, as a consumer of the jobs that the user named. What is only for its reader is
 * done here, so that other consumers do not see it: extra tables, and words about an empty
 * report. If no job feeds it, as under export, it is never opened.
 */
#include "common/base/clock.h"
#include "common/profile/query.h"
#include "common/run/run.h"
#include "common/run/stacks.h"

/* Past this, events wait in the ring buffer, where the kernel counts those that find no room. */
#define BACKLOG_MAX (1 << 20)
/* How often an event stream tells of its losses. */
#define EVENT_INTERVAL_NS NS_PER_SEC

/* One job's subscription. */
struct feed {
	struct job *job;
	u64 records_before; /* the job's, when this report began */
};

void job_write_extra_table(struct job *job, const struct column *columns, const void *rows,
			   size_t count, size_t row_size)
{
	struct output *output = &job->run->output;
	struct view view = { .tool = job->view.tool,
			     .kind = RECORD_ROW,
			     .columns = columns,
			     .switches = job->state,
			     .has_extra_table = true };

	if (!count)
		return;
	output_begin(output, &view);
	for (size_t i = 0; i < count; i++)
		output_record(output, &view,
			      &(struct record){ .row = (const char *)rows + i * row_size });
	output_end(output, &view);
}

static void begin(void *self, const struct view *view)
{
	struct feed *feed = self;

	feed->records_before = feed->job->records;
	output_begin(&feed->job->run->output, view);
}

static void record(void *self, const struct view *view, const struct record *record)
{
	const struct feed *feed = self;

	output_record(&feed->job->run->output, view, record);
}

static void remark(void *self, const char *words)
{
	const struct feed *feed = self;

	output_remark(&feed->job->run->output, words);
}

static int end(void *self, const struct view *view)
{
	const struct feed *feed = self;
	struct job *job = feed->job;
	struct output *output = &job->run->output;

	output_end(output, view);
	if (job->records == feed->records_before && output->periodic &&
	    output->format == FORMAT_TEXT && !view->running)
		buf_printf(&output->stream.pending, "(no %s%s)\n", job->tool->subject,
			   query_filters(view->query) ? " after the filters" : "");
	return job_stage(job, extra_table);
}

static int interval(void *self, const struct interval *interval)
{
	const struct feed *feed = self;
	struct run *run = feed->job->run;

	for (int reason = 0; reason < LOSS_REASONS; reason++)
		run->output_lost_by[reason] += interval->lost_by[reason];
	if (run->output.stream.followed && (interval->is_last || !run_output_is_stalled(run)))
		output_losses(&run->output, run->output_lost_by);
	if (!interval->is_last)
		run_warn_of_losses(run);
	return 0;
}

static const struct consumer output_consumer = { begin, record, remark, end, interval };

void run_output_subscribe(struct job *job)
{
	struct feed *feed = mem_dup(&(struct feed){ job }, sizeof(*feed));

	vec_push(&job->run->feeds, feed);
	job_subscribe(job, &output_consumer, feed);
}

int run_output_prepare(struct run *run)
{
	struct run_options *options = &run->options;
	struct output *output = &run->output;
	int err = run->feeds.len ? output_choose(output, &options->output) : 0;
	bool has_reports = false;

	if (!err && !options->interval && (!run->feeds.len || output_takes_intervals(output)))
		options->interval = options->default_interval;
	output->traced = true;
	output->periodic = options->interval;
	output->nr_views = run->feeds.len;
	vec_for_each(feed, &run->feeds) {
		struct job *job = (*feed)->job;

		if (job->view.kind == RECORD_EVENT || job_streams_stacks(job)) {
			run->streams_events = true;
			run->ticks_often |= !run->quiet;
			job->interval = job->interval ?: options->interval ?: EVENT_INTERVAL_NS;
		} else {
			has_reports = true;
		}
		err = err ?: output_check(output, &job->view);
	}
	if (!err && options->interval && run->streams_events && !has_reports)
		return with_fix(
			fail(EUSAGE, "%s writes each event as it happens, so it has no --interval",
			     run->jobs.at[0]->view.tool),
			"to stop after a time, use --duration; for a table, add --count-by");
	return err;
}

int run_output_open(struct run *run)
{
	return run->feeds.len ? output_open(&run->output, run->options.output.path) : 0;
}

static int on_reader(void *stream, u32 events)
{
	return events & (EPOLLERR | EPOLLHUP) ? stream_hung_up(stream) : 0;
}

int run_output_start(struct run *run)
{
	struct stream *stream = &run->output.stream;
	VEC(const struct view *) views = {};

	if (!run->feeds.len)
		return 0;
	vec_for_each(feed, &run->feeds)
		vec_push(&views, &(*feed)->job->view);
	output_start(&run->output, views.at, views.len);
	vec_free(&views);
	return stream->regular ? 0 : loop_add_fd(&run->loop, stream->fd, 0, on_reader, stream);
}

bool run_output_is_stalled(const struct run *run)
{
	return stream_backlog(&run->output.stream) > BACKLOG_MAX;
}

int run_output_flush(struct run *run)
{
	struct stream *stream = &run->output.stream;
	int err;

	if (!stream_backlog(stream))
		return run->feeds.len ? loop_change_events(&run->loop, stream->fd, 0) : 0;
	/* A pipe may end at the same terminal. */
	if (stream->terminal || !stream->regular)
		progress_clear(run);
	err = stream_flush(stream);
	return err
		       ?: loop_change_events(&run->loop, stream->fd,
					     stream_backlog(stream) ? EPOLLOUT : 0);
}

void run_output_note_empty(struct run *run)
{
	vec_for_each(feed, &run->feeds) {
		const struct stack_query *query = (*feed)->job->view.query;

		/* A filter that kept nothing has its own note. */
		if (!(*feed)->job->records && !(query && query->offered))
			run_note_empty((*feed)->job);
	}
}

int run_output_finish(struct run *run, struct ending *ending)
{
	if (!run->feeds.len)
		return 0;
	output_finish(&run->output, &run->summary);
	/*
	 * timeout(1) signals twice; only a signal from now on means "stop waiting for the
	 * reader".
	 */
	ending_read_signals(ending);
	return stream_drain(&run->output.stream, ending->signals);
}

void run_output_free(struct run *run)
{
	output_close(&run->output);
	vec_for_each(feed, &run->feeds)
		free(*feed);
	vec_free(&run->feeds);
}

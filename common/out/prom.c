// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* One report in Prometheus's text format. */
#include "common/out/sink.h"

#include "common/out/metrics.h"

static void start(struct output *output, const struct view *const *views)
{
	*(struct metrics *)output->state = (struct metrics){ views[0] };
}

static void begin(struct output *output, const struct view *view)
{
	*(struct metrics *)output->state = (struct metrics){ view };
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	metrics_add(output->state, record);
}

static void end(struct output *output, const struct view *view)
{
	metrics_write(output->state, sink_buf(output));
	metrics_free(output->state);
}

static void finish(struct output *output, const struct summary *summary)
{
	const struct metrics *metrics = output->state;

	metrics_write_loss_heading(sink_buf(output));
	metrics_write_losses(sink_buf(output), metrics->view->tool, NULL, summary->lost_by);
}

const struct sink prom_sink = {
	.kinds = KIND(RECORD_HIST) | KIND(RECORD_ROW),
	.one_report = true,
	.needs_metrics = true,
	.state_size = sizeof(struct metrics),
	.start = start,
	.begin = begin,
	.record = record,
	.end = end,
	.finish = finish,
};

int metrics_save(const char *path, struct buf *text)
{
	struct output output = { .format = FORMAT_PROM, .sink = &prom_sink };
	int err = output_open(&output, path), close_err;

	output.stream.pending = *text;
	*text = (struct buf){};
	err = err ?: stream_drain(&output.stream, -1);
	close_err = output_close(&output);
	return err ?: close_err;
}

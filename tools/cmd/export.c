// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Runs summary tools for good, and keeps their totals in a file for node_exporter. */
#include "common/out/metrics.h"
#include "common/out/sink.h"
#include "common/run/ensemble.h"
#include "common/run/run.h"
#include "tools/registry.h"

#define DEFAULT_INTERVAL (15 * NS_PER_SEC)

struct source {
	char *words; /* its options point into this */
	struct job *job;
	struct metrics metrics;
};

struct exporter {
	u32 series_max;
	u64 expiry;
	const char *path;
	struct source *sources;
	size_t nr_sources;
	bool failing; /* the latest write did not work */
};

#define for_each_source(source, exporter)                    \
	for (struct source * (source) = (exporter)->sources; \
	     (source) && (source) < (exporter)->sources + (exporter)->nr_sources; (source)++)

static const struct exporter defaults = { .series_max = 256, .expiry = 3600 * NS_PER_SEC };

static const struct opt opts[] = {
	OPT_UINT(0, "max-series", "N", struct exporter, series_max, 1, 100000,
		 "label sets for each tool; the rest are summed as [other] (256)"),
	OPT_DURATION(0, "expire", struct exporter, expiry,
		     "at that limit, drop the label sets that were idle this long (1h)"),
	{},
};

static const struct example examples[] = {
	{ "-o bpf.prom runqlat 'biolatency -D'", "two histograms, rewritten every 15 s" },
	{ "-o bpf.prom --origin 'runqlat --cgroups'", "CPU waits by container and unit" },
	{ "-o bpf.prom 'execsnoop --count-by comm'", "a counter from an event tool" },
	{},
};

static void observe(void *context, const struct view *view, const struct record *record)
{
	metrics_add(context, record);
}

static int check_view(const struct view *view)
{
	struct output output = {};

	if (view->kind == RECORD_EVENT)
		return with_fix(fail(EUSAGE, "%s writes events, which are not metrics", view->tool),
				"count them: '%s --count-by comm'", view->tool);
	output_choose(&output, &(struct output_options){ FORMAT_PROM });
	if (view->top || output_check(&output, view))
		return with_fix(fail(EUSAGE, "%s's report cannot be exported", view->tool),
				"export takes histograms, and tables of numbers");
	return 0;
}

static int enlist(struct job *job, struct source *source, const char *operand)
{
	struct exporter *exporter = job->state;
	VEC(const char *) argv = {};
	const struct tool *tool;
	char *rest;
	int err = 0;

	rest = source->words = str_dup(operand);
	for (const char *word; (word = strsep(&rest, " \t\n"));)
		if (*word)
			vec_push(&argv, word);
	vec_push(&argv, NULL);
	tool = argv.at[0] ? tool_named(argv.at[0]) : NULL;
	if (!tool || !tool->bpf)
		err = with_fix(
			fail(EUSAGE, "there is no tool '%s' to export", operand),
			"bpflight list shows them; quote one with its options: 'biolatency -D'");
	for (struct source *earlier = exporter->sources; !err && earlier < source; earlier++)
		if (streq(earlier->job->view.tool, argv.at[0]))
			err = fail(EUSAGE, "%s is there twice, and its metrics have one name",
				   argv.at[0]);
	if (!err) {
		source->job = job_enlist_named(job, tool, argv.at[0], argv.at + 1,
					       (struct observer){ observe, &source->metrics });
		source->metrics =
			(struct metrics){ &source->job->view, .series_max = exporter->series_max };
		err = job_recall_failure(source->job, EUSAGE) ?: check_view(&source->job->view);
	}
	vec_free(&argv);
	return err;
}

/* The file is written here, again and again, so the run's own output stays empty. */
static int take_over_output(struct exporter *exporter, struct output_options *options)
{
	if (!options->path || streq(options->path, "-"))
		return with_fix(fail(EUSAGE, "export needs --output FILE.prom"),
				"name a file in node_exporter's --collector.textfile.directory");
	if (options->json || options->csv ||
	    (options->format != FORMAT_UNSET && options->format != FORMAT_PROM))
		return fail(EUSAGE, "export writes Prometheus's format only");
	exporter->path = options->path;
	*options = (struct output_options){ FORMAT_TEXT };
	return 0;
}

static int prepare(struct job *job)
{
	struct exporter *exporter = job->state;
	int err = take_over_output(exporter, &job->run->options.output);

	if (!err && !job->operands.len)
		err = with_fix(fail(EUSAGE, "export needs the tools to run"),
			       "for example: runqlat 'biolatency -D'");
	exporter->sources = mem_zalloc(job->operands.len * sizeof(struct source));
	for (size_t i = 0; !err && i < job->operands.len; i++)
		err = enlist(job, &exporter->sources[exporter->nr_sources++], job->operands.at[i]);
	job_default_interval(job, DEFAULT_INTERVAL);
	return err;
}

/* One command line serves a fleet of unlike kernels, so it is enough if some tools start. */
static int attach(struct job *job)
{
	struct exporter *exporter = job->state;

	if (!run_has_probes(job->run))
		return job_recall_failure(exporter->sources[0].job, EIO);
	for_each_source(source, exporter) {
		if (source->job->failure)
			job_note(job, "going on without %s: %s", source->job->view.tool,
				 source->job->failure);
		else
			metrics_add_zero(&source->metrics, source->job->probe.runtime.hist_scale);
	}
	return 0;
}

static void write_losses(struct buf *out, const struct job *job)
{
	const struct exporter *exporter = job->state;
	u64 shared[LOSS_REASONS];

	metrics_write_loss_heading(out);
	for_each_source(source, exporter) {
		u64 lost_by[LOSS_REASONS] = {};

		if (!job_is_tracing(source->job))
			continue;
		probe_add_losses(&source->job->probe, lost_by);
		metrics_write_losses(out, source->job->view.tool, lost_by);
	}
	/* Those of user space, and of following the scope. */
	memcpy(shared, job_summary(job)->lost_by, sizeof(shared));
	if (job->run->scope.descendants.object)
		probe_add_losses(&job->run->scope.descendants, shared);
	metrics_write_losses(out, job->view.tool, shared);
}

static void write_health(struct buf *out, const struct exporter *exporter)
{
	static const char *const headings[][3] = {
		{ "bpflight_export_up", "gauge", "1 if the tool is tracing" },
		{ "bpflight_export_series", "gauge", "the tool's label sets" },
		{ "bpflight_export_overflows_total", "counter",
		  "rows and histograms that were summed as [other] for want of a label set" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(headings); i++) {
		metrics_write_heading(out, headings[i][0], headings[i][1], headings[i][2]);
		for_each_source(source, exporter) {
			const u64 values[] = { job_is_tracing(source->job),
					       dict_len(&source->metrics.series),
					       source->metrics.overflowed };

			buf_printf(out, "%s{tool=\"%s\"} %llu\n", headings[i][0],
				   source->job->view.tool, values[i]);
		}
	}
}

static int write_file(struct job *job)
{
	struct exporter *exporter = job->state;
	struct output output = { .format = FORMAT_PROM, .sink = &prom_sink };
	struct buf *out = &output.stream.pending;
	int err = output_open(&output, exporter->path), close_err;

	for_each_source(source, exporter) {
		metrics_write(&source->metrics, out);
		metrics_expire(&source->metrics, exporter->expiry);
		source->metrics.now = job->reported_ns;
	}
	write_losses(out, job);
	write_health(out, exporter);
	job->records++;
	err = err ?: stream_drain(&output.stream, -1);
	close_err = output_close(&output);
	return err ? err : close_err;
}

/* A full disk must not end it: the next file that can be written has the totals. */
static int report(struct job *job)
{
	struct exporter *exporter = job->state;
	bool failed = write_file(job);

	if (failed && !exporter->failing)
		say("%s; still counting", error_cause());
	exporter->failing = failed;
	return 0;
}

static int conclude(struct job *job)
{
	const struct exporter *exporter = job->state;

	return exporter->failing ? fail(EIO, "%s lacks the last totals", exporter->path) : 0;
}

static int release(struct job *job)
{
	struct exporter *exporter = job->state;

	for_each_source(source, exporter) {
		metrics_free(&source->metrics);
		free(source->words);
	}
	free(exporter->sources);
	return 0;
}

/* The runner frames no report of this kind. */
static const struct shape export_shape = { .kind = RECORD_INCIDENT };

const struct tool export_tool = {
	.name = "export",
	.summary = "keep several tools' totals in a file for Prometheus's node_exporter",
	.cost = "that of the tools that it runs. It opens no port.",
	.subject = "metrics",
	.examples = examples,
	.shape = &export_shape,
	.opts = opts,
	.operands = "--output FILE.prom 'TOOL [OPTIONS]'...",
	.state_size = sizeof(struct exporter),
	.defaults = &defaults,
	.stages = { .prepare = prepare,
		    .attach = attach,
		    .begin = write_file,
		    .report = report,
		    .conclude = conclude,
		    .release = release },
};

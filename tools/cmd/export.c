// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Runs summary tools for good, and keeps their totals in a file for node_exporter. Each is a child
 * job, whose records and losses are added up here. The file is replaced at the end of each of
 * export's own intervals, which comes just after theirs. The run's output is not used.
 */
#include "common/out/metrics.h"
#include "common/run/job_group.h"
#include "common/run/run.h"
#include "tools/registry.h"

#define DEFAULT_INTERVAL (15 * NS_PER_SEC)

struct source {
	char *words; /* its options point into this */
	struct job *job;
	struct metrics metrics;
	u64 lost_by[LOSS_REASONS];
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

static void add_record(void *self, const struct view *view, const struct record *record)
{
	struct source *source = self;

	metrics_add(&source->metrics, record);
}

static int add_losses(void *self, const struct interval *interval)
{
	struct source *source = self;

	for (int reason = 0; reason < LOSS_REASONS; reason++)
		source->lost_by[reason] += interval->lost_by[reason];
	return 0;
}

static const struct consumer source_consumer = { .record = add_record, .interval = add_losses };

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

static int add_child(struct job *job, struct source *source, const char *operand)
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
		source->job = job_add_child_named(job, tool, argv.at[0], argv.at + 1);
		job_subscribe(source->job, &source_consumer, source);
		source->metrics =
			(struct metrics){ &source->job->view, .series_max = exporter->series_max };
		err = job_recall_failure(source->job, EUSAGE) ?: check_view(&source->job->view);
	}
	vec_free(&argv);
	return err;
}

static int choose_file(struct exporter *exporter, const struct output_options *options)
{
	if (!options->path || streq(options->path, "-"))
		return with_fix(fail(EUSAGE, "export needs --output FILE.prom"),
				"name a file in node_exporter's --collector.textfile.directory");
	if (options->json || options->csv ||
	    (options->format != FORMAT_UNSET && options->format != FORMAT_PROM))
		return fail(EUSAGE, "export writes Prometheus's format only");
	exporter->path = options->path;
	return 0;
}

static int prepare(struct job *job)
{
	struct exporter *exporter = job->state;
	int err = choose_file(exporter, job_output_options(job));

	if (!err && !job->operands.len)
		err = with_fix(fail(EUSAGE, "export needs the tools to run"),
			       "for example: runqlat 'biolatency -D'");
	exporter->sources = mem_zalloc(job->operands.len * sizeof(struct source));
	for (size_t i = 0; !err && i < job->operands.len; i++)
		err = add_child(job, &exporter->sources[exporter->nr_sources++],
				job->operands.at[i]);
	job_default_interval(job, DEFAULT_INTERVAL);
	return err;
}

/* One command line serves a fleet of unlike kernels, so it is enough if some tools start. */
static int attach(struct job *job)
{
	struct exporter *exporter = job->state;

	if (!run_has_objects(job->run))
		return job_recall_failure(exporter->sources[0].job, EIO);
	for_each_source(source, exporter) {
		if (source->job->failure)
			job_note(job, "going on without %s: %s", source->job->view.tool,
				 source->job->failure);
		else
			metrics_add_zero(&source->metrics,
					 source->job->object.load_config.hist_scale);
	}
	return 0;
}

static void write_losses(struct buf *out, const struct job *job)
{
	const struct exporter *exporter = job->state;
	struct buf tools = {};

	metrics_write_loss_heading(out);
	for_each_source(source, exporter) {
		buf_join(&tools, ",", source->job->view.tool);
		if (job_is_tracing(source->job))
			metrics_write_losses(out, source->job->view.tool, NULL, source->lost_by);
	}
	/* Those of following the scope. */
	metrics_write_losses(out, job->view.tool, buf_str(&tools), job->lost_by);
	buf_free(&tools);
}

static void write_health(struct buf *out, const struct exporter *exporter)
{
	static const char *const headings[][3] = {
		{ "bpflight_export_up", "gauge", "1 if the tool is tracing" },
		{ "bpflight_export_series", "gauge", "the tool's label sets" },
		{ "bpflight_export_overflows_total", "counter",
		  "rows and histograms that were summed as [other] for lack of a label set" },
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
	struct buf text = {}, *out = &text;

	for_each_source(source, exporter) {
		metrics_write(&source->metrics, out);
		metrics_expire(&source->metrics, exporter->expiry);
		source->metrics.now = job->reported_ns;
	}
	write_losses(out, job);
	write_health(out, exporter);
	return metrics_save(exporter->path, out);
}

/* A full disk must not end it: the next file that can be written has the totals. */
static int rewrite_file(void *self, const struct interval *interval)
{
	struct job *job = self;
	struct exporter *exporter = job->state;
	bool failed = write_file(job);

	if (failed && !exporter->failing)
		say("%s; still counting", error_cause());
	exporter->failing = failed;
	if (failed && interval->is_last)
		return fail(EIO, "%s lacks the last totals", exporter->path);
	return 0;
}

static int begin(struct job *job)
{
	static const struct consumer file_writer = { .interval = rewrite_file };

	job_subscribe(job, &file_writer, job);
	return write_file(job);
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

static const struct shape export_shape = { .kind = RECORD_NONE };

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
	.stages = { .prepare = prepare, .attach = attach, .begin = begin, .release = release },
};

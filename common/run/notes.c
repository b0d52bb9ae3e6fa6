// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the runner tells the user on stderr: banner, progress, notes and empty results. */
#include "common/run/run.h"

#include <stdio.h>
#include <unistd.h>

#include "common/record/cell.h"

#define NOTES_MAX 64
#define BAR_WIDTH 20

static bool has_note(const struct run *run, const char *text)
{
	vec_for_each(note, &run->summary.notes)
		if (streq(*note, text))
			return true;
	return false;
}

void run_warn(struct run *run, char *text)
{
	if (!text || has_note(run, text)) {
		free(text);
		return;
	}
	if (!run->quiet) {
		progress_clear(run);
		say("%s", text);
	}
	vec_push(&run->summary.notes, text);
}

void run_note(struct run *run, char *text)
{
	/* What a long run has said must not crowd out its conclusions. */
	size_t limit = run->window_closed ? 2 * NOTES_MAX : NOTES_MAX;

	if (text && run->summary.notes.len >= limit && !has_note(run, text)) {
		free(text);
		text = str_format("some notes are left out, as there were more than %d", NOTES_MAX);
	}
	run_warn(run, text);
}

void run_note_overflow(struct run *run)
{
	run_warn(
		run,
		str_dup("some keys found no room, and are summed as [other]: raise --map-size, or narrow the scope"));
}

void job_mark_truncated(struct job *job, size_t limit, size_t rows)
{
	char words[64];

	if (rows <= limit)
		return;
	snprintf(words, sizeof(words), "(%zu more row%s)", rows - limit, plural(rows - limit));
	job_remark(job, words);
	if (job->run->output.format != FORMAT_TEXT)
		run_warn(job->run,
			 str_format("tables were truncated to their first %zu row%s, as asked",
				    limit, plural(limit)));
}

void run_note_empty(struct job *job)
{
	struct run *run = job->run;
	char *hint = job->in_flight.count ? str_dup("what began is still in flight")
					  : scope_hint_empty(&run->scope);
	struct buf text = {};

	buf_printf(&text, "no %s%s", job->tool->subject,
		   run->scope.config.narrowed ? " in this scope" : "");
	if (!job->tool->instant) {
		buf_puts(&text, " in ");
		cell_write_amount(&text, run->summary.duration_ns, UNIT_NS);
	}
	buf_printf(&text, ": %s", hint ? hint : job->tool->if_empty);
	run_warn(run, buf_str(&text));
	free(hint);
}

/* 0 if the run has no set end. */
static u64 run_length(const struct run_options *options)
{
	u64 by_count;

	if (!options->intervals ||
	    __builtin_mul_overflow(options->intervals, options->interval, &by_count))
		return options->duration;
	return options->duration ? MIN(options->duration, by_count) : by_count;
}

void progress_banner(struct run *run)
{
	const struct run_options *options = &run->options;
	struct buf text = {};

	/* Scripts get data and warnings, and nothing else. */
	if (!isatty(STDERR_FILENO) || run->main_job->tool->instant)
		return;
	vec_for_each(job, &run->jobs)
		if (!(*job)->parent)
			buf_join(&text, " and ", (*job)->tool->subject);
	if (run->launch.argv) {
		buf_printf(&text, " of %s", run->launch.argv[0]);
	} else if (options->duration || options->intervals) {
		buf_puts(&text, " for ");
		cell_write_amount(&text, run_length(options), UNIT_NS);
	}
	say("tracing %s; Ctrl-C ends it", buf_str(&text));
	buf_free(&text);
}

void progress_show(struct run *run, u64 elapsed)
{
	u64 length = run_length(&run->options), second = elapsed / NS_PER_SEC;
	const char *terminal = getenv("TERM");
	int filled;

	/* A command has the terminal to itself, as does a live table. */
	if (!length || run->launch.argv || run->main_job->view.redraw ||
	    (run->progress_width && second == run->progress_second) ||
	    (terminal && streq(terminal, "dumb")) || tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	filled = (int)(MIN(elapsed, length) / (length / BAR_WIDTH));
	run->progress_second = second;
	run->progress_width =
		fprintf(stderr, "[%.*s%*s] %llu of %.6g s\r", filled, "####################",
			BAR_WIDTH - filled, "", second, (double)length / NS_PER_SEC);
}

void progress_clear(struct run *run)
{
	if (run->progress_width > 0)
		fprintf(stderr, "%*s\r", run->progress_width, "");
	run->progress_width = 0;
}

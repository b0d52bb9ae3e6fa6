// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the runner tells the user on stderr: banner, progress, losses and empty results. */
#include "common/run/run.h"

#include <stdio.h>
#include <unistd.h>

#include "common/out/cell.h"

#define NOTES_MAX 64
#define BAR_WIDTH 20

void run_note(struct run *run, char *text)
{
	string_vec *notes = &run->summary.notes;
	bool wanted = text && notes->len < NOTES_MAX;

	for (size_t i = 0; wanted && i < notes->len; i++)
		wanted = !streq(notes->at[i], text);
	if (!wanted) {
		free(text);
		return;
	}
	if (!run->quiet) {
		progress_clear(run);
		say("%s", text);
	}
	vec_push(notes, text);
}

void run_note_losses(struct run *run)
{
	static const char *const explanations[LOSS_REASONS] = {
		[LOSS_RING_FULL] =
			"they came faster than they were read: raise --buffer-size, narrow the scope, or write to a file",
		[LOSS_MAP_FULL] = "a table was full: raise --map-size, or narrow the scope",
		[LOSS_NO_MEMORY] = "the kernel had no memory for a task's state: narrow the scope",
		[LOSS_UNMATCHED] = "the kernel did not report both their start and their end",
		[LOSS_RECURSION] =
			"the kernel skipped a hook that was already running on that CPU; they may have been outside the scope",
	};

	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		u64 count = run->summary.lost_by[reason];

		if (count)
			run_note(run, str_format("lost %llu event%s (%s): %s", count, plural(count),
						 loss_key(reason), explanations[reason]));
	}
}

void run_note_overflow(struct run *run)
{
	run_note(
		run,
		str_dup("some keys found no room, and are summed as [other]: raise --map-size, or narrow the scope"));
}

void job_mark_cut(struct job *job, size_t limit, size_t rows)
{
	char words[64];

	if (rows <= limit)
		return;
	snprintf(words, sizeof(words), "(%zu more row%s)", rows - limit, plural(rows - limit));
	output_remark(&job->run->output, words);
	if (job->run->output.format != FORMAT_TEXT)
		job_note(job, "tables were cut to their first %zu row%s, as asked", limit,
			 plural(limit));
}

void run_note_empty(struct job *job)
{
	struct run *run = job->run;
	char *hint = scope_hint_empty(&run->scope);
	struct buf text = {};

	buf_printf(&text, "no %s%s", job->tool->subject,
		   run->scope.config.narrowed ? " in this scope" : "");
	if (!job->tool->instant) {
		buf_puts(&text, " in ");
		write_amount(&text, run->summary.duration_ns, UNIT_NS);
	}
	buf_printf(&text, ": %s", hint ? hint : job->tool->if_empty);
	run_note(run, buf_str(&text));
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
	if (!isatty(STDERR_FILENO) || (*vec_last(&run->jobs))->tool->instant)
		return;
	vec_for_each(job, &run->jobs)
		if (!(*job)->observer.record)
			buf_join(&text, " and ", (*job)->tool->subject);
	if (run->launch.argv) {
		buf_printf(&text, " of %s", run->launch.argv[0]);
	} else if (options->duration || options->intervals) {
		buf_puts(&text, " for ");
		write_amount(&text, run_length(options), UNIT_NS);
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
	if (!length || run->launch.argv || (*vec_last(&run->jobs))->view.redraw ||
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

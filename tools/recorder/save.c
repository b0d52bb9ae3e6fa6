// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A snapshot is written by a fork of the recorder, which has its slices and its timeline as they
 * were. So the recording goes on, whatever the disk does.
 */
#include "tools/recorder/recorder.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/sys/destination.h"
#include "common/sys/file.h"
#include "common/sys/host.h"
#include "tools/lib/snapshots.h"

/* A disk that is only slow may be the very incident, so it gets much time. */
#define LATE_NS (10 * NS_PER_SEC)
#define HUNG_NS (45 * NS_PER_SEC)
#define RETRY_NS (600 * NS_PER_SEC)

struct contents {
	struct recorder *recorder;
	struct explanation explanation;
	char *name;
};

int saves_begin(struct recorder *recorder)
{
	int fd = destination_open_directory(recorder->directory, false), err = MIN(fd, 0);

	if (!err && faccessat(fd, ".", W_OK, AT_EACCESS))
		err = fail_errno("cannot write %s", recorder->directory);
	if (fd >= 0)
		close(fd);
	return err ? with_fix(err, "give --dir a directory, or a new name in one") : 0;
}

static int write_report(const struct explanation *explanation, const char *path)
{
	const struct view view = { .tool = "triage", .kind = RECORD_INCIDENT }, *views = &view;
	struct output output = { .traced = true };
	int err = output_choose(&output, &(struct output_options){ FORMAT_UNSET, .path = path }),
	    close_err;

	err = err ?: output_open(&output, path);
	if (!err) {
		output_start(&output, &views, 1);
		output_record(&output, &view,
			      &(struct record){ .incident = &explanation->triage.incident });
		output_finish(&output, &explanation->summary);
		err = stream_drain(&output.stream, -1);
	}
	close_err = output_close(&output);
	return err ?: close_err;
}

static int write_files(void *context)
{
	struct contents *contents = context;
	struct recorder *recorder = contents->recorder;
	const struct trigger *trigger = &recorder->trigger;
	struct explanation *explanation = &contents->explanation;
	struct flight_mark marks[MARKS_MAX + 2] = {
		{ explanation->window.start, "the report's seconds begin" },
		{ explanation->window.end, "the report's seconds end" }
	};

	memcpy(marks + 2, trigger->marks, trigger->nr_marks * sizeof(*marks));
	explain_with_flames(explanation, recorder);
	return write_report(explanation, SNAPSHOT_REPORT) ?: write_report(explanation, SNAPSHOT_PAGE) ?:
	       flight_write(recorder->flight, MIN(explanation->from, trigger->began - MIN(trigger->began, recorder->window_ns)),
			    explanation->to, marks, trigger->nr_marks + 2, SNAPSHOT_TIMELINE);
}

/* The oldest go only once the new one is there. */
static int write_snapshot(void *context, struct writer_result *result)
{
	const struct contents *contents = context;
	const struct recorder *recorder = contents->recorder;
	int directory = destination_open_directory(recorder->directory, true);
	int err = directory < 0 ? directory
				: snapshots_add(directory, contents->name, write_files, context);

	if (!err &&
	    snapshots_prune(directory, recorder->max_disk, contents->name) > recorder->max_disk)
		snprintf(result->words, sizeof(result->words),
			 "it is larger than --max-disk by itself, and is the only one kept");
	return err;
}

static void describe(struct saving *saving, const struct contents *contents)
{
	const struct recorder *recorder = contents->recorder;
	const finding_vec *findings = &contents->explanation.triage.incident.findings;
	const struct finding *first = findings->len ? findings->at[0] : NULL;
	const struct cell *pid = first ? fact_named(&first->subject, "pid") : NULL;
	const struct cell *comm = first ? fact_named(&first->subject, "comm") : NULL;

	*saving = (struct saving){ .kind = contents->explanation.kind,
				   .began = recorder->trigger.began,
				   .ended = recorder->sliced_at };
	saving->row = (struct snapshot_row){
		.header = { recorder->trigger.time, pid ? (u32)pid->uint : 0 },
		.trigger = contents->explanation.name,
		.path = str_format("%s%s%s", recorder->directory,
				   has_suffix(recorder->directory, "/") ? "" : "/", contents->name),
		.title = first ? str_dup(first->title) : NULL,
		.kind = first ? first->kind : NULL,
		.severity = first ? incident_severity_names[first->severity] : NULL,
	};
	snprintf(saving->row.header.comm, COMM_SIZE, "%s", comm ? comm->text.data : "");
}

/* What it would have said is then in the log at least. */
static void lose(struct recorder *recorder, const struct saving *saving, const char *why)
{
	const struct snapshot_row *row = &saving->row;

	faults_retry(&recorder->faults, saving->began, saving->ended,
		     recorder->sliced_at + RETRY_NS);
	recorder->counts.lost++;
	recorder->counts.changed = true;
	job_tell(recorder->triage.job, "lost the snapshot %s: %s; recording goes on%s%s", row->path,
		 why, row->title ? "; its first finding: " : "", row->title ?: "");
}

static void forget(struct saving *saving)
{
	free(saving->row.path);
	free(saving->row.title);
	*saving = (struct saving){};
}

void save_snapshot(struct recorder *recorder)
{
	struct contents contents = { recorder };
	struct saving saving, *slot = NULL;
	int err;

	saves_collect(recorder, false);
	for (int i = 0; i < WRITERS_MAX; i++)
		slot = recorder->savings[i].writer.pid ? slot : &recorder->savings[i];
	explain_trigger(&contents.explanation, recorder);
	contents.name = snapshots_name(recorder->trigger.time + host_realtime_offset(),
				       contents.explanation.kind);
	describe(&saving, &contents);
	err = slot ? writer_start(&saving.writer, write_snapshot, &contents)
		   : fail(EBUSY, "earlier ones still wait for the disk");
	if (err) {
		lose(recorder, &saving, error_cause());
		forget(&saving);
	} else {
		*slot = saving;
	}
	explanation_free(&contents.explanation);
	free(contents.name);
}

static void finish(struct recorder *recorder, struct saving *saving,
		   const struct writer_result *result)
{
	struct job *job = recorder->triage.job;

	if (result->succeeded) {
		job_write(job, &(struct record){ .row = &saving->row });
		counts_add_saved(&recorder->counts, saving->kind,
				 saving->row.header.time + host_realtime_offset());
		if (*result->words)
			job_tell(job, "%s: %s", saving->row.path, result->words);
	} else if (!saving->is_given_up) {
		lose(recorder, saving, result->words);
	}
	forget(saving);
}

/* False while it is worth waiting for. */
static bool collect(struct recorder *recorder, struct saving *saving, bool is_last)
{
	struct writer_result result;
	u64 stalled;

	if (writer_reap(&saving->writer, is_last && !saving->is_given_up ? SLICE_NS : 0, &result)) {
		finish(recorder, saving, &result);
		return true;
	}
	stalled = writer_stalled_ns(&saving->writer);
	if (!saving->is_given_up && stalled >= (is_last ? LATE_NS : HUNG_NS)) {
		saving->is_given_up = true;
		writer_kill(&saving->writer);
		lose(recorder, saving, "the disk does not answer");
	} else if (!saving->is_late && stalled >= LATE_NS) {
		job_tell(
			recorder->triage.job,
			"cannot write the snapshot %s yet, as the disk does not answer: it is lost if that lasts %llu s; recording goes on",
			saving->row.path, HUNG_NS / NS_PER_SEC);
	}
	saving->is_late |= stalled >= LATE_NS;
	return saving->is_given_up;
}

void saves_collect(struct recorder *recorder, bool is_last)
{
	for (int i = 0; i < WRITERS_MAX; i++) {
		struct saving *saving = &recorder->savings[i];

		while (saving->writer.pid && !collect(recorder, saving, is_last) && is_last)
			continue;
		if (is_last)
			forget(saving);
	}
}

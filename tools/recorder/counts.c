// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The recorder's counts, in a file for node_exporter. That may be on the disk that hangs too. */
#include "tools/recorder/recorder.h"

#include "common/out/metrics.h"
#include "tools/triage/rule.h"

#define PATIENCE_NS (2 * NS_PER_SEC)

static u64 *count_of(struct snapshot_counts *counts, const char *kind)
{
	return dict_put(&counts->saved, kind, strlen(kind), sizeof(u64));
}

static void add_kind(void *counts, const char *kind)
{
	count_of(counts, kind);
}

void counts_add_saved(struct snapshot_counts *counts, const char *kind, u64 realtime)
{
	++*count_of(counts, kind);
	counts->latest = realtime;
	counts->changed = true;
}

static void write_plain(struct buf *out, const char *name, const char *type, const char *help,
			u64 value)
{
	metrics_write_heading(out, name, type, help);
	buf_printf(out, "%s %llu\n", name, value);
}

static int write_file(void *context, struct writer_result *result)
{
	const struct recorder *recorder = context;
	const struct snapshot_counts *counts = &recorder->counts;
	struct buf text = {};
	const u64 *count;

	metrics_write_heading(
		&text, "bpflight_recorder_snapshots_total", "counter",
		"snapshots that were saved, by their first finding or what asked for them");
	dict_for_each(count, &counts->saved)
		buf_printf(&text, "bpflight_recorder_snapshots_total{kind=\"%s\"} %llu\n",
			   (const char *)dict_key(count), *count);
	write_plain(&text, "bpflight_recorder_lost_snapshots_total", "counter",
		    "snapshots that could not be written", counts->lost);
	write_plain(&text, "bpflight_recorder_skipped_snapshots_total", "counter",
		    "triggers that came after too many others", counts->skipped);
	write_plain(&text, "bpflight_recorder_last_snapshot_timestamp_seconds", "gauge",
		    "the time of the latest snapshot's trigger, or 0", counts->latest / NS_PER_SEC);
	return metrics_save(recorder->metrics_path, &text);
}

/* Every kind starts at zero, so that its first snapshot is an increase. */
int counts_begin(struct recorder *recorder)
{
	rules_each_kind(add_kind, &recorder->counts);
	add_kind(&recorder->counts, "signal");
	vec_for_each(rule, &recorder->rules)
		add_kind(&recorder->counts, when_kind_names[rule->kind]);
	return recorder->metrics_path ? write_file(recorder, NULL) : 0;
}

static bool is_idle(struct recorder *recorder, u64 patience_ns)
{
	struct snapshot_counts *counts = &recorder->counts;
	struct writer_result result;

	if (!counts->writer.pid)
		return true;
	if (!writer_reap(&counts->writer, patience_ns, &result))
		return false;
	if (!result.succeeded && !counts->failing)
		job_tell(recorder->triage.job, "%s; still counting", result.words);
	counts->failing = !result.succeeded;
	return true;
}

void counts_publish(struct recorder *recorder, bool is_last)
{
	struct snapshot_counts *counts = &recorder->counts;
	bool tries_again = counts->failing && recorder->nr_sliced % 60 == 0;

	if (!is_idle(recorder, is_last ? PATIENCE_NS : 0) || !recorder->metrics_path ||
	    !(counts->changed || tries_again))
		return;
	counts->changed = writer_start(&counts->writer, write_file, recorder);
	if (is_last)
		is_idle(recorder, PATIENCE_NS);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Histogram tools: BPF fills the maps of bpf/lib/hist.h, and the tool describes their keys. */
#include "common/run/run.h"
#include "common/run/stacks.h"

#include "common/loader/generation.h"
#include "common/record/cell.h"

struct state {
	bool timestamp, milliseconds, extension;
};

struct entry {
	hist_parts parts;
	u64 sum;
	u64 row[];
};

struct collection {
	struct job *job;
	struct dict entries;
	void *key;
};

static const struct opt opts[] = {
	OPT_FLAG('T', "timestamp", struct state, timestamp, "print the time above each report"),
	OPT_FLAG('m', "milliseconds", struct state, milliseconds,
		 "rows in milliseconds, not microseconds"),
	OPT_FLAG('e', "extension", struct state, extension, "add BCC's line of average and total"),
	{},
};

static int prepare(struct job *job)
{
	const struct state *state = job->shape_state;

	job->view.timestamp |= state->timestamp;
	job->view.bcc_footer = state->extension;
	if (job->view.unit == UNIT_BYTES)
		job->object.load_config.hist_scale = 1024;
	else
		job->object.load_config.hist_scale = state->milliseconds ? NS_PER_MS : NS_PER_US;
	return 0;
}

static int configure(struct job *job)
{
	if (!job->keyed)
		object_resize_if_present(&job->object, MAP_hist_keyed, 1);
	return 0;
}

static void take_keyed(void *context, const void *key, const void *value)
{
	struct collection *collection = context;
	const struct tool *tool = collection->job->tool;
	const struct hist_slot *slot = key;
	const struct hist_octave *octave = value;
	struct entry *entry;
	u64 count = 0;

	memcpy(collection->key, slot + 1, tool->key_size);
	for (size_t i = 0; i < ARRAY_SIZE(octave->counts); i++)
		count += octave->counts[i];
	if (collection->job->view.with_stacks &&
	    !job_resolve_stack(collection->job, collection->key, count))
		return;
	entry = dict_put(&collection->entries, collection->key, tool->key_size,
			 sizeof(*entry) + tool->row_size);
	entry->sum += octave->sum;

	if (!entry->parts.len)
		tool->describe(collection->job, dict_key(entry), entry->row);
	vec_push(&entry->parts, (struct hist_part){ slot->octave, *octave });
}

static int compare_entries(const void *left, const void *right, void *view)
{
	const struct entry *a = *(void *const *)left, *b = *(void *const *)right;

	/* Stacks are many, so the largest goes last, where it stays on the screen. */
	if (((const struct view *)view)->with_stacks && a->sum != b->sum)
		return COMPARE(a->sum, b->sum);
	return rows_compare(view, a->row, b->row);
}

static int report_keyed(struct job *job, struct hist *hist)
{
	struct collection collection = { .job = job, .key = mem_zalloc(job->tool->key_size) };
	int err = generation_take(&job->object, MAP_hist_keyed, job->generation, take_keyed,
				  &collection);
	size_t count = dict_len(&collection.entries);
	struct entry **entries = mem_dup(collection.entries.values.at, count * sizeof(void *));

	qsort_r(entries, count, sizeof(void *), compare_entries, &job->view);
	for (size_t i = 0; i < count; i++) {
		struct record record = { .row = entries[i]->row, .hist = hist };

		hist_assemble(hist, job->object.load_config.hist_scale, &entries[i]->parts);
		if (job->view.with_stacks)
			job_write_with_stack(job, record, dict_key(entries[i]));
		else
			job_write(job, &record);
	}
	free(collection.key);
	free(entries);
	dict_free(&collection.entries);
	return err;
}

static int report_plain(struct job *job, struct hist *hist)
{
	void *key = mem_zalloc(job->tool->key_size), *row = mem_zalloc(job->tool->row_size);
	int err = generation_take_plain_hist(&job->object, job->generation, hist);
	if (!err && hist->count) {
		struct record record = { .row = row, .hist = hist, .other = job->keyed };
		struct stack no_frames = { .task.comm = "[other]", .value = hist->sum };

		if (job->keyed)
			run_note_overflow(job->run);
		else
			job->tool->describe(job, key, row);
		if (job->view.with_stacks)
			record.stack = &no_frames;
		job_write(job, &record);
	}
	free(key);
	free(row);
	return err;
}

int job_report_hists(struct job *job)
{
	struct hist hist;

	return (job->keyed ? report_keyed(job, &hist) : 0) ?: report_plain(job, &hist);
}

const struct shape hist_shape = {
	.kind = RECORD_HIST,
	.positionals = interval_positionals,
	.state_size = sizeof(struct state),
	.part = { .title = "Histograms",
		  .opts = opts,
		  .after = { .prepare = prepare,
			     .configure = configure,
			     .report = job_report_hists } },
};

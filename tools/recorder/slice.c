// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Runs triage's sources for good, and moves what they said in each second into a slice. */
#include "tools/recorder/recorder.h"

#include "common/sys/disk.h"
#include "common/sys/host.h"
#include "tools/net/lib/turns.h"
#include "tools/triage/thresholds.h"

#define SLICES_BYTES_MAX (16 << 20)
#define REQUESTS_MAX 4000 /* slow ones in a slice, as the rules go through them each second */
#define COUNTER_ROW_BYTES 200

static void add_wait(void *self, const struct view *view, const struct record *record)
{
	struct recorder *recorder = self;

	recorder->waits = recorder->waits ?: mem_zalloc(sizeof(*recorder->waits));
	hist_merge(recorder->waits, record->hist);
}

static int add_source(struct recorder *recorder, enum source_id id)
{
	static const struct consumer waits = { .record = add_wait };
	struct triage *triage = &recorder->triage;
	struct source *source = &triage->sources[id];
	const char *tool = id == FROM_OFFCPUTIME ? "offcputime" : source_plain_tool(id);

	if (id == FROM_SYSCOUNT) {
		source->left_out = "a recorder hooks no system calls";
		return 0;
	}
	source->job = tool ? flight_job(recorder->flight, tool) : NULL;
	/* The timeline keeps their stacks. */
	if (id == FROM_PROFILE || id == FROM_OFFCPUTIME)
		return 0;
	if (!source->job)
		source_add_job(triage, id);
	if (!source->job)
		return 0;
	source->job->on_demand = source_is_a_look(id);
	source->job->has_generations = id == FROM_REQSLOWER;
	if (id == FROM_RUNQLAT)
		job_subscribe(source->job, &waits, recorder);
	return source_subscribe(triage, id);
}

int slices_add_sources(struct recorder *recorder)
{
	int err = 0;

	for (int id = 0; !err && id < SOURCES; id++)
		err = add_source(recorder, id);
	recorder->triage.duty_cycle.spared = true;
	return err;
}

void slices_begin(struct recorder *recorder)
{
	struct triage *triage = &recorder->triage;

	triage->scope_options = triage_scope_options(triage);
	triage->counters.skipped = 1U << PROC_INTERRUPTS;
	counters_read(&triage->counters);
	recorder->sliced_at = host_bpf_time();
}

/* With many CPUs that file is slow and large, and it only names the busiest interrupt. */
static void choose_counters(struct counters *counters, const struct host_use *host)
{
	counters->skipped = 1U << PROC_INTERRUPTS;
	vec_for_each(core, &host->cores)
		if (core->use.of[MODE_IRQ] >= IN_INTERRUPTS.warning / 4)
			counters->skipped = 0;
}

static struct job_losses take_losses(const struct job *job, struct job_losses *counted,
				     u64 left_out)
{
	struct job_losses all = job_losses(job), before = *counted;

	*counted = all;
	return (struct job_losses){ all.lost - before.lost + left_out,
				    all.unmatched - before.unmatched, all.written - before.written,
				    all.is_inexact || left_out };
}

static void own_end(struct slice *slice, struct request_end *end)
{
	end->address = end->address ? dict_intern(&slice->texts, end->address) : NULL;
	end->path = end->path ? dict_intern(&slice->texts, end->path) : NULL;
}

static void own_requests(struct triage *triage, struct slice *slice)
{
	struct source *source = &triage->sources[FROM_REQSLOWER];
	struct request_log *log = &triage->requests;

	if (!source_ran(triage, FROM_REQSLOWER))
		return;
	requests_finish(triage);
	if (log->slow.len > REQUESTS_MAX) {
		source->aggregate.left_out += log->slow.len - REQUESTS_MAX;
		log->slow.len = log->slow.cap = REQUESTS_MAX;
		log->slow.at = mem_resize(log->slow.at, REQUESTS_MAX, sizeof(*log->slow.at));
	}
	vec_for_each(request, &log->slow)
		own_end(slice, &request->end);
	vec_for_each(total, &log->totals)
		own_end(slice, &total->end);
	turns_begin_interval(source->job);
}

/* A survey that followed a long rest counted all of that rest. Hits stay, as each is a fault. */
static void scale_limits(struct source *source, u64 slice_ns)
{
	struct limits_row *rows = source->aggregate.rows;
	double part = (double)slice_ns / (double)MAX(source->job->span_ns, slice_ns);

	for (size_t i = 0; i < dict_len(&source->aggregate.index); i++) {
		u64 *counts[] = { &rows[i].stalled_ns, &rows[i].io_stalled_ns, &rows[i].refaults,
				  &rows[i].swap_ins, &rows[i].evictions };

		for (size_t j = 0; j < ARRAY_SIZE(counts); j++)
			*counts[j] = (u64)((double)*counts[j] * part);
	}
}

static bool may_be_the_scopes(const struct snapshot *snapshot)
{
	vec_for_each(row, &snapshot->threadtime)
		if (row->blocked_ns >= BRIEF_WAIT_NS && row->disk_ns)
			return true;
	return !snapshot->narrowed;
}

/* No record tells of a request until it completes, but the disk's counters do. */
static void find_hung_disks(struct slice *slice, const struct slice *previous)
{
	const struct dict *before = &slice->counters.before[PROC_DISKSTATS];
	const struct counter_row *row;

	dict_for_each(row, before) {
		const char *name = dict_key(row);
		u64 count =
			disk_stuck_requests(before, &slice->counters.after[PROC_DISKSTATS], name);
		struct disk_backlog backlog = { name, .oldest_ns = slice->end - slice->start };

		if (!count)
			continue;
		*(may_be_the_scopes(&slice->snapshot) ? &backlog.in_flight : &backlog.stuck) =
			count;
		for (size_t i = 0; previous && i < previous->snapshot.disk_backlogs.len; i++)
			if (streq(previous->snapshot.disk_backlogs.at[i].disk, name))
				backlog.oldest_ns +=
					previous->snapshot.disk_backlogs.at[i].oldest_ns;
		vec_push(&slice->snapshot.disk_backlogs, backlog);
	}
}

/* What the snapshot has borrowed stays where it is in memory. */
static void take_ownership(struct recorder *recorder, struct slice *slice)
{
	struct triage *triage = &recorder->triage;

	for (int id = 0; id < SOURCES; id++) {
		slice->tables[id] = aggregate_take(&triage->sources[id].aggregate);
		slice->bytes += aggregate_bytes(&slice->tables[id]);
	}
	slice->requests = triage->requests;
	triage->requests = (struct request_log){};
	slice->counters = triage->counters;
	memset(triage->counters.before, 0, sizeof(triage->counters.before));
	for (int file = 0; file < COUNTER_FILES; file++)
		slice->bytes += dict_len(&slice->counters.before[file]) * COUNTER_ROW_BYTES;
	slice->bytes += slice->requests.slow.cap * sizeof(struct slow_request) +
			slice->requests.totals.cap * sizeof(struct request_total);
	slice->waits = recorder->waits;
	recorder->waits = NULL;
	job_take_notes(triage->job, &slice->notes);
}

static void free_slice(struct slice *slice)
{
	snapshot_free(&slice->snapshot);
	for (int id = 0; id < SOURCES; id++)
		aggregate_free_rows(&slice->tables[id]);
	vec_free(&slice->requests.slow);
	vec_free(&slice->requests.totals);
	dict_free(&slice->texts);
	memset(slice->counters.after, 0, sizeof(slice->counters.after));
	counters_free(&slice->counters);
	strings_free(&slice->notes);
	free(slice->waits);
	free(slice);
}

static void drop_old_slices(struct recorder *recorder)
{
	slice_vec *slices = &recorder->slices;
	u64 until = recorder->trigger.asker ? recorder->trigger.began : recorder->sliced_at;
	u64 kept_ns = MAX(recorder->window_ns, LONG_WINDOW * SLICE_NS);
	size_t bytes = 0, room = SLICES_BYTES_MAX << !!recorder->trigger.asker, dropped = 0;

	vec_for_each(slice, slices)
		bytes += (*slice)->bytes;
	while (slices->len - dropped > SHORT_WINDOW &&
	       (bytes > room || slices->at[dropped]->end + kept_ns < until)) {
		bytes -= slices->at[dropped]->bytes;
		free_slice(slices->at[dropped++]);
	}
	slices->len -= dropped;
	memmove(slices->at, slices->at + dropped, slices->len * sizeof(void *));
}

void slices_cut(struct recorder *recorder, bool is_last)
{
	struct triage *triage = &recorder->triage;
	struct slice *slice = mem_zalloc(sizeof(*slice));

	slice->start = recorder->sliced_at;
	slice->end = recorder->sliced_at = triage->job->closed_at;
	counters_read(&triage->counters);
	/* At the end, the runner has asked them all. */
	if (!is_last)
		slice->unreported = looks_take(recorder, slice->end);
	own_requests(triage, slice);
	scale_limits(&triage->sources[FROM_LIMITS], slice->end - slice->start);
	for (int id = 0; id < SOURCES; id++) {
		struct source *source = &triage->sources[id];

		if (source->job)
			source->losses = slice->losses[id] = take_losses(
				source->job, &recorder->counted[id], source->aggregate.left_out);
	}
	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		slice->lost_by[reason] =
			job_summary(triage->job)->lost_by[reason] - recorder->lost_by[reason];
		recorder->lost_by[reason] += slice->lost_by[reason];
	}
	triage->own_losses = slice->own_losses =
		take_losses(triage->job, &recorder->own_counted, 0);
	triage->paused_ns = slice->paused_ns = packet_load_take_pause(triage);
	triage->span_ns = slice->end - slice->start;
	snapshot_take(&slice->snapshot, triage);
	choose_counters(&triage->counters, &slice->snapshot.host);
	take_ownership(recorder, slice);
	find_hung_disks(slice, recorder->slices.len ? *vec_last(&recorder->slices) : NULL);
	vec_push(&recorder->slices, slice);
	recorder->nr_sliced++;
	drop_old_slices(recorder);
}

void slices_free(struct recorder *recorder)
{
	vec_for_each(slice, &recorder->slices)
		free_slice(*slice);
	vec_free(&recorder->slices);
	free(recorder->waits);
}

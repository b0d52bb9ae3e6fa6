// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/mem/lib/page_cache.h"

#include <math.h>
#include <stdio.h>

#include "common/loader/generation.h"
#include "tools/lib/file_syscalls.h"

static int configure(struct job *job)
{
	struct page_cache *state = PART_STATE(job, page_cache);

	job_skip_self(job);
	object_enable_available(&job->object, PROGS_dirtied, job_kernel(job));
	state->by_syscalls = !kernel_has_tracepoint(job_kernel(job), "mm_filemap_get_pages");
	if (state->by_syscalls) {
		object_enable(&job->object, PROG_read_returned, true);
		object_drop_task_state(&job->object, MAP_reading_storage);
	} else {
		object_enable_available(&job->object, PROGS_used_by, job_kernel(job));
	}
	return object_select_file_syscalls(&job->object, FILE_READS);
}

static int begin(struct job *job)
{
	const struct page_cache *state = PART_STATE(job, page_cache);

	if (state->by_syscalls)
		job_note(
			job,
			"this kernel has no tracepoint for hits, so they come from system calls: hits by mapped files, io_uring and nfsd are left out");
	return 0;
}

static u64 not_below_zero(u64 count)
{
	return (s64)count < 0 ? 0 : count;
}

u64 cache_use_settle(struct cache_use *use)
{
	struct cache_counts *counts = &use->counts;
	u64 uses;

	counts->hits = not_below_zero(counts->hits);
	counts->misses = not_below_zero(counts->misses);
	uses = counts->hits + counts->misses;
	use->hit_percent = uses ? 100 * (double)counts->hits / (double)uses : NAN;
	if (uses)
		snprintf(use->ratio, sizeof(use->ratio), "%.2f%%", use->hit_percent);
	else
		snprintf(use->ratio, sizeof(use->ratio), "-");
	return uses + counts->dirtied;
}

static void count_entry(void *count, const void *key, const void *value)
{
	++*(s64 *)count;
}

static int conclude(struct job *job)
{
	s64 added = 0, kept = 0;
	int err = generation_take_sum(&job->object, MAP_fresh_words, 0, &added)
			  ?: map_visit(&job->object, MAP_fresh, count_entry, &kept);

	if (!err && added > kept)
		job_note(
			job,
			"some pages that had been read in were forgotten, so their first use counts as a hit, not as a use of read-ahead: raise --map-size");
	return err;
}

const struct part page_cache_part = {
	.after = { .configure = configure, .begin = begin, .conclude = conclude },
};

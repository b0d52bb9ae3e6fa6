// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Merges slices. What a tool counts is summed. Of what it saw at one moment, such as a wait or a
 * queue, the worst moment stands for the window: so the rules see an incident that is over.
 */
#include "tools/recorder/slice.h"

#include "tools/triage/thresholds.h"

#define KEYS(...) ((const struct row_field[]){ __VA_ARGS__, {} })
#define add_sums(into, row) row_add_sums(ROW_LAYOUT(typeof(*(into))), into, row)

/* A maximum becomes the sum of each second's worst thread, which need not be the same one. */
static void merge_threadtime(void *merged, const void *other)
{
	struct threadtime_row *into = merged;
	const struct threadtime_row *row = other;
	u64 threads = MAX(into->threads, row->threads);

	if (row->blocked_ns > into->blocked_ns) {
		into->blocked_ns = row->blocked_ns;
		into->blocked_tid = row->blocked_tid;
	}
	if (row->max_cpu_ns * into->records > into->max_cpu_ns)
		into->busiest_tid = row->busiest_tid;
	if (row->confined_ns * into->records > into->confined_ns)
		into->confined_tid = row->confined_tid;
	into->max_cpu_ns += row->max_cpu_ns;
	into->max_runqueue_ns += row->max_runqueue_ns;
	into->max_throttled_ns += row->max_throttled_ns;
	into->max_disk_ns += row->max_disk_ns;
	into->max_lock_ns += row->max_lock_ns;
	into->max_memory_ns += row->max_memory_ns;
	into->unmatched_ns += row->unmatched_ns;
	add_sums(into, row);
	into->threads = threads;
}

static void merge_waitchain(void *merged, const void *other)
{
	struct waitchain_row *into = merged;
	const struct waitchain_row *row = other;

	if (row->wait_ns > into->wait_ns)
		*into = *row;
}

static void merge_sockq(void *merged, const void *other)
{
	struct sockq_row *into = merged, before = *into;
	const struct sockq_row *row = other;

	if (MAX(row->wait_ns, row->send_wait_ns) > MAX(into->wait_ns, into->send_wait_ns))
		*into = *row;
	into->new_drops = before.new_drops + row->new_drops;
	into->read_bytes = before.read_bytes + row->read_bytes;
	into->queued_ns = before.queued_ns + row->queued_ns;
	into->max_queued = MAX(before.max_queued, row->max_queued);
}

static void merge_limits(void *merged, const void *other)
{
	struct limits_row *into = merged, before = *into;
	const struct limits_row *row = other;

	if (counters_percent(row->used, row->limit) > counters_percent(into->used, into->limit))
		*into = *row;
	into->hits = before.hits + row->hits;
	into->stalled_ns = before.stalled_ns + row->stalled_ns;
	into->io_stalled_ns = before.io_stalled_ns + row->io_stalled_ns;
	into->refaults = before.refaults + row->refaults;
	into->swap_ins = before.swap_ins + row->swap_ins;
	into->evictions = before.evictions + row->evictions;
	into->oom_kills = before.oom_kills + row->oom_kills;
}

#define KEY(member) ROW_FIELD(struct threadtime_row, member)
static const struct merge_plan by_process = { KEYS(KEY(pid), KEY(comm), KEY(cgroup)),
					      merge_threadtime };
#undef KEY

#define KEY(member) ROW_FIELD(struct waitchain_row, member)
static const struct merge_plan by_wait = { KEYS(KEY(pid), KEY(kind), KEY(op), KEY(object),
						KEY(ongoing), KEY(stuck), KEY(root_pid)),
					   merge_waitchain };
#undef KEY

#define KEY(member) ROW_FIELD(struct sockq_row, member)
static const struct merge_plan by_socket = {
	KEYS(KEY(inode), KEY(netns), KEY(laddr), KEY(lport), KEY(raddr), KEY(rport)), merge_sockq
};
#undef KEY

#define KEY(member) ROW_FIELD(struct limits_row, member)
static const struct merge_plan by_limit = { KEYS(KEY(resource), KEY(setting), KEY(cgroup), KEY(pid),
						 KEY(uid), KEY(disk), KEY(netns), KEY(address),
						 KEY(port), KEY(mount), KEY(mount_pid)),
					    merge_limits };
#undef KEY

static const struct merge_plan *plan_for(enum source_id id)
{
	static const struct merge_plan sums;

	switch (id) {
	case FROM_THREADTIME:
	case FROM_HOST_THREADTIME:
		return &by_process;
	case FROM_WAITCHAIN:
		return &by_wait;
	case FROM_SOCKQ:
		return &by_socket;
	case FROM_LIMITS:
		return &by_limit;
	default:
		return &sums;
	}
}

static void add_total(struct request_log *log, struct dict *known,
		      const struct request_total *total)
{
	const struct request_end *end = &total->end;
	char *key = str_format("%u %d %d %llu %llu %s", end->pid, end->serves, end->transport,
			       end->port, end->netns, end->path ?: end->address ?: "");
	size_t *place = dict_put(known, key, strlen(key), sizeof(*place));

	free(key);
	if (*place) {
		tally_add(&log->totals.at[*place - 1].tally, &total->tally);
	} else {
		vec_push(&log->totals, *total);
		*place = log->totals.len;
	}
}

/* A request that was open at an earlier slice's end is in a later one again. */
static void merge_requests(struct window_of_slices *window)
{
	struct request_log *log = &window->requests;
	struct dict known = {};

	for (size_t i = 0; i < window->len; i++) {
		const struct request_log *part = &window->slices[i]->requests;

		vec_for_each(request, &part->slow) {
			if (request->outcome == OUTCOME_ONGOING && i + 1 < window->len)
				continue;
			vec_push(&log->slow, *request);
			vec_last(&log->slow)->before_trace |= request->asked_at < window->start;
		}
		vec_for_each(total, &part->totals)
			add_total(log, &known, total);
		log->unix_queues_unseen |= part->unix_queues_unseen;
	}
	dict_free(&known);
}

static void add_backlog(struct snapshot *into, const struct disk_backlog *backlog)
{
	vec_for_each(known, &into->disk_backlogs) {
		if (!streq(known->disk, backlog->disk))
			continue;
		if (backlog->oldest_ns > known->oldest_ns)
			*known = *backlog;
		return;
	}
	vec_push(&into->disk_backlogs, *backlog);
}

/* Rules take the first entry that fits, which is then the latest. */
static void add_facts(struct snapshot *into, const struct snapshot *part)
{
	for (int id = 0; id < SOURCES; id++)
		into->sources[id].lossy |= part->sources[id].lossy;
	vec_for_each(disk, &part->rotating_disks)
		vec_push(&into->rotating_disks, *disk);
	vec_for_each(placement, &part->placements)
		vec_push(&into->placements, *placement);
	vec_for_each(thread, &part->blocked_threads)
		vec_push(&into->blocked_threads, *thread);
	vec_for_each(backlog, &part->disk_backlogs)
		add_backlog(into, backlog);
}

void window_merge(struct window_of_slices *window, struct slice *const *slices, size_t len)
{
	const struct slice *first = slices[0], *last = slices[len - 1];
	const struct snapshot *latest = &last->snapshot;
	struct snapshot *snapshot = &window->snapshot;
	u64 unreported = ~0ULL;

	*window = (struct window_of_slices){ slices, len, first->start, last->end };
	*snapshot = (struct snapshot){
		.window_ns = MAX(last->end - first->start, SHORTEST_RUN_NS),
		.syscall_coverage = 1,
		.narrowed = latest->narrowed,
		.scope_options = latest->scope_options,
		.with_args = latest->with_args,
		.is_brief = true,
		.own_netns = latest->own_netns,
		.limits_missed = latest->limits_missed,
	};
	memcpy(snapshot->sources, latest->sources, sizeof(snapshot->sources));
	for (size_t i = len; i--;) {
		for (int id = 0; id < SOURCES; id++)
			aggregate_merge(&window->tables[id], &slices[i]->tables[id], plan_for(id));
		add_facts(snapshot, &slices[i]->snapshot);
		window->paused_ns += slices[i]->paused_ns;
		unreported &= slices[i]->unreported;
	}
	for (int id = 0; id < SOURCES; id++) {
		snapshot_borrow(snapshot, id, &window->tables[id]);
		snapshot->sources[id].lossy |= !!(unreported & SOURCE_BIT(id));
	}
	merge_requests(window);
	snapshot->requests = window->requests;
	window->counters.span_ns = last->end - first->start;
	memcpy(window->counters.before, first->counters.before, sizeof(first->counters.before));
	memcpy(window->counters.after, last->counters.after, sizeof(last->counters.after));
	snapshot_read_host(&snapshot->host, &window->counters);
}

void window_free(struct window_of_slices *window)
{
	snapshot_free(&window->snapshot);
	for (int id = 0; id < SOURCES; id++)
		aggregate_free_rows(&window->tables[id]);
	vec_free(&window->requests.slow);
	vec_free(&window->requests.totals);
}

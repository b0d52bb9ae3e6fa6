// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Servers that keep requests waiting: now and then, or all the time behind one busy thread. */
#include "tools/triage/endpoints.h"

/* A time in which a server answered nobody, and the requests that it held up. */
struct stall {
	u64 from, to;
	u64 unread;
	u32 pid;
	u32 first_tid; /* that had read a request, and has been quick on that connection */
	bool several_threads;
	const struct slow_request *trigger; /* the unusual request that it read last */
};

struct stalls {
	u64 count, total_ns, requests;
	struct stall longest;
};

static u64 silent_from(const struct slow_request *request)
{
	return MAX(request->asked_at, request->silent_from);
}

static void add_to_stall(struct stall *stall, const struct slow_request *request)
{
	u64 from = silent_from(request);
	bool was_quick = request->streak || !request->idle_ns;

	stall->to = request->silent_to;
	if (read_at(request) >= from + (stall->to - from) / 2) {
		if (!was_quick)
			return;
		stall->unread++;
	} else if (request->streak >= QUICK_STREAK) {
		stall->several_threads |= stall->first_tid && stall->first_tid != request->tid;
		stall->first_tid = request->tid;
	} else {
		/* A long poll is older than the silence. */
		if (!request->streak && read_at(request) >= request->silent_from &&
		    (!request->before_trace || request->latency_ns < SHORTEST_POLL_NS) &&
		    (!stall->trigger || read_at(request) > read_at(stall->trigger)))
			stall->trigger = request;
		return;
	}
	stall->from = MIN(stall->from ?: from, from);
	stall->pid = request->end.pid;
}

/* One request that is read at once and takes long is just a slow request. */
static void count_stall(struct stalls *stalls, struct stall stall)
{
	if (!stall.unread && !stall.several_threads)
		return;
	if (stall.trigger && stall.trigger->end.pid != stall.pid)
		stall.trigger = NULL;
	if (stall.trigger)
		stall.from = MIN(stall.from, read_at(stall.trigger));
	if (stall.to - stall.from < STALL_NS)
		return;
	stalls->count++;
	stalls->total_ns += stall.to - stall.from;
	if (stall.to - stall.from > stalls->longest.to - stalls->longest.from)
		stalls->longest = stall;
}

static struct stalls stalls_of(const struct endpoint *endpoint)
{
	struct stalls stalls = {};
	struct dict by_end = {};
	const struct stall *stall;

	vec_for_each(wait, &endpoint->servers.waits) {
		const struct slow_request *request = (*wait)->request;

		if (request->outcome != OUTCOME_ANSWERED)
			continue;
		stalls.requests++;
		if (!request->streams &&
		    request->silent_to >= silent_from(request) + NOTED_REQUEST_NS)
			add_to_stall(
				dict_put(&by_end, &request->silent_to, sizeof(u64), sizeof(*stall)),
				request);
	}
	dict_for_each(stall, &by_end)
		count_stall(&stalls, *stall);
	dict_free(&by_end);
	return stalls;
}

/* The local process that sent it, or 0. */
static u32 sender_of(const struct endpoint *endpoint, const struct slow_request *served)
{
	vec_for_each(wait, &endpoint->clients.waits)
		if (served && (*wait)->request->connection == served->connection)
			return (*wait)->request->end.pid;
	return 0;
}

static const char *describe_trigger(const struct snapshot *snapshot, struct incident *out,
				    const struct stall *stall, u32 sender)
{
	if (!stall->trigger)
		return stall->unread
			       ? "Requests lay unread meanwhile."
			       : "Several threads had read their requests, and went on together.";
	return incident_text(
		out, "Others lay unread while it served one request from %s.",
		sender ? requester_label(snapshot, out, sender)
		       : incident_text(out, "a client's port %u", stall->trigger->connection));
}

static void report_stalls(const struct snapshot *snapshot, struct incident *out,
			  const struct endpoint *endpoint, const struct stalls *stalls)
{
	const struct stall *worst = &stalls->longest;
	u64 longest_ns = worst->to - worst->from, answers = endpoint->servers.tally.count;
	u32 sender = sender_of(endpoint, worst->trigger);
	const char *scope;

	add_finding(out, longest_ns >= CRITICAL_ANSWER_NS ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		    stalls->total_ns, "%s stops answering on %s for up to %s",
		    requester_label(snapshot, out, worst->pid), endpoint_label(out, endpoint),
		    format_duration(out, longest_ns));
	explain(out,
		"It did so %llu time%s, for %s in all, though %llu of %llu answers took under %s. %s",
		stalls->count, plural(stalls->count), format_duration(out, stalls->total_ns),
		answers - stalls->requests, answers, format_duration(out, NOTED_REQUEST_NS),
		describe_trigger(snapshot, out, worst, sender));
	scope = endpoint_blame(snapshot, out, endpoint, worst->pid);
	endpoint_add_victims(snapshot, out, endpoint, sender);
	fact_number(evidence(out), "stalls", stalls->count);
	fact_number(evidence(out), "max_ns", longest_ns);
	fact_number(evidence(out), "total_ns", stalls->total_ns);
	fact_number(evidence(out), "answers", answers);
	fact_number(evidence(out), "trigger_pid", sender ?: UNKNOWN);
	fact_text(evidence(out), "trigger_comm", requester_name(snapshot, sender));
	suggest(out, "reqslower%s --min %llu", endpoint_filter(out, endpoint),
		NOTED_REQUEST_NS / NS_PER_MS);
	suggest(out, "%s%s",
		process_of(snapshot, worst->pid)->max_cpu_ns * 2 >= stalls->total_ns ? "profile"
										     : "offcputime",
		scope);
}

static bool stalls_matter(const struct snapshot *snapshot, const struct endpoint *endpoint,
			  const struct stalls *stalls)
{
	const struct stall *worst = &stalls->longest;
	u64 quick_min = MAX(stalls->requests, (u64)QUICK_ANSWERS_MIN);

	if (endpoint->servers.tally.count < stalls->requests + quick_min ||
	    window_percent(snapshot, stalls->total_ns) < STALLED_PERCENT)
		return false;
	if (worst->trigger || worst->to - worst->from >= LONE_STALL_NS)
		return true;
	/* Brief waits for a CPU are for the run queue's rules to judge. */
	return stalls->count > 1 &&
	       process_of(snapshot, worst->pid)->max_runqueue_ns * 2 < stalls->total_ns;
}

static void stalling_servers(const struct snapshot *snapshot, struct incident *out)
{
	struct endpoints endpoints = endpoints_join(snapshot);
	const struct endpoint *endpoint;

	dict_for_each(endpoint, &endpoints.all) {
		struct stalls stalls = stalls_of(endpoint);

		if (endpoint->delays_scope && stalls_matter(snapshot, endpoint, &stalls))
			report_stalls(snapshot, out, endpoint, &stalls);
	}
	endpoints_free(&endpoints);
}

/* Requests that waited for one process to read them. */
struct queue {
	const struct endpoint *endpoint;
	u64 requests, total_ns;
};

static void add_queue(struct queue *queue, const struct request_total *total)
{
	const struct tally *tally = &total->tally;
	/* A client that pipelines waits only behind itself. */
	bool all_wait =
		tally->queue_ns >= tally->count * QUEUED_NS && tally->overlapped * 2 < tally->count;

	if (all_wait ? tally->count < QUEUED_MIN : tally->queued < QUEUED_MIN)
		return;
	queue->requests += tally->count;
	queue->total_ns += tally->queue_ns;
}

static struct queue queue_of(const struct endpoint *endpoint, u32 pid)
{
	struct queue queue = { endpoint };

	vec_for_each(total, &endpoint->servers.totals)
		if ((*total)->end.pid == pid)
			add_queue(&queue, *total);
	/* A thread in an endless loop answers nothing. */
	vec_for_each(wait, &endpoint->servers.waits) {
		const struct slow_request *request = (*wait)->request;

		if (request->end.pid != pid || request->outcome == OUTCOME_ANSWERED ||
		    request->queue_ns < UNSERVED_NS || request->streams || request->overlapped ||
		    endpoint->servers.tally.count)
			continue;
		queue.requests++;
		queue.total_ns += request->queue_ns;
	}
	return queue;
}

static bool has_one_busy_thread(const struct snapshot *snapshot, const struct threadtime_row *row)
{
	u64 service_ns = 0;

	if (window_percent(snapshot, row->max_cpu_ns) < BUSY_THREAD)
		return false;
	vec_for_each(other, &snapshot->host_threadtime)
		if (text_is(other->comm, row->comm) &&
		    text_is(other->cgroup ?: "", row->cgroup ?: ""))
			service_ns += other->cpu_ns;
	return service_ns < row->max_cpu_ns * 3 / 2;
}

/* What the busy thread cannot have waited, its fellows did: and they may be the ones that read. */
static bool readers_lacked_a_cpu(const struct snapshot *snapshot, const struct threadtime_row *row,
				 const struct queue *queue)
{
	return row->runqueue_ns + row->max_cpu_ns >= snapshot->window_ns + queue->total_ns / 2;
}

static void report_busy_thread(const struct snapshot *snapshot, struct incident *out,
			       const struct threadtime_row *row, const struct queue *queue)
{
	const struct endpoint *endpoint = queue->endpoint;
	u64 mean_ns = queue->total_ns / queue->requests;
	const char *scope;

	add_finding(out, mean_ns >= CRITICAL_ANSWER_NS ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		    MAX(queue->total_ns, row->max_cpu_ns),
		    "%s is limited by one thread, and requests wait for it",
		    format_process(out, row->pid, row->comm, 1));
	explain(out,
		"Thread %llu was on a CPU for %.0f%% of the run. %llu request%s on %s waited %s on average to be read. More CPUs would not help.",
		row->busiest_tid, MIN(window_percent(snapshot, row->max_cpu_ns), 100.0),
		queue->requests, plural(queue->requests), endpoint_label(out, endpoint),
		format_duration(out, mean_ns));
	scope = endpoint_blame(snapshot, out, endpoint, row->pid);
	fact_number(subject(out), "tid", row->busiest_tid);
	endpoint_add_victims(snapshot, out, endpoint, row->pid);
	vec_for_each(total, &endpoint->clients.totals)
		if ((*total)->end.pid && !latest_finding(out)->victims_truncated)
			finding_victim(snapshot, out, (*total)->end.pid,
				       requester_name(snapshot, (*total)->end.pid), NULL);
	cite(out, row, max_cpu_ns);
	fact_number(evidence(out), "requests", queue->requests);
	fact_number(evidence(out), "queue_ns", queue->total_ns);
	suggest(out, "profile%s", scope);
	suggest(out, "reqlat%s --measure queue%s", endpoint_filter(out, endpoint), scope);
}

static void busy_threads(const struct snapshot *snapshot, struct incident *out)
{
	struct endpoints endpoints = endpoints_join(snapshot);
	const struct endpoint *endpoint;

	vec_for_each(row, &snapshot->host_threadtime) {
		struct queue longest = {};

		if (!has_one_busy_thread(snapshot, row))
			continue;
		dict_for_each(endpoint, &endpoints.all) {
			struct queue queue = queue_of(endpoint, row->pid);

			if (queue.total_ns > longest.total_ns &&
			    (!snapshot->narrowed || endpoint->delays_scope ||
			     endpoint->clients.in_scope || endpoint->servers.in_scope))
				longest = queue;
		}
		if (longest.requests && !readers_lacked_a_cpu(snapshot, row, &longest))
			report_busy_thread(snapshot, out, row, &longest);
	}
	endpoints_free(&endpoints);
}

static bool missed_queues(const struct snapshot *snapshot)
{
	return snapshot->requests.unix_queues_unseen;
}

const struct rule requests_rules[] = {
	{ "slow-upstream", FROM_REQSLOWER, slow_upstreams, .missed = upstreams_are_in_doubt },
	{ "stall", FROM_REQSLOWER, stalling_servers, .missed = missed_queues },
	{ "single-thread", FROM_REQSLOWER, busy_threads,
	  .also_needs = SOURCE_BIT(FROM_THREADTIME) | SOURCE_BIT(FROM_HOST_THREADTIME),
	  .missed = missed_queues },
	{},
};

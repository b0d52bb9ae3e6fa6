// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * No payload says which upstream request was made for which that was served. One is taken to be so
 * if the same process made it within the other, and it took most of that one's time.
 */
#include "tools/triage/endpoints.h"

#include "common/base/buf.h"

#define SLACK_NS (20 * NS_PER_MS) /* some times are only as exact as a jiffy */
#define CANDIDATES_MAX 64
#define HOPS_MAX 8

static bool is_wildcard(const char *address)
{
	return !address || streq(address, "0.0.0.0");
}

static struct endpoint *endpoint_for(struct endpoints *endpoints, const struct request_end *end)
{
	bool is_private = is_wildcard(end->address) || address_is_loopback(end->address);
	char *key = str_format("%d %llu %llu %s", end->transport, end->port,
			       is_private && !end->path ? end->netns : 0,
			       end->path ?: end->address ?: "");
	struct endpoint *endpoint = dict_put(&endpoints->all, key, strlen(key), sizeof(*endpoint));

	free(key);
	endpoint->name = endpoint->name ?: end;
	return endpoint;
}

static struct side *side_for(struct endpoint *endpoint, const struct request_end *end)
{
	struct side *side = end->serves ? &endpoint->servers : &endpoint->clients;

	side->in_scope |= end->in_scope;
	if (end->serves && !endpoint->pid)
		endpoint->pid = end->pid;
	return side;
}

static void add_total(struct endpoint *endpoint, const struct request_total *total)
{
	struct side *side = side_for(endpoint, &total->end);

	vec_push(&side->totals, total);
	side->tally.count += total->tally.count;
	side->tally.opening += total->tally.opening;
}

/* One that is bound to every address is known to serve only loopback's in its namespace. */
static void add_wildcard_resolver(struct endpoints *endpoints, const struct request_total *total)
{
	struct endpoint *endpoint;

	dict_for_each(endpoint, &endpoints->all)
		if (endpoint->name->transport == OVER_DNS && !endpoint->pid &&
		    endpoint->name->netns == total->end.netns && endpoint->name->address &&
		    address_is_loopback(endpoint->name->address))
			add_total(endpoint, total);
}

static int by_process_and_read(const void *left, const void *right)
{
	const struct slow_request *a = (*(struct wait *const *)left)->request,
				  *b = (*(struct wait *const *)right)->request;

	return COMPARE(a->end.pid, b->end.pid) ?: COMPARE(read_at(a), read_at(b));
}

static bool encloses(const struct slow_request *served, const struct slow_request *made)
{
	if (ended_at(served) + SLACK_NS < ended_at(made))
		return false;
	return made->latency_ns * 2 >= served->latency_ns - served->queue_ns ||
	       (made->before_trace && served->before_trace);
}

/* `served` is sorted. Of those that enclose it, one that has no upstream yet is the likelier. */
static void find_origin(struct wait *wait, struct wait **served, size_t count)
{
	const struct slow_request *made = wait->request;
	struct wait *origin = NULL;
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct slow_request *other = served[middle]->request;

		if ((COMPARE(other->end.pid, made->end.pid)
			     ?: COMPARE(read_at(other), made->asked_at + SLACK_NS)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i-- && low - i <= CANDIDATES_MAX && (!origin || origin->passed_on);) {
		if (served[i]->request->end.pid != made->end.pid)
			break;
		if (served[i]->endpoint != wait->endpoint && encloses(served[i]->request, made))
			origin = served[i];
	}
	wait->on_behalf_of = origin;
	if (origin)
		origin->passed_on = true;
}

static void link_waits(struct wait *waits, size_t count)
{
	VEC(struct wait *) served = {};

	for (size_t i = 0; i < count; i++)
		if (waits[i].request->end.serves && waits[i].request->end.pid)
			vec_push(&served, &waits[i]);
	vec_sort(&served, by_process_and_read);
	for (size_t i = 0; i < count; i++)
		if (!waits[i].request->end.serves)
			find_origin(&waits[i], served.at, served.len);
	vec_free(&served);
	for (int hop = 0; hop < HOPS_MAX; hop++)
		for (size_t i = 0; i < count; i++)
			if (waits[i].on_behalf_of && waits[i].on_behalf_of->endpoint->delays_scope)
				waits[i].endpoint->delays_scope = true;
}

static void choose_server(struct endpoint *endpoint)
{
	struct dict times = {};
	u64 most = 0;

	vec_for_each(wait, &endpoint->servers.waits) {
		const struct slow_request *request = (*wait)->request;
		u64 *time = dict_put(&times, &request->end.pid, sizeof(u32), sizeof(*time));

		*time += request->latency_ns;
		if (*time > most && request->end.pid) {
			most = *time;
			endpoint->pid = request->end.pid;
		}
	}
	dict_free(&times);
	if (endpoint->name->transport == OVER_DNS && endpoint->servers.in_scope)
		endpoint->delays_scope = true;
}

struct endpoints endpoints_join(const struct snapshot *snapshot)
{
	const struct request_log *log = &snapshot->requests;
	struct endpoints endpoints = { .waits = mem_zalloc((log->slow.len + 1) *
							   sizeof(struct wait)) };
	struct wait *wait = endpoints.waits;
	struct endpoint *endpoint;

	vec_for_each(request, &log->slow) {
		endpoint = endpoint_for(&endpoints, &request->end);
		endpoint->delays_scope |= request->end.in_scope || !snapshot->narrowed;
		*wait = (struct wait){ request, endpoint };
		vec_push(&side_for(endpoint, &request->end)->waits, wait);
		wait++;
	}
	vec_for_each(total, &log->totals)
		add_total(endpoint_for(&endpoints, &total->end), total);
	vec_for_each(total, &log->totals)
		if (total->end.transport == OVER_DNS && is_wildcard(total->end.address))
			add_wildcard_resolver(&endpoints, total);
	dict_for_each(endpoint, &endpoints.all)
		choose_server(endpoint);
	link_waits(endpoints.waits, log->slow.len);
	return endpoints;
}

void endpoints_free(struct endpoints *endpoints)
{
	struct endpoint *endpoint;

	dict_for_each(endpoint, &endpoints->all) {
		vec_free(&endpoint->clients.waits);
		vec_free(&endpoint->clients.totals);
		vec_free(&endpoint->servers.waits);
		vec_free(&endpoint->servers.totals);
	}
	dict_free(&endpoints->all);
	free(endpoints->waits);
}

const struct threadtime_row *process_of(const struct snapshot *snapshot, u32 pid)
{
	static const struct threadtime_row unknown;

	vec_for_each(row, &snapshot->host_threadtime)
		if (pid && row->pid == pid)
			return row;
	return &unknown;
}

const char *requester_name(const struct snapshot *snapshot, u32 pid)
{
	const char *name = process_of(snapshot, pid)->comm;

	if (name || !pid)
		return name;
	vec_for_each(request, &snapshot->requests.slow)
		if (request->end.pid == pid)
			return request->comm;
	return NULL;
}

const char *requester_label(const struct snapshot *snapshot, struct incident *out, u32 pid)
{
	return format_process(out, pid, requester_name(snapshot, pid), 1);
}

const char *endpoint_label(struct incident *out, const struct endpoint *endpoint)
{
	const struct request_end *name = endpoint->name;

	return name->path ?: format_endpoint(out, name->address ?: "::", name->port);
}

const char *endpoint_filter(struct incident *out, const struct endpoint *endpoint)
{
	if (endpoint->name->transport == OVER_TCP)
		return incident_text(out, " -P %llu", endpoint->name->port);
	return endpoint->name->transport == OVER_DNS ? " --protocol dns" : " --protocol unix";
}

const char *endpoint_blame(const struct snapshot *snapshot, struct incident *out,
			   const struct endpoint *endpoint, u32 pid)
{
	const struct request_end *name = endpoint->name;
	const char *scope =
		finding_blame_process(snapshot, out, pid, requester_name(snapshot, pid), NULL);

	if (name->path) {
		fact_text(subject(out), "path", name->path);
	} else {
		fact_text(subject(out), "address", name->address);
		fact_number(subject(out), "port", name->port);
	}
	return scope;
}

void endpoint_add_victims(const struct snapshot *snapshot, struct incident *out,
			  const struct endpoint *endpoint, u32 except_pid)
{
	struct dict seen = {};

	vec_for_each(wait, &endpoint->clients.waits) {
		u32 pid = (*wait)->request->end.pid;
		bool *known = dict_put(&seen, &pid, sizeof(pid), sizeof(*known));

		if (pid && pid != except_pid && !*known && !latest_finding(out)->victims_truncated)
			finding_victim(snapshot, out, pid, requester_name(snapshot, pid), NULL);
		*known = true;
	}
	dict_free(&seen);
}

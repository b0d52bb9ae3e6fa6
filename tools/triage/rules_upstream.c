// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Peers that answer slowly or never. On the wire a long poll is a slow answer too, so each wait
 * needs a reason to count: the server was busy, somebody gave up, requests pile up, or it was
 * shorter than long polls are, by a margin that depends on who waited and how soon it asked again.
 */
#include "tools/triage/endpoints.h"

#include "common/base/buf.h"

#define UNSURE_SHOWN 3

struct harm {
	u64 answered, gave_up, ongoing;
	u64 answered_ns, total_ns, longest_ns;
	const struct wait *worst;
};

static u64 harmed(const struct harm *harm)
{
	return harm->answered + harm->gave_up + harm->ongoing;
}

static void add_harm(struct harm *harm, const struct wait *wait)
{
	const struct slow_request *request = wait->request;

	harm->answered += request->outcome == OUTCOME_ANSWERED;
	harm->gave_up += request->outcome == OUTCOME_UNANSWERED;
	harm->ongoing += request->outcome == OUTCOME_ONGOING;
	harm->answered_ns += request->outcome == OUTCOME_ANSWERED ? request->latency_ns : 0;
	harm->total_ns += request->latency_ns;
	if (!harm->worst || request->latency_ns > harm->longest_ns) {
		harm->longest_ns = request->latency_ns;
		harm->worst = wait;
	}
}

static bool is_common(const struct harm *harm, const struct endpoint *endpoint)
{
	return harmed(harm) * 100 >= endpoint->clients.tally.count * SLOW_ANSWERS_PERCENT;
}

/* There are no long polls in DNS. */
static bool resolver_is_slow(const struct endpoint *endpoint, struct harm *harm)
{
	vec_for_each(wait, &endpoint->clients.waits) {
		const struct slow_request *request = (*wait)->request;

		if (request->outcome == OUTCOME_UNANSWERED ||
		    request->latency_ns >=
			    (request->outcome == OUTCOME_ANSWERED ? SLOW_ANSWER_NS : TIMED_OUT_NS))
			add_harm(harm, *wait);
	}
	return is_common(harm, endpoint) &&
	       (harmed(harm) >= SLOW_ANSWERS_MIN || harm->total_ns >= UNSERVED_NS);
}

static bool is_slow_request(const struct wait *wait)
{
	const struct slow_request *request = wait->request;

	return request->latency_ns >= SLOW_ANSWER_NS && !request->streams &&
	       (!request->overlapped || wait->on_behalf_of);
}

/* A long poll is renewed only when it has been answered. */
static bool never_answers(const struct endpoint *endpoint, struct harm *harm)
{
	u64 fresh = 0, first = ~0ULL, last = 0;
	bool outlasts_polls = false;

	vec_for_each(wait, &endpoint->clients.waits) {
		const struct slow_request *request = (*wait)->request;

		if (!is_slow_request(*wait))
			continue;
		add_harm(harm, *wait);
		outlasts_polls |= (*wait)->on_behalf_of && request->latency_ns >= LONGEST_POLL_NS;
		if (request->before_trace)
			continue;
		fresh++;
		first = MIN(first, request->asked_at);
		last = MAX(last, request->asked_at);
	}
	if (outlasts_polls || (fresh && harm->gave_up && harmed(harm) > 1))
		return true;
	return fresh >= SLOW_ANSWERS_MIN && last - first >= TIMED_OUT_NS;
}

/* Servers that are known by their usual ports, or by their names if they are local. */
struct server_kind {
	u16 ports[9]; /* ended by 0 */
	const char *const *names;
};

/* Their clients block on purpose: redis, Kafka, AMQP, NATS, beanstalkd, etcd and Consul. */
static const struct server_kind brokers = { { 6379, 9092, 9093, 5672, 4222, 11300, 2379, 8500 },
					    LIST("redis-server", "valkey-server") };
/* These have no long polls: PostgreSQL, PgBouncer, MySQL, SQL Server, Oracle and memcached. */
static const struct server_kind databases = { { 5432, 6432, 3306, 1433, 1521, 11211 },
					      LIST("postgres", "pgbouncer", "mysqld", "mariadbd",
						   "memcached") };

static bool is_one_of(const struct snapshot *snapshot, const struct endpoint *endpoint,
		      const struct server_kind *kind)
{
	for (const u16 *port = kind->ports; *port; port++)
		if (endpoint->name->port == *port)
			return true;
	return text_is_among(process_of(snapshot, endpoint->pid)->comm, kind->names);
}

/* A server that holds long polls has read them, and is idle. */
static bool server_is_busy(const struct snapshot *snapshot, const struct endpoint *endpoint)
{
	const struct threadtime_row *server = process_of(snapshot, endpoint->pid);
	u64 latency_ns = 0, queue_ns = 0;

	vec_for_each(wait, &endpoint->servers.waits) {
		if ((*wait)->request->outcome != OUTCOME_ANSWERED)
			continue;
		latency_ns += (*wait)->request->latency_ns;
		queue_ns += (*wait)->request->queue_ns;
	}
	return queue_ns * 2 > latency_ns ||
	       (server->cpu_ns + server->runqueue_ns + server->throttled_ns + server->disk_ns) * 2 >
		       snapshot->window_ns;
}

/* Bytes from before the trace may have needed no answer, unless somebody is seen to wait for one.
 */
static bool is_awaited(const struct snapshot *snapshot, const struct endpoint *endpoint)
{
	vec_for_each(wait, &endpoint->clients.waits)
		if ((*wait)->on_behalf_of)
			return true;
	vec_for_each(row, &snapshot->waitchain)
		if (row->ongoing && row->holder_pid == endpoint->pid && text_is(row->op, "answer"))
			return true;
	return false;
}

/* Clients without a time-out never give up, and once they all wait no request is new. */
static bool has_hung(const struct snapshot *snapshot, const struct endpoint *endpoint,
		     struct harm *harm)
{
	struct harm hung = {};
	bool is_sure;

	vec_for_each(wait, &endpoint->clients.waits)
		if (is_slow_request(*wait) && (*wait)->request->outcome == OUTCOME_ONGOING &&
		    (*wait)->request->latency_ns >= STUCK_NS)
			add_harm(&hung, *wait);
	/* One alone may be a report, or a replica's acknowledgement. */
	if (is_one_of(snapshot, endpoint, &databases))
		is_sure = hung.ongoing > 1;
	else
		is_sure = hung.ongoing && endpoint->pid && !endpoint->clients.tally.count &&
			  !endpoint->servers.tally.count && endpoint->name->transport == OVER_TCP &&
			  !is_one_of(snapshot, endpoint, &brokers) &&
			  (hung.ongoing > 1 || !server_is_busy(snapshot, endpoint)) &&
			  is_awaited(snapshot, endpoint);
	if (is_sure)
		*harm = hung;
	return is_sure;
}

/* What is known of an endpoint's answers as a whole. */
struct answers {
	u64 slow;
	bool mostly_slow, busy, broker, database, pooled;
};

static struct answers answers_of(const struct snapshot *snapshot, const struct endpoint *endpoint)
{
	const struct tally *all = &endpoint->clients.tally;
	struct answers answers = {};
	struct dict connections = {};

	vec_for_each(wait, &endpoint->clients.waits) {
		if (!is_slow_request(*wait) || (*wait)->request->outcome != OUTCOME_ANSWERED)
			continue;
		answers.slow++;
		dict_put(&connections, &(*wait)->request->connection, sizeof(u32), 0);
	}
	answers.pooled = dict_len(&connections) >= POOL_MIN;
	dict_free(&connections);
	answers.mostly_slow =
		answers.slow && answers.slow * 2 + all->opening * OPENING_TURNS > all->count;
	answers.busy = answers.mostly_slow && server_is_busy(snapshot, endpoint);
	answers.broker = answers.mostly_slow && is_one_of(snapshot, endpoint, &brokers);
	answers.database = answers.mostly_slow && is_one_of(snapshot, endpoint, &databases);
	return answers;
}

/* From this length on, the wait may have been meant. */
static u64 shortest_poll(const struct wait *wait, const struct answers *answers)
{
	const struct slow_request *origin = (wait->on_behalf_of ?: wait)->request;
	bool at_once = origin->idle_ns && origin->idle_ns < AT_ONCE_NS;

	if (answers->busy || answers->database)
		return ~0ULL;
	if (wait->on_behalf_of)
		return at_once ? LIKELY_POLL_NS : USUAL_POLL_NS;
	if (!answers->mostly_slow || answers->broker)
		return 0;
	if (!at_once)
		return LIKELY_POLL_NS;
	return answers->pooled ? SHORTEST_POLL_NS : 0;
}

static bool answers_slowly(const struct snapshot *snapshot, const struct endpoint *endpoint,
			   struct harm *harm)
{
	struct answers answers = answers_of(snapshot, endpoint);

	vec_for_each(wait, &endpoint->clients.waits) {
		const struct slow_request *request = (*wait)->request;

		if (!is_slow_request(*wait) || request->outcome == OUTCOME_ONGOING)
			continue;
		if (request->outcome == OUTCOME_UNANSWERED
			    ? !request->before_trace
			    : request->latency_ns < shortest_poll(*wait, &answers))
			add_harm(harm, *wait);
	}
	/* One client that waits for each in turn fits few into a short run. */
	return (harmed(harm) >= SLOW_ANSWERS_MIN ||
		(harmed(harm) > 1 && harm->total_ns * 2 >= snapshot->window_ns)) &&
	       harmed(harm) * 2 > answers.slow && is_common(harm, endpoint) &&
	       window_percent(snapshot, harm->total_ns) >= WAITING_FOR_UPSTREAM;
}

static bool is_harmful(const struct snapshot *snapshot, const struct endpoint *endpoint,
		       struct harm *harm)
{
	if (endpoint->name->transport == OVER_DNS)
		return resolver_is_slow(endpoint, harm);
	if (endpoint->clients.tally.count ? answers_slowly(snapshot, endpoint, harm)
					  : never_answers(endpoint, harm))
		return true;
	return has_hung(snapshot, endpoint, harm);
}

/* Then its own upstream is the one to judge. */
static bool passes_on(const struct endpoint *endpoint)
{
	u64 slow = 0, passed_on = 0;

	vec_for_each(wait, &endpoint->servers.waits) {
		if ((*wait)->request->latency_ns < SLOW_ANSWER_NS)
			continue;
		slow++;
		passed_on += (*wait)->passed_on;
	}
	return passed_on * 2 > slow;
}

static const char *describe_harm(struct incident *out, const struct endpoint *endpoint,
				 const struct harm *harm)
{
	struct buf text = {};
	const char *line;

	if (harm->answered)
		buf_printf(&text, "%llu of %llu answers took %s on average", harm->answered,
			   MAX(endpoint->clients.tally.count, harm->answered),
			   format_duration(out, harm->answered_ns / harm->answered));
	if (harm->gave_up)
		buf_join(&text, "; ",
			 incident_text(out, "%llu request%s given up unanswered", harm->gave_up,
				       harm->gave_up == 1 ? " was" : "s were"));
	if (harm->ongoing)
		buf_join(&text, "; ",
			 incident_text(out, "%llu still had no answer at the end", harm->ongoing));
	if (harm->longest_ns)
		buf_printf(&text, ". The longest wait was %s%s",
			   harm->worst->request->outcome == OUTCOME_ONGOING ? "at least " : "",
			   format_duration(out, harm->longest_ns));
	line = incident_text(out, "%s.", buf_str(&text));
	buf_free(&text);
	return line;
}

static const char *server_label(const struct snapshot *snapshot, struct incident *out,
				const struct endpoint *endpoint)
{
	const char *label = endpoint_label(out, endpoint);

	if (endpoint->pid)
		label = incident_text(out, "%s at %s",
				      requester_label(snapshot, out, endpoint->pid), label);
	return endpoint->name->transport == OVER_DNS
		       ? incident_text(out, "the DNS server %s", label)
		       : label;
}

static void report(const struct snapshot *snapshot, struct incident *out,
		   const struct endpoint *endpoint, const struct harm *harm)
{
	const struct wait *origin = harm->worst->on_behalf_of;
	u32 victim = harm->worst->request->end.pid;
	bool fails = harmed(harm) - harm->answered > endpoint->clients.tally.count;
	const char *scope;

	add_finding(out,
		    fails || harm->total_ns >= harmed(harm) * CRITICAL_ANSWER_NS ? SEVERITY_CRITICAL
										 : SEVERITY_WARNING,
		    MIN(harm->total_ns, harmed(harm) * snapshot->window_ns),
		    "%s waits for %s, which %s", requester_label(snapshot, out, victim),
		    server_label(snapshot, out, endpoint),
		    fails	     ? "does not answer"
		    : harm->answered ? "answers slowly"
				     : "leaves some requests unanswered");
	explain(out, "%s%s", describe_harm(out, endpoint, harm),
		origin ? incident_text(out, " Its own clients on %s wait as long.",
				       endpoint_label(out, origin->endpoint))
		       : "");
	scope = endpoint_blame(snapshot, out, endpoint, endpoint->pid);
	if (victim)
		finding_victim(snapshot, out, victim, requester_name(snapshot, victim), NULL);
	endpoint_add_victims(snapshot, out, endpoint, 0);
	if (origin)
		endpoint_add_victims(snapshot, out, origin->endpoint, endpoint->pid);
	fact_number(evidence(out), "answers", endpoint->clients.tally.count);
	fact_number(evidence(out), "slow", harm->answered);
	fact_number(evidence(out), "mean_ns",
		    harm->answered ? harm->answered_ns / harm->answered : UNKNOWN);
	fact_number(evidence(out), "max_ns", harm->longest_ns);
	fact_number(evidence(out), "unanswered", harm->gave_up);
	fact_number(evidence(out), "ongoing", harm->ongoing);
	suggest(out, "reqslower%s --min %llu", endpoint_filter(out, endpoint),
		SLOW_ANSWER_NS / NS_PER_MS);
	if (*scope)
		suggest(out, "offcputime%s", scope);
	else if (endpoint->name->transport == OVER_TCP)
		suggest(out, "tcprtt --rport %llu", endpoint->name->port);
}

/* What cannot be told from a long poll is no finding, but it is no all-clear either. */
static void mention(const struct snapshot *snapshot, struct incident *out,
		    const struct endpoint *endpoint, size_t *shown)
{
	struct harm waits = {};
	struct line *line;

	vec_for_each(wait, &endpoint->clients.waits) {
		const struct slow_request *request = (*wait)->request;

		if (is_slow_request(*wait) && request->latency_ns >= SHORTEST_POLL_NS &&
		    (!request->before_trace || (*wait)->on_behalf_of || snapshot->narrowed))
			add_harm(&waits, *wait);
	}
	if (!waits.worst || ++*shown > UNSURE_SHOWN)
		return;
	line = incident_add_line(out, SECTION_CHECKS, "long_poll");
	line->label = "long polls?";
	line->text = incident_text(
		out, "%llu request%s of %s waited up to %s for %s: see reqslower%s", harmed(&waits),
		plural(harmed(&waits)),
		requester_label(snapshot, out, waits.worst->request->end.pid),
		format_duration(out, waits.longest_ns), server_label(snapshot, out, endpoint),
		endpoint_filter(out, endpoint));
	fact_number(&line->facts, "pid", waits.worst->request->end.pid);
	fact_text(&line->facts, "server", endpoint_label(out, endpoint));
	fact_number(&line->facts, "requests", harmed(&waits));
	fact_number(&line->facts, "max_ns", waits.longest_ns);
}

void slow_upstreams(const struct snapshot *snapshot, struct incident *out)
{
	struct endpoints endpoints = endpoints_join(snapshot);
	const struct endpoint *endpoint;
	size_t shown = 0;

	dict_for_each(endpoint, &endpoints.all) {
		struct harm harm = {};

		if (!endpoint->delays_scope || passes_on(endpoint))
			continue;
		if (is_harmful(snapshot, endpoint, &harm))
			report(snapshot, out, endpoint, &harm);
		else
			mention(snapshot, out, endpoint, &shown);
	}
	endpoints_free(&endpoints);
}

bool upstreams_are_in_doubt(const struct snapshot *snapshot)
{
	struct incident trial = {};
	bool in_doubt;

	slow_upstreams(snapshot, &trial);
	in_doubt = trial.lines.len;
	incident_free(&trial);
	return in_doubt;
}

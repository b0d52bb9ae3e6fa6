// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Keeps reqslower's records one by one, as the rules need their times, and takes its sums. */
#include "tools/triage/triage.h"

#include "tools/net/lib/turns.h"
#include "tools/triage/thresholds.h"

#define REQUESTS_MAX 50000

void requests_survey(struct job *job)
{
	struct turn_config *config = &PART_STATE(job, turns)->config;

	config->survey = true;
	config->min_ns = NOTED_REQUEST_NS;
}

static struct request_end end_of(struct job *job, const struct service *service, u32 pid)
{
	struct service_names names = turns_name(job, service);

	return (struct request_end){ pid,
				     service->role == ROLE_SERVER,
				     service->in_scope,
				     service->transport,
				     names.address,
				     names.path,
				     service->port,
				     service->netns };
}

void requests_add_turn(void *context, const struct turn *turn)
{
	struct source *source = context;
	struct request_log *log = &source->triage->requests;
	/* A query whose socket has gone had waited for a time that is not known. */
	u64 latency_ns = turn->latency_ns == UNKNOWN ? 0 : turn->latency_ns;

	if (log->slow.len == REQUESTS_MAX) {
		source->aggregate.left_out++;
		return;
	}
	vec_push(&log->slow, (struct slow_request){
				     .end = end_of(source->job, &turn->service, turn->header.pid),
				     .tid = turn->header.tid,
				     .connection = turn->client_port,
				     .asked_at = turn->header.time - latency_ns,
				     .latency_ns = latency_ns,
				     .queue_ns = turn->queue_ns,
				     .idle_ns = turn->idle_ns,
				     .silent_from = turn->silent_from,
				     .silent_to = turn->silent_to,
				     .streak = turn->streak,
				     .outcome = turn->outcome,
				     .overlapped = turn->overlapped,
				     .streams = turn->streams,
				     .before_trace = turn->before_trace });
	memcpy(vec_last(&log->slow)->comm, turn->header.comm, COMM_SIZE - 1);
}

void requests_add(struct source *source, const struct record *record)
{
	requests_add_turn(source, &((const struct turn_row *)record->row)->turn);
}

void requests_finish(struct triage *triage)
{
	struct job *job = triage->sources[FROM_REQSLOWER].job;
	struct request_log *log = &triage->requests;
	const struct tally *tally;
	const struct turns *turns;

	if (!source_ran(triage, FROM_REQSLOWER))
		return;
	turns = PART_STATE(job, turns);
	dict_for_each(tally, &turns->all_tallies) {
		const struct service *service = dict_key(tally);

		vec_push(&log->totals,
			 (struct request_total){ end_of(job, service, service->pid), *tally });
		log->unix_queues_unseen |= service->transport == OVER_UNIX &&
					   turns->hooks_system_calls && triage->duty_cycle.spared;
	}
	vec_for_each(resolver, &turns->resolvers)
		vec_push(&log->totals, (struct request_total){ end_of(job, &resolver->service,
								      resolver->header.pid) });
}

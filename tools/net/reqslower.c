// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/net/lib/turns.h"

struct state {
	struct turns turns;
};

BPF_IMAGE(reqslower);

static const struct opt opts[] = {
	OPT_THRESHOLD('m', "min", "MS", struct state, turns.config.min_ns, "ms",
		      "only requests that take this long (10)"),
	{},
};

static const struct positional positionals[] = { { "min_ms", "min" }, {} };

static const struct column columns[] = {
	COLUMN_CLOCK(struct turn_row, turn.header),
	COLUMN_COMM(struct turn_row, turn.header),
	COLUMN_PID(struct turn_row, turn.header),
	COLUMN(struct turn_row, names.role, COL_STRING, NULL, "ROLE", -6),
	COLUMN(struct turn_row, names.protocol, COL_STRING, NULL, "PROTO", -5),
	COLUMN(struct turn_row, client, COL_STRING, NULL, "CLIENT", -21),
	COLUMN(struct turn_row, names.endpoint, COL_STRING, NULL, "SERVER", -21),
	COLUMNS_SERVICE(struct turn_row),
	COLUMN(struct turn_row, client_address, COL_STRING, "client_address", NULL, 0),
	COLUMN(struct turn_row, client_port, COL_UINT, "client_port", NULL, 0),
	COLUMN(struct turn_row, queue_ns, COL_UINT, "queue_ns", "QUEUE(ms)", 9,
	       SCALED(NS_PER_MS, 2)),
	COLUMN(struct turn_row, service_ns, COL_UINT, "service_ns", NULL, 0),
	COLUMN(struct turn_row, turn.latency_ns, COL_UINT, "latency_ns", "LAT(ms)", 9,
	       SCALED(NS_PER_MS, 2), UNTIL_TIME),
	COLUMN(struct turn_row, number, COL_UINT, "turn", NULL, 0),
	COLUMN(struct turn_row, ongoing, COL_BOOL, "ongoing", NULL, 0),
	COLUMN(struct turn_row, unanswered, COL_BOOL, "unanswered", NULL, 0),
	COLUMN(struct turn_row, turn.before_trace, COL_BOOL, "before_trace", NULL, 0),
	COLUMN(struct turn_row, turn.overlapped, COL_BOOL, "overlapped", NULL, 0),
	COLUMN(struct turn_row, turn.streams, COL_BOOL, "streams", NULL, 0),
	COLUMN(struct turn_row, remark, COL_STRING, NULL, "", 0),
	{},
};

static const struct example examples[] = {
	{ "", "requests over 10 ms, served or made" },
	{ "--unit nginx --role client 100", "a proxy's upstream requests over 100 ms" },
	{ "--protocol dns --count-by comm,address,unanswered", "who waits for which resolver" },
	{},
};

static const char *remark_on(const struct turn *turn)
{
	if (turn->outcome != OUTCOME_ANSWERED && (turn->streams || turn->overlapped))
		return "[no answer; perhaps a one-way stream]";
	if (turn->outcome == OUTCOME_ONGOING)
		return turn->before_trace ? "[ongoing, from before the trace]" : "[ongoing]";
	if (turn->outcome == OUTCOME_UNANSWERED)
		return "[unanswered]";
	if (turn->overlapped)
		return "[overlapped]";
	return turn->before_trace ? "[from before the trace]" : NULL;
}

static void emit(struct job *job, const struct turn *turn)
{
	const struct state *state = job->state;
	bool has_queue = service_has_queue(&turn->service);
	struct turn_row row = {
		.turn = *turn,
		.names = turns_name(job, &turn->service),
		.client_port = UNKNOWN,
		.number = turn->number ?: UNKNOWN,
		.queue_ns = has_queue ? turn->queue_ns : UNKNOWN,
		.service_ns = has_queue ? turn->latency_ns - turn->queue_ns : UNKNOWN,
		.ongoing = turn->outcome == OUTCOME_ONGOING,
		.unanswered = turn->outcome == OUTCOME_UNANSWERED,
		.remark = remark_on(turn),
	};
	struct ends ends =
		tcp_ends_of(&(struct flow){ .laddr = turn->client, .lport = turn->client_port });

	if (turn->latency_ns < state->turns.config.min_ns)
		return;
	if (!turn->header.comm[0])
		strcpy(row.turn.header.comm, UNKNOWN_OWNER);
	if (turn->service.transport != OVER_UNIX) {
		row.client_address = ends.laddr;
		row.client_port = ends.lport;
		row.client = ends.local;
	}
	job_emit(job, &row);
}

static void event(struct job *job, const void *data, size_t size)
{
	emit(job, data);
}

const struct tool reqslower_tool = {
	.name = "reqslower",
	.summary = "slow requests, served or made, and those with no answer yet",
	.cost = TURNS_COST,
	.subject = "slow requests",
	.if_empty = "try a lower threshold, such as 1; " TURNS_IF_EMPTY,
	.if_full = TURNS_IF_FULL,
	.examples = examples,
	.shape = &event_shape,
	.bpf = &reqslower_image,
	.opts = opts,
	.positionals = positionals,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .turns = { .config.min_ns = 10 * NS_PER_MS,
						      .unfinished = emit } },
	.parts = PARTS(PART(turns, struct state, turns)),
	.event = event,
};

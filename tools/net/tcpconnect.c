// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/generation.h"
#include "common/sys/host.h"
#include "tools/net/lib/connect.h"

EMBED(connect_bytes, "tcpconnect.bpf.o");
const struct object_image connect_image = { "tcpconnect", connect_bytes, connect_bytes_end };

static const struct opt opts[] = {
	OPT_PORTS('P', "port", struct connect_state, tcp.filter.rports,
		  "only these destination ports"),
	OPT_FLAG('x', "failed", struct connect_state, config.only_failed,
		 "only failures, and fallbacks to the other version of IP"),
	OPTS_TCP(struct connect_state, tcp),
	OPT_FLAG('c', "count", struct connect_state, count,
		 "totals: --count-by netns,laddr,raddr,rport,error"),
	OPT_TCP_ELAPSED(struct connect_state, tcp),
	OPT_FLAG('U', "print-uid", struct connect_state, uid, "add the user id"),
	OPT_FLAG('L', "lport", struct connect_state, lport, "add the local port"),
	OPT_FLAG('s', "source-port", struct connect_state, sport, "the same, headed SPORT"),
	OPT_ALIAS('u', NULL, "uid"),
	OPT_REFUSED('d', "dns", "gethostlatency shows the names that are looked up"),
	OPT_ALIAS('C', NULL, "cgroupmap"),
	OPT_ALIAS('M', NULL, "mntnsmap"),
	OPTS_BCC_MAPS,
	{},
};

static const struct column columns[] = {
	COLUMN_ELAPSED(struct connect_row, event.tcp.header,
		       SHOWN_IF(struct connect_state, tcp.elapsed)),
	COLUMN(struct connect_row, event.uid, COL_UINT, NULL, "UID", -5,
	       SHOWN_IF(struct connect_state, uid)),
	COLUMN_PID(struct connect_row, event.tcp.header),
	COLUMN_COMM(struct connect_row, event.tcp.header),
	COLUMN_FAMILY(struct connect_row),
	COLUMN_ADDRESS(struct connect_row, laddr, "SADDR"),
	COLUMN_PORT(struct connect_row, lport, "LPORT", SHOWN_IF(struct connect_state, lport)),
	COLUMN_ADDRESS(struct connect_row, raddr, "DADDR"),
	COLUMN_PORT(struct connect_row, lport, "SPORT", SHOWN_IF(struct connect_state, sport)),
	COLUMN_PORT(struct connect_row, rport, "DPORT"),
	COLUMNS_CONNECT,
	{},
};

static const struct example examples[] = {
	{ "", "every connect, and why it failed" },
	{ "-P 80,443 --unit app", "a service's connects to two ports" },
	{ "--count-by comm,raddr,rport,error", "who connects where, and with what result" },
	{},
};

static int prepare(struct job *job)
{
	const struct connect_state *state = job->state;

	if (state->count)
		job_count_by(job, "netns,laddr,raddr,rport,error");
	return 0;
}

int connect_configure(struct job *job)
{
	struct connect_state *state = job->state;

	if (!state->config.only_failed)
		object_resize(&job->object, MAP_first_choices, 1);
	return object_configure(&job->object, &state->config);
}

int connect_attach(struct job *job)
{
	return object_visit_sockets(&job->object, PROG_seed_subflows);
}

void connect_event(struct job *job, const void *data, size_t size)
{
	struct connect_row row = { .event = *(const struct connect_event *)data };

	row.ends = tcp_ends_of(&row.event.tcp.flow);
	row.failure = row.event.error ? errno_name(row.event.error) : "";
	job_emit(job, &row);
}

static void show_unanswered(void *context, const void *key, const void *value)
{
	struct connect_event event = *(const struct connect_event *)value;
	struct job *job = context;
	const struct connect_state *state = job->state;
	u64 now = host_bpf_time();

	if (event.error)
		return;
	event.error = EINPROGRESS;
	event.latency = now - event.tcp.header.time;
	event.tcp.header.time = now;
	if (event.latency >= state->config.min_ns)
		connect_event(job, &event, sizeof(event));
}

int connect_emit_unfinished(struct job *job)
{
	return map_visit(&job->object, MAP_attempts, show_unanswered, job);
}

const struct tool tcpconnect_tool = {
	.name = "tcpconnect",
	.summary = "every outgoing TCP connection, and why it failed",
	.cost = "runs at each change of a TCP socket's state, and briefly at the end of every system call on the host.",
	.subject = "connects",
	.if_empty =
		"connections that are already open show in tcptop, and incoming ones in tcpaccept",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &connect_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct connect_state),
	.parts = PARTS(PART(tcp, struct connect_state, tcp)),
	.stages = { .prepare = prepare,
		    .configure = connect_configure,
		    .attach = connect_attach,
		    .emit_unfinished = connect_emit_unfinished },
	.event = connect_event,
};

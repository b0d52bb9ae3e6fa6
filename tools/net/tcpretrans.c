// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/tcpretrans.h"
#include "common/run/tcp.h"

struct state {
	struct tcp_options tcp;
	bool sequence, count;
};

struct row {
	struct retransmit_event event;
	struct ends ends;
	const char *arrow, *state;
};

BPF_IMAGE(tcpretrans);

static const struct opt opts[] = {
	OPTS_TCP,
	OPT_FLAG('c', "count", struct state, count,
		 "totals: --count-by netns,laddr,lport,raddr,rport"),
	OPT_FLAG('s', "sequence", struct state, sequence, "add the sequence number"),
	OPT_REFUSED('l', "lossprobe",
		    "leave it out: loss probes that resend data are always shown"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.tcp.header),
	COLUMN_PID(struct row, event.tcp.header),
	COLUMN_FAMILY(struct row),
	COLUMN_ENDPOINT(struct row, local, "LADDR:LPORT"),
	COLUMN(struct row, arrow, COL_STRING, NULL, "T>", -2),
	COLUMN_ENDPOINT(struct row, remote, "RADDR:RPORT"),
	COLUMNS_FLOW(struct row),
	COLUMN(struct row, state, COL_STRING, "state", "STATE", -11),
	COLUMN(struct row, event.sequence, COL_UINT, "seq", "SEQ", -10,
	       SHOWN_IF(struct state, sequence)),
	COLUMN(struct row, event.segments, COL_UINT, "segments", NULL, 0),
	COLUMN_COMM(struct row, event.tcp.header),
	{},
};

static const struct example examples[] = {
	{ "", "every retransmit" },
	{ "--count-by raddr,state --duration 60", "which peers lose packets" },
	{ "--container 3f2a", "those of a container's sockets" },
	{},
};

static int prepare(struct job *job)
{
	const struct state *state = job->state;

	if (state->count)
		job_count_by(job, "netns,laddr,lport,raddr,rport");
	return tcp_prepare(job);
}

static int configure(struct job *job)
{
	struct tcpretrans_config config = {
		.reports_failures =
			kernel_tracepoint_args(job_kernel(job), "tcp_retransmit_skb") > 2,
	};

	return tcp_configure_owners(job) ?: probe_configure(&job->probe, &config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct retransmit_event *resent = data;

	job_emit(job, &(struct row){ *resent, ends_of(&resent->tcp.flow), "R>",
				     tcp_state_name(resent->state) });
}

const struct tool tcpretrans_tool = {
	.name = "tcpretrans",
	.summary = "every TCP retransmit, with the socket's owner",
	.cost = "runs at each retransmit and change of a TCP socket's state, and briefly at the end of every system call on the host.",
	.subject = "retransmits",
	.if_empty =
		"nothing that was sent from here got lost; a peer's retransmits show on the peer",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &tcpretrans_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure, .attach = tcp_attach_owners },
	.event = event,
};

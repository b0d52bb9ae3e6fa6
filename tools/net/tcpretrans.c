// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpretrans.h"
#include "tools/net/lib/tcp.h"

struct state {
	struct tcp_options tcp;
	bool sequence, count, loss_probes;
};

struct row {
	struct retransmit_event event;
	struct ends ends;
	const char *arrow, *state;
};

BPF_IMAGE(tcpretrans);

static const struct opt opts[] = {
	OPTS_TCP(struct state, tcp),
	OPT_FLAG('c', "count", struct state, count,
		 "totals: --count-by netns,laddr,lport,raddr,rport"),
	OPT_FLAG('s', "sequence", struct state, sequence, "add the sequence number"),
	OPT_FLAG('l', "lossprobe", struct state, loss_probes,
		 "mark tail loss probes with L, and add those that send new data"),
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
	COLUMN(struct row, state, COL_STRING, "state", "STATE", -11, IN_NAME(" retransmit in ")),
	COLUMN(struct row, event.sequence, COL_UINT, "seq", "SEQ", -10,
	       SHOWN_IF(struct state, sequence)),
	COLUMN(struct row, event.segments, COL_UINT, "segments", NULL, 0),
	COLUMN_COMM(struct row, event.tcp.header),
	COLUMN(struct row, event.is_loss_probe, COL_BOOL, "loss_probe", NULL, 0),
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
	return 0;
}

static void add_loss_probes(struct job *job)
{
	static const char *const function[] = { "tcp_send_loss_probe", NULL };

	if (!object_enable_kprobe(&job->object, PROG_probed, function) ||
	    !object_enable_kprobe(&job->object, PROG_probing, function))
		job_note(
			job,
			"loss probes that send new data are missed, as they need a kprobe on %s; those that resend are shown",
			*function);
}

static int configure(struct job *job)
{
	const struct state *state = job->state;
	struct tcpretrans_config config = {
		.reports_failures =
			kernel_tracepoint_args(job_kernel(job), "tcp_retransmit_skb") > 2,
	};

	if (state->loss_probes)
		add_loss_probes(job);
	else
		object_resize(&job->object, MAP_loss_probes, 1);
	return object_configure(&job->object, &config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct state *state = job->state;
	const struct retransmit_event *resent = data;

	job_emit(job, &(struct row){ *resent, tcp_ends_of(&resent->tcp.flow),
				     state->loss_probes && resent->is_loss_probe ? "L>" : "R>",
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
	.defaults = &(const struct state){ .tcp.owners = OWNERS_ALWAYS },
	.parts = PARTS(PART(tcp, struct state, tcp)),
	.stages = { .prepare = prepare, .configure = configure },
	.event = event,
};

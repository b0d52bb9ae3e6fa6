// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/tcp.h"

struct row {
	struct event_header header;
	struct ends ends;
};

BPF_IMAGE(tcpaccept);

static const struct opt opts[] = {
	OPT_PORTS('P', "port", lports, "only these local ports"),
	OPTS_TCP,
	OPT_TCP_CLOCK,
	OPT_TCP_ELAPSED,
	OPTS_BCC_MAPS,
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, header, SHOWN_IF(struct tcp_options, clock)),
	COLUMN_ELAPSED(struct row, header, SHOWN_IF(struct tcp_options, elapsed)),
	COLUMN_PID(struct row, header),
	COLUMN_COMM(struct row, header),
	COLUMN_FAMILY(struct row),
	COLUMN_ADDRESS(struct row, raddr, "RADDR"),
	COLUMN_PORT(struct row, rport, "RPORT"),
	COLUMN_ADDRESS(struct row, laddr, "LADDR"),
	COLUMN_PORT(struct row, lport, "LPORT"),
	COLUMNS_FLOW(struct row),
	{},
};

static const struct example examples[] = {
	{ "", "every connection that a server accepts" },
	{ "-P 443 --count-by raddr", "the busiest clients of a port" },
	{ "--unit nginx --count-by pid", "how evenly the workers share them" },
	{},
};

static void event(struct job *job, const void *data, size_t size)
{
	const struct tcp_event *accepted = data;

	job_emit(job, &(struct row){ accepted->header, ends_of(&accepted->flow) });
}

const struct tool tcpaccept_tool = {
	.name = "tcpaccept",
	.summary = "every incoming TCP connection that a process accepts",
	.cost = "runs briefly at the end of every system call on the host.",
	.subject = "accepted connections",
	.if_empty =
		"those that wait in a queue, or are accepted through io_uring, show in tcpstates",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &tcpaccept_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct tcp_options),
	.stages = { .prepare = tcp_prepare, .configure = tcp_configure },
	.event = event,
};

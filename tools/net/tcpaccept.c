// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpaccept.h"
#include "tools/lib/async_io.h"
#include "tools/net/lib/tcp.h"

struct state {
	struct tcp_options tcp;
	struct async_io async;
};

struct row {
	struct event_header header;
	struct ends ends;
	const char *via;
};

BPF_IMAGE(tcpaccept);

static const struct opt opts[] = {
	OPT_PORTS('P', "port", struct state, tcp.filter.lports, "only these local ports"),
	OPTS_TCP(struct state, tcp),
	OPT_TCP_CLOCK(struct state, tcp),
	OPT_TCP_ELAPSED(struct state, tcp),
	OPTS_BCC_MAPS,
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, header, SHOWN_IF(struct state, tcp.clock)),
	COLUMN_ELAPSED(struct row, header, SHOWN_IF(struct state, tcp.elapsed)),
	COLUMN_PID(struct row, header),
	COLUMN_COMM(struct row, header),
	COLUMN_FAMILY(struct row),
	COLUMN_ADDRESS(struct row, raddr, "RADDR"),
	COLUMN_PORT(struct row, rport, "RPORT"),
	COLUMN_ADDRESS(struct row, laddr, "LADDR"),
	COLUMN_PORT(struct row, lport, "LPORT"),
	COLUMNS_FLOW(struct row),
	COLUMN_VIA(struct row, via),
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
	const struct accept_event *accepted = data;

	job_emit(job, &(struct row){ accepted->header, tcp_ends_of(&accepted->flow),
				     io_via_name(accepted->via) });
}

const struct tool tcpaccept_tool = {
	.name = "tcpaccept",
	.summary = "every incoming TCP connection that a process accepts",
	.cost = "runs briefly at the end of every system call on the host.",
	.subject = "accepted connections",
	.if_empty = "those that wait in a queue, or are accepted in the kernel, show in tcpstates",
	.if_full = ASYNC_IO_IF_FULL,
	.examples = examples,
	.shape = &event_shape,
	.bpf = &tcpaccept_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .async = { .config.ops = ASYNC_ACCEPT,
						.takes_older = true,
						.waits_are_idle = true } },
	.parts = PARTS(PART(tcp, struct state, tcp), PART(async_io, struct state, async)),
	.event = event,
};

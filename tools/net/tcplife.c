// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcplife.h"
#include "tools/net/lib/tcp.h"

struct state {
	struct tcp_options tcp;
};

struct row {
	struct life_event event;
	struct ends ends;
};

BPF_IMAGE(tcplife);

static const struct opt opts[] = {
	OPT_PORTS('L', "localport", struct state, tcp.filter.lports, "only these local ports"),
	OPT_PORTS('D', "remoteport", struct state, tcp.filter.rports, "only these remote ports"),
	OPTS_TCP(struct state, tcp),
	OPT_TCP_CLOCK(struct state, tcp),
	OPT_TCP_ELAPSED(struct state, tcp),
	OPT_TCP_WIDE(struct state, tcp),
	OPT_TCP_CSV(struct state, tcp),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.tcp.header, SHOWN_IF(struct state, tcp.clock)),
	COLUMN_ELAPSED(struct row, event.tcp.header, SHOWN_IF(struct state, tcp.elapsed)),
	COLUMN_PID(struct row, event.tcp.header),
	COLUMN_COMM(struct row, event.tcp.header),
	COLUMN_FAMILY(struct row, SHOWN_IF(struct state, tcp.wide)),
	COLUMNS_WIDENED(struct row, laddr, "LADDR", struct state, tcp.wide),
	COLUMN_PORT(struct row, lport, "LPORT"),
	COLUMNS_WIDENED(struct row, raddr, "RADDR", struct state, tcp.wide),
	COLUMN_PORT(struct row, rport, "RPORT"),
	COLUMNS_FLOW(struct row),
	COLUMN(struct row, event.tx_bytes, COL_UINT, "tx_bytes", "TX_KB", 8, SCALED(1024, 2)),
	COLUMN(struct row, event.rx_bytes, COL_UINT, "rx_bytes", "RX_KB", 8, SCALED(1024, 2)),
	COLUMN(struct row, event.duration, COL_UINT, "duration_ns", "MS", 0, SCALED(NS_PER_MS, 2),
	       UNTIL_TIME),
	COLUMNS_ERROR(struct row, event.error),
	{},
};

static const struct example examples[] = {
	{ "", "every connection, as it closes" },
	{ "-D 5432 --unit app", "a service's connections to its database" },
	{ "--count-by comm,raddr,rport", "who opens the most" },
	{},
};

static void event(struct job *job, const void *data, size_t size)
{
	const struct life_event *life = data;

	job_emit(job, &(struct row){ *life, tcp_ends_of(&life->tcp.flow) });
}

const struct tool tcplife_tool = {
	.name = "tcplife",
	.summary = "every TCP connection as it closes, with its bytes and its age",
	.cost = "runs at each change of a TCP socket's state, and briefly at the end of every system call on the host.",
	.subject = "closed connections",
	.if_empty = "those that stay open show in tcptop, and failed connects in tcpconnect",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &tcplife_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .tcp.owners = OWNERS_ALWAYS },
	.parts = PARTS(PART(tcp, struct state, tcp)),
	.event = event,
};

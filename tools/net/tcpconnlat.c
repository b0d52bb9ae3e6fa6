// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/net/lib/connect.h"

static const struct opt opts[] = {
	OPT_THRESHOLD(0, "min", "MS", struct connect_state, config.min_ns, "ms",
		      "only connects that take at least this long"),
	OPTS_TCP(struct connect_state, tcp),
	OPT_TCP_ELAPSED(struct connect_state, tcp),
	OPT_FLAG('L', "lport", struct connect_state, lport, "add the local port"),
	{},
};

static const struct positional positionals[] = { { "min_ms", "min" }, {} };

static const struct column columns[] = {
	COLUMN_ELAPSED(struct connect_row, event.tcp.header,
		       SHOWN_IF(struct connect_state, tcp.elapsed)),
	COLUMN_PID(struct connect_row, event.tcp.header),
	COLUMN_COMM(struct connect_row, event.tcp.header),
	COLUMN_FAMILY(struct connect_row),
	COLUMN_ADDRESS(struct connect_row, laddr, "SADDR"),
	COLUMN_PORT(struct connect_row, lport, "LPORT", SHOWN_IF(struct connect_state, lport)),
	COLUMN_ADDRESS(struct connect_row, raddr, "DADDR"),
	COLUMN_PORT(struct connect_row, rport, "DPORT"),
	COLUMN(struct connect_row, event.latency, COL_UINT, NULL, "LAT(ms)", 8,
	       SCALED(NS_PER_MS, 2)),
	COLUMNS_CONNECT,
	{},
};

static const struct example examples[] = {
	{ "", "every handshake's time" },
	{ "100", "those of 100 ms or more" },
	{ "0.5 --unit app", "a service's, from half a millisecond" },
	{},
};

const struct tool tcpconnlat_tool = {
	.name = "tcpconnlat",
	.summary = "how long outgoing TCP connections take to open, or to fail",
	.cost = "runs at each change of a TCP socket's state, and briefly at the end of every system call on the host.",
	.subject = "connects",
	.if_empty =
		"only connects that begin in the trace count, and only those that reach the minimum",
	.if_full =
		"a connect that found no room counts as lost even if it was quicker than the minimum",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &connect_image,
	.opts = opts,
	.positionals = positionals,
	.columns = columns,
	.state_size = sizeof(struct connect_state),
	.parts = PARTS(PART(tcp, struct connect_state, tcp)),
	.stages = { .configure = connect_configure,
		    .attach = connect_attach,
		    .emit_unfinished = connect_emit_unfinished },
	.event = connect_event,
};

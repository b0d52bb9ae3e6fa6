// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpstates.h"
#include "tools/net/lib/tcp.h"

struct state {
	struct tcp_options tcp;
};

struct row {
	struct state_event event;
	struct ends ends;
	const char *from, *arrow, *to;
};

BPF_IMAGE(tcpstates);

static const struct opt opts[] = {
	OPT_PORTS('L', "localport", struct state, tcp.filter.lports, "only these local ports"),
	OPT_PORTS('D', "remoteport", struct state, tcp.filter.rports, "only these remote ports"),
	OPTS_TCP(struct state, tcp),
	OPT_TCP_CLOCK(struct state, tcp),
	OPT_TCP_ELAPSED(struct state, tcp),
	OPT_TCP_WIDE(struct state, tcp),
	OPT_TCP_CSV(struct state, tcp),
	OPT_REFUSED('Y', "journal", "pipe the output to systemd-cat"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.tcp.header, SHOWN_IF(struct state, tcp.clock)),
	COLUMN_ELAPSED(struct row, event.tcp.header, SHOWN_IF(struct state, tcp.elapsed)),
	COLUMN(struct row, event.socket, COL_HEX, "skaddr", "SKADDR", -18),
	COLUMN(struct row, event.tcp.header.pid, COL_UINT, NULL, "C-PID", -7),
	COLUMN(struct row, event.tcp.header.comm, COL_CHARS, NULL, "C-COMM", -16),
	COLUMN_FAMILY(struct row, SHOWN_IF(struct state, tcp.wide)),
	COLUMNS_WIDENED(struct row, laddr, "LADDR", struct state, tcp.wide),
	COLUMN_PORT(struct row, lport, "LPORT"),
	COLUMNS_WIDENED(struct row, raddr, "RADDR", struct state, tcp.wide),
	COLUMN_PORT(struct row, rport, "RPORT"),
	COLUMNS_FLOW(struct row),
	COLUMN(struct row, from, COL_STRING, "old_state", "OLDSTATE", -11, IN_NAME(" ")),
	COLUMN(struct row, arrow, COL_STRING, NULL, "->", -2),
	COLUMN(struct row, to, COL_STRING, "new_state", "NEWSTATE", -11, IN_NAME(" -> ")),
	COLUMN(struct row, event.duration, COL_UINT, "duration_ns", "MS", 0, SCALED(NS_PER_MS, 3),
	       UNTIL_TIME),
	COLUMNS_ERROR(struct row, event.error),
	{},
};

static const struct example examples[] = {
	{ "-L 443", "the life of each connection to a port" },
	{ "-- curl -s localhost", "a command's" },
	{ "--count-by comm,old_state,new_state", "which side closes, and how" },
	{},
};

static void event(struct job *job, const void *data, size_t size)
{
	const struct state_event *change = data;

	job_emit(job,
		 &(struct row){ *change, tcp_ends_of(&change->tcp.flow),
				tcp_state_name(change->from), "->", tcp_state_name(change->to) });
}

const struct tool tcpstates_tool = {
	.name = "tcpstates",
	.summary = "every change of a TCP socket's state, with the time in the last one",
	.cost = "runs at each change of a TCP socket's state, and briefly at the end of every system call on the host.",
	.subject = "changes of state",
	.if_empty = "a connection that stays open changes no state",
	.if_full = "some changes of state have no duration; raise --map-size",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &tcpstates_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .tcp.owners = OWNERS_ALWAYS },
	.parts = PARTS(PART(tcp, struct state, tcp)),
	.event = event,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcptop.h"
#include "tools/net/lib/tcp.h"

enum order {
	BY_ALL,
	BY_SENT,
	BY_RECEIVED
};

struct state {
	struct tcp_options tcp;
	enum order order;
};

struct row {
	struct tcptop_key key;
	struct ends ends;
	struct traffic traffic;
};

BPF_IMAGE(tcptop);

static const char *const orders[] = { "all", "sent", "received", NULL };

static const struct opt opts[] = {
	OPT_CHOICE('s', "sort", "ORDER", struct state, order, orders,
		   "by all bytes, or by those sent or received"),
	OPTS_TCP(struct state, tcp),
	OPT_BCC_CGROUP,
	OPTS_BCC_MAPS,
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.pid, COL_UINT, "pid", "PID", -7),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "COMM", -16),
	COLUMN_ENDPOINT(struct row, local, "LADDR"),
	COLUMN_ENDPOINT(struct row, remote, "RADDR"),
	COLUMNS_FLOW(struct row),
	COLUMN(struct row, traffic.rx_bytes, COL_UINT, "rx_bytes", "RX_KB", 8, SUM,
	       SCALED(1024, 0)),
	COLUMN(struct row, traffic.tx_bytes, COL_UINT, "tx_bytes", "TX_KB", 8, SUM,
	       SCALED(1024, 0)),
	{},
};

static const struct example examples[] = {
	{ "", "the busiest connections, every second" },
	{ "-C -s sent 5 3", "three reports of five seconds, by bytes sent" },
	{ "--container 3f2a", "a container's connections" },
	{},
};

static int read_meters(struct job *job)
{
	return object_visit_sockets(&job->object, PROG_read_meters_required);
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *tabulated)
{
	const struct state *state = job->state;
	struct row *row = tabulated;

	row->key = *(const struct tcptop_key *)key;
	row->ends = tcp_ends_of(&row->key.flow);
	row->traffic = *(const struct traffic *)value;
	return (state->order != BY_RECEIVED ? row->traffic.tx_bytes : 0) +
	       (state->order != BY_SENT ? row->traffic.rx_bytes : 0);
}

const struct tool tcptop_tool = {
	.name = "tcptop",
	.summary = "the TCP connections that move the most bytes",
	.cost = "goes through the open files once for a report, and runs briefly at the end of every system call on the host. Nothing runs for a packet.",
	.subject = "TCP bytes",
	.if_empty =
		"only payload counts, and only of sockets that a process holds, not the kernel's own, such as NFS's",
	.if_full =
		"a connection that found no room counts as one loss, whatever it moved from then on",
	.examples = examples,
	.shape = &top_shape,
	.bpf = &tcptop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .tcp.owners = OWNERS_ALWAYS },
	.parts = PARTS(PART(tcp, struct state, tcp)),
	.stages = { .attach = read_meters, .flush = read_meters },
	.tabulate = tabulate,
	.key_size = sizeof(struct tcptop_key),
	.row_size = sizeof(struct row),
};

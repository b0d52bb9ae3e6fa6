// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/tcptop.h"
#include "common/run/tcp.h"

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
	OPTS_TCP,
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
	return probe_visit_sockets(&job->probe, "read_meters_required");
}

static int attach(struct job *job)
{
	return tcp_attach_owners(job) ?: read_meters(job);
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *tabulated)
{
	const struct state *state = job->state;
	struct row *row = tabulated;

	row->key = *(const struct tcptop_key *)key;
	row->ends = ends_of(&row->key.flow);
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
	.examples = examples,
	.shape = &top_shape,
	.bpf = &tcptop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = tcp_prepare,
		    .configure = tcp_configure_owners,
		    .attach = attach,
		    .flush = read_meters },
	.tabulate = tabulate,
	.key_size = sizeof(struct tcptop_key),
	.row_size = sizeof(struct row),
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcprtt.h"
#include "tools/net/lib/tcp.h"

struct state {
	struct tcp_options tcp;
	struct tcprtt_config config;
	bool keyed;
};

struct row {
	struct ends ends;
};

BPF_IMAGE(tcprtt);

static const struct opt opts[] = {
	OPT_PORTS('p', "lport", struct state, tcp.filter.lports, "only these local ports"),
	OPT_PORTS('P', "rport", struct state, tcp.filter.rports, "only these remote ports"),
	OPT_ADDRESS('a', "laddr", struct state, tcp.filter.laddr, "only this local address"),
	OPT_ADDRESS('A', "raddr", struct state, tcp.filter.raddr, "only this remote address"),
	OPTS_TCP(struct state, tcp),
	OPT_FLAG('b', "byladdr", struct state, config.by_laddr,
		 "one histogram for each local address"),
	OPT_FLAG('B', "byraddr", struct state, config.by_raddr, "one for each remote address"),
	OPT_ALIAS('d', NULL, "duration"),
	OPT_ALIAS('D', NULL, "debug"),
	OPT_ALIAS(0, "millisecond", "milliseconds"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, ends.laddr, COL_CHARS, "laddr", "Local Address", 0,
	       SPLIT_IF(struct state, config.by_laddr)),
	COLUMN(struct row, ends.raddr, COL_CHARS, "raddr", "Remote Address", 0,
	       SPLIT_IF(struct state, config.by_raddr)),
	COLUMN(struct row, ends.family, COL_UINT, "family", NULL, 0, SPLIT_IF(struct state, keyed)),
	COLUMN(struct row, ends.netns, COL_UINT, "netns", "netns", 0,
	       SPLIT_IF(struct state, keyed)),
	{},
};

static const struct example examples[] = {
	{ "-d 10", "one histogram of ten seconds" },
	{ "-B -P 5432", "one for each database server" },
	{ "-m -i 1 --unit nginx", "a service's, every second" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	job->keyed = state->keyed = state->config.by_laddr || state->config.by_raddr;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	const struct flow_filter *filter = &state->tcp.filter;

	state->config.needs_flow = state->keyed || filter->family || filter->netns ||
				   filter->laddr.given || filter->raddr.given ||
				   filter->lports.given || filter->rports.given;
	return object_configure(&job->object, &state->config);
}

static void describe(struct job *job, const void *key, void *row)
{
	((struct row *)row)->ends = tcp_ends_of(key);
}

const struct tool tcprtt_tool = {
	.name = "tcprtt",
	.summary = "the round-trip times of TCP connections",
	.cost = "runs for every packet that an established connection receives; with a scope, also briefly at the end of every system call on the host.",
	.subject = "round-trip times",
	.if_empty =
		"a connection is sampled only when it receives a packet; -p is a port here, and --pid a process",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &tcprtt_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .tcp.owners = OWNERS_IF_SCOPED },
	.parts = PARTS(PART(tcp, struct state, tcp)),
	.stages = { .prepare = prepare, .configure = configure },
	.describe = describe,
	.key_size = sizeof(struct flow),
	.row_size = sizeof(struct row),
};

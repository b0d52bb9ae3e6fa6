// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/tcpdrop.h"
#include "common/base/buf.h"
#include "common/run/stacks.h"
#include "tools/net/lib/tcp.h"

#define OVERFLOW "TCP_LISTEN_OVERFLOW"

struct state {
	struct tcp_options tcp;
	struct tcpdrop_config config;
	struct dict reasons;
	struct buf flags, state_text, reason_text;
};

struct row {
	struct event_header header;
	struct ends ends;
	const char *source, *arrow, *destination, *state_text, *reason_text;
	const char *direction, *state, *flags, *reason;
	u64 code, backlog;
};

BPF_IMAGE(tcpdrop);

static const struct opt opts[] = {
	OPTS_TCP(struct state, tcp),
	OPT_FLAG('K', "kernel-stack", struct state, config.with_stack,
		 "add the kernel's stack to each drop"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, header),
	COLUMN_PID(struct row, header),
	COLUMN_FAMILY(struct row),
	COLUMN(struct row, source, COL_STRING, NULL, "SADDR:SPORT", -21),
	COLUMN(struct row, arrow, COL_STRING, NULL, ">", -1),
	COLUMN(struct row, destination, COL_STRING, NULL, "DADDR:DPORT", -21),
	COLUMN(struct row, state_text, COL_STRING, NULL, "STATE (FLAGS)", -21),
	COLUMN(struct row, reason_text, COL_STRING, NULL, "REASON (CODE)", -24),
	COLUMN_COMM(struct row, header),
	COLUMNS_FLOW(struct row),
	COLUMN(struct row, direction, COL_STRING, "direction", NULL, 0),
	COLUMN(struct row, state, COL_STRING, "state", NULL, 0),
	COLUMN(struct row, flags, COL_STRING, "flags", NULL, 0),
	COLUMN(struct row, reason, COL_STRING, "reason", NULL, 0, IN_NAME(" ")),
	COLUMN(struct row, code, COL_UINT, "reason_code", NULL, 0),
	COLUMN(struct row, backlog, COL_UINT, "backlog", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "", "every TCP packet that the kernel drops, and why" },
	{ "--count-by reason,lport,comm", "the same as a table: listen overflows by port" },
	{ "-K --pid-netns 812", "in one network namespace, with stacks" },
	{},
};

static int prepare(struct job *job)
{
	const struct state *state = job->state;

	job_take_stacks(job, false, state->config.with_stack);
	return 0;
}

static int configure(struct job *job)
{
	const struct kernel *kernel = job_kernel(job);
	struct state *state = job->state;
	struct tcpdrop_config *config = &state->config;

	kernel_drop_reasons(kernel, &state->reasons);
	config->has_reason = kernel_tracepoint_args(kernel, "kfree_skb") > 2;
	config->has_receiver = kernel_tracepoint_arg(kernel, "kfree_skb", "sock") == 3;
	config->overflow_reason =
		(u32)kernel_enum_value(kernel, "skb_drop_reason", "SKB_DROP_REASON_" OVERFLOW);
	/* Its stacks go with events, and are never summed in the kernel. */
	object_resize(&job->object, MAP_stack_totals, 1);
	return object_configure(&job->object, config);
}

static int attach(struct job *job)
{
	return object_visit_sockets(&job->object, PROG_index_existing_required);
}

static int begin(struct job *job)
{
	const struct state *state = job->state;

	if (!state->config.has_reason)
		job_note(
			job,
			"this kernel gives no reason for a drop, and does not report those that TCP makes on an open connection: -K shows where the rest happen");
	return 0;
}

static const char *name_flags(struct buf *text, u32 flags)
{
	static const char *const names[] = {
		"FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR"
	};

	text->len = 0;
	for (size_t bit = 0; bit < ARRAY_SIZE(names); bit++)
		if (flags >> bit & 1)
			buf_join(text, "|", names[bit]);
	return buf_str(text);
}

static void write_texts(struct state *state, struct row *row)
{
	state->state_text.len = state->reason_text.len = 0;
	buf_printf(&state->state_text, "%s (%s)", row->state ?: "-", row->flags);
	buf_puts(&state->reason_text, row->reason ?: "-");
	if (row->code != UNKNOWN)
		buf_printf(&state->reason_text, " (%llu)", row->code);
	row->state_text = buf_str(&state->state_text);
	row->reason_text = buf_str(&state->reason_text);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct drop_event *drop = data;
	struct state *state = job->state;
	u32 code = drop->overflow ? state->config.overflow_reason : drop->reason;
	struct row row = {
		.header = drop->tcp.header,
		.ends = tcp_ends_of(&drop->tcp.flow),
		.arrow = ">",
		.direction = drop->inbound ? "in" : "out",
		.state = tcp_state_name(drop->state),
		.flags = name_flags(&state->flags, drop->flags),
		.reason =
			drop->overflow ? OVERFLOW : dict_get(&state->reasons, &code, sizeof(code)),
		.code = code == NO_REASON ? UNKNOWN : code,
		.backlog = drop->overflow ? drop->backlog : UNKNOWN,
	};

	row.source = drop->inbound ? row.ends.remote : row.ends.local;
	row.destination = drop->inbound ? row.ends.local : row.ends.remote;
	write_texts(state, &row);
	job_emit_with_stack(job, &row, &drop->stack);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	dict_free(&state->reasons);
	buf_free(&state->flags);
	buf_free(&state->state_text);
	buf_free(&state->reason_text);
	return 0;
}

const struct tool tcpdrop_tool = {
	.name = "tcpdrop",
	.summary = "TCP packets that the kernel drops, with the reason; listen-queue overflows",
	.cost = "runs at each drop and change of a TCP socket's state, and briefly for every freed packet and system call on the host.",
	.subject = "drops",
	.if_empty = "packets that are lost on the way show in the sender's tcpretrans",
	.if_full =
		"drops of the sockets that found no room may have no owner, or be missed and not counted; raise --map-size",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &tcpdrop_image,
	.opts = opts,
	.columns = columns,
	.takes_stacks = true,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .tcp.owners = OWNERS_ALWAYS },
	.parts = PARTS(PART(tcp, struct state, tcp)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .release = release },
	.event = event,
};

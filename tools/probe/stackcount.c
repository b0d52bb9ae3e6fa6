// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funccount.h"
#include "common/run/stacks.h"
#include "tools/lib/probes.h"

struct state {
	struct probes probes;
	struct opt_number cpu;
	bool timestamp, per_process;
};

BPF_IMAGE(stackcount);

static const struct opt opts[] = {
	OPT_PROBES_REGEX('r', struct state, probes),
	OPT_PROBES_CPU(struct state, cpu),
	OPT_FLAG('T', "timestamp", struct state, timestamp, "print the time above each report"),
	OPT_FLAG('P', "perpid", struct state, per_process,
		 "no change: processes are always told apart"),
	OPT_PROBES_MAX(struct state, probes),
	OPT_PROBES_FOLLOW(struct state, probes),
	OPT_ALIAS('D', NULL, "duration"),
	OPT_ALIAS('v', "verbose", "offset"),
	{},
};

static const struct example examples[] = {
	{ "submit_bio -D 5", "who submits block I/O" },
	{ "t:exceptions:page_fault_user -o faults.html -- make", "a flame graph of page faults" },
	{ "-p 812 c:malloc --top 10 -D 5", "the functions that allocate most often" },
	{},
};

static int prepare(struct job *job)
{
	job->view.timestamp = ((struct state *)job->state)->timestamp;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct funccount_config config = { state->cpu.given ? state->cpu.value : ANY_CPU,
					   job->view.style.by_thread };

	return object_configure(&job->object, &config);
}

const struct tool stackcount_tool = {
	.name = "stackcount",
	.summary = "the stacks that lead to a function, tracepoint or USDT probe",
	.cost = "some microseconds for each hit. Without --pid, every process that maps a probed file pays one.",
	.subject = "hits",
	.if_empty = PROBES_IF_EMPTY,
	.examples = examples,
	.shape = &stack_shape,
	.takes_stacks = true,
	.unit = UNIT_EVENTS,
	.bpf = &stackcount_image,
	.opts = opts,
	.operands = "PROBE...",
	.trial = PROBES_TRIAL,
	.buffer_size = PROBES_STACK_RING_SIZE,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .prepare = prepare, .configure = configure },
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/softirqslower.h"
#include "common/sys/softirq.h"
#include "tools/cpu/lib/irq_time.h"

struct state {
	struct irq_config config;
	struct opt_number cpu;
};

struct row {
	struct slow_softirq event;
	const char *stage, *name;
};

BPF_IMAGE(softirqslower);

static const struct opt opts[] = {
	OPT_THRESHOLD(0, "min", "US", struct state, config.min_ns, "us",
		      "the shortest wait or run to show, in microseconds or with a unit (10000)"),
	OPT_NUMBER('c', "cpu", "N", struct state, cpu, IRQ_CPU_MAX, "only this CPU"),
	{},
};

static const struct positional positionals[] = { { "min_us", "min" }, {} };

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.header),
	COLUMN(struct row, stage, COL_STRING, "stage", "STAGE", -5),
	COLUMN(struct row, name, COL_STRING, "name", "SOFTIRQ", -8),
	COLUMN(struct row, event.latency, COL_UINT, "latency_ns", "LAT(us)", 10,
	       SCALED(NS_PER_US, 0)),
	COLUMN(struct row, event.cpu, COL_UINT, "cpu", "CPU", -4),
	COLUMN_COMM(struct row, event.header),
	{},
};

static const struct example examples[] = {
	{ "", "waits and runs of 10 ms or more" },
	{ "-c 3 500", "of half a millisecond or more, on one CPU" },
	{ "1ms --count-by name,stage,cpu", "which kinds are slow, and where" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;

	return irq_configure(job, &state->config, state->cpu);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct slow_softirq *event = data;

	job_emit(job, &(struct row){ *event, event->has_run ? "run" : "wait",
				     softirq_name(event->number) });
}

const struct tool softirqslower_tool = {
	.name = "softirqslower",
	.summary = "each soft interrupt that waits or runs for long",
	.cost = "runs three times for each softirq, for a fraction of a microsecond.",
	.subject = "slow softirqs",
	.if_empty = "none waited or ran for as long as min_us; softirqs -d shows all runs",
	.unscoped = "interrupts belong to no task",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &softirqslower_image,
	.opts = opts,
	.positionals = positionals,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .config.min_ns = 10 * NS_PER_MS },
	.stages = { .configure = configure },
	.event = event,
};

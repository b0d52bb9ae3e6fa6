// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

#include "common/run/irq_time.h"
#include "common/sys/softirq.h"

BPF_IMAGE(softirqs);

static const struct opt opts[] = {
	OPT_FLAG('C', "events", struct irq_times, only_counts, "counts in place of times"),
	OPT_FLAG(0, "count", struct irq_times, counts, "counts beside the times"),
	IRQ_OPTS,
	{},
};

static const struct column columns[] = {
	IRQ_COLUMN_NAME("SOFTIRQ", -16), IRQ_COLUMNS_TIME, IRQ_COLUMN_CPU("CPU", 4), {}
};
static const struct column hist_columns[] = { IRQ_COLUMN_NAME("softirq", 0),
					      IRQ_COLUMN_CPU("cpu", 0),
					      {} };

static const struct example examples[] = {
	{ "1 10", "ten tables of a second each" },
	{ "--cpus --count", "which CPUs do the work, and how often" },
	{ "-d", "a histogram for each kind" },
	{},
};

static int prepare(struct job *job)
{
	return irq_times_prepare(job, hist_columns);
}

static void describe(struct job *job, const void *described, void *made)
{
	const struct irq_key *key = described;
	struct irq_row *row = made;

	row->cpu = key->cpu;
	strncpy(row->name, softirq_name(key->number), sizeof(row->name) - 1);
}

const struct tool softirqs_tool = {
	.name = "softirqs",
	.summary = "CPU time in each kind of soft interrupt",
	.cost = "runs twice for each softirq, for a fraction of a microsecond.",
	.subject = "softirqs",
	.if_empty = "an idle CPU can go for seconds without one",
	.unscoped = "interrupts belong to no task",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &softirqs_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct irq_times),
	.stages = { .prepare = prepare,
		    .configure = irq_times_configure,
		    .report = irq_times_report },
	.describe = describe,
	.key_size = sizeof(struct irq_key),
	.row_size = sizeof(struct irq_row),
};

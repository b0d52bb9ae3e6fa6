// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only

#include "common/sys/softirq.h"
#include "tools/cpu/lib/irq_time.h"

struct state {
	struct irq_times times;
};

BPF_IMAGE(softirqs);

static const struct opt opts[] = {
	OPT_FLAG('C', "events", struct state, times.only_counts, "counts in place of times"),
	OPT_FLAG(0, "count", struct state, times.counts, "counts beside the times"),
	IRQ_OPTS(struct state, times),
	{},
};

static const struct column columns[] = { IRQ_COLUMN_NAME("SOFTIRQ", -16),
					 IRQ_COLUMNS_TIME(struct state, times),
					 IRQ_COLUMN_CPU("CPU", 4, struct state, times),
					 {} };
static const struct column hist_columns[] = { IRQ_COLUMN_NAME("softirq", 0),
					      IRQ_COLUMN_CPU("cpu", 0, struct state, times),
					      {} };

static const struct example examples[] = {
	{ "1 10", "ten tables of a second each" },
	{ "--cpus --count", "which CPUs do the work, and how often" },
	{ "-d", "a histogram for each kind" },
	{},
};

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
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .times.hist_columns = hist_columns },
	.parts = PARTS(PART(irq_times, struct state, times)),
	.describe = describe,
	.key_size = sizeof(struct irq_key),
	.row_size = sizeof(struct irq_row),
};

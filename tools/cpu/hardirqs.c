// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/arch.h"
#include "bpf/abi/hardirqs.h"
#include "tools/cpu/lib/irq_time.h"

struct state {
	struct irq_times times;
};

BPF_IMAGE(hardirqs);

static const struct opt opts[] = {
	OPT_FLAG('C', "count", struct state, times.only_counts, "counts in place of times"),
	IRQ_OPTS(struct state, times),
	OPT_ALIAS('s', NULL, "cpu"),
	OPT_ALIAS(0, "CPU", "cpus"),
	{},
};

static const struct column columns[] = { IRQ_COLUMN_NAME("HARDIRQ", -26),
					 IRQ_COLUMNS_TIME(struct state, times),
					 IRQ_COLUMN_CPU("CPU", 4, struct state, times),
					 {} };
static const struct column hist_columns[] = { IRQ_COLUMN_NAME("hardirq", 0),
					      IRQ_COLUMN_CPU("cpu", 0, struct state, times),
					      {} };

static const struct example examples[] = {
	{ "1 10", "ten tables of a second each" },
	{ "-C --cpus", "which CPUs take how many" },
	{ "-d", "a histogram for each interrupt" },
	{},
};

static int configure(struct job *job)
{
	object_enable_available(&job->object, PROGS_vector, job_kernel(job));
	if (!TIMER_IS_A_DEVICE && !kernel_has_tracepoint(job_kernel(job), "local_timer_entry"))
		job_note(
			job,
			"this kernel has no tracepoint for the CPUs' timers, so they are left out");
	return 0;
}

static void describe(struct job *job, const void *described, void *made)
{
#define VECTOR_NAME(name) #name,
	static const char *const vectors[] = { VECTORS(VECTOR_NAME) };
	const struct hardirq_key *key = described;
	struct irq_row *row = made;

	row->cpu = key->irq.cpu;
	strncpy(row->name, key->irq.number < FROM_DEVICE ? vectors[key->irq.number] : key->device,
		sizeof(row->name) - 1);
}

const struct tool hardirqs_tool = {
	.name = "hardirqs",
	.summary = "CPU time in each interrupt handler, timers and IPIs included",
	.cost = "runs twice for each interrupt, for a fraction of a microsecond.",
	.subject = "interrupts",
	.if_empty = "an idle CPU can go for seconds without one",
	.unscoped = "interrupts belong to no task",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &hardirqs_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .times.hist_columns = hist_columns },
	.parts = PARTS(PART(irq_times, struct state, times)),
	.stages = { .configure = configure },
	.describe = describe,
	.key_size = sizeof(struct hardirq_key),
	.row_size = sizeof(struct irq_row),
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/irq_time.h"

#include "common/loader/generation.h"
#include "common/sys/host.h"

struct collection {
	struct job *job;
	struct dict rows;
};

static int prepare(struct job *job)
{
	struct irq_times *state = PART_STATE(job, irq_times);

	state->counts |= state->only_counts;
	if (state->counts && state->config.histograms)
		return fail(EUSAGE, "each histogram has its count: give --dist alone");
	state->shows_usecs = !state->only_counts && !state->nanoseconds;
	state->shows_nsecs = !state->only_counts && state->nanoseconds;
	job->keyed = true;
	if (state->config.histograms)
		job_show_hists(job, state->hist_columns, state->nanoseconds ? 1 : NS_PER_US);
	return 0;
}

static bool is_online(u32 cpu)
{
	u32_vec online = {};
	bool found = false;

	host_online_cpus(&online);
	vec_for_each(each, &online)
		found |= *each == cpu;
	vec_free(&online);
	return found;
}

int irq_configure(struct job *job, struct irq_config *config, struct opt_number cpu)
{
	config->one_cpu = cpu.given;
	config->cpu = cpu.value;
	if (config->one_cpu && !is_online(config->cpu))
		return with_fix(fail(ENODEV, "CPU %u is not online", config->cpu),
				"see /sys/devices/system/cpu/online");
	return object_configure(&job->object, config);
}

static int configure(struct job *job)
{
	struct irq_times *state = PART_STATE(job, irq_times);

	return irq_configure(job, &state->config, state->cpu);
}

static void take_entry(void *context, const void *key, const void *value)
{
	struct collection *collection = context;
	struct job *job = collection->job;
	const struct irq_times *state = PART_STATE(job, irq_times);
	const struct irq_time *time = value;
	struct irq_row named = { .name = "[other]" }, *row;

	if (key)
		job->tool->describe(job, (const u64 *)key + 1, &named);
	else
		job_note_overflow(job);
	if (!state->config.per_cpu)
		named.cpu = 0;
	row = dict_put(&collection->rows, &named, offsetof(struct irq_row, cpu) + sizeof(named.cpu),
		       sizeof(*row));
	named.time =
		(struct irq_time){ row->time.count + time->count, row->time.total + time->total,
				   MAX(row->time.max, time->max) };
	*row = named;
}

static int report(struct job *job)
{
	const struct irq_times *state = PART_STATE(job, irq_times);
	struct collection collection = { job };
	const struct irq_row *row;
	int err;

	if (state->config.histograms)
		return 0;
	err = generation_take(&job->object, MAP_table_keyed, job->generation, take_entry,
			      &collection)
		      ?: generation_take_other(&job->object, job->generation, take_entry,
					       &collection);
	dict_for_each(row, &collection.rows)
		job_add_row(job, row, state->only_counts ? row->time.count : row->time.total);
	dict_free(&collection.rows);
	return err;
}

const struct part irq_times_part = {
	.after = { .prepare = prepare, .configure = configure, .report = report },
};

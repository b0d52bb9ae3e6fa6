// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/trace.h"
#include "bpf/lib/call_in_progress.h"
#include "bpf/probe/call_start.h"
#include "bpf/lib/event.h"
#include "bpf/probe/expr.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

#define HIST_VALUE_LIMIT (1ULL << (HIST_OCTAVES + HIST_STEP_BITS - 1))

CONFIG(struct trace_config);
MAP(plans, ARRAY, u32, struct trace_plan, 1);
TOTALS(struct trace_totals)

/* The loader sets the sizes. A key is a record from its `slot` on. */
#define MAP_BY_KEY(name, value)                       \
	struct {                                      \
		__uint(type, BPF_MAP_TYPE_HASH);      \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(key_size, sizeof(u64));        \
		__uint(value_size, sizeof(value));    \
		__uint(max_entries, 65536);           \
	} name SEC(".maps")

MAP_BY_KEY(by_key, struct trace_count);
MAP_BY_KEY(hists_by_key, struct hist_octave);

static const u8 zeros[TRACE_KEY_SIZE_MAX];

static __always_inline void add_count(struct machine *machine, struct trace_totals *sums)
{
	struct trace_count *count =
		map_entry(&by_key, &machine->record.slot, zeros) ?: &sums->other;

	add_to(&count->count, 1);
#pragma unroll
	for (u32 i = 0; i < EXPR_MEASURES_MAX; i++) {
		struct trace_statistic *statistic = &count->statistics[i];
		u64 value = measure_order(config.kinds[i], machine->measures[i]);

		if (i >= config.nr_statistics || machine->failed_measures >> i & 1)
			continue;
		if (config.kinds[i] != MEASURE_SUM)
			add_to(&statistic->count, 1);
		if (!measure_is_extreme(config.kinds[i]))
			add_to(&statistic->value, value);
		else if (value > statistic->value)
			statistic->value = value;
	}
}

/* Only the first histogram has an [other]. */
GLOBAL int add_to_hist(u32 slot, u32 index)
{
	struct machine *machine = machine_at(slot);
	struct trace_totals *sums = totals();
	struct hist_octave *octave;
	u32 bucket;
	u64 value;

	if (!machine || !sums || machine->failed_measures >> index & 1)
		return 0;
	value = machine->measures[at_most(index, EXPR_MEASURES_MAX - 1)];
	if (value >= HIST_VALUE_LIMIT) {
		add_to(&sums->outlying_measures, 1);
		return 0;
	}
	bucket = hist_bucket(value, load_config.hist_scale);
	machine->record.slot.octave = index * HIST_OCTAVES + bucket / HIST_STEPS;
	octave = map_entry(&hists_by_key, &machine->record.slot, zeros);
	if (octave)
		hist_octave_add(octave, bucket, value);
	else if (index == config.nr_statistics)
		hist_add(value);
	else
		add_to(&sums->unplaced_measures, 1);
	return 0;
}

/*
 * Older kernels cannot compare and swap, so for an extreme each scratch slot has entries of its
 * own, which nothing else writes to.
 */
static __always_inline void summarise(struct machine *machine, u32 cpu_slot,
				      struct trace_totals *sums)
{
	u32 cpu = bpf_get_smp_processor_id();

#ifdef WITH_STACKS
	struct trace_stacks *ids =
		(void *)(machine->data +
			 at_most(config.key_data_size - sizeof(*ids), TRACE_KEY_SIZE_MAX));

	*ids = (struct trace_stacks){ machine->record.owner.user, machine->record.owner.kernel };
#endif
	machine->record.shard =
		config.has_extremes ? cpu * ACQUIRABLE_SLOTS + cpu_slot : cpu % TRACE_SHARDS;
	if (machine->failed_measures)
		add_to(&sums->unreadable_measures, 1);
	if (config.has_table)
		add_count(machine, sums);
	for (u32 i = config.nr_statistics; i < config.nr_measures && i < EXPR_MEASURES_MAX; i++)
		add_to_hist(machine_slot(cpu_slot), i);
}

static __always_inline void send(struct expr_record *record, const struct trace_plan *plan)
{
	event_begin(&record->header, current_task());
	record->cpu = bpf_get_smp_processor_id();
	event_send(&record->header, sizeof(*record) + at_most(plan->data_size, EXPR_DATA_SIZE));
}

static __always_inline void run(u32 cpu_slot, const struct trace_plan *plan, const struct hit *hit,
				const struct call_in_progress *call, void *ctx)
{
	u32 slot = machine_slot(cpu_slot);
	struct machine *machine = machine_at(slot);
	struct trace_totals *sums = totals();
	bool holds;

	if (!machine || !sums)
		return;
	machine->hit = *hit;
	if (call) {
		machine->latency = bpf_ktime_get_ns() - call->since;
		__builtin_memcpy(machine->arguments, call->arguments, sizeof(call->arguments));
	}
	if (config.summarises)
		bpf_probe_read_kernel(machine->data, at_most(config.key_data_size, sizeof(zeros)),
				      zeros);
	holds = expr_run(machine, slot, plan->first_op);
	if (machine->doubts_sign)
		add_to(&sums->doubtful_signs, 1);
	if (!holds) {
		if (machine->tainted)
			add_to(&sums->unreadable_conditions, 1);
		return;
	}
	machine->record.slot = (struct hist_slot){ window.generation };
	machine->record.point_id = hit->id;
#ifdef WITH_STACKS
	stack_name_owner(&machine->record.owner, current_task());
	if (!stack_take(&machine->record.owner, capture_slot(cpu_slot), ctx, current_task()))
		return;
#endif
	if (config.summarises)
		summarise(machine, cpu_slot, sums);
	else
		send(&machine->record, plan);
}

static __always_inline void fire(const struct trace_plan *plan, const struct hit *hit,
				 const struct call_in_progress *call, void *ctx)
{
	u32 cpu_slot = scratch_acquire();

	if (cpu_slot >= ACQUIRABLE_SLOTS)
		return;
	run(cpu_slot, plan, hit, call, ctx);
	scratch_release(cpu_slot);
}

SEC("template")
int on_entry(void *ctx)
{
	const struct trace_plan *plan;
	struct hit hit;

	if (!scope_has_task(current_task()))
		return hit_done();
	hit_read(&hit, ctx);
	plan = hit_starts_call(&hit) ? bpf_map_lookup_elem(&plans, &hit.id) : NULL;
	if (plan && plan->on_return)
		call_begin_keeping(&hit, &plan->kept);
	else if (plan)
		fire(plan, &hit, NULL, ctx);
	return hit_done();
}

SEC("template")
int on_return(void *ctx)
{
	const struct trace_plan *plan;
	struct call_in_progress call;
	struct hit hit;

	hit_read(&hit, ctx);
	plan = bpf_map_lookup_elem(&plans, &hit.id);
	if (plan && call_end(&hit, &call))
		fire(plan, &hit, &call, ctx);
	return hit_done();
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/lib/shared/trace.h"
#include "bpf/lib/activation.h"
#include "bpf/lib/event.h"
#include "bpf/lib/expr.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

#define HIST_VALUE_LIMIT (1ULL << (HIST_OCTAVES + HIST_STEP_BITS - 1))

CONFIG(struct trace_config);
MAP(plans, ARRAY, u32, struct trace_plan, 1);
TOTALS(struct trace_totals)

/* The loader sets the sizes: of a record from its `slot` on, and of a count or an octave. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(key_size, sizeof(u64));
	__uint(value_size, sizeof(struct trace_count));
	__uint(max_entries, 65536);
} by_key SEC(".maps");

static const u8 zeros[TRACE_KEY_SIZE_MAX];

static __always_inline void add_count(struct machine *machine, struct trace_totals *sums)
{
	struct trace_count *count =
		map_entry(&by_key, &machine->record.slot, zeros) ?: &sums->other;

	add_to(&count->count, 1);
	if (config.has_sum && machine->measure_failed)
		add_to(&sums->unreadable_measures, 1);
	else if (config.has_sum)
		add_to(&count->sum, machine->measure);
}

static __always_inline void add_to_hist(struct machine *machine, struct trace_totals *sums)
{
	u64 value = machine->measure;
	u32 bucket = hist_bucket(value, runtime.hist_scale);
	struct hist_octave *octave;

	if (machine->measure_failed || value >= HIST_VALUE_LIMIT) {
		add_to(machine->measure_failed ? &sums->unreadable_measures
					       : &sums->outlying_measures,
		       1);
		return;
	}
	machine->record.slot.octave = bucket / HIST_STEPS;
	octave = map_entry(&by_key, &machine->record.slot, zeros);
	if (octave)
		hist_octave_add(octave, bucket, value);
	else
		hist_add(value);
}

static __always_inline void send(struct machine *machine, u32 role, const struct trace_plan *plan,
				 void *ctx)
{
	struct expr_record *record = &machine->record;
	struct task_struct *task = current_task();

	event_begin(&record->header, task);
	record->cpu = bpf_get_smp_processor_id();
#ifdef WITH_STACKS
	stack_name_owner(&record->owner, task);
	if (!stack_take(&record->owner, capture_slot(role), ctx, task))
		return;
#endif
	event_send(&record->header, sizeof(*record) + at_most(plan->data_size, EXPR_DATA_SIZE));
}

static __always_inline void run(u32 role, const struct trace_plan *plan, const struct hit *hit,
				const struct activation *call, void *ctx)
{
	u32 slot = machine_slot(role);
	struct machine *machine = machine_at(slot);
	struct trace_totals *sums = totals();

	if (!machine || !sums)
		return;
	machine->hit = *hit;
	machine->on_return = call;
	if (call) {
		machine->latency = bpf_ktime_get_ns() - call->since;
		__builtin_memcpy(machine->arguments, call->arguments, sizeof(call->arguments));
	}
	if (config.mode != TRACE_EVENTS)
		bpf_probe_read_kernel(machine->data, at_most(config.key_data_size, sizeof(zeros)),
				      zeros);
	if (!expr_run(machine, slot, plan->first_op)) {
		if (machine->tainted)
			add_to(&sums->unreadable_conditions, 1);
		return;
	}
	machine->record.slot = (struct hist_slot){ window.generation };
	machine->record.target = hit->id;
	machine->record.shard = bpf_get_smp_processor_id() % TRACE_SHARDS;
	if (config.mode == TRACE_COUNTS)
		add_count(machine, sums);
	else if (config.mode == TRACE_HISTS)
		add_to_hist(machine, sums);
	else
		send(machine, role, plan, ctx);
}

static __always_inline void fire(const struct trace_plan *plan, const struct hit *hit,
				 const struct activation *call, void *ctx)
{
	u32 role = claim_role();

	if (role >= CLAIM_ROLES)
		return;
	run(role, plan, hit, call, ctx);
	claim_release(role);
}

SEC("template")
int on_entry(void *ctx)
{
	const struct trace_plan *plan;
	struct hit hit;

	if (!scope_has_task(current_task()))
		return hit_done();
	hit_read(&hit, ctx);
	plan = bpf_map_lookup_elem(&plans, &hit.id);
	if (plan && plan->on_return)
		activation_begin(&hit, ACTIVATION_ARGUMENTS);
	else if (plan)
		fire(plan, &hit, NULL, ctx);
	return hit_done();
}

SEC("template")
int on_return(void *ctx)
{
	const struct trace_plan *plan;
	struct activation call;
	struct hit hit;

	hit_read(&hit, ctx);
	plan = bpf_map_lookup_elem(&plans, &hit.id);
	if (plan && window.open && activation_end(&hit, &call))
		fire(plan, &hit, &call, ctx);
	return hit_done();
}

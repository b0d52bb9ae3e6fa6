// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A start leaves its time under a key, and an end takes it. Whoever deletes the entry accounts for
 * it, so each start counts once, also when two ends or the loader's expiry race for it.
 */
#include "bpf/abi/probelat.h"
#include "bpf/lib/call_in_progress.h"
#include "bpf/probe/call_start.h"
#include "bpf/probe/expr.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

CONFIG(struct probelat_config);
MAP(plans, ARRAY, u32, struct probelat_plan, 1);
TOTALS(struct probelat_totals)

/* The loader sets the key's size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(u64));
	__uint(value_size, sizeof(struct pair_start));
	__uint(max_entries, 65536);
} starts SEC(".maps");

#define COUNT(what)                                      \
	do {                                             \
		struct probelat_totals *sums = totals(); \
                                                         \
		if (sums)                                \
			add_to(&sums->what, 1);          \
	} while (0)

static __always_inline u64 owner_of(const struct hit *hit)
{
	u64 ids = bpf_get_current_pid_tgid();

	switch (config.owner) {
	case PAIR_IN_THREAD:
		/* Every CPU's idle task has the id 0. */
		return ids ?: (u64)bpf_get_smp_processor_id() << 32;
	case PAIR_IN_GOROUTINE:
		/* A pid has 22 bits, and Go's heap starts below 2^42. */
		return hit_word(hit, REGISTER_GOROUTINE) ^ ids >> 32 << 42;
	case PAIR_IN_PROCESS:
		return ids >> 32;
	default:
		return 0;
	}
}

static __always_inline bool evaluate(struct pair_key *key, u32 slot, u32 first_op,
				     const struct hit *hit, const struct call_in_progress *call)
{
	struct machine *machine = machine_at(slot);
	bool holds;

	if (!machine)
		return false;
	machine->hit = *hit;
	if (call) {
		machine->latency = bpf_ktime_get_ns() - call->since;
		__builtin_memcpy(machine->arguments, call->arguments, sizeof(call->arguments));
	}
	/* What follows a string's end is part of the key too. */
	for (u32 i = 0; i < ARRAY_SIZE(key->values) && i * sizeof(u64) < config.key_size; i++)
		((u64 *)machine->data)[i] = 0;
	holds = expr_run(machine, slot, first_op);
	if (holds ? machine->record.failed : machine->tainted) {
		if (scope_has_task(current_task()))
			COUNT(unreadable);
		return false;
	}
	for (u32 i = 0; i < ARRAY_SIZE(key->values) && i * sizeof(u64) < config.key_size; i++)
		key->values[i] = ((u64 *)machine->data)[i];
	return holds;
}

/* False if the probe's condition does not hold, or the key cannot be read. */
static __always_inline bool find_key(struct pair_key *key, const struct pair_role *role,
				     const struct hit *hit, const struct call_in_progress *call)
{
	u32 cpu_slot;
	bool found;

	key->owner = owner_of(hit);
	if (!role->has_ops)
		return true;
	cpu_slot = scratch_acquire();
	if (cpu_slot >= ACQUIRABLE_SLOTS)
		return false;
	found = evaluate(key, machine_slot(cpu_slot), role->first_op, hit, call);
	scratch_release(cpu_slot);
	return found;
}

static __always_inline void start(const struct pair_key *key)
{
	struct pair_start start = {};

	if (config.owner == PAIR_IN_THREAD)
		start.task = task_tid(current_task());
	else if (config.owner != PAIR_ANYWHERE)
		start.task = task_pid(current_task());
	if (bpf_map_lookup_elem(&starts, key) && !bpf_map_delete_elem(&starts, key)) {
		lose(LOSS_UNMATCHED);
		COUNT(replaced);
	}
	start.since = bpf_ktime_get_ns();
	map_store(&starts, key, &start);
}

static __always_inline void end(const struct pair_key *key)
{
	const struct pair_start *start = bpf_map_lookup_elem(&starts, key);
	u64 since, latency;

	if (!start) {
		if (scope_has_task(current_task()))
			COUNT(lone_ends);
		return;
	}
	since = *(const volatile u64 *)&start->since;
	latency = bpf_ktime_get_ns() - since;
	if (bpf_map_delete_elem(&starts, key))
		return;
	if ((s64)latency <= (s64)config.expire_ns) {
		/* Two CPUs' clocks may differ by a little. */
		hist_add((s64)latency < 0 ? 0 : latency);
		return;
	}
	lose(LOSS_UNMATCHED);
	COUNT(expired);
}

/* An attach point that is both ends the last span before it starts the next. */
static __always_inline void fire(const struct probelat_plan *plan, const struct hit *hit,
				 const struct call_in_progress *call, bool in_scope)
{
	struct pair_key key = {};

	if (plan->end.applies && find_key(&key, &plan->end, hit, call))
		end(&key);
	if (plan->start.applies && in_scope && find_key(&key, &plan->start, hit, call))
		start(&key);
}

SEC("template")
int on_entry(void *ctx)
{
	bool in_scope = scope_has_task(current_task());
	const struct probelat_plan *plan;
	struct hit hit;

	/* With a key, any task may end what one in the scope has started. */
	if (!in_scope && (!config.key_size || !window.open))
		return hit_done();
	hit_read(&hit, ctx);
	plan = bpf_map_lookup_elem(&plans, &hit.id);
	if (!plan || !(in_scope || plan->end.applies) || !hit_starts_call(&hit))
		return hit_done();
	if (plan->on_return)
		call_begin_keeping(&hit, &plan->kept);
	else
		fire(plan, &hit, NULL, in_scope);
	return hit_done();
}

SEC("template")
int on_return(void *ctx)
{
	const struct probelat_plan *plan;
	struct call_in_progress call;
	struct hit hit;

	hit_read(&hit, ctx);
	plan = bpf_map_lookup_elem(&plans, &hit.id);
	if (plan && call_end(&hit, &call))
		fire(plan, &hit, &call, scope_has_task(current_task()));
	return hit_done();
}

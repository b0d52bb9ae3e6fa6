// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IRQ_SLOTS 16
#include "bpf/abi/softirqslower.h"
#include "bpf/cpu/irq_start.h"
#include "bpf/lib/event.h"

/* When each kind was first raised since it last started, or 0. */
MAP(raised, PERCPU_ARRAY, u32, u64, IRQ_SLOTS);

static __always_inline void report(u32 number, u64 latency, bool has_run)
{
	struct slow_softirq event = { .latency = latency, .number = number, .has_run = has_run };

	if (latency < config.min_ns)
		return;
	event.cpu = bpf_get_smp_processor_id();
	event_begin(&event.header, current_task());
	event_send(&event.header, sizeof(event));
}

SEC("tp_btf/softirq_exit")
int BPF_PROG(softirq_out, u32 number)
{
	u64 elapsed;

	if (irq_exit(number, &elapsed))
		report(number, elapsed, true);
	return 0;
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(softirq_in, u32 number)
{
	u32 slot = number;
	u64 *raised_at = bpf_map_lookup_elem(&raised, &slot);
	u64 since = raised_at ? *raised_at : 0;

	if (since) {
		*raised_at = 0;
		if (window.open)
			report(number, bpf_ktime_get_ns() - since, false);
	}
	return irq_enter(number);
}

SEC("tp_btf/softirq_raise")
int BPF_PROG(softirq_raised, u32 number)
{
	u32 slot = number;
	u64 *raised_at = irq_start(slot) ? bpf_map_lookup_elem(&raised, &slot) : NULL;

	if (raised_at && !*raised_at && window.open)
		*raised_at = bpf_ktime_get_ns();
	return 0;
}

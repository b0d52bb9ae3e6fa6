// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IRQ_KEY struct irq_key
/*
 * Softirqs never nest in each other. One slot each keeps a missed tracepoint from pairing two
 * kinds.
 */
#define IRQ_SLOTS 16
#include "bpf/cpu/irq_time.h"

SEC("tp_btf/softirq_exit")
int BPF_PROG(softirq_out, u32 number)
{
	struct irq_key key = { .number = number };
	u64 elapsed;

	if (irq_exit(number, &elapsed))
		irq_record(&key, elapsed);
	return 0;
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(softirq_in, u32 number)
{
	return irq_enter(number);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/hardirqs.h"

/* An interrupt controller's handler can call those of the lines behind it. */
#define DEVICE_SLOTS 64
#define IRQ_KEY struct hardirq_key
#define IRQ_SLOTS (FROM_DEVICE + DEVICE_SLOTS)
#include "bpf/cpu/irq_time.h"

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(device_out, u32 line, struct irqaction *action)
{
	struct hardirq_key key = { .irq.number = FROM_DEVICE };
	u64 elapsed;

	if (!irq_exit(FROM_DEVICE + line % DEVICE_SLOTS, &elapsed))
		return 0;
	bpf_probe_read_kernel_str(key.device, sizeof(key.device), KREAD(action, name));
	irq_record(&key, elapsed);
	return 0;
}

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(device_in, u32 line)
{
	return irq_enter(FROM_DEVICE + line % DEVICE_SLOTS);
}

static __always_inline int vector_exit(enum vector vector)
{
	struct hardirq_key key = { .irq.number = vector };
	u64 elapsed;

	if (irq_exit(vector, &elapsed))
		irq_record(&key, elapsed);
	return 0;
}

#define VECTOR_PROGRAMS(name)                      \
	SEC("?tp_btf/" #name "_exit")              \
	int vector_##name##_out(void *ctx)         \
	{                                          \
		return vector_exit(VECTOR_##name); \
	}                                          \
	SEC("?tp_btf/" #name "_entry")             \
	int vector_##name##_in(void *ctx)          \
	{                                          \
		return irq_enter(VECTOR_##name);   \
	}

VECTORS(VECTOR_PROGRAMS)

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/irq_time.h"

/* x86's own interrupts, which have no device handler, by the names of their tracepoints. */
#define VECTORS(each)                                                                        \
	each(local_timer) each(reschedule) each(call_function) each(call_function_single)    \
		each(irq_work) each(x86_platform_ipi) each(thermal_apic) each(spurious_apic) \
			each(error_apic)

#define VECTOR_NUMBER(name) VECTOR_##name,
enum vector {
	VECTORS(VECTOR_NUMBER) FROM_DEVICE
};

struct hardirq_key {
	struct irq_key irq; /* its number is an enum vector */
	char device[48];
};

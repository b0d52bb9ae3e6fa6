// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/lib/base.h"

/* Their enum has no name to relocate by. */
#define PREEMPT_DYNAMIC_NONE 0
#define PREEMPT_DYNAMIC_VOLUNTARY 1

/* False too if the kernel hides the variable's address. */
SEC("syscall")
int never_preempts(void *ctx)
{
	char name[] = "preempt_dynamic_mode";
	u64 address = 0;
	int mode;

	return !bpf_kallsyms_lookup_name(name, sizeof(name), 0, &address) &&
	       !bpf_probe_read_kernel(&mode, sizeof(mode), (void *)address) &&
	       (mode == PREEMPT_DYNAMIC_NONE || mode == PREEMPT_DYNAMIC_VOLUNTARY);
}

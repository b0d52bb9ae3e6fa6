// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/calls.h"

#include "common/sys/call_format.h"

int probe_plan_calls(struct probe *probe, const struct syscall_filter *wanted,
		     const struct syscall_filter *skipped)
{
	static const struct syscall_filter none;
	struct syscall_filter filter;
	struct call_plans plans;

	call_plans_make(&plans, &filter, wanted, skipped ? skipped : &none);
	return probe_set_constants(probe, ".rodata.syscalls", &filter, sizeof(filter))
		       ?: probe_set_constants(probe, ".rodata.call_plans", &plans, sizeof(plans));
}

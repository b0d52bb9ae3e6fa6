// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/proc/lib/syscall_plans.h"

#include "common/syscall/syscall_format.h"

int object_plan_syscalls(struct object *object, const struct syscall_filter *wanted,
			 const struct syscall_filter *skipped)
{
	static const struct syscall_filter none;
	struct syscall_filter filter;
	struct syscall_plans plans;

	syscall_plans_make(&plans, &filter, wanted, skipped ? skipped : &none);
	return object_set_constants(object, RODATA_syscalls, &filter, sizeof(filter))
		       ?: object_set_constants(object, RODATA_syscall_plans, &plans, sizeof(plans));
}

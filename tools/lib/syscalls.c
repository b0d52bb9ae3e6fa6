// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/lib/syscalls.h"

#include "common/base/clock.h"
#include "common/loader/syscall_fentry.h"
#include "common/run/tool.h"
#include "common/syscall/syscall_wrappers.h"
#include "common/syscall/syscalls.h"

/* The kernel takes over 0.1 s to detach from each wrapper, one at a time. */
#define WORTH_WRAPPERS_NS (10 * NS_PER_SEC)

int object_select_syscalls(struct object *object, const struct syscall_kind *kinds)
{
	struct syscall_filter filter = {};

	for (; kinds->names; kinds++) {
		char *names = str_dup(kinds->names), *rest = names;

		for (const char *name; (name = strsep(&rest, " "));)
			syscall_filter_add(&filter, name, kinds->kind);
		free(names);
	}
	return object_set_constants(object, RODATA_syscalls, &filter, sizeof(filter));
}

void job_hook_only_selected_syscalls(struct job *job)
{
	const struct syscall_filter *filter = object_constants(&job->object, RODATA_syscalls);
	struct dict known = {};
	u64_vec ids = {};

	/* Among several tools, one that needs the tracepoint leaves the others nothing to gain. */
	if (!filter || job->parent || job_may_be_shorter(job, WORTH_WRAPPERS_NS))
		return;
	if (kernel_syscall_wrappers(job_kernel(job), &known) &&
	    syscall_wrappers(filter, &known, &ids))
		object_prefer_wrappers(&job->object, &ids);
	vec_free(&ids);
	dict_free(&known);
}

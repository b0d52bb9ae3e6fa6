// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/syscalls.h"

#include "common/sys/syscalls.h"

int probe_select_syscalls(struct probe *probe, const struct syscall_kind *kinds)
{
	struct syscall_filter filter = {};

	for (; kinds->names; kinds++) {
		char *names = str_dup(kinds->names), *rest = names;

		for (const char *name; (name = strsep(&rest, " "));)
			syscall_filter_add(&filter, name, kinds->kind);
		free(names);
	}
	return probe_set_constants(probe, ".rodata.syscalls", &filter, sizeof(filter));
}

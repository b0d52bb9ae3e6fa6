// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/lib/syscalls.h"

#include "common/syscall/syscalls.h"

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

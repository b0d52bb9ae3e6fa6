// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/proc/lib/syscall_options.h"

#include "common/base/error.h"
#include "common/sys/names.h"
#include "common/syscall/syscalls.h"

int opt_parse_syscalls(const struct opt *opt, const char *text, void *field)
{
	char *labels = str_dup(text), *rest = labels;
	bool known = true;

	while (known && rest)
		known = syscall_filter_add(field, strsep(&rest, ","), KIND_LISTED);
	free(labels);
	return known ? 0
		     : fail(EUSAGE, "system calls with commas between them, such as openat,read");
}

int opt_parse_error(const struct opt *opt, const char *text, void *field)
{
	*(s32 *)field = errno_parse(text);
	return *(s32 *)field < 0 ? fail(EUSAGE, "an errno, such as ENOENT or 2") : 0;
}

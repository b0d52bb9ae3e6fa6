// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/kernel_bugs.h"

#include <bpf/btf.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define VERSION(major, minor, patch) ((major) << 24 | (minor) << 16 | (patch))

/* Debian's release, such as 6.1.0-9, hides the patch level. */
static u64 running_version(void)
{
	char *release = file_read_text("/proc/sys/kernel/osrelease");
	char *build = file_read_text("/proc/sys/kernel/version");
	char *debian = build ? strstr(build, " Debian ") : NULL;
	char *at = debian ? debian + strlen(" Debian ") : release;
	u64 parts[3] = {};

	for (size_t i = 0; at && i < ARRAY_SIZE(parts); i++) {
		parts[i] = strtoul(at, &at, 10);
		at = *at == '.' ? at + 1 : NULL;
	}
	free(release);
	free(build);
	return VERSION(parts[0], parts[1], parts[2]);
}

/* CONFIG_HARDENED_USERCOPY's check took a lock that the interrupted code may hold. */
int kernel_check_sampled_reads(const struct kernel *kernel)
{
	u64 version = running_version();
	bool is_unfixed = (version >= VERSION(5, 19, 0) && version < VERSION(6, 1, 36)) ||
			  (version >= VERSION(6, 2, 0) && version < VERSION(6, 3, 10));

	if (!is_unfixed || kernel_avoids("usercopy-check") ||
	    btf__find_by_name_kind(kernel->btf, "__check_object_size", BTF_KIND_FUNC) < 0)
		return 0;
	return with_fix(
		fail(EOPNOTSUPP, "sampling user stacks can deadlock this version of Linux"),
		"use -K, or 6.1.36, 6.3.10 or later; if this kernel has the fix to copy_from_user_nofault(), add --risk-deadlock");
}

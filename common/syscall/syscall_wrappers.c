// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * No rule leads from a call's name to its wrapper, and the kernel also has wrappers that no table
 * points to, such as __ia32_sys_open(). So each is listed, as in arch/x86/entry/syscalls/. A call
 * that is not listed leaves its tool on the tracepoint, as does any other architecture.
 */
#include "common/syscall/syscall_wrappers.h"

#include "common/syscall/syscalls.h"

#define X64(name) "__x64_sys_" name
#define IA32(name) "__ia32_sys_" name
#define COMPAT(name) "__ia32_compat_sys_" name
/* clang-format off */
#define PLAIN(name) { name, { X64(name), IA32(name) } }
#define WITH_COMPAT(name) { name, { X64(name), COMPAT(name) } }
/* clang-format on */

static const struct {
	const char *call;
	const char *in[ABI_COUNT]; /* x32 has the native one, unless its number is its own */
} wrappers[] = {
	WITH_COMPAT("open"),
	PLAIN("creat"),
	WITH_COMPAT("openat"),
	PLAIN("openat2"),
	WITH_COMPAT("open_by_handle_at"),
	PLAIN("unlink"),
	PLAIN("unlinkat"),
	PLAIN("rename"),
	PLAIN("renameat"),
	PLAIN("renameat2"),
	{ "stat", { X64("newstat"), COMPAT("newstat") } },
	{ "lstat", { X64("newlstat"), COMPAT("newlstat") } },
	{ "fstat", { X64("newfstat"), COMPAT("newfstat") } },
	{ "oldstat", { NULL, IA32("stat") } },
	{ "oldlstat", { NULL, IA32("lstat") } },
	{ "oldfstat", { NULL, IA32("fstat") } },
	{ "stat64", { NULL, COMPAT("ia32_stat64") } },
	{ "lstat64", { NULL, COMPAT("ia32_lstat64") } },
	{ "fstat64", { NULL, COMPAT("ia32_fstat64") } },
	{ "fstatat64", { NULL, COMPAT("ia32_fstatat64") } },
	{ "newfstatat", { X64("newfstatat") } },
	PLAIN("statx"),
	WITH_COMPAT("statfs"),
	WITH_COMPAT("fstatfs"),
	{ "statfs64", { NULL, COMPAT("statfs64") } },
	{ "fstatfs64", { NULL, COMPAT("fstatfs64") } },
	/* With no arguments to decode, each ABI's wrapper is an alias of this. */
	{ "sync", { "__do_sys_sync", "__do_sys_sync" } },
	PLAIN("msync"),
	PLAIN("fsync"),
	PLAIN("fdatasync"),
	PLAIN("syncfs"),
	{ "sync_file_range", { X64("sync_file_range"), IA32("ia32_sync_file_range") } },
	{ "io_submit", { X64("io_submit"), COMPAT("io_submit"), "__x64_compat_sys_io_submit" } },
};

static const u32 *find_wrapper(const struct dict *known, enum syscall_abi abi, const char *call)
{
	for (size_t i = 0; call && i < ARRAY_SIZE(wrappers); i++) {
		const char *name = wrappers[i].in[abi];

		if (!name && abi == ABI_X32)
			name = wrappers[i].in[ABI_NATIVE];
		if (name && streq(wrappers[i].call, call))
			return dict_get(known, name, strlen(name));
	}
	return NULL;
}

static bool has_prefix_among(const struct dict *known, const char *prefix)
{
	const u32 *id;

	dict_for_each(id, known)
		if (after_prefix(dict_key(id), prefix))
			return true;
	return false;
}

bool syscall_wrappers(const struct syscall_filter *filter, const struct dict *known, u64_vec *ids)
{
	const bool has_abi[ABI_COUNT] = {
		[ABI_NATIVE] = true,
		[ABI_COMPAT] = has_prefix_among(known, "__ia32_compat_"),
		[ABI_X32] = has_prefix_among(known, "__x64_compat_") ||
			    has_prefix_among(known, "__x32_compat_"),
	};

	for (enum syscall_abi abi = 0; abi < ABI_COUNT; abi++) {
		for (u32 number = 0; has_abi[abi] && number < SYSCALLS_MAX; number++) {
			const u32 *id;

			if (!filter->kinds[abi][number])
				continue;
			id = find_wrapper(known, abi, syscall_name(abi, number));
			if (!id)
				return false;
			vec_add_once(ids, *id);
		}
	}
	return true;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/syscall/syscalls.h"

#include <stdio.h>

#include "bpf/abi/arch.h"
#include "common/base/parse.h"

#define __X32_SYSCALL_BIT 0x40000000
#define UNNAMED "syscall_"

/* From 424 on, a syscall has one number in every ABI. */
/* clang-format off */
#define IN_EVERY_ABI(number, name) \
	{ ABI_NATIVE, number, name }, { ABI_COMPAT, number, name }, { ABI_X32, number, name }
/* clang-format on */

static const struct {
	enum syscall_abi abi;
	s32 number;
	char name[SYSCALL_NAME_SIZE];
} syscalls[] = {
/* Syscalls that may be newer than the headers. */
#ifdef __x86_64__
	{ ABI_NATIVE, 335, "uretprobe" },	{ ABI_NATIVE, 336, "uprobe" },
#endif
	IN_EVERY_ABI(441, "epoll_pwait2"),	IN_EVERY_ABI(442, "mount_setattr"),
	IN_EVERY_ABI(443, "quotactl_fd"),	IN_EVERY_ABI(444, "landlock_create_ruleset"),
	IN_EVERY_ABI(445, "landlock_add_rule"), IN_EVERY_ABI(446, "landlock_restrict_self"),
	IN_EVERY_ABI(447, "memfd_secret"),	IN_EVERY_ABI(448, "process_mrelease"),
	IN_EVERY_ABI(449, "futex_waitv"),	IN_EVERY_ABI(450, "set_mempolicy_home_node"),
	IN_EVERY_ABI(451, "cachestat"),		IN_EVERY_ABI(452, "fchmodat2"),
	IN_EVERY_ABI(453, "map_shadow_stack"),	IN_EVERY_ABI(454, "futex_wake"),
	IN_EVERY_ABI(455, "futex_wait"),	IN_EVERY_ABI(456, "futex_requeue"),
	IN_EVERY_ABI(457, "statmount"),		IN_EVERY_ABI(458, "listmount"),
	IN_EVERY_ABI(459, "lsm_get_self_attr"), IN_EVERY_ABI(460, "lsm_set_self_attr"),
	IN_EVERY_ABI(461, "lsm_list_modules"),	IN_EVERY_ABI(462, "mseal"),
	IN_EVERY_ABI(463, "setxattrat"),	IN_EVERY_ABI(464, "getxattrat"),
	IN_EVERY_ABI(465, "listxattrat"),	IN_EVERY_ABI(466, "removexattrat"),
	IN_EVERY_ABI(467, "open_tree_attr"),	IN_EVERY_ABI(468, "file_getattr"),
	IN_EVERY_ABI(469, "file_setattr"),	IN_EVERY_ABI(470, "listns"),
	IN_EVERY_ABI(471, "rseq_slice_yield"),	IN_EVERY_ABI(472, "fchroot"),
#include "syscall_table.inc"
};

static u32 number_at(size_t index)
{
	return syscalls[index].number & ~__X32_SYSCALL_BIT;
}

const char *syscall_name(enum syscall_abi abi, u32 number)
{
	static const char *names[ABI_COUNT][SYSCALLS_MAX];

	if (!names[ABI_NATIVE][0])
		for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
			if (number_at(i) < SYSCALLS_MAX)
				names[syscalls[i].abi][number_at(i)] = syscalls[i].name;
	return abi < ABI_COUNT && number < SYSCALLS_MAX ? names[abi][number] : NULL;
}

void syscall_label(char label[SYSCALL_NAME_SIZE], enum syscall_abi abi, u32 number)
{
	const char *name = syscall_name(abi, number);

	if (name)
		memcpy(label, name, SYSCALL_NAME_SIZE);
	else
		snprintf(label, SYSCALL_NAME_SIZE, UNNAMED "%d", (s32)number);
}

const char *syscall_abi_name(enum syscall_abi abi)
{
	static const char *const names[ABI_COUNT] = { ABI_NAMES };

	return abi < ABI_COUNT && names[abi] ? names[abi] : names[ABI_NATIVE];
}

static bool select_syscall(struct syscall_filter *filter, enum syscall_abi abi, u64 number, u8 kind)
{
	if (number >= SYSCALLS_MAX)
		return false;
	filter->in_any_abi[number] = true;
	filter->kinds[abi][number] = kind;
	return true;
}

bool syscall_filter_add(struct syscall_filter *filter, const char *label, u8 kind)
{
	const char *digits = after_prefix(label, UNNAMED);
	bool found = false;
	u64 number;

	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
		if (streq(syscalls[i].name, label))
			found |= select_syscall(filter, syscalls[i].abi, number_at(i), kind);
	if (digits && parse_u64(digits, &number))
		for (enum syscall_abi abi = 0; abi < ABI_COUNT; abi++)
			if (!syscall_name(abi, number))
				found |= select_syscall(filter, abi, number, kind);
	return found;
}

bool syscall_filter_has(const struct syscall_filter *filter, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
		if (number_at(i) < SYSCALLS_MAX && streq(syscalls[i].name, name) &&
		    filter->kinds[syscalls[i].abi][number_at(i)])
			return true;
	return false;
}

bool syscall_filter_any(const struct syscall_filter *filter)
{
	return memchr(filter->in_any_abi, true, sizeof(filter->in_any_abi));
}

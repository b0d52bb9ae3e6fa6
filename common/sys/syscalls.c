// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/syscalls.h"

#include "common/base/base.h"

#define __X32_SYSCALL_BIT 0x40000000

static const struct {
	enum syscall_abi abi;
	s32 number;
	char name[28];
} syscalls[] = {
#include "syscall_table.inc"
};

void syscall_filter_add(struct syscall_filter *filter, const char *name, u8 kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++) {
		u32 number = syscalls[i].number & ~__X32_SYSCALL_BIT;

		if (number < SYSCALLS_MAX && streq(syscalls[i].name, name)) {
			filter->in_any_abi[number] = true;
			filter->kinds[syscalls[i].abi][number] = kind;
		}
	}
}

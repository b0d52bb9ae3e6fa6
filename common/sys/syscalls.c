// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/syscalls.h"

#include <limits.h>

#include "common/base/base.h"

#define __X32_SYSCALL_BIT 0x40000000

static const struct {
	enum syscall_abi abi;
	s32 number;
	char name[28];
} syscalls[] = {
#include "syscall_table.inc"
};

void syscall_numbers(const char *name, s32 numbers[ABI_COUNT])
{
	for (int abi = 0; abi < ABI_COUNT; abi++)
		numbers[abi] = INT_MIN;
	for (size_t i = 0; i < ARRAY_SIZE(syscalls); i++)
		if (streq(syscalls[i].name, name))
			numbers[syscalls[i].abi] = syscalls[i].number;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <signal.h>

#include "common/sys/names.h"
#include "common/syscall/syscalls.h"

TEST(a_system_call_has_its_own_number_in_each_abi)
{
	char label[SYSCALL_NAME_SIZE];

	assert_string_equal(syscall_name(ABI_NATIVE, 20), "writev");
	assert_string_equal(syscall_name(ABI_COMPAT, 20), "getpid");
	assert_string_equal(syscall_name(ABI_X32, 520), "execve");
	for (enum syscall_abi abi = 0; abi < ABI_COUNT; abi++)
		assert_string_equal(syscall_name(abi, 455), "futex_wait");
	syscall_label(label, ABI_NATIVE, 520);
	assert_string_equal(label, "syscall_520");
	syscall_label(label, ABI_NATIVE, -1);
	assert_string_equal(label, "syscall_-1");
}

TEST(every_label_selects_its_own_call)
{
	for (enum syscall_abi abi = 0; abi < ABI_COUNT; abi++) {
		for (u32 number = 0; number < SYSCALLS_MAX; number++) {
			struct syscall_filter filter = {};
			char label[SYSCALL_NAME_SIZE];

			syscall_label(label, abi, number);
			assert_true(syscall_filter_add(&filter, label, 7));
			assert_int_equal(filter.kinds[abi][number], 7);
		}
	}
	assert_false(syscall_filter_add(&(struct syscall_filter){}, "nosuch", 1));
	assert_false(syscall_filter_add(&(struct syscall_filter){}, "syscall_1024", 1));
}

TEST(signals_errors_and_capabilities_have_names)
{
	for (int number = 1; number <= SIGNALS_MAX; number++)
		assert_int_equal(signal_parse(signal_name(number)), number);
	assert_int_equal(signal_parse("term"), SIGTERM);
	assert_int_equal(signal_parse("0"), 0);
	assert_int_equal(signal_parse("65"), -1);
	assert_int_equal(errno_parse("enoent"), ENOENT);
	assert_int_equal(errno_parse("ERESTARTSYS"), 512);
	assert_int_equal(errno_parse("0"), -1);
	assert_string_equal(capability_name(21), "CAP_SYS_ADMIN");
	assert_null(capability_name(-1));
}

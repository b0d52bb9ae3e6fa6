/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#define PF_FORKNOEXEC 0x40
#define SIGNAL_GROUP_EXIT 0x4

/* What cap_capable() is told about a check. */
#define CAP_OPT_NOAUDIT 0x2
#define CAP_OPT_INSETID 0x4

struct signal_struct {
	struct {
		int counter;
	} live;
	int group_exit_code;
	unsigned int flags;
};

struct kernel_siginfo {
	int si_code;
};

struct task_struct___process {
	int exit_code;
	__u64 start_time;
	__u64 start_boottime;
	__u64 self_exec_id;
	struct signal_struct *signal;
};

struct mm_struct___environment {
	unsigned long env_end;
};

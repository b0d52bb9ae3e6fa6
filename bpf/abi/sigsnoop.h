/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

/* By where a call has its arguments. */
enum {
	SYSCALL_KILL = 1, /* process or group, signal */
	SYSCALL_TKILL,	  /* thread, signal */
	SYSCALL_TGKILL,	  /* process, thread, signal */
	SYSCALL_PIDFD,	  /* file descriptor, signal */
};

/* The first five are the results of signal_generate, which tracefs publishes as numbers. */
enum signal_outcome {
	SIGNAL_QUEUED,
	SIGNAL_IGNORED,
	SIGNAL_ALREADY_PENDING,
	SIGNAL_OVERFLOW,
	SIGNAL_QUEUED_WITHOUT_INFO,
	SIGNAL_CHECKED,
	SIGNAL_REFUSED,
};

struct sigsnoop_config {
	u64 signals; /* bit n - 1 for signal n */
	u32 receiver;
	bool by_signal, signal_zero;
	bool only_syscalls, only_failed, scope_on_receiver;
};

struct signal_event {
	struct event_header header;
	s32 signal, error;
	s32 target;	/* as the call named it */
	u32 tpid, ttid; /* 0 if not known */
	u32 number;
	u8 abi, kind; /* the kind is 0 if no call sent it */
	u8 outcome, interrupt;
	char tcomm[COMM_SIZE];
};

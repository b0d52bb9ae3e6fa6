/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells bpf/lib/syscall.h which calls a tool wants. */
#pragma once

#include "common/trace/probe.h"

struct syscall_kind {
	u8 kind;
	const char *names; /* with spaces between. An ABI that lacks one is no error */
};

/* The table ends with {}. */
int probe_select_syscalls(struct probe *probe, const struct syscall_kind *kinds);

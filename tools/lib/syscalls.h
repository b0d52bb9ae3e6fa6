/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells bpf/lib/syscall.h which syscalls a tool wants. */
#pragma once

#include "common/loader/object.h"

struct syscall_kind {
	u8 kind;
	const char *names; /* with spaces between. An ABI that lacks one is no error */
};

/* The table ends with {}. */
int object_select_syscalls(struct object *object, const struct syscall_kind *kinds);

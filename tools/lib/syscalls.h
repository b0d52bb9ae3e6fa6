/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells bpf/lib/syscall.h which syscalls a tool wants. */
#pragma once

#include "common/loader/object.h"

struct job;

struct syscall_kind {
	u8 kind;
	const char *names; /* with spaces between. An ABI that lacks one is no error */
};

/* The table ends with {}. */
int object_select_syscalls(struct object *object, const struct syscall_kind *kinds);
/*
 * Hooks only the selected calls where the kernel allows, so that all others keep its fast path.
 * Not for calls that often block for long, or where seccomp's refusals matter: see
 * common/loader/syscall_fentry.c.
 */
void job_hook_only_selected_syscalls(struct job *job);

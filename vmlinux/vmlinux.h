/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The kernel types that we read, written by hand with only the fields in use. CO-RE finds
 * their offsets at load time. A field of `struct name` exists wherever that struct does;
 * one of a flavour, `struct name___flavour`, only on some kernels.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#include "vmlinux/base.h"
#include "vmlinux/cgroup.h"

#include "vmlinux/block.h"
#include "vmlinux/fs.h"
#include "vmlinux/mm.h"
#include "vmlinux/net.h"
#include "vmlinux/process.h"
#include "vmlinux/sched.h"
#include "vmlinux/task.h"
#include "vmlinux/uprobes.h"
#include "vmlinux/wait.h"

#include "vmlinux/perf.h"

#if defined(__TARGET_ARCH_x86)
#include "vmlinux/x86.h"
#else
#include "vmlinux/arm64.h"
#endif

#pragma clang attribute pop

/* The context of a probe or a perf event starts with this. It is not relocated. */
struct saved_regs {
	SAVED_REGS;
};

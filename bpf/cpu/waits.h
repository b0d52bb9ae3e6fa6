/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Signs of what a task that leaves its CPU waits for. */
#pragma once

#include "bpf/lib/task.h"

#define F_SETLKW 7
#define F_SETLKW64 14
#define F_OFD_SETLKW 38

static __always_inline bool task_stalls_for_memory(struct task_struct *task)
{
	struct task_struct___psi *psi = (void *)task;

	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	return bpf_core_field_exists(psi->in_memstall) &&
	       BPF_CORE_READ_BITFIELD_PROBED(psi, in_memstall);
}

static __always_inline bool fcntl_waits_for_lock(u32 command)
{
	return command == F_SETLKW || command == F_SETLKW64 || command == F_OFD_SETLKW;
}

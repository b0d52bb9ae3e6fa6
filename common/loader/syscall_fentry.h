/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs an object's sys_enter and sys_exit programs from the wrappers of the calls it wants. */
#pragma once

#include "common/loader/object.h"

/*
 * Puts the u32 BTF id of each of the kernel's system call wrappers under its name. False, with
 * none, if fentry on them could miss calls on this kernel.
 */
bool kernel_syscall_wrappers(const struct kernel *kernel, struct dict *ids);
/*
 * Has object_attach() try these wrappers first. Call it once the programs are chosen. An object
 * with a sys_exit program must include bpf/lib/syscall_fexit.h.
 */
void object_prefer_wrappers(struct object *object, const u64_vec *ids);

/* For object_attach(): attaches all such programs to all the wrappers, or none. */
bool object_attach_wrappers(struct object *object);
void object_detach_wrappers(struct object *object);
bool program_is_on_syscalls(const struct bpf_program *program);

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The frames of a VM (bpf/abi/vm.h). Nothing here runs until a stack meets generated code or a
 * VM's file. If user space has not yet looked at that process, the stack goes as a copy.
 */
#pragma once

#include "bpf/lib/process.h"
#include "bpf/lib/runtime/runtimes.h"

MAP(shared_vms, HASH, struct vm_key, struct vm_info, 1024);

/* Fills in what tells the task's process from any other. */
static __always_inline void identify_process(struct capture *capture)
{
	struct task_struct___process *task = (void *)capture->task;
	struct task_struct___process *leader =
		(void *)BPF_CORE_READ((struct task_struct *)task, group_leader);

	capture->user.started = BPF_CORE_READ(leader, start_boottime);
	capture->user.execs = BPF_CORE_READ(task, self_exec_id);
}

/* Sets `has_vm`, and returns it, if user space has looked at the process. */
GLOBAL int find_vm(u32 slot)
{
	struct capture *capture = capture_at(slot);
	const struct vm_info *info;

	if (!capture)
		return false;
	identify_process(capture);
	capture->vm_key =
		(struct vm_key){ capture->user.pid, capture->user.started, capture->user.execs };
	info = bpf_map_lookup_elem(&shared_vms, &capture->vm_key);
	return capture->has_vm =
		       info && !bpf_probe_read_kernel(&capture->vm.info, sizeof(*info), info);
}

static __always_inline bool may_be_vm_frame(const struct capture *capture)
{
	return stacks.mode != UNWIND_FP &&
	       (capture->mapping.file == FILE_ANONYMOUS || capture->info.vm);
}

/*
 * Offers the last frame to the process's VM. Returns false if that has dealt with it, and so has
 * set `user.end`; else the frame is still to be left by `rule`.
 */
GLOBAL int offer_frame_to_vm(u32 slot)
{
	struct capture *capture = capture_at(slot);
	struct raw_frame *words;
	struct vm_unwind *vm;
	enum vm_frame kind;

	if (!capture || stacks.mode == UNWIND_FP)
		return true;
	vm = &capture->vm;
	if ((!capture->has_vm && !find_vm(slot)) ||
	    !(vm->info.considered >> (capture->info.vm & 31) & 1)) {
		capture->awaits_vm = true;
		capture->user.end = END_TABLE_PENDING;
		return false;
	}
	if (capture->info.vm && capture->info.vm != vm->info.id)
		return true;
	vm_begin_step(vm, capture->info.vm);
	kind = take_vm_step(slot, vm->info.id);
	if (kind == VM_FRAME_OTHER)
		return true;
	capture->has_jit = true;
	words = next_frame(capture, FRAMES_PER_DEPTH * stacks.depth);
	if (words) {
		add_frame(capture, words, FILE_VM_WORDS, vm->words[0], vm->words[1]);
		capture->hash = hash_add(capture->hash, vm->words[1]);
	}
	capture->user.end = vm->end;
	return kind == VM_FRAME_KEPT;
}

/* After find_vm(): whether a new stack should be named at once, while its process lives. */
static __always_inline bool vm_wake_is_due(struct capture *capture)
{
	u64 now = bpf_ktime_get_ns();

	if (!capture->vm.info.id || now - capture->vm_stack_at < capture->vm.info.wake_after_ns)
		return false;
	capture->vm_stack_at = now;
	return true;
}

static __always_inline bool vm_stack_is_urgent(struct capture *capture)
{
	return capture->has_vm && !bpf_map_lookup_elem(&shared_sent, &capture->user.head.id) &&
	       vm_wake_is_due(capture);
}

/* A copy is unwound by the VM's memory too. */
GLOBAL int vm_copy_is_urgent(u32 slot)
{
	struct capture *capture = capture_at(slot);

	if (capture && capture->awaits_vm)
		return mark_sent(capture->user.started);
	return capture && find_vm(slot) && capture->vm.info.wake_after_ns &&
	       vm_wake_is_due(capture);
}

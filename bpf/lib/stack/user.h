/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A task's user stack, by whichever means will give it.
 *
 * The current task is unwound here (unwind.h), and a runtime's frames are added after the native
 * ones. The frames' hash is the stack's id, and they are sent only if that id is new. At a file
 * whose table the kernel lacks, the stack goes as a copy instead (copy.h); user space unwinds that
 * and loads the table, so copies soon cease. A task that is off CPU always goes as a copy.
 */
#pragma once

#include "bpf/lib/mmap_lock.h"
#include "bpf/lib/process.h"
#include "bpf/lib/stack/copy.h"
#include "bpf/lib/stack/uprobes.h"
#include "bpf/lib/stack/unwind.h"
#include "bpf/lib/user_regs.h"

static __always_inline void read_user_regs(struct capture *capture, u32 slot,
					   struct task_struct *task, bool typed)
{
	struct uprobe_task *utask = task_uprobes(task, typed);
	struct saved_regs *saved = &capture->saved;

	bpf_probe_read_kernel(saved, sizeof(*saved), (void *)capture->regs_address);
	regs_by_dwarf_number(capture->copy.regs, saved, (void *)capture->regs_address);
	if (runs_32_bit_code(saved))
		capture->copy.flags |= COPY_COMPAT;
	capture->copy.thread_pointer = task_thread_pointer(task, typed);
	capture->copy.uretprobes.trampoline = 0;
	if (utask)
		read_uprobes(slot, (u64)utask);
}

static __always_inline bool task_in_exec(struct task_struct *task, bool typed)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	return typed && load_config.typed_tasks ? BPF_CORE_READ_BITFIELD(task, in_execve)
						: BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

/* Until an exec has started the new program, the registers are the old one's. */
static __always_inline enum stack_end reason_for_no_stack(struct capture *capture,
							  struct task_struct *task, bool typed)
{
	if (KREAD_IF(typed, task, flags) & PF_EXITING)
		return END_IN_EXIT;
	if (task_in_exec(task, typed))
		return END_IN_EXEC;
	/* Reading its memory would leave us stuck behind the same lock. */
	if (capture->copy.flags & COPY_REMOTE && mmap_is_contended(capture->search.mm))
		return END_UNREADABLE;
	return END_NOT_YET;
}

static __always_inline bool can_unwind_here(const struct capture *capture)
{
	return stacks.mode != UNWIND_COPY && !capture->copy.flags && !vma_tree_unusable;
}

static __always_inline void unwind_here(struct capture *capture, u32 slot)
{
	__builtin_memcpy(capture->unwinder.regs, capture->copy.regs, sizeof(capture->copy.regs));
	capture->unwinder.address_mask = stacks.address_mask;
	capture->unwinder.known = ALL_REGS;
	capture->unwinder.interrupted = true;
	capture->depth = 0;
	unwind_frames(slot);
	capture->user.nr_native = capture->user.nr_frames;
	if (capture->user.end == END_TABLE_PENDING)
		capture->copy.pending_file = capture->mapping.file;
	else if (capture->interpreter.info.id)
		add_interpreted_frames(slot);
}

static __always_inline void capture_begin(struct capture *capture, struct task_struct *task,
					  bool typed)
{
	capture->task = (u64)task;
	capture->failed = capture->has_jit = capture->has_vm = capture->awaits_vm = false;
	capture->interpreter.info.id = RUNTIME_NONE;
	vma_search_begin(capture, KREAD_IF(typed, task, mm));
}

/* A remote task is known only by its address. */
static __always_inline u64 capture_user_stack(u32 slot, struct task_struct *task, bool remote)
{
	struct capture *capture = capture_at(slot);
	struct user_stack_record *user;
	bool urgent;
	u64 id;

	if (!capture)
		return 0;
	capture_begin(capture, task, !remote);
	user = &capture->user;
	capture->hash = SENT_USER_STACK;
	capture->copy.flags = !remote		? 0
			      : capture->asleep ? COPY_REMOTE | COPY_ASLEEP
						: COPY_REMOTE;
	capture->copy.pending_file = FILE_NONE;
	capture->copy.pid = user->pid = remote ? untyped_task_pid(task) : task_pid(task);
	user->nr_native = user->nr_frames = 0;
	user->end = reason_for_no_stack(capture, task, !remote);
	if (user->end == END_NOT_YET) {
		read_user_regs(capture, slot, task, !remote);
		if (!remote && can_unwind_here(capture)) {
			capture->window.start = NO_WINDOW;
			mapping_cache_begin(capture, task);
			id = stack_cache_find(capture, slot);
			if (id)
				return id;
			unwind_here(capture, slot);
		}
	}
	if (user->end == END_NOT_YET ||
	    (user->end == END_TABLE_PENDING && ring_has_room_for_copies())) {
		identify_process(capture);
		capture->copy.tid = untyped_task_tid(task);
		capture->copy.switches = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
		return send_copy(capture, slot, remote);
	}
	if (capture->has_jit) {
		/* Such code has a name only within its process. */
		identify_process(capture);
		capture->hash =
			hash_add(hash_add(capture->hash, user->pid), user->started + user->execs);
	}
	set_head(&user->head, SENT_USER_STACK, slot,
		 hash_to_id(hash_add(capture->hash, user->end)));
	if (!remote)
		stack_cache_add(capture);
	/* User space must find a process's perf map while the process lives. */
	urgent = capture->has_jit && (mark_sent(user->started) || vm_stack_is_urgent(capture));
	return !capture->failed && send_once(&user->head, user_record_size(capture), urgent)
		       ? user->head.id
		       : 0;
}

/*
 * Each returns the stack's id, or 0 if the ring buffer is full. There are two so that a program
 * carries, and the verifier checks, only the code that it needs.
 */
GLOBAL u64 capture_current(u32 slot)
{
	return capture_user_stack(slot, current_task(), false);
}

GLOBAL u64 capture_remote(u32 slot, u64 task_address)
{
	return capture_user_stack(slot, (void *)task_address, true);
}

/*
 * A runtime's frames can be read only once user space has seen the interpreter's file. This shows
 * it early, for a task whose first stack may be its only one.
 */
GLOBAL int announce_interpreter(u32 slot, u64 task_address)
{
	struct capture *capture = capture_at(slot);

	if (capture && stacks.user) {
		capture_begin(capture, (void *)task_address, false);
		list_mappings(capture, slot, true);
	}
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a language's runtime does to name its frames. There are three kinds, and a runtime fills in
 * the callbacks of each kind that it is:
 *
 * - An interpreter keeps a stack of its own, and is known by its file's symbols. BPF reads that
 *   stack at the sample and copies the names; its frames are then put among the native ones.
 * - A VM has its frames on the native stack, and is known by its file's symbols too. Both unwinders
 *   take its step, and its frames are named from the live process as they arrive (vm.h).
 * - Other generated code is named later, by address, from state that is kept for each process
 *   (process.h).
 *
 * A new one has its own files, and rows in these tables:
 *
 *   common/runtime/NAME.c                    common/runtime/runtimes.c, bpf/abi/runtimes.h
 *   its kind of frame                        common/record/frame.h and frame.c
 *   bpf/lib/runtime/NAME.h, for a VM's step  bpf/lib/runtime/runtimes.h
 *
 * Its steps over frames go in bpf/abi/NAME_step.h, so that BPF and user space take the same ones.
 */
#pragma once

#include "common/sym/symbolizer.h"

struct interpreter_steps;
struct process;
struct unwind;
struct vm;
struct vm_file;
struct vm_frames;

/* What was learnt of a runtime's file. Its module owns it. */
struct runtime_file {
	const struct runtime *runtime;
	u32 version;		  /* in the runtime's own terms; 0 if the file does not say */
	struct runtime_info info; /* for BPF */
	/* Distinct stacks through an interpreter's evaluator, and those that lacked its frames. */
	u64 stacks, doubted_stacks;
	u64 evaluator; /* the offset of an interpreter's, if it is known */

	/* The rest matters only if its frames cannot be read. */

	/* How the native functions that run its code start, if not as the runtime's `evaluator`. */
	const char *const *evaluators;
	/* What would name its generated code, if `advise` does not say. */
	const char *remedy;
	bool generates_code;
	bool skips_frames;	 /* that code has no frame on the native stack for each call */
	bool has_frameless_code; /* its small functions keep no frame pointer */
	bool has_run;		 /* a stack has passed through it */
};

struct runtime {
	/* An interpreter or a VM. */

	/* By the first 8 bytes of its name. Such a file is loaded before any stack needs it. */
	bool (*may_be_file)(u64 name);
	/* Called for every symbol of every file, so it must be quick. */
	bool (*wants_symbol)(const char *name);
	/*
	 * Whether the file is this runtime's. If so, it fills in the version, and `info` if it
	 * can; a VM, only `info.id`.
	 */
	bool (*detect)(struct runtime_file *file, const struct elf *elf,
		       const struct dict *symbols);
	/* A line, to free, on a file whose `info` it could not fill in. */
	char *(*advise)(const struct runtime_file *file, const char *file_name);
	/* If not 0, that of a struct which starts with the runtime_file, for `detect` to fill in.
	 */
	size_t file_size;
	/* Its generated code may keep none, so a stack that was unwound by them may lack frames. */
	bool omits_frame_pointers;

	/* An interpreter. */

	/* Reads a stack that BPF could not, into unwind->interpreted. */
	void (*unwind)(struct unwind *unwind, const struct runtime_info *info, u64 thread_pointer);
	const struct interpreter_steps *steps; /* by which interpreter_unwind() does that */
	/* The bytes are the traced process's, and may be anything. */
	struct location *(*locate)(struct symbolizer *symbolizer, const struct runtime_name *name);
	/* How the native function that runs its code starts, for frames with ANCHOR_UNKNOWN. */
	const char *evaluator;
	/* It loops over instructions itself, and jumps to compiled code rather than calling it. */
	bool evaluator_is_loop;

	/* A VM. */

	/* Fills in vm->info from the live process, and checks it. Returns an enum vm_state. */
	int (*attach)(struct vm *vm, const struct vm_file *file);
	/* NAME_step(), as in bpf/abi/vm.h. The last two are each a struct task_memory. */
	enum vm_frame (*step)(struct vm_unwind *vm, struct unwinder *unwinder,
			      struct unwind_rule *rule, void *stack, void *heap);
	/* Adds the frames for an address and its words. If false, it is named as any other. */
	bool (*name)(struct vm *vm, struct vm_frames *frames);
	/* Frees vm->own, if that is set. */
	void (*detach)(struct vm *vm);

	/* Other generated code. */

	size_t process_size; /* of its state, which starts with a struct process and is zeroed */
	/* Called as soon as the process is met, since it may not live long. */
	void (*open)(struct process *process);
	/* Tells an open process of one that was met later. */
	void (*meet)(struct process *process, struct process *newcomer);
	/* Reads the names that are new: before each report, and once more after an exit. */
	void (*refresh)(struct process *process);
	/* These two are as in struct generated_code. */
	const char *(*find)(const struct process *process, u64 address);
	const char *(*remedy)(const struct process *process);
	/* Frees what it holds. Only `remedy` is called afterwards. */
	void (*close)(struct process *process);
};

/* By enum runtime_id. That of RUNTIME_NONE is empty. */
extern const struct runtime *const runtimes[RUNTIME_IDS];
/* For struct modules. */
extern const struct runtime_detector runtimes_detector;

/* The runtime whose step sees the frames in this module, or RUNTIME_NONE. */
enum runtime_id runtime_with_step(const struct module *module);
/* The address of a symbol that `detect` was given, or 0. */
u64 runtime_symbol(const struct dict *symbols, const char *name);
bool runtimes_may_have_file(const char *path);

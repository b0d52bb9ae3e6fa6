/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A VM is a runtime, in one process, whose frames are on the native stack. User space reads its
 * layout from that process (common/runtime/vm.h), and both unwinders then take the same step.
 */
#pragma once

#include "bpf/abi/hotspot.h"
#include "bpf/abi/interpreter.h"
#include "bpf/abi/v8.h"

#define VM_WORDS 2

/* Where one process keeps things. A runtime that has a step has a member in each union. */
union vm_layout {
	struct hotspot_layout hotspot;
	struct v8_layout v8;
	struct interpreter_jit interpreter;
};

/* Room for a step's reads, which BPF's stack lacks. It means nothing from one step to the next. */
union vm_scratch {
	struct hotspot_scratch hotspot;
	struct v8_scratch v8;
};

/* An exec keeps a process's pid and start. */
struct vm_key {
	u64 pid, started, execs;
};

struct vm_info {
	u32 id;		/* an enum runtime_id; RUNTIME_NONE if there is no VM that can be read */
	u32 considered; /* a bit for each runtime whose file user space has seen in the process */
	/* Addresses at which there is only generated code, or both 0. */
	u64 code_start, code_end;
	/* A new stack wakes user space, to name it, unless its CPU has done so within this long. */
	u64 wake_after_ns;
	/* Its code is not executable while it compiles more, though that code may be the caller. */
	bool protects_code;
	union vm_layout layout;
};

/* What a step has made of a frame. */
enum vm_frame {
	VM_FRAME_OTHER, /* not the VM's: it is named and unwound as any other */
	VM_FRAME_KEPT,	/* `words` are kept with it, and it is unwound by `rule` */
	VM_FRAME_LEFT,	/* `words` are kept, and the step has entered the caller, or set `end` */
};

/*
 * A step is NAME_step(vm, unwinder, rule, stack, heap), and returns an enum vm_frame. It sees each
 * frame in generated code or in its runtime's file, and may change the rule. The last two are for
 * read_memory(): the task's stack as it was at the sample, and the rest of its memory.
 */
struct vm_unwind {
	struct vm_info info;
	u64 words[VM_WORDS]; /* they start as 0 */
	u32 end;	     /* an enum stack_end, which starts as END_NOT_YET */
	bool in_file;
	union vm_scratch scratch;
};

SHARED bool vm_has_code_at(const struct vm_info *info, u64 address)
{
	return address >= info->code_start && address < info->code_end;
}

SHARED void vm_begin_step(struct vm_unwind *vm, bool in_file)
{
	vm->words[0] = vm->words[1] = 0;
	vm->end = END_NOT_YET;
	vm->in_file = in_file;
}

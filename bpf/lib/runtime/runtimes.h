/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The table of runtimes whose stacks BPF reads. BPF cannot call through a pointer, so the table is
 * a macro that expands in place. It thus takes none of the 8 levels of calls, and none of the
 * stack.
 */
#pragma once

#include "bpf/lib/runtime/hotspot.h"
#include "bpf/lib/runtime/interpreter.h"
#include "bpf/lib/runtime/v8.h"

/* ROW(id, whether a file's name hints at it) */
#define INTERPRETERS(ROW)                       \
	ROW(RUNTIME_PYTHON, python_may_be_file) \
	ROW(RUNTIME_PHP, php_may_be_file)       \
	ROW(RUNTIME_RUBY, ruby_may_be_file)

/* ROW(id, the global function that takes its step: see bpf/abi/vm.h) */
#define VMS(ROW)                                    \
	ROW(RUNTIME_HOTSPOT, take_hotspot_step)     \
	ROW(RUNTIME_V8, take_v8_step)               \
	ROW(RUNTIME_PHP, step_over_interpreter_jit) \
	ROW(RUNTIME_RUBY, step_over_interpreter_jit)

/* `name` is the first 8 bytes of a file's. */
static __always_inline bool may_be_runtime_file(u64 name)
{
#define MAY_BE(runtime, may_be_file)                     \
	if (runtime_is_on(runtime) && may_be_file(name)) \
		return true;
	INTERPRETERS(MAY_BE)
	return false;
}

static __always_inline enum vm_frame take_vm_step(u32 slot, u32 id)
{
#define TAKE_STEP(runtime, step)                     \
	if (runtime_is_on(runtime) && id == runtime) \
		return step(slot);
	VMS(TAKE_STEP)
	return VM_FRAME_OTHER;
}

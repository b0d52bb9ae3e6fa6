/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the interpreters have in common: reading their stacks and names, and their compiled code. */
#pragma once

#include "common/runtime/unwind.h"

/* As in bpf/abi/interpreter.h. `memory` is a struct task_memory. */
struct interpreter_steps {
	void (*begin)(struct interpreter_unwind *unwind, void *memory);
	bool (*seek_thread)(struct interpreter_unwind *unwind, void *memory); /* or NULL */
	bool (*step)(struct interpreter_unwind *unwind, void *memory);
	bool (*find_text)(struct interpreter_unwind *unwind, void *memory, u64 string);
};

/* For struct runtime. */
void interpreter_unwind(struct unwind *unwind, const struct runtime_info *info, u64 thread_pointer);
enum vm_frame interpreter_step_over_jit(struct vm_unwind *vm, struct unwinder *unwinder,
					struct unwind_rule *rule, void *stack, void *heap);

/*
 * For `detect`: the file can be read. `code` is the address of any function of its, and `state`
 * that which its steps begin from.
 */
void interpreter_found(struct runtime_file *file, enum runtime_id id, const struct elf *elf,
		       u64 code, u64 state);
/* For `attach`: sets all but the rule, and returns the interpreter's module. */
const struct module *interpreter_attach(struct vm *vm, const struct vm_file *file);

/*
 * Appends one part of a name, and returns false if it is absent or was unreadable. Its units are
 * code points, or else bytes, of which a NUL ends it.
 */
bool interpreter_add_text(struct buf *out, const struct runtime_name *name, enum name_part part,
			  bool is_code_points);
/* It frees `function`, which may be empty if it was unreadable. */
struct location *interpreter_locate(struct symbolizer *symbolizer, enum frame_kind kind,
				    const struct runtime_name *name, struct buf *function);
/* Whether that is what it returned for an unreadable one. */
bool interpreter_is_unknown(const struct location *location);

/* Readies both lists for unwind_interleave(). Returns `end`, or why the stack is not complete. */
enum stack_end interpreter_match_frames(struct unwind *unwind, enum stack_end end);

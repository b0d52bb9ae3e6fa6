// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/runtime/interpreter.h"

#include "common/base/cursor.h"
#include "common/base/escape.h"

#define read_memory task_memory_read
#include "bpf/abi/interpreter_jit_step.h"
#include "bpf/abi/interpreter_step.h"

#define UNKNOWN_NAME "[unknown "

static struct location *locate_frame(struct unwind *unwind, struct interpreter_unwind *state)
{
	const struct runtime *runtime = runtimes[state->info.id];
	struct runtime_name name = { state->detail };

	for (int part = 0; part < NAME_PARTS; part++) {
		u64 string = state->strings[part];

		interpreter_copy_text(
			state, unwind->memory, part, &name.parts[part], string,
			string && runtime->steps->find_text(state, unwind->memory, string));
	}
	return runtime->locate(unwind->symbolizer, &name);
}

void interpreter_unwind(struct unwind *unwind, const struct runtime_info *info, u64 thread_pointer)
{
	const struct interpreter_steps *steps = runtimes[info->id]->steps;
	struct interpreter_unwind state = { *info };

	interpreter_begin(&state, thread_pointer, unwind->native.len ? unwind->native.at->sp : 0);
	steps->begin(&state, unwind->memory);
	for (int i = 0; steps->seek_thread && i < INTERPRETER_THREADS_MAX; i++)
		if (!steps->seek_thread(&state, unwind->memory))
			break;
	for (u32 i = 0;
	     state.frame && i < FRAMES_PER_DEPTH * unwind->depth && !unwind_is_full(unwind); i++) {
		struct location *location = NULL;

		interpreter_begin_step(&state);
		if (steps->step(&state, unwind->memory))
			location = locate_frame(unwind, &state);
		if (location || state.anchor)
			vec_push(&unwind->interpreted,
				 (struct unwound_location){ location, state.anchor });
	}
	unwind->has_list = true;
	unwind->in_doubt = state.in_doubt || state.frame;
}

enum vm_frame interpreter_step_over_jit(struct vm_unwind *vm, struct unwinder *unwinder,
					struct unwind_rule *rule, void *stack, void *heap)
{
	return interpreter_jit_step(vm, unwinder, rule, stack, heap);
}

/* The mapping that the unwinder meets is that of the code. */
void interpreter_found(struct runtime_file *file, enum runtime_id id, const struct elf *elf,
		       u64 code, u64 state)
{
	u64 offset;

	if (!elf->is_64 || elf->header.e_machine != ELF_MACHINE ||
	    !segments_offset(&elf->segments, code, &offset))
		return;
	file->info.id = id;
	file->info.address = state - (code - offset);
}

const struct module *interpreter_attach(struct vm *vm, const struct vm_file *file)
{
	struct interpreter_jit *jit = &vm->info.layout.interpreter;
	const struct module *module = NULL;

	vm->info.wake_after_ns = ~0ULL;
	vm->info.protects_code = true;
	vm->remedy = "";
	vec_for_each(mapping, file->mappings) {
		if (!mapping->module || mapping->module->runtime != file->file)
			continue;
		if (!module) {
			jit->info = file->file->info;
			jit->info.address += mapping->start - mapping->offset;
			jit->file_start = mapping->start;
		}
		jit->file_end = mapping->end;
		module = mapping->module;
	}
	return module;
}

bool interpreter_add_text(struct buf *out, const struct runtime_name *name, enum name_part part,
			  bool is_code_points)
{
	const struct name_text *text = &name->parts[part];
	struct cursor cursor = cursor_over(text->words, MIN(text->size, sizeof(text->words)), 0);
	size_t start = out->len;

	if (!text->size || (text->width != 1 && text->width != 2 && text->width != 4))
		return false;
	if (text->truncated && part != NAME_FUNCTION)
		buf_puts(out, "...");
	if (!is_code_points)
		buf_add(out, cursor.at, strnlen((const char *)cursor.at, cursor_left(&cursor)));
	while (is_code_points && cursor_left(&cursor) >= text->width) {
		u32 code = cursor_uint(&cursor, text->width);

		utf8_add(out, code && code <= 0x10ffff ? code : 0xfffd);
	}
	if (text->truncated && part == NAME_FUNCTION)
		buf_puts(out, "...");
	return out->len > start;
}

struct location *interpreter_locate(struct symbolizer *symbolizer, enum frame_kind kind,
				    const struct runtime_name *name, struct buf *function)
{
	struct location *location;
	struct buf file = {};

	if (!function->len)
		buf_printf(function, UNKNOWN_NAME "%s]", frame_formats[kind].name);
	if (!interpreter_add_text(&file, name, NAME_FILE, kind == FRAME_PYTHON))
		buf_puts(&file, frame_formats[kind].mapping);
	location = symbolizer_named(symbolizer, kind, buf_str(function), buf_str(&file));
	buf_free(function);
	buf_free(&file);
	return location;
}

bool interpreter_is_unknown(const struct location *location)
{
	return after_prefix(location->frame.name, UNKNOWN_NAME);
}

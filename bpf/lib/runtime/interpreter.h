/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Adds the frames of an interpreter's own stack. The interpreters share the loops, and the copying
 * of names, so that each adds little for the verifier to check. Names are copied at the sample, as
 * the process may soon be gone.
 */
#pragma once

#include "bpf/lib/runtime/runtime.h"

#include "bpf/abi/interpreter_jit_step.h"
#include "bpf/abi/php_step.h"
#include "bpf/abi/python_step.h"
#include "bpf/abi/ruby_step.h"

/* Older verifiers check even unused global functions, so each starts with this. */
static __always_inline struct capture *interpreter_capture(u32 slot)
{
	return stacks.runtimes ? capture_at(slot) : NULL;
}

GLOBAL int seek_interpreter_thread(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);

	if (!capture)
		return false;
	return capture->interpreter.info.id == RUNTIME_PYTHON
		       ? python_seek_thread(&capture->interpreter, NULL)
		       : ruby_seek_thread(&capture->interpreter, NULL);
}

DEFINE_LOOP(find_interpreter_thread, seek_interpreter_thread, INTERPRETER_THREADS_MAX)

/*
 * Returns a key for the frame's name, which spares most of the reads. Memory is used again, but all
 * of these objects would have to be replaced, each at its old address. That is likely enough in
 * PHP's arenas and CPython's free lists, so their names are always copied.
 */
GLOBAL u64 read_ruby_method(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);
	struct interpreter_unwind *unwind;
	u64 key;

	if (!capture)
		return 0;
	unwind = &capture->interpreter;
	ruby_read_method(unwind, NULL);
	key = hash_add(hash_add(hash_add(0, capture->user.pid), unwind->info.address),
		       unwind->ruby.code);
	key = hash_add(hash_add(key, unwind->strings[NAME_FUNCTION]), unwind->strings[NAME_FILE]);
	return hash_to_id(hash_add(hash_add(key, unwind->ruby.definition), unwind->ruby.owner));
}

GLOBAL u64 name_ruby_method(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);

	return capture ? ruby_name_method(&capture->interpreter, NULL) : 0;
}

GLOBAL u64 name_ruby_class(u32 slot, u64 class)
{
	struct capture *capture = interpreter_capture(slot);

	return capture && class ? ruby_name_class(&capture->interpreter, NULL, class) : 0;
}

GLOBAL int leave_interpreted_frame(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);
	struct interpreter_unwind *unwind;

	if (!capture)
		return false;
	unwind = &capture->interpreter;
	interpreter_begin_step(unwind);
	if (unwind->info.id == RUNTIME_PYTHON)
		return python_step(unwind, NULL);
	if (unwind->info.id == RUNTIME_PHP)
		return php_step(unwind, NULL);
	return ruby_leave_frame(unwind, NULL);
}

GLOBAL int find_interpreter_text(u32 slot, u64 string)
{
	struct capture *capture = interpreter_capture(slot);

	if (!capture || !string)
		return false;
	if (capture->interpreter.info.id == RUNTIME_PYTHON)
		return python_find_text(&capture->interpreter, NULL, string);
	if (capture->interpreter.info.id == RUNTIME_PHP)
		return php_find_text(&capture->interpreter, NULL, string);
	return ruby_find_text(&capture->interpreter, NULL, string);
}

GLOBAL int hash_name_part(u32 slot, u64 part)
{
	struct capture *capture = interpreter_capture(slot);
	const struct name_text *text;
	u64 hash;

	if (!capture || part >= NAME_PARTS)
		return 0;
	text = &capture->name.name.parts[part];
	hash = hash_add(text->size, text->width << 16 | text->truncated << 24);
#pragma nounroll
	for (u64 i = 0; i < NAME_TEXT_SIZE / sizeof(u64) && i * sizeof(u64) < text->size; i++)
		hash = hash_add(hash, text->words[i]);
	capture->name_hashes[part] = hash;
	return 0;
}

/* Returns the hash of that part. */
GLOBAL u64 copy_name_part(u32 slot, u64 part)
{
	struct capture *capture = interpreter_capture(slot);
	struct interpreter_unwind *unwind;
	u64 string;

	if (!capture || part >= NAME_PARTS)
		return 0;
	unwind = &capture->interpreter;
	string = unwind->strings[part];
	if (string != unwind->copied[part]) {
		unwind->copied[part] = string;
		interpreter_copy_text(unwind, NULL, part, &capture->name.name.parts[part], string,
				      find_interpreter_text(slot, string));
		hash_name_part(slot, part);
	}
	return capture->name_hashes[part];
}

/* Returns the name's id. */
GLOBAL u64 send_interpreted_name(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);
	struct name_record *record;
	u64 hash;

	if (!capture)
		return 0;
	record = &capture->name;
	record->runtime = capture->interpreter.info.id;
	record->name.detail = capture->interpreter.detail;
	hash = hash_add(hash_add(SENT_NAME, record->runtime << 8), record->name.detail);
	for (u64 part = 0; part < NAME_PARTS; part++)
		hash = hash_add(hash, copy_name_part(slot, part));
	set_head(&record->head, SENT_NAME, slot, hash_to_id(hash));
	if (!send_once(&record->head, sizeof(*record), false))
		capture->failed = true;
	return record->head.id;
}

/* With a name of 0, it only anchors the frames before it. False once the record is full. */
GLOBAL int add_named_frame(u32 slot, u64 name, u64 anchor)
{
	struct capture *capture = interpreter_capture(slot);
	struct raw_frame *frame;

	if (!capture || !(frame = next_frame(capture, FRAMES_PER_DEPTH * stacks.depth)))
		return false;
	add_frame(capture, frame, FILE_RUNTIME, name, anchor);
	return true;
}

static __always_inline u64 name_ruby_frame(struct capture *capture, u32 slot)
{
	u64 key = read_ruby_method(slot), name;
	struct cached_name *cached = &capture->cached_names[key % CACHED_NAMES];

	if (cached->key == key)
		return cached->name;
	name_ruby_class(slot, name_ruby_class(slot, name_ruby_method(slot)));
	name = send_interpreted_name(slot);
	if (!capture->failed && !capture->interpreter.in_doubt)
		*cached = (struct cached_name){ key, name };
	return name;
}

GLOBAL int add_interpreted_frame(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);
	u64 name = 0;

	if (!capture || !capture->interpreter.frame)
		return false;
	if (leave_interpreted_frame(slot))
		name = capture->interpreter.info.id == RUNTIME_RUBY ? name_ruby_frame(capture, slot)
								    : send_interpreted_name(slot);
	return !(name | capture->interpreter.anchor) ||
	       add_named_frame(slot, name, capture->interpreter.anchor);
}

DEFINE_LOOP(unwind_interpreted_frames, add_interpreted_frame, FRAMES_PER_DEPTH *stacks.depth)

/* It does nothing unless this capture has met an interpreter's file, or its generated code. */
GLOBAL int add_interpreted_frames(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);
	struct interpreter_unwind *unwind;

	if (!capture || !capture->interpreter.info.id)
		return 0;
	unwind = &capture->interpreter;
	interpreter_begin(unwind, capture->copy.thread_pointer, capture->copy.regs[DWARF_SP]);
	if (unwind->info.id == RUNTIME_PYTHON)
		python_begin(unwind, NULL);
	else if (unwind->info.id == RUNTIME_RUBY)
		ruby_begin(unwind, NULL);
	else
		php_begin(unwind, NULL);
	if (unwind->info.id != RUNTIME_PHP)
		find_interpreter_thread(slot);
	if (!unwind->frame)
		return add_named_frame(slot, NAME_NO_FRAMES, 0);
	unwind_interpreted_frames(slot);
	if (unwind->in_doubt || unwind->frame)
		add_named_frame(slot, NAME_IN_DOUBT, 0);
	return 0;
}

/* The interpreter's frames are added even if unwinding gets no further than this code. */
GLOBAL int step_over_interpreter_jit(u32 slot)
{
	struct capture *capture = interpreter_capture(slot);

	if (!capture)
		return VM_FRAME_OTHER;
	capture->interpreter.info = capture->vm.info.layout.interpreter.info;
	return interpreter_jit_step(&capture->vm, &capture->unwinder, &capture->rule, NULL, NULL);
}

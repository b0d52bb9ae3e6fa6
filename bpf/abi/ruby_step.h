/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Steps over Ruby's frames. The address in `info` is what the process adds to those of the file. A
 * step is in parts, which BPF's verifier can check one by one: the frame, its method, the method's
 * name, and its class.
 */
#pragma once

#include "bpf/abi/interpreter_step.h"

/* The words of an rb_execution_context_t, an rb_control_frame_t and an rb_method_entry_t. */
enum {
	RUBY_CONTEXT_STACK,
	RUBY_CONTEXT_STACK_WORDS,
	RUBY_CONTEXT_FRAME,
	RUBY_CONTEXT_TAG,
	RUBY_CONTEXT_THREAD = 6,
	RUBY_CONTEXT_WORDS
};
enum {
	RUBY_FRAME_CODE = 2,
	RUBY_FRAME_ENVIRONMENT = 4,
	RUBY_FRAME_WORDS
};
enum {
	RUBY_METHOD_DEFINITION = 2,
	RUBY_METHOD_OWNER = 4,
	RUBY_METHOD_WORDS
};
/* An environment is known by the address of its last word. */
enum {
	RUBY_ENVIRONMENT_METHOD,
	RUBY_ENVIRONMENT_OUTER,
	RUBY_ENVIRONMENT_FLAGS,
	RUBY_ENVIRONMENT_WORDS
};

#define RUBY_STACK_WORDS_MAX (1 << 28)
#define RUBY_NESTED_BLOCKS_MAX 12

#define RUBY_FRAME_TYPE 0x7fff0001
#define RUBY_FRAME_C_METHOD 0x55550001
#define RUBY_FRAME_DUMMY 0x79990001
#define RUBY_FRAME_IS_C 0x80
#define RUBY_FRAME_FINISHES 0x20
#define RUBY_ENVIRONMENT_IS_LOCAL 0x2

/* In an object's first word. */
#define RUBY_TYPE 0x1f
#define RUBY_CLASS 2
#define RUBY_MODULE 3
#define RUBY_STRING 5
#define RUBY_ARRAY 7
#define RUBY_INTERNAL_TYPE 0xf01f
#define RUBY_SPECIAL_VARIABLES 0x201a
#define RUBY_METHOD_ENTRY 0x601a
#define RUBY_CODE 0x701a
#define RUBY_ARRAY_IS_EMBEDDED 0x2000
#define RUBY_STRING_IS_ON_HEAP 0x2000

#define RUBY_BODY_LOCATION 64
#define RUBY_DEFINITION_ID 32
#define RUBY_SYMBOLS_BY_ID 16
#define RUBY_SYMBOLS_IN_CHUNK 512
#define RUBY_OPERATOR_IDS 0x100
#define RUBY_TABLE_ENTRIES_SEARCHED 4

SHARED bool ruby_environment(struct interpreter_unwind *unwind, void *memory, u64 environment)
{
	return interpreter_words(unwind, memory, environment - RUBY_ENVIRONMENT_FLAGS * sizeof(u64),
				 RUBY_ENVIRONMENT_WORDS);
}

/* 0 if it is no array. */
SHARED u64 ruby_element(struct interpreter_unwind *unwind, void *memory, u64 array, u64 index)
{
	u64 *words = unwind->words;

	if (!interpreter_words(unwind, memory, array, 5) || (words[0] & RUBY_TYPE) != RUBY_ARRAY)
		return 0;
	array = words[0] & RUBY_ARRAY_IS_EMBEDDED ? array + 2 * sizeof(u64) : words[4];
	return interpreter_word(unwind, memory, array + index * sizeof(u64));
}

/* The first entries of a class's instance variables, into `words`: each a hash, key and value. */
SHARED u64 ruby_read_table(struct interpreter_unwind *unwind, void *memory, u64 class)
{
	u64 extension = interpreter_word(unwind, memory, class + 24), count;

	if (!interpreter_words(unwind, memory, interpreter_word(unwind, memory, extension + 8), 7))
		return 0;
	count = unwind->words[5];
	return interpreter_words(unwind, memory, unwind->words[6], 3 * RUBY_TABLE_ENTRIES_SEARCHED)
		       ? count
		       : 0;
}

SHARED void ruby_begin(struct interpreter_unwind *unwind, void *memory)
{
	unwind->ruby.slots_left = RUBY_TLS_WORDS;
	unwind->ruby.name_key = 0;
}

/*
 * From 3.3 nothing exported tells where the thread-local pointer to the execution context is. It is
 * the word near the thread pointer that leads to one, whose thread points back at it, and whose
 * innermost setjmp() is on this stack.
 */
SHARED bool ruby_seek_thread(struct interpreter_unwind *unwind, void *memory)
{
	const struct ruby_layout *layout = &unwind->info.layout.ruby;
	s64 offset = (s64)(unwind->tls_slot % RUBY_TLS_WORDS) * layout->tls_step;
	u64 context = interpreter_word(unwind, memory, unwind->thread_pointer + offset);
	const u64 *words = unwind->words;

	if (context && interpreter_words(unwind, memory, context, RUBY_CONTEXT_WORDS) &&
	    words[RUBY_CONTEXT_STACK_WORDS] < RUBY_STACK_WORDS_MAX &&
	    words[RUBY_CONTEXT_FRAME] - words[RUBY_CONTEXT_STACK] <
		    words[RUBY_CONTEXT_STACK_WORDS] * sizeof(u64) &&
	    words[RUBY_CONTEXT_TAG] - unwind->sp < unwind->thread_pointer - unwind->sp &&
	    interpreter_word(unwind, memory, words[RUBY_CONTEXT_THREAD] + layout->thread_context) ==
		    context) {
		unwind->frame = words[RUBY_CONTEXT_FRAME];
		unwind->ruby.stack_end =
			words[RUBY_CONTEXT_STACK] + words[RUBY_CONTEXT_STACK_WORDS] * sizeof(u64);
		return false;
	}
	unwind->tls_slot++;
	return --unwind->ruby.slots_left;
}

/* It leaves the name of a C method to ruby_name_method(). */
SHARED bool ruby_leave_frame(struct interpreter_unwind *unwind, void *memory)
{
	u64 *words = unwind->words, frame = unwind->frame, code, flags;

	unwind->frame += unwind->info.layout.ruby.frame_size;
	if (unwind->frame >= unwind->ruby.stack_end)
		unwind->frame = 0;
	if (!interpreter_words(unwind, memory, frame, RUBY_FRAME_WORDS))
		return interpreter_give_up(unwind);
	code = words[RUBY_FRAME_CODE];
	unwind->ruby.environment = words[RUBY_FRAME_ENVIRONMENT];
	unwind->ruby.code = code;
	flags = interpreter_word(unwind, memory, unwind->ruby.environment);
	if (!(flags & 1) || !(flags >> 16))
		return interpreter_give_up(unwind);
	if (flags & RUBY_FRAME_IS_C || (flags & RUBY_FRAME_TYPE) == RUBY_FRAME_DUMMY)
		return (flags & RUBY_FRAME_TYPE) == RUBY_FRAME_C_METHOD;
	if (!interpreter_words(unwind, memory, code, 3) ||
	    (words[0] & RUBY_INTERNAL_TYPE) != RUBY_CODE ||
	    !interpreter_words(unwind, memory, words[2] + RUBY_BODY_LOCATION, 3))
		return interpreter_give_up(unwind);
	unwind->strings[NAME_FILE] = words[0];
	unwind->strings[NAME_FUNCTION] = words[2] ?: NO_STRING;
	unwind->anchor = flags & RUBY_FRAME_FINISHES ? ANCHOR_UNKNOWN : 0;
	return true;
}

/* Reads the entry of the method that the frame's code is in, into `words`. False if it has none. */
SHARED bool ruby_find_method(struct interpreter_unwind *unwind, void *memory)
{
	u64 *words = unwind->words;

	words[RUBY_ENVIRONMENT_OUTER] = unwind->ruby.environment;
	for (int i = 0;; i++) {
		if (i > RUBY_NESTED_BLOCKS_MAX ||
		    !ruby_environment(unwind, memory, words[RUBY_ENVIRONMENT_OUTER] & ~3ULL))
			return false;
		if (words[RUBY_ENVIRONMENT_FLAGS] & RUBY_ENVIRONMENT_IS_LOCAL)
			break;
	}
	if (!interpreter_words(unwind, memory, words[RUBY_ENVIRONMENT_METHOD], RUBY_METHOD_WORDS))
		return false;
	/* Once a method has used $~ or $_, those take the entry's place, and point to it. */
	if ((words[0] & RUBY_INTERNAL_TYPE) == RUBY_SPECIAL_VARIABLES &&
	    !interpreter_words(unwind, memory, words[1], RUBY_METHOD_WORDS))
		return false;
	return (words[0] & RUBY_INTERNAL_TYPE) == RUBY_METHOD_ENTRY;
}

SHARED void ruby_read_method(struct interpreter_unwind *unwind, void *memory)
{
	bool found = ruby_find_method(unwind, memory);

	unwind->ruby.definition = found ? unwind->words[RUBY_METHOD_DEFINITION] : 0;
	unwind->ruby.owner = found ? unwind->words[RUBY_METHOD_OWNER] : 0;
}

/* Names a C method, and returns the class of any method, or 0. */
SHARED u64 ruby_name_method(struct interpreter_unwind *unwind, void *memory)
{
	u64 symbols = unwind->info.layout.ruby.symbols, class = unwind->ruby.owner, id, table;

	if (!class || unwind->strings[NAME_FUNCTION] || !symbols)
		return class;
	id = interpreter_word(unwind, memory, unwind->ruby.definition + RUBY_DEFINITION_ID);
	id = id < RUBY_OPERATOR_IDS ? id : id >> 4;
	table = interpreter_word(unwind, memory,
				 unwind->info.address + symbols + RUBY_SYMBOLS_BY_ID);
	table = ruby_element(unwind, memory, table, id / RUBY_SYMBOLS_IN_CHUNK);
	unwind->strings[NAME_FUNCTION] =
		ruby_element(unwind, memory, table, id % RUBY_SYMBOLS_IN_CHUNK * 2) ?: NO_STRING;
	return class;
}

/* A class's name, or a singleton class's object, which is always its first variable. */
SHARED u64 ruby_class_field(struct interpreter_unwind *unwind, void *memory, u64 class,
			    bool is_singleton)
{
	const struct ruby_layout *layout = &unwind->info.layout.ruby;
	u64 count;

	if (layout->class_format == RUBY_CLASS_HAS_FIELDS)
		return interpreter_word(
			unwind, memory,
			class + (is_singleton ? layout->class_object : layout->class_name));
	if (layout->class_format == RUBY_CLASS_HAS_ARRAY)
		return interpreter_word(unwind, memory,
					interpreter_word(unwind, memory, class + 32));
	count = ruby_read_table(unwind, memory, class);
	for (u64 i = 0; i < RUBY_TABLE_ENTRIES_SEARCHED && i < count; i++)
		if (is_singleton || unwind->words[3 * i + 1] == unwind->ruby.name_key)
			return unwind->words[3 * i + 2];
	return 0;
}

/*
 * Sets the class's name. For a singleton class it returns its object instead, to be named in turn
 * if that is a class or a module.
 */
SHARED u64 ruby_name_class(struct interpreter_unwind *unwind, void *memory, u64 class)
{
	const struct ruby_layout *layout = &unwind->info.layout.ruby;
	u64 flags = interpreter_word(unwind, memory, class), type = flags & RUBY_TYPE, field;
	bool is_singleton = type == RUBY_CLASS && flags & layout->singleton_flag;

	if (type != RUBY_CLASS && type != RUBY_MODULE)
		return 0;
	/* The key is made at run time, and is the first that Object gets. */
	if (layout->class_format == RUBY_CLASS_HAS_TABLE && !unwind->ruby.name_key &&
	    ruby_read_table(
		    unwind, memory,
		    interpreter_word(unwind, memory, unwind->info.address + layout->object_class)))
		unwind->ruby.name_key = unwind->words[1];
	field = ruby_class_field(unwind, memory, class, is_singleton);
	if (is_singleton) {
		unwind->detail = RUBY_SINGLETON_METHOD;
		return field;
	}
	unwind->strings[NAME_CLASS] = field;
	return 0;
}

/* A file's is a string, or an array that starts with one. */
SHARED bool ruby_find_text(struct interpreter_unwind *unwind, void *memory, u64 string)
{
	u64 *words = unwind->words;

	if (!interpreter_words(unwind, memory, string, 5))
		return false;
	if ((words[0] & RUBY_TYPE) == RUBY_ARRAY) {
		string = words[0] & RUBY_ARRAY_IS_EMBEDDED
				 ? words[2]
				 : interpreter_word(unwind, memory, words[4]);
		if (!interpreter_words(unwind, memory, string, 4))
			return false;
	}
	unwind->text_width = 1;
	unwind->text_size = words[2];
	if (words[0] & RUBY_STRING_IS_ON_HEAP) {
		unwind->text = words[3];
	} else if (unwind->info.layout.ruby.length_in_flags) {
		unwind->text = string + 2 * sizeof(u64);
		unwind->text_size = words[0] >> 14 & 31;
	} else {
		unwind->text = string + 3 * sizeof(u64);
	}
	return (words[0] & RUBY_TYPE) == RUBY_STRING;
}

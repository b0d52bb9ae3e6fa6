/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Steps over PHP's frames. The address in `info` is that of the current zend_execute_data. */
#pragma once

#include "bpf/abi/interpreter_step.h"

/* The words of a zend_execute_data, a zend_function and a zend_string. */
enum {
	PHP_FRAME_GENERATOR = 2,
	PHP_FRAME_FUNCTION,
	PHP_FRAME_THIS,
	PHP_FRAME_FLAGS,
	PHP_FRAME_CALLER,
	PHP_FRAME_WORDS
};
enum {
	PHP_FUNCTION_TYPE,
	PHP_FUNCTION_NAME,
	PHP_FUNCTION_CLASS,
	PHP_FUNCTION_WORDS
};
enum {
	PHP_STRING_TYPE,
	PHP_STRING_LENGTH = 2,
	PHP_STRING_WORDS
};

#define PHP_INTERNAL_FUNCTION 1
#define PHP_USER_FUNCTION 2
#define PHP_EVAL_CODE 4
#define PHP_CALL_TOP (1 << 17)
#define PHP_IS_STRING 6
#define PHP_IS_OBJECT 8
#define PHP_CLASS_NAME 8
#define PHP_GENERATOR_FRAME 56
#define PHP_GENERATOR_CHILDREN 160
#define PHP_GENERATOR_SIZE_MAX 256

SHARED void php_begin(struct interpreter_unwind *unwind, void *memory)
{
	unwind->frame = interpreter_word(unwind, memory, unwind->info.address);
	unwind->php.generator = 0;
	unwind->php.anchor = ANCHOR_UNKNOWN;
}

/*
 * Generators that wait in `yield from` are not on the list. One frame stands for them all, which is
 * a part of the outermost; each of the others knows the one that waits for it. Returns the next
 * one's function, or 0 once they are done.
 */
SHARED u64 php_next_waiting(struct interpreter_unwind *unwind, void *memory, u64 frame)
{
	u64 outermost = unwind->words[PHP_FRAME_THIS], generator = unwind->php.generator;

	if ((u8)unwind->words[PHP_FRAME_FLAGS] != PHP_IS_OBJECT ||
	    frame - outermost > PHP_GENERATOR_SIZE_MAX || generator == outermost)
		return 0;
	if ((u32)interpreter_word(unwind, memory, generator + PHP_GENERATOR_CHILDREN) != 1) {
		unwind->in_doubt = true;
		return 0;
	}
	unwind->frame = frame;
	unwind->php.generator = interpreter_word(
		unwind, memory, generator + unwind->info.layout.php.generator_child);
	frame = interpreter_word(unwind, memory, unwind->php.generator + PHP_GENERATOR_FRAME);
	return interpreter_word(unwind, memory, frame + PHP_FRAME_FUNCTION * sizeof(u64));
}

SHARED bool php_step(struct interpreter_unwind *unwind, void *memory)
{
	u64 *words = unwind->words, frame = unwind->frame, function;
	u8 type;

	if (!interpreter_words(unwind, memory, frame, PHP_FRAME_WORDS))
		return interpreter_give_up(unwind);
	unwind->frame = words[PHP_FRAME_CALLER];
	function = words[PHP_FRAME_FUNCTION];
	if (function) {
		unwind->php.generator = words[PHP_FRAME_GENERATOR];
		unwind->anchor = words[PHP_FRAME_FLAGS] & PHP_CALL_TOP ? unwind->php.anchor : 0;
	} else if (!(function = php_next_waiting(unwind, memory, frame))) {
		return false;
	}
	if (!interpreter_words(unwind, memory, function, PHP_FUNCTION_WORDS))
		return interpreter_give_up(unwind);
	type = words[PHP_FUNCTION_TYPE];
	unwind->strings[NAME_FUNCTION] = words[PHP_FUNCTION_NAME];
	if (words[PHP_FUNCTION_NAME] && words[PHP_FUNCTION_CLASS])
		unwind->strings[NAME_CLASS] =
			interpreter_word(unwind, memory, words[PHP_FUNCTION_CLASS] + PHP_CLASS_NAME)
				?: NO_STRING;
	if (type == PHP_INTERNAL_FUNCTION) {
		/* One with no name is the bottom of a fiber, or of the stack. */
		if (!words[PHP_FUNCTION_NAME])
			unwind->php.anchor = 0;
		unwind->anchor = 0;
		return words[PHP_FUNCTION_NAME];
	}
	if ((type != PHP_USER_FUNCTION && type != PHP_EVAL_CODE) ||
	    !interpreter_words(unwind, memory, function + unwind->info.layout.php.function_file, 2))
		return interpreter_give_up(unwind);
	unwind->strings[NAME_FILE] = words[0];
	unwind->detail = unwind->strings[NAME_FUNCTION] ? (u32)words[1] : PHP_TOP_LEVEL;
	return true;
}

SHARED bool php_find_text(struct interpreter_unwind *unwind, void *memory, u64 string)
{
	if (!interpreter_words(unwind, memory, string, PHP_STRING_WORDS))
		return false;
	unwind->text = string + PHP_STRING_WORDS * sizeof(u64);
	unwind->text_size = unwind->words[PHP_STRING_LENGTH];
	unwind->text_width = 1;
	return (unwind->words[PHP_STRING_TYPE] >> 32 & 0xf) == PHP_IS_STRING;
}

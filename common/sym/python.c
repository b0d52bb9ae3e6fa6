// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/python.h"

#include "common/base/cursor.h"
#include "common/base/escape.h"

#define DEBUG_OFFSETS_SIZE 568

#define COMMON_FIELDS .thread_next = 8, .string_length = 16, .string_state = 32
#define BEFORE_3_11                                                                            \
	COMMON_FIELDS, .runtime_interpreters = 32, .interpreter_threads = 8, .thread_id = 176, \
		       .thread_frame = 24, .frame_previous = 24, .frame_code = 32,             \
		       .code_name = 112, .code_file = 104, .string_data = 48
#define BEFORE_3_13                                                                       \
	COMMON_FIELDS, .runtime_interpreters = 40, .thread_cframe = 56, .code_name = 128, \
		       .code_file = 112

/* From offsetof() over each version's headers. From 3.11, the name is co_qualname. */
static const struct python_layout layouts[] = {
	{ .minor = 8, BEFORE_3_11 },
	{ .minor = 9, BEFORE_3_11 },
	{ .minor = 10, BEFORE_3_11, .thread_cframe = 48, .cframe_previous = 8 },
	{ .minor = 11,
	  BEFORE_3_13,
	  .interpreter_threads = 16,
	  .thread_id = 152,
	  .cframe_frame = 8,
	  .cframe_previous = 16,
	  .frame_previous = 48,
	  .frame_code = 32,
	  .frame_entry = 68,
	  .string_data = 48 },
	{ .minor = 12,
	  BEFORE_3_13,
	  .interpreter_threads = 72,
	  .thread_id = 136,
	  .cframe_frame = 0,
	  .frame_previous = 8,
	  .frame_code = 0,
	  .frame_entry = 70,
	  .string_data = 40 },
};

/* Py_Version is new in 3.11; before it, each version is known by a function that it added. */
void python_note_symbol(void *context, const Elf64_Sym *symbol, const char *name)
{
	struct python_binary *python = context;

	if (!after_prefix(name + (*name == '_'), "Py"))
		return;
	if (streq(name, "_PyRuntime"))
		python->runtime = symbol->st_value;
	else if (streq(name, "Py_Version"))
		python->version_symbol = symbol->st_value;
	else if (streq(name, "_PyEval_EvalFrameDefault") || streq(name, "PyEval_EvalFrameEx"))
		python->evaluator = symbol->st_value;
	else if (streq(name, "PyConfig_InitPythonConfig"))
		python->minor = MAX(python->minor, 8);
	else if (streq(name, "PyCMethod_New"))
		python->minor = MAX(python->minor, 9);
	else if (streq(name, "Py_NewRef"))
		python->minor = MAX(python->minor, 10);
}

static u16 debug_offset(const struct buf *offsets, size_t position)
{
	struct cursor cursor = cursor_over(offsets->data, offsets->len, position);

	return cursor_uint(&cursor, 8);
}

/* From 3.13, _PyRuntime starts with _Py_DebugOffsets, as these vary with the build. */
static void read_debug_offsets(struct python_binary *python, const struct elf *elf)
{
	struct buf offsets = {};

	if (elf_read_address(elf, python->runtime, DEBUG_OFFSETS_SIZE, &offsets) &&
	    offsets.len == DEBUG_OFFSETS_SIZE && !memcmp(offsets.data, "xdebugpy", 8))
		python->layout = (struct python_layout){
			.minor = python->minor,
			.runtime_interpreters = debug_offset(&offsets, 40),
			.interpreter_next = debug_offset(&offsets, 64),
			.interpreter_threads = debug_offset(&offsets, 72),
			.thread_next = debug_offset(&offsets, 168),
			.thread_frame = debug_offset(&offsets, 184),
			.thread_id = debug_offset(&offsets, 192),
			.frame_previous = debug_offset(&offsets, 232),
			.frame_code = debug_offset(&offsets, 240),
			.frame_entry = debug_offset(&offsets, 264),
			.code_file = debug_offset(&offsets, 280),
			.code_name = debug_offset(&offsets, 296),
			.string_state = debug_offset(&offsets, 544),
			.string_length = debug_offset(&offsets, 552),
			.string_data = debug_offset(&offsets, 560),
		};
	buf_free(&offsets);
}

void python_identify(struct python_binary *python, const struct elf *elf)
{
	struct buf version = {};

	if (!python->evaluator || !python->runtime || !elf->is_64) {
		python->minor = 0;
		return;
	}
	/* Its bytes are serial, micro, minor and major. */
	if (python->version_symbol)
		python->minor = elf_read_address(elf, python->version_symbol, 4, &version) &&
						version.len == 4 && version.data[3] == 3
					? (u8)version.data[2]
					: 0;
	buf_free(&version);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].minor == python->minor)
			python->layout = layouts[i];
	if (python->minor == 13)
		read_debug_offsets(python, elf);
}

bool python_text_decode(struct buf *out, const struct python_text *text, bool keeps_end)
{
	struct cursor cursor = cursor_over(text->bytes, MIN(text->size, sizeof(text->bytes)), 0);

	if (!text->size || (text->width != 1 && text->width != 2 && text->width != 4))
		return false;
	if (text->cut && keeps_end)
		buf_puts(out, "...");
	while (cursor_left(&cursor) >= text->width) {
		u32 code = cursor_uint(&cursor, text->width);

		utf8_add(out, code && code <= 0x10ffff ? code : 0xfffd);
	}
	if (text->cut && !keeps_end)
		buf_puts(out, "...");
	return true;
}

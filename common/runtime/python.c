// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * CPython. An interpreter is known by its exported symbols, which also give its version. That
 * chooses the layout of its structs, by which python_step.h finds a thread and follows its frames.
 */
#include "common/runtime/interpreter.h"

#include "common/base/cursor.h"

#define read_memory task_memory_read
#include "bpf/abi/python_step.h"

#define DEBUG_OFFSETS_SIZE 1024
#define DEBUG_OFFSETS_FREE_THREADED 16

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

/*
 * From 3.13, _PyRuntime starts with _Py_DebugOffsets, as these vary with the build. That table's
 * own layout varies with the version; this is where each field's offset is in it.
 */
#define POSITIONS(version, next, frame, id, previous, entry, file, string)                     \
	{                                                                                      \
		.minor = (version), .runtime_interpreters = 40, .interpreter_next = 64,        \
		.interpreter_threads = 72, .thread_next = (next), .thread_frame = (frame),     \
		.thread_id = (id), .frame_previous = (previous), .frame_code = (previous) + 8, \
		.frame_entry = (entry), .code_file = (file), .code_name = (file) + 16,         \
		.string_state = (string), .string_length = (string) + 8,                       \
		.string_data = (string) + 16                                                   \
	}

static const struct python_layout positions[] = {
	POSITIONS(13, 168, 184, 192, 232, 264, 280, 544),
	POSITIONS(14, 192, 208, 216, 256, 288, 320, 624),
	POSITIONS(15, 192, 208, 240, 320, 352, 384, 720),
};

#define EVALUATOR "_PyEval_EvalFrameDefault"

/* Py_Version is new in 3.11; before it, each version is known by a function that it added. */
static const struct {
	const char *name;
	u32 new_in;
} known_symbols[] = {
	{ "_PyRuntime" },
	{ "Py_Version" },
	{ EVALUATOR },
	{ "PyEval_EvalFrameEx" },
	{ "PyConfig_InitPythonConfig", 8 },
	{ "PyCMethod_New", 9 },
	{ "Py_NewRef", 10 },
};

static bool wants_symbol(const char *name)
{
	if (!after_prefix(name + (*name == '_'), "Py"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(known_symbols); i++)
		if (streq(name, known_symbols[i].name))
			return true;
	return false;
}

static u16 debug_offset(const struct buf *offsets, size_t position)
{
	struct cursor cursor = cursor_over(offsets->data, offsets->len, position);

	return cursor_uint(&cursor, 8);
}

static void read_debug_offsets(struct python_layout *layout, const struct elf *elf, u64 runtime,
			       const struct python_layout *at)
{
	struct buf offsets = {};

#define OFFSET(field) .field = debug_offset(&offsets, at->field)
	if (elffile_read_address(elf, runtime, DEBUG_OFFSETS_SIZE, &offsets) &&
	    offsets.len == DEBUG_OFFSETS_SIZE && !memcmp(offsets.data, "xdebugpy", 8))
		*layout = (struct python_layout){
			.minor = at->minor,
			OFFSET(runtime_interpreters),
			OFFSET(interpreter_next),
			OFFSET(interpreter_threads),
			OFFSET(thread_next),
			OFFSET(thread_frame),
			OFFSET(thread_id),
			OFFSET(frame_previous),
			OFFSET(frame_code),
			OFFSET(frame_entry),
			OFFSET(code_file),
			OFFSET(code_name),
			OFFSET(string_state),
			OFFSET(string_length),
			OFFSET(string_data),
		};
	/* Without the GIL, whether a string is interned has a byte to itself. */
	if (at->minor >= 14 && debug_offset(&offsets, DEBUG_OFFSETS_FREE_THREADED))
		layout->string_state_shift = 6;
	buf_free(&offsets);
}

/* 0 if it is too old to say, or no Python 3. */
static u32 minor_version(const struct elf *elf, const struct dict *symbols)
{
	u64 address = runtime_symbol(symbols, "Py_Version");
	struct buf version = {};
	u32 minor = 0;

	for (size_t i = 0; !address && i < ARRAY_SIZE(known_symbols); i++)
		if (runtime_symbol(symbols, known_symbols[i].name))
			minor = MAX(minor, known_symbols[i].new_in);
	/* Its bytes are serial, micro, minor and major. */
	if (address && elffile_read_address(elf, address, 4, &version) && version.len == 4 &&
	    version.data[3] == 3)
		minor = (u8)version.data[2];
	buf_free(&version);
	return minor;
}

static bool detect(struct runtime_file *file, const struct elf *elf, const struct dict *symbols)
{
	u64 evaluator =
		runtime_symbol(symbols, EVALUATOR) ?: runtime_symbol(symbols, "PyEval_EvalFrameEx");
	u64 runtime = runtime_symbol(symbols, "_PyRuntime");
	struct python_layout *layout = &file->info.layout.python;

	if (!evaluator)
		return false;
	if (runtime && elf->is_64)
		file->version = minor_version(elf, symbols);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].minor == file->version)
			*layout = layouts[i];
	for (size_t i = 0; i < ARRAY_SIZE(positions); i++)
		if (positions[i].minor == file->version)
			read_debug_offsets(layout, elf, runtime, &positions[i]);
	if (layout->minor)
		interpreter_found(file, RUNTIME_PYTHON, elf, evaluator, runtime);
	return true;
}

static char *advise(const struct runtime_file *file, const char *file_name)
{
	if (file->version)
		return str_format(
			"%s is Python 3.%u, and only 3.8 to 3.15 are known: its stacks have native frames only",
			file_name, file->version);
	return str_format("%s is not one of Python 3.8 to 3.15: its stacks have native frames only",
			  file_name);
}

/* From 3.13, a frame that Python's own tools leave out checks what __init__ returns. */
static bool is_trampoline(const struct runtime_name *name)
{
	const struct name_text *file = &name->parts[NAME_FILE];

	return file->size == strlen("__init__") && !memcmp(file->words, "__init__", file->size);
}

static struct location *locate(struct symbolizer *symbolizer, const struct runtime_name *name)
{
	struct buf function = {};

	if (is_trampoline(name))
		return NULL;
	interpreter_add_text(&function, name, NAME_FUNCTION, true);
	return interpreter_locate(symbolizer, FRAME_PYTHON, name, &function);
}

const struct runtime python_runtime = {
	.may_be_file = python_may_be_file,
	.wants_symbol = wants_symbol,
	.detect = detect,
	.advise = advise,
	.unwind = interpreter_unwind,
	.steps = &(const struct interpreter_steps){ python_begin, python_seek_thread, python_step,
						    python_find_text },
	.locate = locate,
	.evaluator = EVALUATOR,
	.evaluator_is_loop = true,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * CRuby. An interpreter is known by its exported symbols, which also give its version. From 3.3 it
 * exports little else, so in a stripped file the evaluator and the table of symbols are searched
 * for.
 */
#include "common/runtime/interpreter.h"

#include <ctype.h>

#include "common/base/cursor.h"
#include "common/sym/code.h"

#define read_memory task_memory_read
#include "bpf/abi/ruby_step.h"

#define EVALUATOR "rb_vm_exec"
#define ENTRY "rb_iseq_eval_main"
#define ENTRY_SIZE_MAX 1024
/* The table of symbols starts with the last id that is built in, and two null pointers. */
#define LAST_ID_MIN 0xe0
#define LAST_ID_MAX 0xff

#define BEFORE_3_3 .frame_size = 64, .singleton_flag = 0x1000
#define FROM_3_3                                                                       \
	.frame_size = 56, .thread_context = 48, .class_format = RUBY_CLASS_HAS_FIELDS, \
	.class_name = 152

/* A version is 100 times the major, plus the minor. */
static const struct {
	u32 version;
	struct ruby_layout layout;
} layouts[] = {
	{ 301,
	  { BEFORE_3_3, .thread_context = 40, .class_format = RUBY_CLASS_HAS_TABLE,
	    .length_in_flags = true } },
	{ 302, { BEFORE_3_3, .thread_context = 48, .class_format = RUBY_CLASS_HAS_ARRAY } },
	{ 303, { FROM_3_3, .class_object = 128, .singleton_flag = 0x1000 } },
	{ 304, { FROM_3_3, .class_object = 128, .singleton_flag = 0x2000 } },
	{ 400, { FROM_3_3, .class_object = 136, .singleton_flag = 0x2000 } },
};

static bool wants_symbol(const char *name)
{
	if (after_prefix(name, "rb_"))
		return streq(name, EVALUATOR) || streq(name, ENTRY) || streq(name, "rb_cObject");
	return after_prefix(name, "ruby_") &&
	       (streq(name, "ruby_api_version") || streq(name, "ruby_global_symbols"));
}

static u32 read_version(const struct elf *elf, u64 address)
{
	struct buf data = {};
	struct cursor cursor;
	u64 major, minor;

	elffile_read_address(elf, address, 2 * sizeof(u32), &data);
	cursor = cursor_over(data.data, data.len, 0);
	major = cursor_uint(&cursor, sizeof(u32));
	minor = cursor_uint(&cursor, sizeof(u32));
	buf_free(&data);
	return major < 100 && minor < 100 ? 100 * major + minor : 0;
}

/* The entry ends by jumping to it. 0 if it does not. */
static u64 find_evaluator(const struct elf *elf, u64 entry)
{
	decode_fn *decode = elf->header.e_machine == EM_X86_64 ? x86_decode : arm64_decode;
	struct instruction instruction;
	struct buf code = {};
	u64 evaluator = 0;

	elffile_read_address(elf, entry, ENTRY_SIZE_MAX, &code);
	for (size_t at = 0; at < code.len && !evaluator; at += instruction.size) {
		if (!decode((u8 *)code.data + at, code.len - at, entry + at, &instruction) ||
		    instruction.kind == INSTRUCTION_RETURN)
			break;
		if (instruction.kind == INSTRUCTION_JUMP && !instruction.conditional &&
		    instruction.target - entry >= ENTRY_SIZE_MAX)
			evaluator = instruction.target;
	}
	buf_free(&code);
	return evaluator;
}

/* 0 unless just one thing looks like it. */
static u64 find_symbols(const struct elf *elf)
{
	const Elf64_Shdr *section = elffile_section(elf, ".data");
	u64 address = 0, found = 0, words[3];
	struct buf data = {};

	if (section)
		elffile_read_section(elf, section, &data);
	for (size_t at = 0; at + sizeof(words) <= data.len; at += sizeof(u64)) {
		memcpy(words, data.data + at, sizeof(words));
		if (words[0] >= LAST_ID_MIN && words[0] <= LAST_ID_MAX && !words[1] && !words[2]) {
			address = section->sh_addr + at;
			found++;
		}
	}
	buf_free(&data);
	return found == 1 ? address : 0;
}

static bool detect(struct runtime_file *file, const struct elf *elf, const struct dict *symbols)
{
	u64 version = runtime_symbol(symbols, "ruby_api_version");
	u64 entry = runtime_symbol(symbols, ENTRY), evaluator;
	struct ruby_layout *layout = &file->info.layout.ruby;

	if (!version || !entry)
		return false;
	file->version = read_version(elf, version);
	evaluator = runtime_symbol(symbols, EVALUATOR) ?: find_evaluator(elf, entry);
	if (evaluator)
		segments_offset(&elf->segments, evaluator, &file->evaluator);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].version != file->version)
			continue;
		*layout = layouts[i].layout;
		layout->symbols =
			runtime_symbol(symbols, "ruby_global_symbols") ?: find_symbols(elf);
		layout->object_class = runtime_symbol(symbols, "rb_cObject");
		layout->tls_step = ELF_MACHINE == EM_X86_64 ? -8 : 8;
		interpreter_found(file, RUNTIME_RUBY, elf, entry, 0);
	}
	return true;
}

static char *advise(const struct runtime_file *file, const char *file_name)
{
	return str_format(
		"%s is Ruby %u.%u, and only 64-bit builds of 3.1 to 4.0 are known: its stacks have native frames only",
		file_name, file->version / 100, file->version % 100);
}

static bool step(struct interpreter_unwind *unwind, void *memory)
{
	u64 class;

	if (!ruby_leave_frame(unwind, memory))
		return false;
	ruby_read_method(unwind, memory);
	class = ruby_name_method(unwind, memory);
	for (int i = 0; i < 2 && class; i++)
		class = ruby_name_class(unwind, memory, class);
	return true;
}

/* A class within one that has no name has a made-up one, and in 3.2 it may be some other string. */
static bool is_constant_path(const char *text)
{
	const char *rest = after_prefix(text, "...");

	if (!rest && isascii(*text) && !isupper(*text))
		return false;
	for (text = rest ?: text; *text; text++)
		if (isascii(*text) && !isalnum(*text) && *text != '_' && *text != ':')
			return false;
	return true;
}

/* The length of "block (2 levels) in " and the like. */
static size_t label_prefix(const char *label)
{
	const char *end = label;

	for (const char *in; (in = strstr(end, " in "));)
		end = in + strlen(" in ");
	return end - label;
}

/* As in Ruby's own backtraces from 3.4: "block in Class#method", "Module.method". */
static struct location *locate(struct symbolizer *symbolizer, const struct runtime_name *name)
{
	struct buf function = {}, label = {}, class = {};
	bool has_label = interpreter_add_text(&label, name, NAME_FUNCTION, false);
	size_t prefix = label_prefix(buf_str(&label));

	buf_add(&function, label.data, prefix);
	if (interpreter_add_text(&class, name, NAME_CLASS, false) &&
	    is_constant_path(buf_str(&class)))
		buf_printf(&function, "%s%c%s", class.data,
			   name->detail == RUBY_SINGLETON_METHOD ? '.' : '#',
			   has_label ? "" : "[unknown]");
	buf_puts(&function, label.data + prefix);
	buf_free(&label);
	buf_free(&class);
	return interpreter_locate(symbolizer, FRAME_RUBY, name, &function);
}

/*
 * On x86-64, YJIT saves three registers on its way in, rbx last, and calls methods without the
 * stack. ZJIT, which is new in 4.0, keeps a frame pointer, and on arm64 both do.
 */
static int attach(struct vm *vm, const struct vm_file *file)
{
	struct interpreter_jit *jit = &vm->info.layout.interpreter;

	interpreter_attach(vm, file);
	jit->rule = (struct unwind_rule){ .kind = RULE_CFA,
					  .cfa_reg = DWARF_SP,
					  .cfa_offset = 32,
					  .ra_offset = -8,
					  .base_offset = -32 };
	jit->pushes = true;
	jit->keeps_fp = ELF_MACHINE != EM_X86_64;
	jit->may_keep_fp = file->file->version >= 400;
	return VM_READY;
}

const struct runtime ruby_runtime = {
	.may_be_file = ruby_may_be_file,
	.wants_symbol = wants_symbol,
	.detect = detect,
	.advise = advise,
	.omits_frame_pointers = true,
	.unwind = interpreter_unwind,
	.steps = &(const struct interpreter_steps){ ruby_begin, ruby_seek_thread, step,
						    ruby_find_text },
	.locate = locate,
	.evaluator = EVALUATOR,
	.attach = attach,
	.step = interpreter_step_over_jit,
};

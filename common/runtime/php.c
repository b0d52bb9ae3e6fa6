// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * PHP. An interpreter is known by its exported symbols, and its version by the header that it
 * sends. Its JIT's code is jumped to from execute_ex(), so that function's rule unwinds it.
 */
#include "common/runtime/interpreter.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/base/parse.h"
#include "common/sys/file.h"

#define read_memory task_memory_read
#include "bpf/abi/php_step.h"

#define EVALUATOR "execute_ex"
#define VERSION_HEADER "X-Powered-By: PHP/"
#define MAPS_SIZE_MAX (64 << 20)
/* One that is smaller calls its instructions, and compiled code then has frames of its own. */
#define JUMPING_EVALUATOR_SIZE_MIN (8 << 10)

/* A version is 100 times the major, plus the minor. */
static const struct {
	u32 version;
	u32 current_frame; /* in executor_globals */
	struct php_layout layout;
} layouts[] = {
	{ 800, 488, { 144, 176 } }, { 801, 488, { 144, 168 } }, { 802, 488, { 152, 168 } },
	{ 803, 488, { 144, 168 } }, { 804, 488, { 168, 168 } }, { 805, 512, { 168, 168 } },
};

struct php_file {
	struct runtime_file file;
	bool is_thread_safe;
};

static bool wants_symbol(const char *name)
{
	return *name == 'e' && (streq(name, EVALUATOR) || streq(name, "executor_globals") ||
				streq(name, "executor_globals_id"));
}

static u32 read_version(const struct elf *elf)
{
	const Elf64_Shdr *section = elffile_section(elf, ".rodata");
	struct buf data = {};
	u64 major, minor;
	const char *at = NULL;
	u32 version = 0;

	if (section && elffile_read_section(elf, section, &data))
		at = memmem(buf_str(&data), data.len, VERSION_HEADER, strlen(VERSION_HEADER));
	if (at && (at += strlen(VERSION_HEADER), scan_u64(&at, &major)) && *at++ == '.' &&
	    scan_u64(&at, &minor) && major < 100 && minor < 100)
		version = 100 * major + minor;
	buf_free(&data);
	return version;
}

static bool detect(struct runtime_file *file, const struct elf *elf, const struct dict *symbols)
{
	u64 evaluator = runtime_symbol(symbols, EVALUATOR);
	u64 globals = runtime_symbol(symbols, "executor_globals");
	struct php_file *php = (struct php_file *)file;

	php->is_thread_safe = runtime_symbol(symbols, "executor_globals_id");
	if (!evaluator || (!globals && !php->is_thread_safe))
		return false;
	segments_offset(&elf->segments, evaluator, &file->evaluator);
	file->version = read_version(elf);
	for (size_t i = 0; globals && i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].version != file->version)
			continue;
		file->info.layout.php = layouts[i].layout;
		interpreter_found(file, RUNTIME_PHP, elf, evaluator,
				  globals + layouts[i].current_frame);
	}
	return true;
}

static char *advise(const struct runtime_file *file, const char *file_name)
{
	if (((const struct php_file *)file)->is_thread_safe)
		return str_format(
			"%s is a thread-safe (ZTS) PHP, and only other builds are known: its stacks have native frames only",
			file_name);
	if (file->version)
		return str_format(
			"%s is PHP %u.%u, and only 8.0 to 8.5 are known: its stacks have native frames only",
			file_name, file->version / 100, file->version % 100);
	return str_format("%s is not one of PHP 8.0 to 8.5: its stacks have native frames only",
			  file_name);
}

/* Until 8.4 all closures have one name. They are given the form that they have had since. */
static void name_closure(struct buf *function, const struct runtime_name *name, size_t start)
{
	if (!has_suffix(buf_str(function), "{closure}"))
		return;
	function->len = start;
	buf_puts(function, "{closure:");
	interpreter_add_text(function, name, NAME_FILE, false);
	buf_printf(function, ":%u}", (u32)name->detail);
}

static struct location *locate(struct symbolizer *symbolizer, const struct runtime_name *name)
{
	struct buf function = {};
	size_t start;

	if (interpreter_add_text(&function, name, NAME_CLASS, false))
		buf_puts(&function, "::");
	else if (name->parts[NAME_CLASS].truncated)
		buf_puts(&function, "[unknown]::");
	start = function.len;
	if (name->detail == PHP_TOP_LEVEL)
		buf_puts(&function, "{main}");
	else if (interpreter_add_text(&function, name, NAME_FUNCTION, false))
		name_closure(&function, name, start);
	else
		function.len = 0;
	return interpreter_locate(symbolizer, FRAME_PHP, name, &function);
}

struct buffer_search {
	const mapping_vec *mappings;
	struct vm_info *info;
};

/* "START-END r-xs ...". It is not executable while the JIT writes, but was so in `mappings`. */
static int find_buffer(void *context, char *line, size_t size)
{
	struct buffer_search *search = context;
	const char *at = line;
	u64 start, end;

	if (!scan_hex(&at, &start) || *at++ != '-' || !scan_hex(&at, &end) || strnlen(at, 5) < 5 ||
	    at[4] != 's')
		return 0;
	vec_for_each(mapping, search->mappings) {
		if (!mapping->module && mapping->start >= start && mapping->start < end) {
			search->info->code_start = mapping->start;
			search->info->code_end = mapping->end;
		}
	}
	return 0;
}

/* The JIT's buffer is shared between workers, which tells it from the code that PCRE compiles. */
static int attach(struct vm *vm, const struct vm_file *file)
{
	const struct unwind_table *table = &interpreter_attach(vm, file)->table;
	const struct code_range *evaluator = unwind_table_function(table, file->file->evaluator);
	struct interpreter_jit *jit = &vm->info.layout.interpreter;
	char path[32];
	int fd;

	vm->remedy = "PHP compiles regular expressions to code with no names, unless pcre.jit is 0";
	if (!evaluator || evaluator->end - evaluator->start < JUMPING_EVALUATOR_SIZE_MIN)
		return VM_READY;
	snprintf(path, sizeof(path), "/proc/%u/maps", vm->tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	file_read_lines(fd, 2 * PATH_SIZE, MAPS_SIZE_MAX, find_buffer,
			&(struct buffer_search){ file->mappings, &vm->info });
	file_close_if_open(&fd);
	if (!vm->info.code_end)
		return VM_READY;
	jit->rule = *unwind_table_rule(table, evaluator->start / 2 + evaluator->end / 2);
	jit->keeps_fp = ELF_MACHINE != EM_X86_64;
	return VM_READY;
}

const struct runtime php_runtime = {
	.may_be_file = php_may_be_file,
	.wants_symbol = wants_symbol,
	.detect = detect,
	.advise = advise,
	.file_size = sizeof(struct php_file),
	.omits_frame_pointers = true,
	.unwind = interpreter_unwind,
	.steps = &(const struct interpreter_steps){ php_begin, NULL, php_step, php_find_text },
	.locate = locate,
	.evaluator = EVALUATOR,
	.evaluator_is_loop = true,
	.attach = attach,
	.step = interpreter_step_over_jit,
};

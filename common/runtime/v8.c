// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * V8, as Node builds it: a file that exports its objects' layout, for debuggers, as v8dbg_ symbols.
 * The step (v8_step.h) keeps each JavaScript frame's function, which is named here from the live
 * process, along with those that were inlined into it.
 */
#include "common/runtime/unwind.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/runtime/v8_heap.h"
#include "common/sys/proc.h"

#define read_memory task_memory_read
#include "bpf/abi/v8_step.h"

#define PREFIX "v8dbg_"
#define MAJOR_SYMBOL "_ZN2v88internal7Version6major_E"
#define MAJOR_MIN 10
#define FILE_MAPPINGS_MAX 8
#define SHARED_DATA 8
#define INTERPRETER_DATA_BYTECODE 8

struct v8_file {
	struct runtime_file file;
	struct v8_constants is;
	u64 major_address;
};

struct v8 {
	struct v8_heap heap;
	struct {
		u64 start, end;
	} file_mappings[FILE_MAPPINGS_MAX];
	enum frame_kind kind;
	bool has_named;
};

#define CONSTANT(field, ...)                                      \
	{                                                         \
		offsetof(struct v8_constants, field), __VA_ARGS__ \
	}

/* A symbol ends in its field's type, which changes, so these are prefixes. */
static const struct {
	size_t offset;
	const char *symbol, *older_symbol;
	u32 if_missing; /* as in the versions that lack it; 0 if all have it */
} constants[] = {
	CONSTANT(map_type, "class_Map__instance_type__"),
	CONSTANT(function_shared, "class_JSFunction__shared__"),
	CONSTANT(shared_name, "class_SharedFunctionInfo__name_or_scope_info__"),
	CONSTANT(shared_script, "class_SharedFunctionInfo__script_"),
	CONSTANT(script_source, "class_Script__source__"),
	CONSTANT(script_name, "class_Script__name__"),
	CONSTANT(header_size, "class_InstructionStream__instruction_start__",
		 "class_Code__instruction_start__"),
	CONSTANT(code_size, "class_Code__instruction_size__", NULL, 56),
	CONSTANT(code_deopt, "class_Code__deoptimization_data__", NULL, 8),
	CONSTANT(scope_nr_locals, "scopeinfo_idx_ncontextlocals"),
	CONSTANT(scope_locals, "scopeinfo_idx_first_vars"),
	CONSTANT(deopt_nr_inlined, "DeoptimizationDataInlinedFunctionCountIndex", NULL, 1),
	CONSTANT(deopt_literals, "DeoptimizationDataLiteralArrayIndex", NULL, 2),
	CONSTANT(deopt_shared, "DeoptimizationDataWrappedSharedFunctionInfoIndex",
		 "DeoptimizationDataSharedFunctionInfo", 6),
	CONSTANT(deopt_inlinings, "DeoptimizationDataInliningPositionsIndex", NULL, 7),
	CONSTANT(shared_type, "type_SharedFunctionInfo__"),
	CONSTANT(scope_type, "type_ScopeInfo__"),
	CONSTANT(script_type, "type_Script__"),
	CONSTANT(bytecode_type, "type_BytecodeArray__"),
	CONSTANT(code_type, "type_Code__"),
	CONSTANT(header_type, "type_InstructionStream__", "type_Code__"),
};

/* What the step and the reader take for granted. A build that compresses pointers differs. */
static const struct {
	const char *symbol;
	s32 value;
} assumed[] = {
	{ "TaggedSize", sizeof(u64) },
	{ "SmiShiftSize", 31 },
	{ "off_fp_context", V8_FP_CONTEXT },
	{ "off_fp_function", V8_FP_FUNCTION },
	{ "class_FixedArray__data__", V8_ARRAY_DATA },
	{ "class_SeqOneByteString__chars__", 16 },
	{ "class_String__length__", 12 },
};

static bool wants_symbol(const char *name)
{
	return after_prefix(name, PREFIX) || streq(name, MAJOR_SYMBOL);
}

static u32 read_int(const struct elf *elf, u64 address)
{
	struct buf bytes = {};
	u32 value = 0;

	if (address && elffile_read_address(elf, address, sizeof(value), &bytes) &&
	    bytes.len == sizeof(value))
		memcpy(&value, bytes.data, sizeof(value));
	buf_free(&bytes);
	return value;
}

/* 0 if there is none. A whole name is preferred to one that goes on. */
static u32 constant(const struct elf *elf, const struct dict *symbols, const char *prefix)
{
	const u64 *address, *found = NULL;

	dict_for_each(address, symbols) {
		const char *name = after_prefix(dict_key(address), PREFIX);
		const char *rest = name && prefix ? after_prefix(name, prefix) : NULL;

		if (rest && (!found || !*rest))
			found = address;
	}
	return found ? read_int(elf, *found) : 0;
}

static bool read_constants(struct v8_constants *is, const struct elf *elf,
			   const struct dict *symbols)
{
	for (size_t i = 0; i < ARRAY_SIZE(assumed); i++)
		if ((s32)constant(elf, symbols, assumed[i].symbol) != assumed[i].value)
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		u32 value = constant(elf, symbols, constants[i].symbol)
				    ?: constant(elf, symbols, constants[i].older_symbol)
					       ?: constants[i].if_missing;

		if (!value || value > UINT16_MAX)
			return false;
		memcpy((char *)is + constants[i].offset, &value, sizeof(value));
	}
	/* While it had the instructions, a Code began with their relocations. */
	if (is->header_type == is->code_type)
		is->code_deopt = 16;
	return constant(elf, symbols, "class_SharedFunctionInfo__flags__") ==
	       is->shared_name + offsetof(struct v8_shared, flags);
}

static bool detect(struct runtime_file *file, const struct elf *elf, const struct dict *symbols)
{
	struct v8_file *v8 = (struct v8_file *)file;

	v8->major_address = runtime_symbol(symbols, MAJOR_SYMBOL);
	if (!v8->major_address && !runtime_symbol(symbols, PREFIX "SmiTag"))
		return false;
	v8->is.major = file->version = read_int(elf, v8->major_address);
	if (elf->is_64 && file->version >= MAJOR_MIN && read_constants(&v8->is, elf, symbols))
		file->info.id = RUNTIME_V8;
	file->generates_code = true;
	return true;
}

static char *advise(const struct runtime_file *file, const char *file_name)
{
	return str_format(
		"%s has V8 %u, laid out unlike that of Node 18 to 26: its JavaScript is named only if it runs with --perf-basic-prof --interpreted-frames-native-stack",
		file_name, file->version);
}

static bool writes_perf_map(const struct vm *vm)
{
	struct proc_status status;
	struct stat map;
	char path[64];

	if (!proc_status(vm->key.pid, &status))
		return false;
	snprintf(path, sizeof(path), "/proc/%u/root/tmp/perf-%llu.map", vm->tid,
		 status.inner_pid ?: vm->key.pid);
	return !lstat(path, &map) &&
	       time(NULL) - map.st_mtime <=
		       (time_t)((clock_ns(CLOCK_BOOTTIME) - proc_start_time(vm->key.pid)) /
				NS_PER_SEC) +
			       1;
}

static int attach(struct vm *vm, const struct vm_file *found)
{
	const struct v8_file *file = (const struct v8_file *)found->file;
	size_t nr_mappings = 0;
	struct v8 *v8;
	u32 major = 0;

	if (!vm_can_read(vm, found->bias + file->major_address))
		return VM_UNREADABLE;
	if (!vm_read(vm, &major, sizeof(major), found->bias + file->major_address) ||
	    major != file->is.major) {
		vm->problem =
			"is Node, but its memory is not as its file says: its JavaScript is named only if it runs with --perf-basic-prof";
		return VM_UNREADABLE;
	}
	vm->own = v8 = mem_zalloc(sizeof(*v8));
	v8->heap = (struct v8_heap){ file->is, vm_read_by_context, vm };
	vec_for_each(mapping, found->mappings) {
		if (mapping->module && mapping->module->runtime == found->file &&
		    nr_mappings < FILE_MAPPINGS_MAX) {
			v8->file_mappings[nr_mappings].start = mapping->start;
			v8->file_mappings[nr_mappings++].end = mapping->end;
		}
	}
	vm->info.layout.v8 = (struct v8_layout){ file->is.function_shared, file->is.shared_name,
						 file->is.map_type, file->is.bytecode_type,
						 file->is.code_deopt };
	vm->info.wake_after_ns = VM_WAKE_AFTER_NS;
	vm->remedy =
		"V8's regular expressions and WebAssembly are named only by node --perf-basic-prof";
	return VM_READY;
}

static u64 field_of(void *heap, u64 object, u64 offset)
{
	u64 word;

	return v8_is_object(object) &&
			       task_memory_read(heap, &word, sizeof(word), object - V8_TAG + offset)
		       ? word
		       : 0;
}

/* A function has its bytecode, or baseline code or data for the interpreter, which have that. */
static bool is_other_bytecode(void *heap, const struct v8_layout *layout, u64 shared, u64 word)
{
	u64 data = field_of(heap, shared, SHARED_DATA);

	return word != data &&
	       (u16)field_of(heap, field_of(heap, word, 0), layout->map_type) ==
		       layout->bytecode_type &&
	       word != field_of(heap, data, layout->code_deopt) &&
	       word != field_of(heap, data, INTERPRETER_DATA_BYTECODE);
}

/*
 * By the time that a copy is unwound, another closure may be where the frame's was. The frame's
 * bytecode tells, or for optimized code, its address will.
 */
static enum vm_frame step(struct vm_unwind *vm, struct unwinder *unwinder, struct unwind_rule *rule,
			  void *stack, void *heap)
{
	enum vm_frame kind = v8_step(vm, unwinder, rule, stack, heap);
	u64 word;

	if (vm->words[0] > V8_UNKNOWN_FUNCTION &&
	    task_memory_read(stack, &word, sizeof(word),
			     unwinder->regs[DWARF_FP] + V8_FP_BYTECODE) &&
	    is_other_bytecode(heap, &vm->info.layout.v8, v8_function_address(vm->words[0]), word))
		vm->words[0] = V8_UNKNOWN_FUNCTION;
	return kind;
}

static bool is_in_file(const struct v8 *v8, u64 address)
{
	for (size_t i = 0; i < FILE_MAPPINGS_MAX; i++)
		if (address >= v8->file_mappings[i].start && address < v8->file_mappings[i].end)
			return true;
	return false;
}

/* By what they are, since one that has moved is read twice. */
static bool is_same_function(const struct v8_function *a, const struct v8_function *b)
{
	return a->name == b->name && a->file == b->file && a->line == b->line;
}

static void add_function(struct vm_frames *frames, const struct v8_function *function)
{
	vm_add_frame(frames, *function->name ? function->name : "(anonymous)",
		     function->file && *function->file ? function->file : NULL, function->line);
}

static void add_site(struct vm *vm, struct vm_frames *frames, const struct v8_site *site)
{
	for (u32 i = 0; i < site->len; i++)
		add_function(frames, site->functions[i]);
	if (site->lacks_positions)
		vm_note(vm,
			"ran JavaScript in which V8 does not record where functions were inlined, so some of their time is their callers': --no-maglev-inlining avoids that");
}

/* The frame's own function, and what it had inlined where it made the call that was interrupted. */
static void add_caller(struct vm *vm, struct vm_frames *frames, const struct v8_function *function)
{
	u64 address = frames->words[1] & ~V8_INTERRUPTED;
	struct v8 *v8 = vm->own;
	struct v8_site site;

	if (address && !is_in_file(v8, address) && v8_site_at(&v8->heap, address - 1, &site) &&
	    is_same_function(site.functions[0], function))
		add_site(vm, frames, &site);
	else
		add_function(frames, function);
}

/* Until one function has been read, it is the layout that is in doubt. */
static bool add_unknown(struct vm *vm, struct vm_frames *frames)
{
	const struct v8 *v8 = vm->own;

	if (!v8->has_named) {
		vm->state = VM_UNREADABLE;
		vm->problem =
			"is Node, but no function was where its file says, or it had exited: node --perf-basic-prof would name its compiled JavaScript";
		return false;
	}
	vm_note(vm,
		"has frames named [unknown js]: their functions had moved, or the process had exited, before they were read");
	return vm_add_frame(frames, "[unknown js]", NULL, 0);
}

static bool name(struct vm *vm, struct vm_frames *frames)
{
	struct v8 *v8 = vm->own;
	const struct v8_function *function;
	u64 id = frames->words[0];
	struct v8_site site = {};

	frames->kind = v8->kind;
	v8_heap_trim(&v8->heap);
	function = v8_function_with_id(&v8->heap, id);
	if (!frames->in_file)
		v8_site_at(&v8->heap, frames->address, &site);
	if (!function && !site.len)
		return id && add_unknown(vm, frames);
	/* Scripts that were written for a perf map look for its kind. By now Node has made it. */
	if (!v8->has_named)
		frames->kind = v8->kind = writes_perf_map(vm) ? FRAME_JIT : FRAME_JAVASCRIPT;
	v8->has_named = true;
	vm->state = VM_READY;
	if (site.len && (!function || is_same_function(function, site.functions[0]))) {
		add_site(vm, frames, &site);
		return true;
	}
	/* Some builtins, as for promises, have only a native name. */
	if (!*function->name && !function->file)
		return false;
	if (site.len && frames->words[1] & V8_INTERRUPTED) {
		/* The code has not built its frame yet, or has left it. */
		add_caller(vm, frames, function);
		add_site(vm, frames, &site);
	} else if (frames->in_file) {
		add_caller(vm, frames, function);
	} else {
		add_function(frames, function);
	}
	return true;
}

static void detach(struct vm *vm)
{
	v8_heap_free(&((struct v8 *)vm->own)->heap);
	free(vm->own);
}

const struct runtime v8_runtime = {
	.may_be_file = v8_may_be_file,
	.wants_symbol = wants_symbol,
	.detect = detect,
	.advise = advise,
	.file_size = sizeof(struct v8_file),
	.evaluator = "_ZN2v88internal9Execution",
	.attach = attach,
	.step = step,
	.name = name,
	.detach = detach,
};

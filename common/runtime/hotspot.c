// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * HotSpot, the JVM of OpenJDK. It describes its own structs, so no table here goes by version.
 * Attaching reads those, finds the code heaps and the interpreter, and checks that the step
 * (hotspot_step.h) finds two known pieces of code in them.
 */
#include "common/runtime/hotspot.h"

#define read_memory task_memory_read
#include "bpf/abi/hotspot_step.h"

#define MAJOR_MIN 8
#define MAJOR_MAX 25
#define INTERPRETER_SIZE_MAX (4 << 20)
#define CODELETS_MAX 1024
#define FLAGS_MAX 4096
#define METHOD_ENTRY "method entry point"
/* push rax; push rbp; mov rbp, rsp */
#define ENTER "\x50\x55\x48\x8b\xec"

#define FALLBACK \
	"so its Java frames have no names and some are missing; -XX:+PreserveFramePointer and jcmd PID Compiler.perfmap would supply them"

struct hotspot_file {
	struct runtime_file file;
	u64 symbols[HOTSPOT_SYMBOLS];
};

static const char *const symbol_names[HOTSPOT_SYMBOLS] = {
	[HOTSPOT_FIELDS] = "gHotSpotVMStructs",
	[HOTSPOT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[HOTSPOT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[HOTSPOT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[HOTSPOT_FIELD_DECLARATION] = "gHotSpotVMStructEntryTypeStringOffset",
	[HOTSPOT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[HOTSPOT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[HOTSPOT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[HOTSPOT_TYPES] = "gHotSpotVMTypes",
	[HOTSPOT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[HOTSPOT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[HOTSPOT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

/* Every JVM that runs OpenJDK's classes has the second. */
static bool wants_symbol(const char *name)
{
	return after_prefix(name, "gHotSpotVM") || streq(name, "JVM_CurrentTimeMillis");
}

static bool detect(struct runtime_file *file, const struct elf *elf, const struct dict *symbols)
{
	u64 *addresses = ((struct hotspot_file *)file)->symbols;
	bool has_all = elf->is_64 && elf->header.e_machine == EM_X86_64;

	for (int i = 0; i < HOTSPOT_SYMBOLS; i++)
		has_all &= !!(addresses[i] = runtime_symbol(symbols, symbol_names[i]));
	if (has_all)
		file->info.id = RUNTIME_HOTSPOT;
	return has_all || runtime_symbol(symbols, "JVM_CurrentTimeMillis");
}

static char *advise(const struct runtime_file *file, const char *file_name)
{
	return str_format("%s is a JVM other than HotSpot on x86-64, " FALLBACK, file_name);
}

/* The state of one attempt to attach. */
struct attempt {
	struct task_memory memory;
	struct hotspot_structs structs;
	struct vm_unwind vm;
	struct hotspot names;
};

static u64 need(struct attempt *attempt, const char *names)
{
	return hotspot_need(&attempt->structs, names);
}

/* `object` is 0 for a static field. */
static u64 read_field(struct attempt *attempt, u64 object, const char *names, u32 size)
{
	return hotspot_read(&attempt->vm, &attempt->memory, size, object + need(attempt, names));
}

static bool text_starts(struct attempt *attempt, u64 address, const char *prefix)
{
	char text[32];

	return task_memory_read(&attempt->memory, text, strlen(prefix), address) &&
	       !memcmp(text, prefix, strlen(prefix));
}

/* Up to 8, the VM had numbers of its own, and 8's was 25. */
static u32 major_version(struct attempt *attempt)
{
	u32 major = read_field(attempt, 0, "Abstract_VM_Version::_vm_major_version", 4);

	if (!hotspot_has(&attempt->structs, "CodeCache::_heap") || !major)
		return major;
	return major == 25 ? 8 : 7;
}

static void find_step_fields(struct attempt *attempt, struct hotspot_layout *layout)
{
	/* From 9, a frame also holds its class's mirror. */
	layout->frame_bcp = attempt->names.major == 8 ? 56 : 64;
	layout->block_size = need(attempt, "HeapBlock");
	layout->nmethod_size = need(attempt, "nmethod");
	layout->block_used = need(attempt, "HeapBlock::Header::_used");
	layout->blob_name = need(attempt, "CodeBlob::_name");
	layout->blob_size = need(attempt, "CodeBlob::_size");
	layout->blob_header_size = need(attempt, "CodeBlob::_header_size");
	layout->blob_frame_size = need(attempt, "CodeBlob::_frame_size");
	layout->nmethod_compile_id = need(attempt, "nmethod::_compile_id");
	layout->nmethod_stubs = need(attempt, "nmethod::_stub_offset");
	layout->nmethod_orig_pc = need(attempt, "nmethod::_orig_pc_offset");
	layout->method_const = need(attempt, "Method::_constMethod");
	layout->const_pool = need(attempt, "ConstMethod::_constants");
	layout->const_name = need(attempt, "ConstMethod::_name_index");
	layout->pool_holder = need(attempt, "ConstantPool::_pool_holder");
	layout->class_name = need(attempt, "Klass::_name");
	layout->symbol_hash = hotspot_has(&attempt->structs, "Symbol::_identity_hash")
				      ? need(attempt, "Symbol::_identity_hash")
				      : need(attempt, "Symbol::_hash_and_refcount") + 2;
}

static void find_name_fields(struct attempt *attempt, struct hotspot *names)
{
	const struct hotspot_structs *structs = &attempt->structs;

	names->const_size = need(attempt, "ConstMethod");
	names->pool_size = need(attempt, "ConstantPool");
	names->pc_size = need(attempt, "PcDesc");
	names->const_flags = need(attempt, "ConstMethod::_flags|ConstMethod::_flags._flags");
	names->const_code_size = need(attempt, "ConstMethod::_code_size");
	names->pool_length = need(attempt, "ConstantPool::_length");
	names->symbol_length = need(attempt, "Symbol::_length");
	names->symbol_body = need(attempt, "Symbol::_body");
	names->nmethod_method = need(attempt, "nmethod::_method|CompiledMethod::_method");
	names->pc_offset = need(attempt, "PcDesc::_pc_offset");
	names->pc_scope = need(attempt, "PcDesc::_scope_decode_offset");
	names->pool_source = hotspot_optional(structs, "ConstantPool::_source_file_name_index");
	names->class_source = hotspot_optional(structs, "InstanceKlass::_source_file_name_index");
	names->code = hotspot_optional(structs, "CodeBlob::_code_begin|CodeBlob::_code_offset");
	names->data = hotspot_optional(structs, "CodeBlob::_data_offset");
	names->immutable_data = hotspot_optional(structs, "nmethod::_immutable_data");
	names->mutable_data = hotspot_optional(structs, "CodeBlob::_mutable_data");
	names->relocation_size = hotspot_optional(structs, "CodeBlob::_relocation_size");
	names->pcs = hotspot_optional(structs, "nmethod::_scopes_pcs_offset");
	names->pcs_end = hotspot_optional(
		structs, "nmethod::_dependencies_offset|nmethod::_scopes_data_offset");
	names->scopes = hotspot_optional(
		structs, "CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset");
	names->metadata = hotspot_optional(structs, "nmethod::_metadata_offset");
}

static bool add_heap(struct attempt *attempt, u64 heap, u32 index)
{
	struct vm_info *info = &attempt->vm.info;
	u64 memory = heap + need(attempt, "CodeHeap::_memory");
	u64 start = read_field(attempt, memory, "VirtualSpace::_low_boundary", 8);
	u64 end = read_field(attempt, memory, "VirtualSpace::_high_boundary", 8);
	u64 map = heap + need(attempt, "CodeHeap::_segmap");

	info->layout.hotspot.heaps[index] =
		(struct hotspot_heap){ start, end - start,
				       read_field(attempt, map, "VirtualSpace::_low_boundary", 8) };
	info->layout.hotspot.segment_shift =
		read_field(attempt, heap, "CodeHeap::_log2_segment_size", 4);
	info->code_start = index ? MIN(info->code_start, start) : start;
	info->code_end = MAX(info->code_end, end);
	return start && start < end;
}

static bool find_heaps(struct attempt *attempt)
{
	u64 heaps = read_field(attempt, 0, "CodeCache::_heaps|CodeCache::_heap", 8), data, count;
	bool found = true;

	if (attempt->names.major == 8)
		return add_heap(attempt, heaps, 0);
	count = read_field(attempt, heaps, "GrowableArrayBase::_len|GenericGrowableArray::_len", 4);
	data = read_field(attempt, heaps, "GrowableArray<int>::_data", 8);
	for (u32 i = 0; i < MIN(count, HOTSPOT_HEAPS_MAX); i++)
		found &= add_heap(attempt,
				  hotspot_word(&attempt->vm, &attempt->memory, data + 8ULL * i), i);
	return found && count && count <= HOTSPOT_HEAPS_MAX;
}

/* An entry that builds no frame is all prologue. False if there are too many. */
static bool add_prologue(struct attempt *attempt, u32 *count, u32 start, u32 size)
{
	struct hotspot_layout *layout = &attempt->vm.info.layout.hotspot;
	struct hotspot_range *last = *count ? &layout->prologues[*count - 1] : NULL;
	char *code = mem_zalloc(size);
	const char *enter;

	task_memory_read(&attempt->memory, code, size, layout->interpreter + start);
	enter = memmem(code, size, ENTER, strlen(ENTER));
	if (enter)
		size = enter - code + strlen(ENTER);
	free(code);
	if (last && last->start + last->size == start)
		last->size += size;
	else if (*count < HOTSPOT_PROLOGUES_MAX)
		layout->prologues[(*count)++] = (struct hotspot_range){ start, size };
	else
		return false;
	return true;
}

/* False until the JVM has generated all of it, and from 10 has given back the room left over. */
static bool find_interpreter(struct attempt *attempt)
{
	struct hotspot_layout *layout = &attempt->vm.info.layout.hotspot;
	u64 queue = read_field(attempt, 0, "AbstractInterpreter::_code", 8);
	u64 used = read_field(attempt, queue, "StubQueue::_queue_end", 4), at = 0;
	u32 count = 0;

	layout->interpreter = read_field(attempt, queue, "StubQueue::_stub_buffer", 8);
	layout->interpreter_size = read_field(attempt, queue, "StubQueue::_buffer_limit", 4);
	if (used > layout->interpreter_size || layout->interpreter_size > INTERPRETER_SIZE_MAX ||
	    (attempt->names.major >= 10 && layout->interpreter_size - used > STACK_PAGE_SIZE))
		return false;
	for (int i = 0; i < CODELETS_MAX && at < used; i++) {
		u64 codelet = layout->interpreter + at;
		u64 size = read_field(attempt, codelet, "InterpreterCodelet::_size", 4);
		u64 text = read_field(attempt, codelet, "InterpreterCodelet::_description", 8);

		if (!size || size > used - at ||
		    (text_starts(attempt, text, METHOD_ENTRY) &&
		     !add_prologue(attempt, &count, at, size)))
			return false;
		/* The bytecodes follow the entries. */
		if (count && text_starts(attempt, text, "iconst_0"))
			return true;
		at += size;
	}
	return false;
}

static bool has_blob(struct attempt *attempt, u64 address, const char *name)
{
	return hotspot_find_blob(&attempt->vm, &attempt->memory, address) &&
	       text_starts(
		       attempt,
		       read_field(attempt, attempt->vm.scratch.hotspot.blob, "CodeBlob::_name", 8),
		       name);
}

static bool flag_is_set(struct attempt *attempt, const char *name)
{
	u64 flag = read_field(attempt, 0, "JVMFlag::flags|Flag::flags", 8);
	u64 count = read_field(attempt, 0, "JVMFlag::numFlags|Flag::numFlags", 8);
	u64 size = need(attempt, "JVMFlag|Flag"),
	    name_at = need(attempt, "JVMFlag::_name|Flag::_name");

	for (u64 i = 0; i < MIN(count, FLAGS_MAX); i++, flag += size)
		if (text_starts(attempt,
				hotspot_word(&attempt->vm, &attempt->memory, flag + name_at), name))
			return hotspot_read(
				&attempt->vm, &attempt->memory, 1,
				read_field(attempt, flag, "JVMFlag::_addr|Flag::_addr", 8));
	return false;
}

/* A JVM that is starting looks like a damaged one, so most failures are worth another try. */
static enum vm_state try_attach(struct attempt *attempt, struct vm *vm, const u64 *symbols)
{
	struct hotspot_layout *layout = &attempt->vm.info.layout.hotspot;

	if (!vm_can_read(vm, symbols[HOTSPOT_FIELDS]))
		return VM_UNREADABLE;
	vm->problem =
		"is a JVM that could not be read, or is not laid out as HotSpot is, " FALLBACK;
	if (!hotspot_structs_read(&attempt->structs, &attempt->memory, symbols))
		return VM_STARTING;
	attempt->names.major = major_version(attempt);
	if (!attempt->names.major)
		return VM_STARTING;
	if (attempt->names.major < MAJOR_MIN || attempt->names.major > MAJOR_MAX) {
		vm->problem = "is not one of Java 8 to 25, " FALLBACK;
		return VM_UNREADABLE;
	}
	find_step_fields(attempt, layout);
	find_name_fields(attempt, &attempt->names);
	layout->call_stub_return =
		read_field(attempt, 0, "StubRoutines::_call_stub_return_address", 8);
	if (!find_heaps(attempt) || !find_interpreter(attempt) ||
	    !has_blob(attempt, layout->interpreter, "Interpreter") ||
	    !has_blob(attempt, layout->call_stub_return, "Stub"))
		return attempt->structs.lacks_one ? VM_UNREADABLE : VM_STARTING;
	return attempt->structs.lacks_one ? VM_UNREADABLE : VM_READY;
}

static int attach(struct vm *vm, const struct vm_file *file)
{
	struct attempt attempt = { .memory.tid = vm->tid, .vm.info = vm->info };
	u64 symbols[HOTSPOT_SYMBOLS];
	enum vm_state state;

	for (int i = 0; i < HOTSPOT_SYMBOLS; i++)
		symbols[i] = ((const struct hotspot_file *)file->file)->symbols[i] + file->bias;
	state = try_attach(&attempt, vm, symbols);
	if (state == VM_READY) {
		vm->info = attempt.vm.info;
		vm->info.wake_after_ns = VM_WAKE_AFTER_NS;
		attempt.names.vm = vm;
		attempt.names.layout = &vm->info.layout.hotspot;
		attempt.names.step.info = vm->info;
		attempt.names.polls_in_loops = flag_is_set(&attempt, "UseCountedLoopSafepoints");
		vm->own = mem_dup(&attempt.names, sizeof(attempt.names));
	}
	dict_free(&attempt.structs.entries);
	dict_free(&attempt.memory.pages);
	return state;
}

static enum vm_frame step(struct vm_unwind *vm, struct unwinder *unwinder, struct unwind_rule *rule,
			  void *stack, void *heap)
{
	return hotspot_step(vm, unwinder, rule, stack, heap);
}

const struct runtime hotspot_runtime = {
	.may_be_file = hotspot_may_be_file,
	.wants_symbol = wants_symbol,
	.detect = detect,
	.advise = advise,
	.file_size = sizeof(struct hotspot_file),
	.omits_frame_pointers = true,
	.attach = attach,
	.step = step,
	.name = hotspot_name,
	.detach = hotspot_detach,
};

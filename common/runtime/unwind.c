// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/runtime/unwind.h"

#include <sys/uio.h>

#define REMOTE_PAGES_MAX 4096

void task_memory_add(struct task_memory *memory, u64 address, const u8 page[STACK_PAGE_SIZE])
{
	memcpy(dict_put(&memory->pages, &address, sizeof(address), STACK_PAGE_SIZE), page,
	       STACK_PAGE_SIZE);
}

static const u8 *page_at(struct task_memory *memory, u64 address)
{
	const u8 *known = dict_get(&memory->pages, &address, sizeof(address));
	u8 page[STACK_PAGE_SIZE];
	struct iovec local = { page, sizeof(page) }, remote = { (void *)address, sizeof(page) };

	if (known || !memory->tid || dict_len(&memory->pages) >= REMOTE_PAGES_MAX ||
	    process_vm_readv((pid_t)memory->tid, &local, 1, &remote, 1, 0) != sizeof(page))
		return known;
	task_memory_add(memory, address, page);
	return dict_get(&memory->pages, &address, sizeof(address));
}

bool task_memory_read(void *memory, void *to, u32 size, u64 address)
{
	while (size) {
		u64 within = address % STACK_PAGE_SIZE, part = MIN(size, STACK_PAGE_SIZE - within);
		const u8 *page = page_at(memory, address - within);

		if (!page)
			return false;
		to = mempcpy(to, page + within, part);
		address += part;
		size -= part;
	}
	return true;
}

#define read_memory task_memory_read
#include "bpf/abi/unwind_step.h"

static int compare_to_mapping(const void *key, const void *item)
{
	const struct code_mapping *mapping = item;
	u64 address = *(const u64 *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

static const struct code_mapping *mapping_at(const mapping_vec *mappings, u64 address)
{
	return mappings->len ? bsearch(&address, mappings->at, mappings->len, sizeof(*mappings->at),
				       compare_to_mapping)
			     : NULL;
}

/* Stacks are at the top of the address space that a process has unless it asks for more. */
u64 unwind_address_mask(void)
{
	return ~0ULL >> __builtin_clzll((u64)__builtin_frame_address(0));
}

static struct vm *vm_of(const struct unwind *unwind)
{
	return unwind->vms ? vms_find(unwind->vms, unwind->process) : NULL;
}

static struct location *locate_generated(struct unwind *unwind, u64 address)
{
	struct process_id process = { unwind->process.pid, unwind->process.started };
	struct location *location =
		processes_locate(unwind->processes, unwind->symbolizer, process, address);
	const struct vm *vm = vm_of(unwind);

	if (vm) {
		location->generated->runtime_remedy = vm_remedy(vm);
		location->generated->is_unread = vm->unread && !vm->runtime;
	}
	return location;
}

void unwind_add_frame(struct unwind *unwind, struct module *module, u64 offset, u64 sp,
		      const u64 *words)
{
	struct vm *vm = words ? vm_of(unwind) : NULL;
	struct location *location = NULL;

	/* An interpreter's own frames stand for the code that it has compiled. */
	if (vm && vm->info.id && vm->runtime->unwind)
		location = symbolizer_label(unwind->symbolizer, "[jit]");
	else if (words)
		location = vm_locate(vm, unwind->symbolizer, offset, words, module);
	if (!location && module)
		location = symbolizer_native(unwind->symbolizer, module, offset);
	else if (!location)
		location = locate_generated(unwind, offset);
	unwind->nr_kept += words != NULL;
	unwind->has_other_code |= !words && !module;
	vec_push(&unwind->native, (struct unwound_location){ location, sp });
}

static bool has_frameless_code(const struct unwind *unwind, struct vm *vm)
{
	for (size_t i = 0; i < unwind->native.len; i++) {
		const struct frame *frame = &unwind->native.at[i].location->frame;

		/* A caller's address is just before its return address. */
		if (frame->kind == FRAME_JIT && vm_is_frameless(vm, frame->offset + (i > 0)))
			return true;
	}
	return false;
}

bool unwind_may_skip_frames(const struct unwind *unwind)
{
	struct vm *vm;

	if (!unwind->has_other_code)
		return false;
	vm = vm_of(unwind);
	if (vm && vm->runtime && vm->runtime->omits_frame_pointers)
		return true;
	if (vm && vm->unread && vm->unread->has_frameless_code && has_frameless_code(unwind, vm))
		return true;
	vec_for_each(each, &unwind->native) {
		const struct location *location = each->location;

		if (location->frame.kind == FRAME_NATIVE && location->module->runtime &&
		    location->module->runtime->runtime->omits_frame_pointers)
			return true;
	}
	return false;
}

static bool look_up_evaluator(const struct location *location)
{
	const struct runtime_file *file =
		location->frame.kind == FRAME_NATIVE ? location->module->runtime : NULL;
	const char *const own[] = { file ? file->runtime->evaluator : NULL, NULL };
	const char *const *starts = file && file->evaluators ? file->evaluators : own;
	const struct code_range *function;
	const char *name;

	if (!*starts)
		return false;
	function = unwind_table_function(&location->module->table, location->frame.offset);
	if (function && function->start == file->evaluator)
		return true;
	/* By its name too, as the compiler may have moved a part of it. */
	name = module_symbol(location->module, location->frame.offset);
	for (; name && *starts; starts++)
		if (after_prefix(name, *starts))
			return true;
	return false;
}

bool unwind_is_evaluator(struct location *location)
{
	if (!location->knows_evaluator)
		location->is_evaluator = look_up_evaluator(location);
	location->knows_evaluator = true;
	return location->is_evaluator;
}

static bool is_unread(const struct runtime_file *file, const struct vm *vm)
{
	return !file->info.id ||
	       (!file->runtime->unwind && file->runtime->step && (!vm || vm->state != VM_READY));
}

bool unwind_met_unread_runtime(const struct unwind *unwind)
{
	const struct vm *vm = vm_of(unwind);
	bool met = false;

	if (unwind->has_other_code && vm && vm->unread) {
		vm->unread->has_run = true;
		met = vm->unread->skips_frames;
	}
	vec_for_each(each, &unwind->native) {
		struct location *location = each->location;
		struct runtime_file *file =
			location->frame.kind == FRAME_NATIVE ? location->module->runtime : NULL;

		if (file && is_unread(file, vm) && unwind_is_evaluator(location))
			met = file->has_run = true;
	}
	return met;
}

/* The state of one call of unwind_native(). */
struct walk {
	struct unwinder unwinder;
	struct unwind_rule rule;
	struct vm_unwind vm;
	struct task_memory heap;
	u32 considered; /* as in vm_info, but for this stack */
};

static enum vm_frame offer_to_vm(struct unwind *unwind, struct walk *walk,
				 const struct module *module)
{
	enum runtime_id id = module ? runtime_with_step(module) : RUNTIME_NONE;
	const struct runtime *runtime;

	if (!unwind->vms || unwind->by_fp || (module && !id))
		return VM_FRAME_OTHER;
	if (!(walk->considered >> id & 1)) {
		const struct vm *vm = vms_attach(unwind->vms, &unwind->symbolizer->modules,
						 unwind->process, unwind->mappings, id);

		walk->vm.info = vm->info;
		walk->considered = vm->info.considered;
		walk->heap.tid = vm->has_gone ? 0 : vm->tid;
	}
	if (id && id != walk->vm.info.id)
		return VM_FRAME_OTHER;
	runtime = runtimes[walk->vm.info.id];
	vm_begin_step(&walk->vm, id);
	if (!runtime->step)
		return VM_FRAME_OTHER;
	return runtime->step(&walk->vm, &walk->unwinder, &walk->rule, unwind->memory, &walk->heap);
}

static bool may_be_protected_code(const struct unwind *unwind, const struct walk *walk)
{
	const struct vm *vm = vm_of(unwind);

	return walk->rule.kind != RULE_NONE && walk->unwinder.regs[DWARF_PC] && vm &&
	       vm->info.protects_code;
}

static enum stack_end unwind_frame(struct unwind *unwind, struct walk *walk)
{
	struct unwinder *unwinder = &walk->unwinder;
	const struct code_mapping *mapping;
	struct module *module;
	enum vm_frame kind;
	u64 offset, sp;

	if (unwinder_at_trampoline(unwinder, &unwind->uretprobes))
		unwinder_leave_trampoline(unwinder, &unwind->uretprobes);
	offset = unwinder_address(unwinder);
	mapping = mapping_at(unwind->mappings, offset);
	if (!mapping && !may_be_protected_code(unwind, walk))
		return address_end(&walk->rule, unwind->native.len);
	if (unwind->native.len == unwind->depth)
		return END_DEPTH;
	module = mapping ? mapping->module : NULL;
	walk->rule = (struct unwind_rule){ .kind = RULE_NONE };
	if (module)
		modules_load(&unwind->symbolizer->modules, module);
	if (module && module->state == MODULE_NOT_ELF)
		module = NULL;
	if (module) {
		offset += mapping->offset - mapping->start;
		if (!unwind->by_fp)
			walk->rule = *unwind_table_rule(&module->table, offset);
		offset += frame_adjustment(unwinder, &walk->rule);
	}
	sp = unwinder->regs[DWARF_SP];
	kind = offer_to_vm(unwind, walk, module);
	unwind_add_frame(unwind, module, offset, sp,
			 kind == VM_FRAME_OTHER ? NULL : walk->vm.words);
	if (module && module->state == MODULE_SPECIAL)
		return END_NO_TABLE;
	return kind == VM_FRAME_LEFT ? walk->vm.end
				     : unwind_step(unwinder, &walk->rule, unwind->memory);
}

enum stack_end unwind_native(struct unwind *unwind, const u64 regs[DWARF_REGS])
{
	struct walk walk = { .unwinder = { .known = ALL_REGS,
					   .address_mask = unwind_address_mask(),
					   .interrupted = true } };
	enum stack_end end = END_NOT_YET;

	memcpy(walk.unwinder.regs, regs, sizeof(walk.unwinder.regs));
	while (end == END_NOT_YET)
		end = unwind_frame(unwind, &walk);
	dict_free(&walk.heap.pages);
	return end == END_UNREADABLE && !unwind->memory->tid ? END_NOT_COPIED : end;
}

void unwind_interpreter(struct unwind *unwind, u64 thread_pointer)
{
	struct runtime_info info = {};

	vec_for_each(mapping, unwind->mappings) {
		const struct runtime_file *file = mapping->module ? mapping->module->runtime : NULL;

		if (file && file->info.id && file->runtime->unwind) {
			info = file->info;
			info.address += mapping->start - mapping->offset;
		}
	}
	if (info.id)
		runtimes[info.id]->unwind(unwind, &info, thread_pointer);
}

bool unwind_is_full(const struct unwind *unwind)
{
	return unwind->native.len + unwind->nr_kept + unwind->interpreted.len >=
	       (size_t)FRAMES_PER_DEPTH * unwind->depth;
}

/* Whether the run of interpreted frames with this anchor was called from native frame `index`. */
static bool runs_in(const unwound_vec *native, size_t index, u64 anchor)
{
	if (anchor == ANCHOR_LEAF)
		return true;
	if (anchor <= ANCHOR_UNKNOWN)
		return unwind_is_evaluator(native->at[index].location);
	return index + 1 < native->len && anchor >= native->at[index].sp &&
	       anchor < native->at[index + 1].sp;
}

static size_t end_of_run(const unwound_vec *interpreted, size_t first)
{
	while (first + 1 < interpreted->len && !interpreted->at[first].sp)
		first++;
	return first + 1;
}

static void add_locations(const unwound_vec *interpreted, size_t first, size_t end,
			  location_vec *out)
{
	for (size_t i = first; i < end; i++)
		if (interpreted->at[i].location)
			vec_push(out, interpreted->at[i].location);
}

void unwind_interleave(const unwound_vec *native, const unwound_vec *interpreted, location_vec *out)
{
	size_t base = out->len, next = 0;

	for (size_t i = 0; i < native->len; i++) {
		while (next < interpreted->len) {
			size_t end = end_of_run(interpreted, next);
			u64 anchor = interpreted->at[end - 1].sp;

			if (!runs_in(native, i, anchor))
				break;
			add_locations(interpreted, next, end, out);
			next = end;
			if (anchor <= ANCHOR_UNKNOWN)
				break;
		}
		vec_push(out, native->at[i].location);
	}
	/* What is left was called from beyond the truncation. */
	add_locations(interpreted, next, interpreted->len, out);
	for (size_t last = out->len; base + 1 < last; base++, last--) {
		struct location *swapped = out->at[base];

		out->at[base] = out->at[last - 1];
		out->at[last - 1] = swapped;
	}
}

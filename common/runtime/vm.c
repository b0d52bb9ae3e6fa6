// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/runtime/vm.h"

#include <errno.h>
#include <sys/uio.h>

#include "common/base/clock.h"
#include "common/runtime/code_path.h"
#include "common/sys/proc.h"

/* Until a VM is ready, its stacks are copies. */
#define STARTING_NS_MAX (5 * NS_PER_SEC)
/* Past this, a VM's locations are read again. */
#define LOCATIONS_MAX (256 << 10)
/* How far from an address the rest of its function is looked for. */
#define FUNCTION_REACH (64 << 10)

struct problem {
	u64 first_pid, count;
};

bool vm_read(const struct vm *vm, void *to, size_t size, u64 address)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return !vm->has_gone &&
	       process_vm_readv((pid_t)vm->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool vm_read_by_context(const void *vm, void *to, size_t size, u64 address)
{
	return vm_read(vm, to, size, address);
}

bool vm_can_read(struct vm *vm, u64 address)
{
	char byte;

	errno = ESRCH;
	if (vm_read(vm, &byte, 1, address) || errno == EFAULT)
		return true;
	vm->problem =
		errno == ESRCH
			? "exited before its runtime's functions could be named"
			: "has a runtime whose functions are named from its memory: that takes CAP_SYS_PTRACE";
	return false;
}

struct vm *vms_find(struct vms *vms, struct vm_key key)
{
	return dict_get(&vms->by_key, &key, sizeof(key));
}

static struct vm *add_vm(struct vms *vms, struct vm_key key)
{
	struct vm *vm;

	dict_for_each(vm, &vms->by_key)
		vm->has_gone |= vm->key.pid == key.pid &&
				(vm->key.started != key.started ? vm->key.started < key.started
								: vm->key.execs < key.execs);
	vm = dict_put(&vms->by_key, &key, sizeof(key), sizeof(*vm));
	*vm = (struct vm){ key, .state = VM_UNREADABLE, .tid = proc_live_thread(key.pid) };
	return vm;
}

static enum runtime_id vm_in(struct modules *modules, struct module *module)
{
	if (module && module->state == MODULE_OPEN && runtimes_may_have_file(module->path))
		modules_load(modules, module);
	return module && module->runtime && module->runtime->runtime->attach
		       ? module->runtime->info.id
		       : RUNTIME_NONE;
}

/* A mapping can begin before its segment, in the same page. */
static u64 bias_of(const struct code_mapping *mapping)
{
	vec_for_each(segment, &mapping->module->segments)
		if (segment->p_flags & PF_X &&
		    mapping->offset < segment->p_offset + segment->p_filesz)
			return mapping->start - mapping->offset + segment->p_offset -
			       segment->p_vaddr;
	return 0;
}

/* The largest mapping of a VM's file, as Node maps a part of its own a second time. */
static const struct code_mapping *find_file(struct vm *vm, struct modules *modules,
					    const mapping_vec *mappings)
{
	const struct code_mapping *best = NULL;

	vec_for_each(mapping, mappings) {
		enum runtime_id id = vm_in(modules, mapping->module);

		vm->info.considered |= 1U << id;
		if (id && (!vm->runtime || vm->runtime == runtimes[id]) &&
		    (!best || mapping->end - mapping->start > best->end - best->start))
			best = mapping;
	}
	return best;
}

static struct runtime_file *find_unread(const mapping_vec *mappings)
{
	vec_for_each(mapping, mappings) {
		struct runtime_file *file = mapping->module ? mapping->module->runtime : NULL;

		if (file && !file->info.id && file->generates_code)
			return file;
	}
	return NULL;
}

void vm_note(struct vm *vm, const char *text)
{
	vec_for_each(note, &vm->notes)
		if (*note == text)
			return;
	vec_push(&vm->notes, text);
}

/* Only at the last, as naming a frame can change the state. */
static void collect_notes(struct vms *vms, struct vm *vm)
{
	if (vm->state == VM_UNREADABLE && vm->problem)
		vm_note(vm, vm->problem);
	vec_for_each(note, &vm->notes) {
		struct problem *problem =
			dict_put(&vms->problems, *note, strlen(*note), sizeof(*problem));

		if (!problem->count++)
			problem->first_pid = vm->key.pid;
	}
}

const char *vm_remedy(const struct vm *vm)
{
	if (vm->runtime)
		return vm->state == VM_UNREADABLE && vm->problem ? "" : vm->remedy;
	return vm->unread ? vm->unread->remedy ?: "" : NULL;
}

static void attach(struct vm *vm, const struct code_mapping *mapping, const mapping_vec *mappings)
{
	struct vm_file file = { mapping->module->runtime, bias_of(mapping), mappings };

	vm->runtime = file.file->runtime;
	vm->met_at = vm->met_at ?: monotonic_ns();
	vm->state = vm->runtime->attach(vm, &file);
	if (vm->state == VM_STARTING && monotonic_ns() - vm->met_at > STARTING_NS_MAX)
		vm->state = VM_UNREADABLE;
	if (vm->state == VM_READY)
		vm->info.id = file.file->info.id;
	else
		vm->info = (struct vm_info){ .considered = vm->info.considered };
}

struct vm *vms_attach(struct vms *vms, struct modules *modules, struct vm_key key,
		      const mapping_vec *mappings, enum runtime_id id)
{
	struct vm *vm = vms_find(vms, key) ?: add_vm(vms, key);
	const struct code_mapping *mapping;

	if (vm->state != VM_STARTING && vm->info.considered >> id & 1)
		return vm;
	vm->info.considered |= 1U << RUNTIME_NONE | 1U << id;
	mapping = find_file(vm, modules, mappings);
	vm->unread = find_unread(mappings);
	if (mapping && (!vm->runtime || vm->state == VM_STARTING))
		attach(vm, mapping, mappings);
	if (vms->publish)
		vms->publish(vms->context, &key, vm->state == VM_STARTING ? NULL : &vm->info);
	return vm;
}

bool vm_add_frame(struct vm_frames *frames, const char *name, const char *file, u32 line)
{
	struct dict *strings = &frames->symbolizer->strings;

	if (frames->len == VM_FRAMES_MAX)
		return false;
	frames->at[frames->len++] = (struct frame){
		.name = dict_intern(strings, name),
		.kind = frames->kind,
		.file = file ? dict_intern(strings, file) : NULL,
		.line = line,
	};
	return true;
}

struct location *vm_locate(struct vm *vm, struct symbolizer *symbolizer, u64 address,
			   const u64 words[VM_WORDS], bool in_file)
{
	const u64 key[] = { address, words[0], words[1] };
	struct location **known, *location;
	struct vm_frames frames;

	if (!vm || !vm->info.id || !vm->runtime->name)
		return NULL;
	known = dict_get(&vm->locations, key, sizeof(key));
	if (known)
		return *known;
	frames.symbolizer = symbolizer;
	frames.address = address;
	frames.words = words;
	frames.in_file = in_file;
	frames.kind = FRAME_JIT;
	frames.len = 0;
	if (!vm->runtime->name(vm, &frames) || !frames.len)
		return NULL;
	location = symbolizer_vm(symbolizer, address, frames.at, frames.len);
	if (dict_len(&vm->locations) >= LOCATIONS_MAX)
		dict_free(&vm->locations);
	*(void **)dict_put(&vm->locations, key, sizeof(key), sizeof(void *)) = location;
	return location;
}

/* A function that has set it pops it on the way out. */
bool vm_is_frameless(struct vm *vm, u64 address)
{
	struct code_path path = { vm_read_by_context, vm, address - FUNCTION_REACH,
				  2 * FUNCTION_REACH, &(const u32_vec){} };
	bool *known = dict_get(&vm->frameless, &address, sizeof(address));
	u32 place = FUNCTION_REACH;
	bool leaves;

	if (known || ELF_MACHINE != EM_X86_64)
		return known && *known;
	if (dict_len(&vm->frameless) >= LOCATIONS_MAX)
		dict_free(&vm->frameless);
	leaves = code_path_follow(&path, &place) != PATH_LOST;
	known = dict_put(&vm->frameless, &address, sizeof(address), sizeof(*known));
	return *known = path.pushed_fp || (leaves && !path.popped_fp);
}

bool vms_poll(struct vms *vms)
{
	bool any_gone = false;
	struct vm *vm;

	dict_for_each(vm, &vms->by_key) {
		struct process process = { .id = { vm->key.pid, vm->key.started } };

		any_gone |= vm->has_gone |= process_check_exit(&process);
	}
	return any_gone;
}

static void free_vm(struct vm *vm)
{
	if (vm->own)
		vm->runtime->detach(vm);
	vec_free(&vm->notes);
	dict_free(&vm->frameless);
	dict_free(&vm->locations);
}

void vms_close_gone(struct vms *vms)
{
	for (size_t i = dict_len(&vms->by_key); i--;) {
		struct vm *vm = vms->by_key.values.at[i];

		if (!vm->has_gone)
			continue;
		if (vms->publish)
			vms->publish(vms->context, &vm->key, NULL);
		collect_notes(vms, vm);
		free_vm(vm);
		dict_remove(&vms->by_key, vm);
	}
}

void vms_forget_locations(struct vms *vms)
{
	struct vm *vm;

	dict_for_each(vm, &vms->by_key)
		dict_free(&vm->locations);
}

void vms_advise(struct vms *vms, string_vec *advice)
{
	const struct problem *problem;
	struct vm *vm;

	dict_for_each(vm, &vms->by_key)
		collect_notes(vms, vm);
	dict_for_each(problem, &vms->problems) {
		struct buf line = {};

		buf_printf(&line, "pid %llu ", problem->first_pid);
		if (problem->count > 1)
			buf_printf(&line, "(and %llu more) ", problem->count - 1);
		buf_puts(&line, dict_key(problem));
		vec_push(advice, buf_str(&line));
	}
}

void vms_free(struct vms *vms)
{
	struct vm *vm;

	dict_for_each(vm, &vms->by_key)
		free_vm(vm);
	dict_free(&vms->by_key);
	dict_free(&vms->problems);
}

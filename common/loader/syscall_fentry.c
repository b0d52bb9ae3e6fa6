// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A program on sys_enter or sys_exit sends every call on the host down the kernel's slow path. On
 * a call's wrapper, such as __x64_sys_openat(), fentry and fexit get the same context: the saved
 * registers, and then the result. So the same instructions are loaded once more for each wrapper,
 * and the tracepoint's program stays loaded as the fallback.
 *
 * The wrapper does not run for a call that seccomp or a tracer refuses, which only sys_exit sees.
 * And fexit misses the end of a call that slept while anyone attached to its wrapper or detached.
 */
#include "common/loader/syscall_fentry.h"

#include <bpf/btf.h>
#include <unistd.h>

#include "common/loader/kernel_preemption.h"
#include "common/loader/program_copy.h"
#include "common/sys/file.h"

/* Only clang optimises the kernel at link time, and can so inline a wrapper in x64_sys_call(). */
static bool may_inline_wrappers(void)
{
	char *version = file_read_text("/proc/version");
	bool may = !version || strstr(version, "clang");

	free(version);
	return may;
}

bool kernel_syscall_wrappers(const struct kernel *kernel, struct dict *ids)
{
	/*
	 * Before misses were counted, detaching could free a trampoline under a sleeping call. And
	 * a trampoline leaves preemption on: while a task is preempted in a program, its CPU skips
	 * that program, and another copy of it would write to the same scratch slot.
	 */
	if (!kernel->btf_is_own || kernel_avoids("fentry") || kernel_avoids("syscall-fentry") ||
	    may_inline_wrappers() ||
	    !kernel_has_field(kernel, "bpf_prog_info", "recursion_misses") ||
	    kernel_may_preempt(kernel))
		return false;
	for (u32 id = 1, count = btf__type_cnt(kernel->btf); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(kernel->btf, id);
		const char *name;

		if (!btf_is_func(type))
			continue;
		name = btf__name_by_offset(kernel->btf, type->name_off);
		if (after_prefix(name, "__") && strstr(name, "_sys_"))
			*(u32 *)dict_put(ids, name, strlen(name), sizeof(id)) = id;
	}
	return true;
}

static bool is_on(const struct bpf_program *program, const char *tracepoint)
{
	return bpf_program__autoload(program) &&
	       streq(base_name(bpf_program__section_name(program)), tracepoint);
}

bool program_is_on_syscalls(const struct bpf_program *program)
{
	return is_on(program, "sys_enter") || is_on(program, "sys_exit");
}

void object_prefer_wrappers(struct object *object, const u64_vec *ids)
{
	struct bpf_program *program;

	vec_for_each(id, ids)
		vec_push(&object->wrappers, *id);
	bpf_object__for_each_program(program, object->handle) {
		if (program_is_on_syscalls(program))
			program_keep(program);
		if (is_on(program, "sys_exit"))
			object_enable(object, PROG_find_blocked, true);
	}
}

/* Only the tracepoint would see such a call end. */
static bool has_blocked_call(struct object *object)
{
	return object_has_enabled(object, PROG_find_blocked) &&
	       (object_iterate(object, PROG_find_blocked, NULL, NULL) || object->missed_listing);
}

static bool attach_copy(struct object *object, const struct bpf_program *program, u32 wrapper)
{
	struct program_target target = { BPF_PROG_TYPE_TRACING,
					 is_on(program, "sys_exit") ? BPF_TRACE_FEXIT
								    : BPF_TRACE_FENTRY,
					 wrapper };
	const struct program_code *code = program_code(program);
	int copy = code ? program_load_copy(code, bpf_program__name(program), target) : -ENOENT;
	int link = copy < 0 ? copy : bpf_raw_tracepoint_open(NULL, copy);

	/* Among the instances, its misses are counted and it is closed with the object. */
	if (copy >= 0)
		*(int *)dict_put(&object->instances, &copy, sizeof(copy), sizeof(copy)) = copy;
	if (link >= 0)
		vec_push(&object->wrapper_links, link);
	return link >= 0;
}

bool object_attach_wrappers(struct object *object)
{
	bool attached = object->wrappers.len && !has_blocked_call(object);
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->handle)
		vec_for_each(wrapper, &object->wrappers)
			if (attached && program_is_on_syscalls(program))
				attached = attach_copy(object, program, *wrapper);
	/* One may have blocked meanwhile. */
	if (attached && !has_blocked_call(object))
		return true;
	object_detach_wrappers(object);
	return false;
}

void object_detach_wrappers(struct object *object)
{
	vec_for_each(link, &object->wrapper_links)
		close(*link);
	vec_free(&object->wrapper_links);
	vec_free(&object->wrappers);
}

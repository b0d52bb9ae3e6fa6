// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/kernel.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/loader/attach_target.h"
#include "common/loader/kernel_btf_check.h"
#include "common/sys/file.h"

#define BTF_FILE "/sys/kernel/btf/vmlinux"
/* What a kernel with CONFIG_X86_FRED leaves at the top of each stack, on any CPU. */
#define FRED_STACK_PADDING 16

static int log_to_stderr(enum libbpf_print_level level, const char *format, va_list args)
{
	return vfprintf(stderr, format, args);
}

static void index_type(struct dict *index, const char *name, u32 id)
{
	if (name && *name)
		*(u32 *)dict_put(index, name, strlen(name), sizeof(id)) = id;
}

static void index_types(struct kernel *kernel)
{
	for (u32 id = 1, count = btf__type_cnt(kernel->btf); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(kernel->btf, id);
		const char *name = btf__name_by_offset(kernel->btf, type->name_off);

		if (btf_is_enum(type))
			index_type(&kernel->enums, name, id);
		else if (btf_is_typedef(type))
			index_type(&kernel->tracepoints, after_prefix(name, "btf_trace_"), id);
		else if (btf_is_func(type))
			index_type(&kernel->iterators, after_prefix(name, "bpf_iter_"), id);
	}
}

static u32 find_id(const struct dict *index, const char *name)
{
	const u32 *id = dict_get(index, name, strlen(name));

	return id ? *id : 0;
}

u32 kernel_attach_id(const struct kernel *kernel, const char *section)
{
	const char *tracepoint = after_prefix(section, "tp_btf/");
	const char *iterator = after_prefix(section, "iter/");

	if (!kernel->btf_is_own)
		return 0;
	if (tracepoint)
		return find_id(&kernel->tracepoints, tracepoint);
	return iterator ? find_id(&kernel->iterators, iterator) : 0;
}

static const struct btf_type *find_type(const struct kernel *kernel, const struct dict *index,
					const char *name)
{
	u32 id = find_id(index, name);

	return id ? btf__type_by_id(kernel->btf, id) : NULL;
}

static bool has_type(const struct kernel *kernel, const char *name, u32 kind)
{
	return btf__find_by_name_kind(kernel->btf, name, kind) > 0;
}

bool kernel_has_field(const struct kernel *kernel, const char *struct_name, const char *field)
{
	s32 id = btf__find_by_name_kind(kernel->btf, struct_name, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(kernel->btf, id) : NULL;

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (streq(btf__name_by_offset(kernel->btf, btf_members(type)[i].name_off), field))
			return !kernel_avoids(field);
	return false;
}

s64 kernel_enum_value(const struct kernel *kernel, const char *type, const char *member)
{
	const struct btf_type *found = find_type(kernel, &kernel->enums, type);

	for (int i = 0; found && i < btf_vlen(found); i++)
		if (streq(btf__name_by_offset(kernel->btf, btf_enum(found)[i].name_off), member))
			return btf_enum(found)[i].val;
	return -1;
}

void kernel_enum_names(const struct kernel *kernel, const char *type, const char *prefix,
		       struct dict *names)
{
	const struct btf_type *found = find_type(kernel, &kernel->enums, type);

	for (int i = 0; found && i < btf_vlen(found); i++) {
		const struct btf_enum *member = &btf_enum(found)[i];
		const char *name = btf__name_by_offset(kernel->btf, member->name_off);
		size_t size;

		name = after_prefix(name, prefix) ?: name;
		size = strlen(name) + 1;
		if (!dict_get(names, &member->val, sizeof(u32)))
			memcpy(dict_put(names, &member->val, sizeof(u32), size), name, size);
	}
}

static const struct btf_type *find_tracepoint(const struct kernel *kernel, const char *name)
{
	return kernel_avoids(name) ? NULL : find_type(kernel, &kernel->tracepoints, name);
}

bool kernel_has_tracepoint(const struct kernel *kernel, const char *name)
{
	return find_tracepoint(kernel, name);
}

static const struct btf_type *pointee(const struct kernel *kernel, u32 id)
{
	const struct btf_type *type = btf__type_by_id(kernel->btf, id);

	while (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type))
		type = btf__type_by_id(kernel->btf, type->type);
	return type;
}

/* Its first parameter is the kernel's own. */
static const struct btf_type *tracepoint_prototype(const struct kernel *kernel, const char *name)
{
	const struct btf_type *type = find_tracepoint(kernel, name);

	return type ? pointee(kernel, type->type) : NULL;
}

u32 kernel_tracepoint_args(const struct kernel *kernel, const char *name)
{
	const struct btf_type *type = tracepoint_prototype(kernel, name);

	return type ? btf_vlen(type) - 1 : 0;
}

u32 kernel_tracepoint_arg(const struct kernel *kernel, const char *name, const char *struct_name)
{
	const struct btf_type *type = tracepoint_prototype(kernel, name);

	for (int i = 1; type && i < btf_vlen(type); i++) {
		const struct btf_type *arg = pointee(kernel, btf_params(type)[i].type);

		if (streq(btf__name_by_offset(kernel->btf, arg->name_off), struct_name))
			return i - 1;
	}
	return 0;
}

/* sysfs gives a page for each read, but newer kernels let the file be mapped. */
static struct btf *read_btf(void)
{
	int fd = open(BTF_FILE, O_RDONLY | O_CLOEXEC);
	struct stat status = {};
	void *data = fd < 0 || fstat(fd, &status)
			     ? MAP_FAILED
			     : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct btf *btf;

	file_close_if_open(&fd);
	if (data == MAP_FAILED)
		return btf__parse_raw(BTF_FILE);
	btf = btf__new(data, status.st_size);
	munmap(data, status.st_size);
	return btf;
}

bool kernel_has_own_btf(void)
{
	return !access(BTF_FILE, F_OK);
}

int kernel_open(struct kernel *kernel, const char *btf_path, bool debug)
{
	int err;

	libbpf_set_print(debug ? log_to_stderr : NULL);
	*kernel = (struct kernel){ .btf = btf_path ? btf__parse(btf_path, NULL) : read_btf() };
	if (!kernel->btf && btf_path)
		return with_fix(fail_errno("cannot read BTF from %s", btf_path),
				"--btf takes raw BTF, or a vmlinux with a .BTF section");
	if (!kernel->btf && errno == ENOENT)
		return with_fix(
			fail(ENOENT,
			     "this kernel does not describe its types: there is no BTF at " BTF_FILE),
			"boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, mount /sys in this container, or give --btf FILE");
	if (!kernel->btf)
		return with_fix(
			fail_errno("cannot read the kernel's BTF at " BTF_FILE),
			"if the kernel is newer than libbpf, rebuild against a newer libbpf");

	index_types(kernel);
	err = kernel_check_avoided(kernel);
	if (err)
		return err;
	kernel->raw_tracepoints = !kernel_has_own_btf();
	kernel->typed_tasks =
		!kernel->raw_tracepoints &&
		kernel_enum_value(kernel, "bpf_func_id", "BPF_FUNC_task_pt_regs") >= 0 &&
		!kernel_avoids("typed-tasks");
	/*
	 * Until BPF got its own allocator, these maps called the slab allocator, which can wake
	 * kswapd, and so deadlock in a BPF program that runs under a run queue's lock. Task storage
	 * changed over in the series that added this function.
	 */
	kernel->growing_maps = has_type(kernel, "bpf_mem_alloc", BTF_KIND_STRUCT) &&
			       !kernel_avoids("growing-maps");
	kernel->task_storage = kernel->typed_tasks && !kernel_avoids("task-storage") &&
			       has_type(kernel, "bpf_local_storage_map_mem_usage", BTF_KIND_FUNC);
	if (!kernel->typed_tasks && has_type(kernel, "cpu_init_fred_exceptions", BTF_KIND_FUNC))
		kernel->stack_padding = FRED_STACK_PADDING;
	kernel->btf_is_own = !btf_path;
	return btf_path ? kernel_btf_check(kernel, btf_path) : attach_targets_take_over();
}

void kernel_close(struct kernel *kernel)
{
	btf__free(kernel->btf);
	kernel->btf = NULL;
	dict_free(&kernel->enums);
	dict_free(&kernel->tracepoints);
	dict_free(&kernel->iterators);
}

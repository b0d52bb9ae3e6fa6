// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A BPF object up to the point where it goes to the kernel. Opening unpacks the embedded
 * image; nothing is in the kernel yet, so a tool may still size maps, choose programs and set
 * constants. Adapting then picks among the fallbacks that each object carries, by the kernel's
 * features and the policy in names.c, and freezes the load config, by which the verifier drops the
 * other routes.
 */
#include "common/loader/object.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/loader/attach_target.h"
#include "common/loader/core_types.h"
#include "common/loader/object_find.h"
#include "common/sys/host.h"
#include "common/sys/perf_event.h"
#include "common/sys/proc.h"

/* Growing maps are sized generously, which is too much to allocate up front. */
#define PREALLOCATED_ENTRIES_MAX 32768
#define MANY_CPUS 128
#define TYPED_TRACEPOINT "tp_btf/"
#define RAW_TRACEPOINT "raw_tp/"

/*
 * A raw tracepoint has the same arguments, and needs no BTF. libbpf goes by a section's name,
 * and before 1.2 nothing else can change its mind.
 */
static void make_tracepoints_raw(char *elf, size_t size)
{
	for (char *at = elf;
	     (at = memmem(at, elf + size - at, TYPED_TRACEPOINT, strlen(TYPED_TRACEPOINT)));)
		at = mempcpy(at, RAW_TRACEPOINT, strlen(RAW_TRACEPOINT));
}

int object_open(struct object *object, const struct object_image *image)
{
	u32 size;
	char types_path[32], *bytes = embed_unpack(image->start, image->end, &size);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = image->name);

	/* Without /proc libbpf cannot open the file, and uses all of the kernel's types. */
	object->types_fd = proc_check() ? -1 : memfd_create("types", MFD_CLOEXEC);
	snprintf(types_path, sizeof(types_path), "/proc/self/fd/%d", object->types_fd);
	options.btf_custom_path = object->types_fd < 0 ? NULL : types_path;
	object->load_config.pidns = proc_own_pid_namespace();
	object->load_config.page_shift = __builtin_ctz(getpagesize());
	if (!kernel_has_own_btf())
		make_tracepoints_raw(bytes, size);
	object->handle = bpf_object__open_mem(bytes, size, &options);
	free(bytes);
	return object->handle ? 0 : fail_errno("cannot open the BPF object of %s", image->name);
}

int object_set_constants(struct object *object, struct rodata_name section, const void *data,
			 size_t size)
{
	struct bpf_map *map = object_map(object, (struct map_name){ section.text });

	if (!map)
		return object_check_names(object);
	if (bpf_map__set_initial_value(map, data, size))
		return fail(EINVAL, "%s: its loader and its BPF object disagree about %s",
			    bpf_object__name(object->handle), section.text);
	return 0;
}

int object_set_constants_if_present(struct object *object, struct rodata_name section,
				    const void *data, size_t size)
{
	if (!object_has_map(object, (struct map_name){ section.text }))
		return 0;
	return object_set_constants(object, section, data, size);
}

const void *object_constants(const struct object *object, struct rodata_name section)
{
	struct bpf_map *map = object_map(object, (struct map_name){ section.text });
	size_t size;

	return map ? bpf_map__initial_value(map, &size) : NULL;
}

void object_enable(struct object *object, struct program_name name, bool enabled)
{
	struct bpf_program *program = object_program(object, name);

	if (program)
		bpf_program__set_autoload(program, enabled);
}

static const char *tracepoint_of(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);

	return after_prefix(section, TYPED_TRACEPOINT) ?: after_prefix(section, RAW_TRACEPOINT);
}

void object_enable_available(struct object *object, struct program_prefix prefix,
			     const struct kernel *kernel)
{
	struct bpf_program *program;
	bool found = false;

	bpf_object__for_each_program(program, object->handle) {
		const char *rest = after_prefix(bpf_program__name(program), prefix.text);

		if (!rest || (*rest && *rest != '_'))
			continue;
		found = true;
		bpf_program__set_autoload(program,
					  kernel_has_tracepoint(kernel, tracepoint_of(program)));
	}
	if (!found)
		object_lacks(object, "program whose name starts with", prefix.text);
}

bool object_enable_kprobe(struct object *object, struct program_name name,
			  const char *const *functions)
{
	struct bpf_program *program = object_program(object, name);
	bool on_return;
	int fd = -1;

	if (!program)
		return false;
	on_return = after_prefix(bpf_program__section_name(program), "kretprobe");
	while (fd < 0 && *functions && !kernel_avoids("kprobe"))
		fd = perf_open_kprobe(*functions++, on_return);
	if (fd >= 0)
		vec_push(&object->kprobes, (struct kprobe){ name, fd });
	bpf_program__set_autoload(program, fd >= 0);
	return fd >= 0;
}

void object_drop_task_state(struct object *object, struct map_name storage)
{
	struct bpf_program *program;
	struct bpf_map *map;
	size_t prefix;

	if (!has_suffix(storage.text, "_storage") || !object_has_map(object, storage)) {
		object_lacks(object, "task state", storage.text);
		return;
	}
	prefix = strlen(storage.text) - strlen("storage");
	bpf_object__for_each_map(map, object->handle)
		if (!strncmp(bpf_map__name(map), storage.text, prefix))
			bpf_map__set_autocreate(map, false);
	bpf_object__for_each_program(program, object->handle)
		if (!strncmp(bpf_program__name(program), storage.text, prefix))
			bpf_program__set_autoload(program, false);
}

void object_drop_map(struct object *object, struct map_name name)
{
	struct bpf_map *map = object_map(object, name);

	if (map)
		bpf_map__set_autocreate(map, false);
}

void object_resize(struct object *object, struct map_name name, u32 entries)
{
	struct bpf_map *map = object_map(object, name);

	if (map)
		bpf_map__set_max_entries(map, entries);
}

void object_resize_if_present(struct object *object, struct map_name name, u32 entries)
{
	if (object_has_map(object, name))
		object_resize(object, name, entries);
}

void object_grow_values(struct object *object, struct map_name name, size_t more_bytes)
{
	struct bpf_map *map = object_map(object, name);

	if (map)
		bpf_map__set_value_size(map, bpf_map__value_size(map) + more_bytes);
}

void object_set_sizes(struct object *object, struct map_name name, u32 key_size, u32 value_size)
{
	struct bpf_map *map = object_map(object, name);

	if (!map)
		return;
	bpf_map__set_key_size(map, key_size);
	bpf_map__set_value_size(map, value_size);
}

void object_preallocate(struct object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object->handle)
		if (bpf_map__type(map) == BPF_MAP_TYPE_HASH)
			bpf_map__set_map_flags(map, 0);
}

bool map_is_sized_by_user(const struct bpf_map *map)
{
	return (bpf_map__type(map) == BPF_MAP_TYPE_HASH ||
		bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH) &&
	       !name_has(bpf_map__name(map), NAME_SHARED);
}

void object_resize_hashes(struct object *object, u32 entries)
{
	struct bpf_map *map;

	object->resized = true;
	bpf_object__for_each_map(map, object->handle)
		if (name_has(bpf_map__name(map), NAME_NEVER_SHRINKS)
			    ? entries > bpf_map__max_entries(map)
			    : map_is_sized_by_user(map))
			bpf_map__set_max_entries(map, entries);
}

/* A map of a type that the kernel lacks fails the whole object, even if it is never used. */
static void adapt_map(const struct object *object, struct bpf_map *map, const struct kernel *kernel)
{
	u32 traits = name_policy(bpf_map__name(map)).traits;
	u32 entries = bpf_map__max_entries(map);
	bool for_tree = traits & NAME_FOR_TREE;
	bool wanted = bpf_map__autocreate(map) && (!for_tree || object->load_config.scope.by_tree ||
						   object->load_config.scope.by_command);

	if (bpf_map__type(map) == BPF_MAP_TYPE_TASK_STORAGE) {
		bpf_map__set_autocreate(map, wanted && kernel->task_storage);
	} else if (traits & NAME_FALLBACK) {
		bpf_map__set_autocreate(map, wanted && !kernel->task_storage);
		/* Sleeping threads must not use up the room of those that work. */
		if (bpf_map__autocreate(map) && !object->resized)
			bpf_map__set_max_entries(map, MAX(entries, host_threads() + entries / 2));
	} else if (traits & NAME_SCRATCH) {
		bpf_map__set_max_entries(map, 1 + (object->load_config.scratch_slots ?: entries) *
							      libbpf_num_possible_cpus());
	} else if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC && !kernel->growing_maps) {
		bpf_map__set_map_flags(map, 0);
		if (!object->resized)
			bpf_map__set_max_entries(map, MIN(entries, PREALLOCATED_ENTRIES_MAX));
	}
}

static int drop_iterator(struct object *object, struct bpf_program *program)
{
	if (object->load_config.scope.by_tree ||
	    name_has(bpf_program__name(program), NAME_REQUIRED))
		return with_fix(
			fail(EOPNOTSUPP,
			     "%s needs to list tasks or their files, which a kernel without its own BTF cannot do",
			     object->load_config.scope.by_tree ? "--tree" : "this tool"),
			"boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
	object->load_config.unlisted = true;
	return bpf_program__set_autoload(program, false);
}

static int adapt_program(struct object *object, struct bpf_program *program,
			 const struct kernel *kernel)
{
	const char *tracepoint = tracepoint_of(program);
	u32 target = kernel_attach_id(kernel, bpf_program__section_name(program));

	if (target)
		attach_target_set(program, target);
	if (name_has(bpf_program__name(program), NAME_FALLBACK) && kernel->task_storage)
		bpf_program__set_autoload(program, false);
	if (!bpf_program__autoload(program))
		return 0;
	if (kernel->raw_tracepoints && bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		return drop_iterator(object, program);
	/* This is how object_attach() knows a tracepoint program. */
	if (tracepoint)
		bpf_program__set_expected_attach_type(program, BPF_TRACE_RAW_TP);
	if (!tracepoint || kernel_has_tracepoint(kernel, tracepoint))
		return 0;
	return with_fix(fail(EOPNOTSUPP, "%s needs the tracepoint %s, which this kernel lacks",
			     bpf_object__name(object->handle), tracepoint),
			"use Linux 5.10 or later, built with CONFIG_BPF_EVENTS=y");
}

/* A third scratch slot seldom serves, and on a large machine would take too much memory. */
static u32 scratch_slots(const struct object *object)
{
	struct bpf_map *scratch_users = object_map_if_present(object, MAP_scratch_users);

	return scratch_users ? bpf_map__max_entries(scratch_users) -
				       (libbpf_num_possible_cpus() > MANY_CPUS)
			     : object->load_config.scratch_slots;
}

int object_adapt(struct object *object, const struct kernel *kernel)
{
	struct bpf_program *program;
	struct bpf_map *map;
	int err = object_check_names(object);

	if (err)
		return err;
	object->load_config.raw_tracepoints = kernel->raw_tracepoints;
	object->load_config.typed_tasks = kernel->typed_tasks;
	object->load_config.task_storage = kernel->task_storage;
	object->load_config.scratch_slots = scratch_slots(object);
	object->load_config.stack_padding = kernel->stack_padding;
	bpf_object__for_each_map(map, object->handle)
		adapt_map(object, map, kernel);
	bpf_object__for_each_program(program, object->handle) {
		err = adapt_program(object, program, kernel);
		if (err)
			return err;
	}
	err = object_set_constants(object, RODATA_load_config, &object->load_config,
				   sizeof(object->load_config));
	if (err || object->types_fd < 0)
		return err;
	return core_types_write(object->types_fd, kernel->btf, bpf_object__btf(object->handle));
}

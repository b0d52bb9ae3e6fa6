// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A BPF object up to the point where the kernel has accepted it. */
#include "common/trace/probe.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/error.h"
#include "common/sys/file.h"
#include "common/sys/perf_event.h"
#include "common/sys/proc.h"
#include "common/trace/core_types.h"

/* Growing maps are sized generously, which is too much to allocate up front. */
#define PREALLOCATED_ENTRIES_MAX 32768
#define MANY_CPUS 128
#define TYPED_HOOK "tp_btf/"
#define RAW_HOOK "raw_tp/"

/* An image is gzip's output, whose last word is the size of the object. */
static char *unpack(const struct bpf_image *image, u32 *size)
{
	z_stream stream = { .next_in = (u8 *)image->start, .avail_in = image->end - image->start };
	char *object;

	memcpy(size, image->end - sizeof(*size), sizeof(*size));
	object = mem_zalloc(*size);
	stream.next_out = (u8 *)object;
	stream.avail_out = *size;
	if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK ||
	    inflate(&stream, Z_FINISH) != Z_STREAM_END)
		*size = 0;
	inflateEnd(&stream);
	return object;
}

/*
 * A raw tracepoint has the same arguments, and needs no BTF. libbpf goes by a section's name,
 * and before 1.2 nothing else can change its mind.
 */
static void make_hooks_raw(char *object, size_t size)
{
	for (char *at = object;
	     (at = memmem(at, object + size - at, TYPED_HOOK, strlen(TYPED_HOOK)));)
		at = mempcpy(at, RAW_HOOK, strlen(RAW_HOOK));
}

int probe_open(struct probe *probe, const struct bpf_image *image)
{
	u32 size;
	char types_path[32], *bytes = unpack(image, &size);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = image->name);

	/* Without /proc libbpf cannot open the file, and uses all of the kernel's types. */
	probe->types_fd = proc_check() ? -1 : memfd_create("types", MFD_CLOEXEC);
	snprintf(types_path, sizeof(types_path), "/proc/self/fd/%d", probe->types_fd);
	options.btf_custom_path = probe->types_fd < 0 ? NULL : types_path;
	probe->runtime.pidns = proc_own_pid_namespace();
	probe->runtime.page_shift = __builtin_ctz(getpagesize());
	if (!kernel_has_own_btf())
		make_hooks_raw(bytes, size);
	probe->object = bpf_object__open_mem(bytes, size, &options);
	free(bytes);
	return probe->object ? 0 : fail_errno("cannot open the BPF object of %s", image->name);
}

static struct bpf_map *find_map(const struct probe *probe, const char *name)
{
	return bpf_object__find_map_by_name(probe->object, name);
}

int probe_set_constants(struct probe *probe, const char *section, const void *data, size_t size)
{
	struct bpf_map *map = find_map(probe, section);

	if (!map || bpf_map__set_initial_value(map, data, size))
		return fail(EINVAL, "%s: its loader and its BPF object disagree about %s",
			    bpf_object__name(probe->object), section);
	return 0;
}

void probe_enable(struct probe *probe, const char *program, bool enabled)
{
	bpf_program__set_autoload(bpf_object__find_program_by_name(probe->object, program),
				  enabled);
}

static const char *tracepoint_of(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);

	return after_prefix(section, TYPED_HOOK) ?: after_prefix(section, RAW_HOOK);
}

void probe_enable_available(struct probe *probe, const char *prefix, const struct kernel *kernel)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, probe->object)
		if (after_prefix(bpf_program__name(program), prefix))
			bpf_program__set_autoload(
				program, kernel_has_tracepoint(kernel, tracepoint_of(program)));
}

bool probe_enable_kprobe(struct probe *probe, const char *name, const char *const *functions)
{
	struct bpf_program *program = bpf_object__find_program_by_name(probe->object, name);
	bool on_return = after_prefix(bpf_program__section_name(program), "kretprobe");
	int fd = -1;

	while (fd < 0 && *functions && !kernel_avoids("kprobe"))
		fd = perf_open_kprobe(*functions++, on_return);
	if (fd >= 0)
		vec_push(&probe->kprobes, (struct kprobe){ name, fd });
	bpf_program__set_autoload(program, fd >= 0);
	return fd >= 0;
}

void probe_drop_task_state(struct probe *probe, const char *name)
{
	char *prefix = str_format("%s_", name);
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_map(map, probe->object)
		if (after_prefix(bpf_map__name(map), prefix))
			bpf_map__set_autocreate(map, false);
	bpf_object__for_each_program(program, probe->object)
		if (after_prefix(bpf_program__name(program), prefix))
			bpf_program__set_autoload(program, false);
	free(prefix);
}

void probe_resize(struct probe *probe, const char *name, u32 entries)
{
	struct bpf_map *map = find_map(probe, name);

	if (map)
		bpf_map__set_max_entries(map, entries);
}

void probe_grow_values(struct probe *probe, const char *name, size_t more_bytes)
{
	struct bpf_map *map = find_map(probe, name);

	if (map)
		bpf_map__set_value_size(map, bpf_map__value_size(map) + more_bytes);
}

bool probe_has_map(const struct probe *probe, const char *map)
{
	return find_map(probe, map);
}

u32 probe_capacity(const struct probe *probe, const char *map)
{
	return bpf_map__max_entries(find_map(probe, map));
}

static bool is_shared(const struct bpf_map *map)
{
	return after_prefix(bpf_map__name(map), "shared_");
}

void probe_resize_hashes(struct probe *probe, u32 entries)
{
	struct bpf_map *map;

	probe->resized = true;
	bpf_object__for_each_map(map, probe->object)
		if ((bpf_map__type(map) == BPF_MAP_TYPE_HASH ||
		     bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH) &&
		    !is_shared(map))
			bpf_map__set_max_entries(map, entries);
}

/* A map of a type that the kernel lacks fails the whole object, even if it is never used. */
static void settle_map(const struct probe *probe, struct bpf_map *map, const struct kernel *kernel)
{
	const char *name = bpf_map__name(map);
	u32 entries = bpf_map__max_entries(map);
	bool for_tree = after_prefix(name, "shared_tree");
	bool wanted = bpf_map__autocreate(map) && (!for_tree || probe->runtime.scope.by_tree ||
						   probe->runtime.scope.by_command);

	if (bpf_map__type(map) == BPF_MAP_TYPE_TASK_STORAGE) {
		bpf_map__set_autocreate(map, wanted && kernel->task_storage);
	} else if (has_suffix(name, "_fallback")) {
		bpf_map__set_autocreate(map, wanted && !kernel->task_storage);
	} else if (has_suffix(name, "_scratch")) {
		bpf_map__set_max_entries(map, 1 + (probe->runtime.claimable_roles ?: entries) *
							      libbpf_num_possible_cpus());
	} else if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC && !kernel->growing_maps) {
		bpf_map__set_map_flags(map, 0);
		if (!probe->resized)
			bpf_map__set_max_entries(map, MIN(entries, PREALLOCATED_ENTRIES_MAX));
	}
}

/* Most iterators only find what was under way before the trace. The others are named *_required. */
static int drop_iterator(struct probe *probe, struct bpf_program *program)
{
	if (probe->runtime.scope.by_tree || has_suffix(bpf_program__name(program), "_required"))
		return with_fix(
			fail(EOPNOTSUPP,
			     "%s needs to list tasks or their files, which a kernel without its own BTF cannot do",
			     probe->runtime.scope.by_tree ? "--tree"
							  : bpf_object__name(probe->object)),
			"boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
	probe->runtime.unlisted = true;
	return bpf_program__set_autoload(program, false);
}

static int settle_program(struct probe *probe, struct bpf_program *program,
			  const struct kernel *kernel)
{
	const char *tracepoint = tracepoint_of(program);

	if (has_suffix(bpf_program__name(program), "_fallback") && kernel->task_storage)
		bpf_program__set_autoload(program, false);
	if (!bpf_program__autoload(program))
		return 0;
	if (kernel->raw_hooks && bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		return drop_iterator(probe, program);
	/* This is how probe_attach() knows a hook. */
	if (tracepoint)
		bpf_program__set_expected_attach_type(program, BPF_TRACE_RAW_TP);
	if (!tracepoint || kernel_has_tracepoint(kernel, tracepoint))
		return 0;
	return with_fix(fail(EOPNOTSUPP, "%s needs the tracepoint %s, which this kernel lacks",
			     bpf_object__name(probe->object), tracepoint),
			"use Linux 5.10 or later, built with CONFIG_BPF_EVENTS=y");
}

/* A third role seldom serves, and on a large machine would take too much memory. */
static u32 claimable_roles(const struct probe *probe)
{
	struct bpf_map *claims = find_map(probe, "claims");

	return claims ? bpf_map__max_entries(claims) - (libbpf_num_possible_cpus() > MANY_CPUS) : 0;
}

int probe_settle(struct probe *probe, const struct kernel *kernel)
{
	struct bpf_program *program;
	struct bpf_map *map;

	probe->runtime.raw_hooks = kernel->raw_hooks;
	probe->runtime.typed_tasks = kernel->typed_tasks;
	probe->runtime.task_storage = kernel->task_storage;
	probe->runtime.claimable_roles = claimable_roles(probe);
	probe->runtime.stack_padding = kernel->stack_padding;
	bpf_object__for_each_map(map, probe->object)
		settle_map(probe, map, kernel);
	bpf_object__for_each_program(program, probe->object) {
		int err = settle_program(probe, program, kernel);

		if (err)
			return err;
	}
	return probe_set_constants(probe, ".rodata.runtime", &probe->runtime,
				   sizeof(probe->runtime))
		       ?: probe->types_fd < 0 ? 0
					      : core_types_write(probe->types_fd, kernel->btf,
								 bpf_object__btf(probe->object));
}

static int explain_refusal(const struct probe *probe, int err)
{
	const char *name = bpf_object__name(probe->object);

	if (err == EPERM)
		return with_fix(
			fail(EPERM,
			     "the kernel refuses BPF to this process, despite its capabilities"),
			"check for a seccomp filter or a security module; before Linux 5.11, also ulimit -l");
	if (err == ENOSYS)
		return with_fix(fail(ENOSYS, "this kernel or sandbox has no bpf() system call"),
				"use a kernel built with CONFIG_BPF_SYSCALL=y");
	if (err == ENOMEM)
		return with_fix(
			fail(ENOMEM, "the kernel has no memory for the maps of %s", name),
			"lower --buffer-size or --map-size, or raise this cgroup's memory limit");
	return with_fix(
		fail(EINVAL, "the kernel rejected the BPF programs of %s: %s", name,
		     errno_text(err)),
		"run it with --debug for the verifier's log; a kernel in lockdown does this too");
}

int shared_map_fd(const struct shared_maps *shared, const char *map)
{
	const int *fd = dict_get(&shared->descriptors, map, strlen(map));

	return fd ? *fd : -1;
}

int probe_load(struct probe *probe, struct shared_maps *shared)
{
	struct bpf_map *map;
	int err;

	bpf_object__for_each_map(map, probe->object) {
		int fd = shared_map_fd(shared, bpf_map__name(map));

		if (fd >= 0 && bpf_map__reuse_fd(map, fd))
			return fail_errno("cannot share the map %s", bpf_map__name(map));
	}
	err = bpf_object__load(probe->object);
	close_if_open(&probe->types_fd);
	if (err)
		return explain_refusal(probe, -err);
	bpf_object__for_each_map(map, probe->object) {
		const char *name = bpf_map__name(map);

		if (is_shared(map) && bpf_map__autocreate(map) && shared_map_fd(shared, name) < 0)
			*(int *)dict_put(&shared->descriptors, name, strlen(name), sizeof(int)) =
				fcntl(bpf_map__fd(map), F_DUPFD_CLOEXEC, 0);
	}
	return 0;
}

int probe_map_fd(const struct probe *probe, const char *map)
{
	return bpf_object__find_map_fd_by_name(probe->object, map);
}

void shared_maps_close(struct shared_maps *shared)
{
	const int *fd;

	dict_for_each(fd, &shared->descriptors)
		close(*fd);
	dict_free(&shared->descriptors);
}

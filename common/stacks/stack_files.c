// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/stacks/stack_files.h"

#include <bpf/bpf.h>

#include "common/base/clock.h"
#include "common/base/path.h"
#include "common/runtime/runtime.h"

/* A later process may still have a file that an earlier one took with it. */
#define OPEN_ATTEMPTS 4

/* Idle files are looked for after this long, if this many bytes or files have been added. */
#define SWEEP_AFTER_NS (10 * NS_PER_SEC)
#define SWEEP_AFTER_BYTES (4 << 20)
#define SWEEP_AFTER_FILES 128
#define SWEEP_IN_TESTS_NS (500 * NS_PER_MS)

struct known_file {
	struct module *module;
	u32 attempts;
	bool published;
	bool in_doubt; /* BPF has been made to forget it, and has not announced it again */
	struct file_info info;
};

static struct known_file *known_file(struct stack_files *files, u64 id)
{
	return dict_put(&files->by_id, &id, sizeof(id), sizeof(struct known_file));
}

void stack_files_start(struct stack_files *files, struct symbolizer *symbolizer,
		       const struct shared_maps *shared)
{
	*files = (struct stack_files){
		.symbolizer = symbolizer,
		.info_fd = shared_map_fd(shared, MAP_shared_files),
		.rows_fd = shared_map_fd(shared, MAP_shared_rows),
		.rules_fd = shared_map_fd(shared, MAP_shared_rules),
		.swept_at = monotonic_ns(),
	};
	files->rows_max = map_capacity(files->rows_fd);
	files->rules_max = map_capacity(files->rules_fd);
	known_file(files, FILE_VDSO)->module = modules_vdso(&symbolizer->modules);
	stack_files_publish(files, FILE_VDSO);
	known_file(files, FILE_UPROBES)->module =
		modules_special(&symbolizer->modules, "[uprobes]");
}

static bool is_unloaded(const struct module *module)
{
	return module->state == MODULE_LOADED && !module->segments.len;
}

static void find_idle(const struct stack_files *files, struct dict *idle)
{
	const struct known_file *file;

	dict_for_each(file, &files->by_id)
		if (file->module && file->in_doubt)
			dict_add_address(idle, file->module);
	/* A file can have several ids. */
	dict_for_each(file, &files->by_id) {
		void *entry = file->in_doubt ? NULL : dict_get(idle, &file->module, sizeof(void *));

		if (entry)
			dict_remove(idle, entry);
	}
}

/*
 * A host that keeps running new programs would fill our memory with their symbols. BPF is made to
 * forget every file; those that it has not announced again by the next sweep are unloaded.
 */
static void sweep(struct stack_files *files)
{
	struct dict idle = {};
	const void *entry;

	find_idle(files, &idle);
	symbolizer_name_all_in(files->symbolizer, &idle);
	dict_for_each(entry, &idle)
		modules_unload(&files->symbolizer->modules,
			       *(struct module *const *)dict_key(entry));
	for (size_t i = dict_len(&files->by_id); i--;) {
		struct known_file *file = files->by_id.values.at[i];

		if (*(const u64 *)dict_key(file) < FILE_IDS_RESERVED)
			continue;
		bpf_map_delete_elem(files->info_fd, dict_key(file));
		if (file->in_doubt && dict_has_address(&idle, file->module))
			dict_remove(&files->by_id, file);
		else
			file->in_doubt = true;
	}
	dict_free(&idle);
}

void stack_files_defer_sweep(struct stack_files *files)
{
	files->swept_at = monotonic_ns();
	files->bytes_at_sweep = files->symbolizer->modules.bytes;
	files->files_since_sweep = 0;
}

static void sweep_if_due(struct stack_files *files)
{
	bool has_grown =
		++files->files_since_sweep >= SWEEP_AFTER_FILES ||
		files->symbolizer->modules.bytes >= files->bytes_at_sweep + SWEEP_AFTER_BYTES;
	u64 age = monotonic_ns() - files->swept_at;

	if (kernel_avoids("large-store") ? age < SWEEP_IN_TESTS_NS
					 : !has_grown || age < SWEEP_AFTER_NS)
		return;
	sweep(files);
	stack_files_defer_sweep(files);
}

static struct module *open_announced(struct stack_files *files, const struct file_record *record)
{
	struct mapped_file mapped = { record->tid,   record->mount_namespace,
				      record->start, record->end,
				      "[unknown]",   record->facts };
	struct module *module;
	struct buf path = {};

	path_join(&path, record->path, record->path_size);
	if (path.len)
		mapped.path = buf_str(&path);
	module = modules_open(&files->symbolizer->modules, &mapped);
	if (is_unloaded(module)) {
		module->state = MODULE_UNOPENED;
		module = modules_open(&files->symbolizer->modules, &mapped);
	}
	buf_free(&path);
	return module;
}

void stack_files_add(struct stack_files *files, const struct file_record *record)
{
	struct known_file *file;

	if (!dict_get(&files->by_id, &record->head.id, sizeof(record->head.id)))
		sweep_if_due(files);
	file = known_file(files, record->head.id);
	file->in_doubt = false;
	if (file->published)
		bpf_map_update_elem(files->info_fd, &record->head.id, &file->info, BPF_ANY);
	if (file->module &&
	    (file->module->state != MODULE_UNOPENED || file->attempts >= OPEN_ATTEMPTS))
		return;
	file->module = open_announced(files, record);
	if (file->module->state == MODULE_UNOPENED && ++file->attempts < OPEN_ATTEMPTS)
		bpf_map_delete_elem(files->info_fd, &record->head.id);
	else if (runtimes_may_have_file(file->module->path))
		stack_files_publish(files, record->head.id);
}

struct module *stack_files_module(struct stack_files *files, u64 id)
{
	struct known_file *file = id == FILE_ANONYMOUS ? NULL : known_file(files, id);

	/* Its announcement found the ring buffer full, or is still on its way from another CPU. */
	if (file && !file->module)
		return modules_open(&files->symbolizer->modules,
				    &(struct mapped_file){ .path = "[unknown]" });
	return file ? file->module : NULL;
}

void stack_files_publish(struct stack_files *files, u64 id)
{
	struct known_file *file = known_file(files, id);
	struct module *module = file->module;
	struct file_info info = {};

	if (!module || file->published ||
	    (module->state == MODULE_UNOPENED && file->attempts && file->attempts < OPEN_ATTEMPTS))
		return;
	file->published = true;
	modules_load(&files->symbolizer->modules, module);
	if (module->runtime && module->runtime->runtime->unwind)
		info.runtime = module->runtime->info;
	info.code.is_generated = module->state == MODULE_NOT_ELF;
	info.code.vm = runtime_with_step(module);
	/* A file that is not ready is unwound from copies, which is slower and just as right. */
	info.code.ready = files->rows_max > 1 && unwind_maps_add(files, &module->table, &info.code);
	file->info = info;
	bpf_map_update_elem(files->info_fd, &id, &info, BPF_ANY);
}

void stack_files_add_modules(const struct stack_files *files, struct dict *addresses)
{
	const struct known_file *file;

	dict_for_each(file, &files->by_id)
		dict_add_address(addresses, file->module);
}

void stack_files_free(struct stack_files *files)
{
	dict_free(&files->by_id);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/stack_files.h"

#include "common/base/path.h"

#include <bpf/bpf.h>

#include "common/sym/walk.h"

/* A later process may still have a file that an earlier one took with it. */
#define OPEN_ATTEMPTS 4

struct known_file {
	struct module *module;
	u32 attempts;
	bool published;
};

static struct known_file *known_file(struct stack_files *files, u64 id)
{
	return dict_put(&files->by_id, &id, sizeof(id), sizeof(struct known_file));
}

void stack_files_start(struct stack_files *files, struct modules *modules,
		       const struct shared_maps *shared)
{
	*files = (struct stack_files){
		.modules = modules,
		.info_fd = shared_map_fd(shared, "shared_files"),
		.rows_fd = shared_map_fd(shared, "shared_rows"),
		.rules_fd = shared_map_fd(shared, "shared_rules"),
	};
	files->rows_max = map_capacity(files->rows_fd);
	files->rules_max = map_capacity(files->rules_fd);
	known_file(files, FILE_VDSO)->module = modules_vdso(modules);
	stack_files_publish(files, FILE_VDSO);
}

/* The names come from the file upwards. */

void stack_files_add(struct stack_files *files, const struct file_record *record)
{
	struct known_file *file = known_file(files, record->head.id);
	struct buf path = {};
	const char *name;

	if (file->module &&
	    (file->module->state != MODULE_UNOPENED || file->attempts >= OPEN_ATTEMPTS))
		return;
	path_join(&path, record->path, record->path_size);
	file->module = modules_open(files->modules,
				    &(struct mapped_file){ record->tid, record->mount_namespace,
							   record->start, record->end,
							   path.len ? buf_str(&path) : "[unknown]",
							   record->facts });
	buf_free(&path);
	name = base_name(file->module->path);
	if (file->module->state == MODULE_UNOPENED && ++file->attempts < OPEN_ATTEMPTS)
		bpf_map_delete_elem(files->info_fd, &record->head.id);
	else if (after_prefix(name, "python") || after_prefix(name, "libpython"))
		stack_files_publish(files, record->head.id);
}

struct module *stack_files_module(struct stack_files *files, u64 id)
{
	struct known_file *file = id == FILE_ANONYMOUS ? NULL : known_file(files, id);

	/* Its announcement found the ring full, or is still on its way from another CPU. */
	if (file && !file->module)
		return modules_open(files->modules, &(struct mapped_file){ .path = "[unknown]" });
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
	modules_load(files->modules, module);
	info.python_runtime = python_runtime_distance(module);
	if (info.python_runtime)
		info.python = module->python.layout;
	/* A file that is not ready is walked from copies, which is slower and just as right. */
	info.ready = files->rows_max > 1 && unwind_maps_add(files, &module->table, &info);
	bpf_map_update_elem(files->info_fd, &id, &info, BPF_ANY);
}

void stack_files_free(struct stack_files *files)
{
	dict_free(&files->by_id);
}

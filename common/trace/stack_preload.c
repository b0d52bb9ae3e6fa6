// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/stack_preload.h"

#include <sys/mman.h>

#include "common/sys/libraries.h"
#include "common/trace/scope_list.h"

#define FILES_MAX 32
#define PROCESSES_MAX 64

struct preloading {
	struct stack_tracer *tracer;
	struct probe *probe;
};

/* Only BPF can tell a file's id, and it needs a mapping for that. */
static void preload_file(void *context, int fd, const char *path, int root)
{
	const struct preloading *preloading = context;
	struct stack_files *files = &preloading->tracer->files;
	void *mapping = dict_len(&files->by_id) < FILES_MAX
				? mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0)
				: MAP_FAILED;
	const void *file;

	if (mapping == MAP_FAILED)
		return;
	probe_run_program(preloading->probe, "announce_own_mapping", (u64)mapping);
	stack_tracer_drain(preloading->tracer);
	munmap(mapping, 1);
	dict_for_each(file, &files->by_id)
		stack_files_publish(files, *(const u64 *)dict_key(file));
}

void stack_preload(struct stack_tracer *tracer, struct targets *targets)
{
	struct library_search search = { NULL, preload_file,
					 &(struct preloading){ tracer, targets->probe } };
	const struct binary *last = NULL;
	u32_vec pids = {};

	if (tracer->vma_tree_unusable)
		return;
	vec_for_each(target, &targets->list) {
		if (target->binary && target->binary != last)
			preload_file(search.context, target->binary->elf.fd, NULL, -1);
		last = target->binary;
	}
	if (targets->command)
		libraries_of_program(&search, targets->command);
	else if (targets->scope->config.narrowed)
		scope_list(targets->scope, &pids);
	for (size_t i = 0; i < MIN(pids.len, PROCESSES_MAX); i++)
		libraries_of_task(&search, pids.at[i]);
	vec_free(&pids);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The table of runtimes, and the questions that go to all of them. */
#include "common/runtime/runtime.h"

extern const struct runtime python_runtime, php_runtime, ruby_runtime, jit_runtime, hotspot_runtime,
	v8_runtime, unread_runtime;

const struct runtime *const runtimes[RUNTIME_IDS] = {
	[RUNTIME_NONE] = &(const struct runtime){},
	[RUNTIME_PYTHON] = &python_runtime,
	[RUNTIME_PHP] = &php_runtime,
	[RUNTIME_RUBY] = &ruby_runtime,
	[RUNTIME_JIT] = &jit_runtime,
	[RUNTIME_HOTSPOT] = &hotspot_runtime,
	[RUNTIME_V8] = &v8_runtime,
	[RUNTIME_UNREAD] = &unread_runtime,
};

static bool wants_symbol(const char *name)
{
	for (int id = 0; id < RUNTIME_IDS; id++)
		if (runtimes[id]->wants_symbol && runtimes[id]->wants_symbol(name))
			return true;
	return false;
}

static struct runtime_file *detect(const struct elf *elf, const struct dict *symbols)
{
	for (int id = 0; id < RUNTIME_IDS; id++) {
		struct runtime_file *file = mem_zalloc(runtimes[id]->file_size ?: sizeof(*file));

		file->runtime = runtimes[id];
		if (file->runtime->detect && file->runtime->detect(file, elf, symbols))
			return file;
		free(file);
	}
	return NULL;
}

static char *advise(const struct runtime_file *file, const char *file_name)
{
	if (!file->info.id)
		return file->runtime->advise(file, file_name);
	if (file->doubted_stacks <= file->stacks / 2)
		return NULL;
	return str_format(
		"%s does not keep its frames where usual builds of its version do, or its memory could not be read: most of its stacks lack them",
		file_name);
}

static bool is_unread(const struct runtime_file *file)
{
	return file->has_run;
}

const struct runtime_detector runtimes_detector = { wants_symbol, detect, advise, is_unread };

enum runtime_id runtime_with_step(const struct module *module)
{
	const struct runtime_file *file = module->runtime;

	/* An interpreter's step is only for the code that it compiles. */
	return file && file->runtime->step && !file->runtime->unwind ? file->info.id : RUNTIME_NONE;
}

u64 runtime_symbol(const struct dict *symbols, const char *name)
{
	const u64 *address = dict_get(symbols, name, strlen(name));

	return address ? *address : 0;
}

bool runtimes_may_have_file(const char *path)
{
	const char *name = base_name(path);
	u64 start = 0;

	memcpy(&start, name, strnlen(name, sizeof(start)));
	for (int id = 0; id < RUNTIME_IDS; id++)
		if (runtimes[id]->may_be_file && runtimes[id]->may_be_file(start))
			return true;
	return false;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/symbolizer.h"

#include "common/base/clock.h"
#include "common/sym/debug_file.h"
#include "common/sym/demangle.h"

/* Reading kallsyms takes tens of milliseconds, so a miss rereads it only this often. */
#define KALLSYMS_FRESH_NS (10 * NS_PER_SEC)
/* Past this many files that lack names, those with a tiny share get no advice. */
#define UNNAMED_KEPT 1024

static struct location *location_for(struct symbolizer *symbolizer, enum frame_kind kind,
				     const void *owner, u64 offset)
{
	const u64 key[] = { kind, (u64)owner, offset };
	struct location *location =
		dict_put(&symbolizer->locations, key, sizeof(key), sizeof(*location));

	location->frame.kind = kind;
	return location;
}

struct location *symbolizer_native(struct symbolizer *symbolizer, struct module *module, u64 offset)
{
	struct location *location;

	if (module->state == MODULE_SPECIAL)
		offset = 0;
	location = location_for(symbolizer, FRAME_NATIVE, module, offset);
	location->module = module;
	location->frame.offset = offset;
	return location;
}

struct location *symbolizer_generated(struct symbolizer *symbolizer, struct generated_code *code,
				      u64 address)
{
	struct location *location = location_for(symbolizer, FRAME_JIT, code, address);

	code->has_new_locations |= !location->generated;
	location->generated = code;
	location->frame.offset = address;
	return location;
}

struct location *symbolizer_vm(struct symbolizer *symbolizer, u64 address,
			       const struct frame *frames, u32 count)
{
	struct location *location;
	VEC(u64) key = {};

	vec_push(&key, address);
	vec_push(&key, frames->kind);
	for (u32 i = 0; i < count; i++) {
		vec_push(&key, (u64)frames[i].name);
		vec_push(&key, (u64)frames[i].file);
		vec_push(&key, frames[i].line);
	}
	location =
		dict_put(&symbolizer->locations, key.at, key.len * sizeof(u64), sizeof(*location));
	vec_free(&key);
	if (location->named)
		return location;
	location->named = location->is_of_vm = true;
	location->nr_inlines = count - 1;
	location->inlines = count > 1 ? mem_resize(NULL, count - 1, sizeof(struct frame)) : NULL;
	for (u32 i = 0; i < count; i++) {
		struct frame *frame = i ? &location->inlines[i - 1] : &location->frame;

		*frame = frames[i];
		frame->module = frame_formats[frame->kind].is_interpreted ? NULL : "[jit]";
		frame->offset = address;
		frame->inlined = i;
	}
	return location;
}

/* Whether its name can still change. */
static bool is_in_open_code(const struct location *location)
{
	return location->frame.kind == FRAME_JIT && location->generated &&
	       !location->generated->is_closed;
}

struct location *symbolizer_kernel(struct symbolizer *symbolizer, u64 address)
{
	struct location *location = location_for(symbolizer, FRAME_KERNEL, NULL, address);

	location->frame.offset = address;
	return location;
}

struct location *symbolizer_named(struct symbolizer *symbolizer, enum frame_kind kind,
				  const char *name, const char *file)
{
	struct location *location;

	name = dict_intern(&symbolizer->strings, name);
	file = file ? dict_intern(&symbolizer->strings, file) : NULL;
	location = location_for(symbolizer, kind, name, (u64)file);
	location->frame.name = name;
	location->frame.file = file;
	location->named = true;
	return location;
}

struct location *symbolizer_label(struct symbolizer *symbolizer, const char *text)
{
	return symbolizer_named(symbolizer, FRAME_LABEL, text, NULL);
}

void symbolizer_next_round(struct symbolizer *symbolizer)
{
	symbolizer->round++;
}

static void name_native(struct symbolizer *symbolizer, struct location *location, struct buf *name)
{
	struct module *module = location->module;

	location->frame.module = module->path;
	if (module->state == MODULE_SPECIAL) {
		buf_puts(name, module->path);
		location->named = true;
		return;
	}
	modules_load(&symbolizer->modules, module);
	if (symbolizer->debuginfod && !module->asked_debuginfod) {
		module->asked_debuginfod = true;
		if (!module->has_all_symbols)
			module->has_all_symbols =
				debug_file_add_from_debuginfod(module->build_id, &module->symbols);
		if (module->has_all_symbols)
			debug_info_open_debuginfod(&symbolizer->modules.debug_infos, module);
	}
	location->named = module_name(module, location->frame.offset, name);
	symbolizer_ask_inlines(symbolizer, location, buf_str(name));
	location->frame.segment = segments_start(&module->segments, location->frame.offset);
	location->frame.build_id = *module->build_id ? module->build_id : NULL;
}

/* Without a name, nothing says where the function starts, so all such code is one frame. */
static void name_jit(const struct symbolizer *symbolizer, struct location *location,
		     struct buf *name)
{
	struct generated_code *code = location->generated;
	const char *symbol = code->find(code, location->frame.offset, symbolizer->round);

	buf_puts(name, symbol ? symbol : "[jit]");
	location->named = symbol;
	location->frame.module = "[jit]";
}

static const char *find_in_kallsyms(struct symbolizer *symbolizer, u64 address, const char **module)
{
	const char *symbol = kallsyms_find(&symbolizer->kernel, address, module);
	bool stale = !symbolizer->kernel_read_at ||
		     monotonic_ns() - symbolizer->kernel_read_at > KALLSYMS_FRESH_NS;

	/* Modules and BPF programs come and go, and a new one would pass for its neighbour. */
	if (!stale || (symbol && streq(*module, "kernel")))
		return symbol;
	kallsyms_read(&symbolizer->kernel);
	symbolizer->kernel_read_at = monotonic_ns();
	return kallsyms_find(&symbolizer->kernel, address, module);
}

static const char *split_answer(char *text, const char **module)
{
	char *bracket = strstr(text, " [");

	*module = after_prefix(text, "bpf_prog_") ? "bpf" : "kernel";
	if (bracket) {
		*bracket = 0;
		*module = bracket + 2;
		bracket[2 + strcspn(*module, "]")] = 0;
	}
	return after_prefix(text, "0x") ? NULL : text;
}

static void name_kernel(struct symbolizer *symbolizer, struct location *location, struct buf *name)
{
	struct kernel_name answer;
	const char *module, *symbol;

	if (symbolizer->ask_kernel &&
	    symbolizer->ask_kernel(symbolizer->ask_context, location->frame.offset, &answer))
		symbol = split_answer(answer.text, &module);
	else
		symbol = find_in_kallsyms(symbolizer, location->frame.offset, &module);
	buf_printf(name, "[%s]", module);
	location->frame.module = dict_intern(&symbolizer->strings, buf_str(name));
	location->named = symbol;
	/* What the kernel hides, we do not give away. */
	if (symbolizer->kernel.hidden)
		location->frame.offset = 0;
	name->len = 0;
	if (symbol)
		demangle_symbol(name, symbol, &(u32){ 0 });
	else if (symbolizer->kernel.hidden)
		buf_puts(name, "[kernel]");
	else
		buf_printf(name, "[kernel]+0x%llx", location->frame.offset);
}

static void look_up(struct symbolizer *symbolizer, struct location *location)
{
	struct buf name = {};

	if (location->frame.kind == FRAME_NATIVE)
		name_native(symbolizer, location, &name);
	else if (location->frame.kind == FRAME_JIT)
		name_jit(symbolizer, location, &name);
	else
		name_kernel(symbolizer, location, &name);
	location->frame.name = dict_intern(&symbolizer->strings, buf_str(&name));
	location->round = symbolizer->round;
	buf_free(&name);
}

void symbolizer_name(struct symbolizer *symbolizer, struct location *location, u64 count)
{
	enum frame_kind kind = location->frame.kind;
	struct unnamed *unnamed;

	if (!location->frame.name ||
	    (is_in_open_code(location) && location->round != symbolizer->round))
		look_up(symbolizer, location);
	if (kind == FRAME_KERNEL || kind == FRAME_LABEL)
		return;
	symbolizer->user_frames += count;
	location->count += count;
	if (location->named)
		return;
	unnamed =
		dict_put(&symbolizer->unnamed, &location->module, sizeof(void *), sizeof(*unnamed));
	unnamed->example = location;
	unnamed->count += count;
}

void location_add_frames(const struct location *location, frame_vec *frames)
{
	vec_push(frames, &location->frame);
	for (u32 level = 0; level < location->nr_inlines; level++)
		vec_push(frames, &location->inlines[level]);
}

void symbolizer_name_finished(struct symbolizer *symbolizer)
{
	struct location *location;

	dict_for_each(location, &symbolizer->locations)
		if (is_in_open_code(location) && location->generated->is_finished)
			look_up(symbolizer, location);
}

void symbolizer_name_all_in(struct symbolizer *symbolizer, const struct dict *modules)
{
	struct location *location;

	dict_for_each(location, &symbolizer->locations)
		if (location->frame.kind == FRAME_NATIVE && !location->frame.name &&
		    dict_has_address(modules, location->module))
			look_up(symbolizer, location);
	symbolizer_add_inlines(symbolizer, false);
}

static void add_strings(struct dict *used, const struct frame *frame)
{
	dict_add_address(used, frame->name);
	dict_add_address(used, frame->module);
	dict_add_address(used, frame->file);
}

void symbolizer_keep_only(struct symbolizer *symbolizer, struct dict *used)
{
	for (size_t i = dict_len(&symbolizer->unnamed); i--;) {
		struct unnamed *unnamed = symbolizer->unnamed.values.at[i];

		if (i >= UNNAMED_KEPT && unnamed->count < symbolizer->user_frames / UNNAMED_KEPT)
			dict_remove(&symbolizer->unnamed, unnamed);
		else
			dict_add_address(used, unnamed->example);
	}
	for (size_t i = dict_len(&symbolizer->locations); i--;) {
		struct location *location = symbolizer->locations.values.at[i];

		if ((location->frame.kind == FRAME_NATIVE || location->frame.kind == FRAME_JIT ||
		     location->is_of_vm) &&
		    !dict_has_address(used, location)) {
			free(location->inlines);
			dict_remove(&symbolizer->locations, location);
			continue;
		}
		dict_add_address(used, location->module);
		add_strings(used, &location->frame);
		for (u32 level = 0; level < location->nr_inlines; level++)
			add_strings(used, &location->inlines[level]);
	}
	for (size_t i = dict_len(&symbolizer->strings); i--;)
		if (!dict_has_address(used, dict_key(symbolizer->strings.values.at[i])))
			dict_remove(&symbolizer->strings, symbolizer->strings.values.at[i]);
	modules_keep_only(&symbolizer->modules, used);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	struct location *location;

	dict_for_each(location, &symbolizer->locations)
		free(location->inlines);
	modules_free(&symbolizer->modules);
	symtab_free(&symbolizer->kernel.table);
	dict_free(&symbolizer->locations);
	dict_free(&symbolizer->strings);
	dict_free(&symbolizer->unnamed);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/symbolizer.h"

#include "common/base/clock.h"
#include "common/sym/debug_file.h"
#include "common/sym/demangle.h"

/* Reading kallsyms takes tens of milliseconds, so a miss rereads it only this often. */
#define KALLSYMS_FRESH_NS (10 * NS_PER_SEC)
/* Past this many files that lack names, those with a tiny share get no advice. */
#define UNNAMED_KEPT 1024

static struct site *site_for(struct symbolizer *symbolizer, enum frame_kind kind, const void *owner,
			     u64 offset)
{
	const u64 key[] = { kind, (u64)owner, offset };
	struct site *site = dict_put(&symbolizer->sites, key, sizeof(key), sizeof(*site));

	site->frame.kind = kind;
	return site;
}

struct site *symbolizer_native(struct symbolizer *symbolizer, struct module *module, u64 offset)
{
	struct site *site = site_for(symbolizer, FRAME_NATIVE, module, offset);

	site->module = module;
	site->frame.offset = offset;
	return site;
}

struct site *symbolizer_jit(struct symbolizer *symbolizer, u32 pid, u64 address)
{
	struct jit *jit = dict_get(&symbolizer->jits, &pid, sizeof(pid));
	struct site *site;

	if (!jit) {
		jit = dict_put(&symbolizer->jits, &pid, sizeof(pid), sizeof(*jit));
		jit_init(jit, pid);
	}
	site = site_for(symbolizer, FRAME_JIT, jit, address);
	site->jit = jit;
	site->frame.offset = address;
	return site;
}

struct site *symbolizer_kernel(struct symbolizer *symbolizer, u64 address)
{
	struct site *site = site_for(symbolizer, FRAME_KERNEL, NULL, address);

	site->frame.offset = address;
	return site;
}

static struct site *site_with_name(struct symbolizer *symbolizer, enum frame_kind kind,
				   const char *name, const char *path)
{
	struct site *site;

	name = dict_intern(&symbolizer->strings, name);
	path = path ? dict_intern(&symbolizer->strings, path) : NULL;
	site = site_for(symbolizer, kind, name, (u64)path);
	site->frame.name = name;
	site->frame.path = path;
	site->named = true;
	return site;
}

struct site *symbolizer_python(struct symbolizer *symbolizer, const struct python_name *name)
{
	struct buf function = {}, file = {};
	struct site *site;

	if (!python_text_decode(&function, &name->function, false))
		buf_puts(&function, "[unknown python]");
	if (!python_text_decode(&file, &name->file, true))
		buf_puts(&file, "[python]");
	site = site_with_name(symbolizer, FRAME_PYTHON, buf_str(&function), buf_str(&file));
	buf_free(&function);
	buf_free(&file);
	return site;
}

struct site *symbolizer_label(struct symbolizer *symbolizer, const char *text)
{
	return site_with_name(symbolizer, FRAME_LABEL, text, NULL);
}

void symbolizer_next_round(struct symbolizer *symbolizer)
{
	struct jit *jit;

	symbolizer->round++;
	dict_for_each(jit, &symbolizer->jits)
		jit_refresh(jit);
}

static void name_native(struct symbolizer *symbolizer, struct site *site, struct buf *name)
{
	struct module *module = site->module;

	modules_load(&symbolizer->modules, module);
	if (symbolizer->debuginfod && !module->has_all_symbols && !module->asked_debuginfod) {
		module->asked_debuginfod = true;
		module->has_all_symbols = debuginfod_add(module->build_id, &module->symbols);
	}
	site->named = module_name(module, site->frame.offset, name);
	site->frame.path = module->path;
	site->frame.build_id = *module->build_id ? module->build_id : NULL;
	symbolizer->saw_jvm |= streq(base_name(module->path), "libjvm.so");
}

/* Without a name, nothing says where the function starts, so all such code is one frame. */
static void name_jit(struct site *site, struct buf *name)
{
	const char *symbol = jit_find(site->jit, site->frame.offset);

	buf_puts(name, symbol ? symbol : "[jit]");
	site->named = symbol;
	site->frame.path = "[jit]";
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

static void name_kernel(struct symbolizer *symbolizer, struct site *site, struct buf *name)
{
	struct kernel_name answer;
	const char *module, *symbol;

	if (symbolizer->ask_kernel &&
	    symbolizer->ask_kernel(symbolizer->ask_context, site->frame.offset, &answer))
		symbol = split_answer(answer.text, &module);
	else
		symbol = find_in_kallsyms(symbolizer, site->frame.offset, &module);
	buf_printf(name, "[%s]", module);
	site->frame.path = dict_intern(&symbolizer->strings, buf_str(name));
	site->named = symbol;
	/* What the kernel hides, we do not give away. */
	if (symbolizer->kernel.hidden)
		site->frame.offset = 0;
	name->len = 0;
	if (symbol)
		demangle(name, symbol, &(u32){ 0 });
	else if (symbolizer->kernel.hidden)
		buf_puts(name, "[kernel]");
	else
		buf_printf(name, "[kernel]+0x%llx", site->frame.offset);
}

static void look_up(struct symbolizer *symbolizer, struct site *site)
{
	struct buf name = {};

	if (site->frame.kind == FRAME_NATIVE)
		name_native(symbolizer, site, &name);
	else if (site->frame.kind == FRAME_JIT)
		name_jit(site, &name);
	else
		name_kernel(symbolizer, site, &name);
	site->frame.name = dict_intern(&symbolizer->strings, buf_str(&name));
	site->round = symbolizer->round;
	buf_free(&name);
}

void symbolizer_name(struct symbolizer *symbolizer, struct site *site, u64 count)
{
	enum frame_kind kind = site->frame.kind;
	struct unnamed *unnamed;

	if (!site->frame.name || (kind == FRAME_JIT && site->round != symbolizer->round))
		look_up(symbolizer, site);
	if (kind == FRAME_KERNEL || kind == FRAME_LABEL)
		return;
	symbolizer->user_frames += count;
	if (site->named)
		return;
	unnamed = dict_put(&symbolizer->unnamed, &site->module, sizeof(void *), sizeof(*unnamed));
	unnamed->example = site;
	unnamed->count += count;
}

void symbolizer_name_all_in(struct symbolizer *symbolizer, const struct dict *modules)
{
	struct site *site;

	dict_for_each(site, &symbolizer->sites)
		if (site->frame.kind == FRAME_NATIVE && !site->frame.name &&
		    dict_has_address(modules, site->module))
			look_up(symbolizer, site);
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
	for (size_t i = dict_len(&symbolizer->sites); i--;) {
		struct site *site = symbolizer->sites.values.at[i];

		if (site->frame.kind == FRAME_NATIVE && !dict_has_address(used, site)) {
			dict_remove(&symbolizer->sites, site);
			continue;
		}
		dict_add_address(used, site->module);
		dict_add_address(used, site->frame.name);
		dict_add_address(used, site->frame.path);
	}
	for (size_t i = dict_len(&symbolizer->strings); i--;)
		if (!dict_has_address(used, dict_key(symbolizer->strings.values.at[i])))
			dict_remove(&symbolizer->strings, symbolizer->strings.values.at[i]);
	modules_keep_only(&symbolizer->modules, used);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	struct jit *jit;

	dict_for_each(jit, &symbolizer->jits)
		jit_free(jit);
	modules_free(&symbolizer->modules);
	symtab_free(&symbolizer->kernel.table);
	dict_free(&symbolizer->sites);
	dict_free(&symbolizer->jits);
	dict_free(&symbolizer->strings);
	dict_free(&symbolizer->unnamed);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/walk.h"

#include <sys/uio.h>

#define REMOTE_PAGES_MAX 4096

void task_memory_add(struct task_memory *memory, u64 address, const u8 page[STACK_PAGE_SIZE])
{
	memcpy(dict_put(&memory->pages, &address, sizeof(address), STACK_PAGE_SIZE), page,
	       STACK_PAGE_SIZE);
}

static const u8 *page_at(struct task_memory *memory, u64 address)
{
	const u8 *known = dict_get(&memory->pages, &address, sizeof(address));
	u8 page[STACK_PAGE_SIZE];
	struct iovec local = { page, sizeof(page) }, remote = { (void *)address, sizeof(page) };

	if (known || !memory->tid || dict_len(&memory->pages) >= REMOTE_PAGES_MAX ||
	    process_vm_readv((pid_t)memory->tid, &local, 1, &remote, 1, 0) != sizeof(page))
		return known;
	task_memory_add(memory, address, page);
	return dict_get(&memory->pages, &address, sizeof(address));
}

static bool read_memory(void *memory, void *to, u32 size, u64 address)
{
	while (size) {
		u64 within = address % STACK_PAGE_SIZE, part = MIN(size, STACK_PAGE_SIZE - within);
		const u8 *page = page_at(memory, address - within);

		if (!page)
			return false;
		to = mempcpy(to, page + within, part);
		address += part;
		size -= part;
	}
	return true;
}

#include "bpf/lib/shared/python_step.h"
#include "bpf/lib/shared/unwind_step.h"

static int compare_to_mapping(const void *key, const void *item)
{
	const struct code_mapping *mapping = item;
	u64 address = *(const u64 *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

static const struct code_mapping *mapping_at(const mapping_vec *mappings, u64 address)
{
	return mappings->len ? bsearch(&address, mappings->at, mappings->len, sizeof(*mappings->at),
				       compare_to_mapping)
			     : NULL;
}

/* Stacks are at the top of the address space that a process has unless it asks for more. */
u64 user_address_mask(void)
{
	return ~0ULL >> __builtin_clzll((u64)__builtin_frame_address(0));
}

enum stack_end walk_native(struct walk *walk, const u64 regs[DWARF_REGS])
{
	static const struct unwind_rule no_rule = { .kind = RULE_NONE };
	struct unwinder unwinder = { .known = ALL_REGS,
				     .address_mask = user_address_mask(),
				     .interrupted = true };
	const struct unwind_rule *rule = &no_rule;
	enum stack_end end = END_NOT_YET;

	memcpy(unwinder.regs, regs, sizeof(unwinder.regs));
	while (end == END_NOT_YET) {
		u64 address = unwinder_address(&unwinder), offset;
		const struct code_mapping *mapping = mapping_at(walk->mappings, address);
		struct site *site;

		if (!mapping)
			return address_end(rule, walk->native.len);
		if (walk->native.len == walk->depth)
			return END_DEPTH;
		offset = address - mapping->start + mapping->offset;
		rule = &no_rule;
		if (mapping->module) {
			modules_load(&walk->symbolizer->modules, mapping->module);
			if (!walk->by_fp)
				rule = unwind_table_rule(&mapping->module->table, offset);
			site = symbolizer_native(walk->symbolizer, mapping->module,
						 offset + frame_adjustment(&unwinder, rule));
		} else {
			site = symbolizer_jit(walk->symbolizer, walk->pid, address);
		}
		vec_push(&walk->native, (struct placed_site){ site, unwinder.regs[DWARF_SP] });
		end = unwind_step(&unwinder, rule, walk->memory);
	}
	return end == END_UNREADABLE && !walk->memory->tid ? END_NOT_COPIED : end;
}

u64 python_runtime_distance(const struct module *module)
{
	u64 offset;

	if (!module->python.layout.minor ||
	    !segments_offset(&module->segments, module->python.evaluator, &offset))
		return 0;
	return module->python.runtime - (module->python.evaluator - offset);
}

void walk_python(struct walk *walk, u64 thread_pointer)
{
	struct python_walk python = { .thread_pointer = thread_pointer };

	vec_for_each(mapping, walk->mappings) {
		if (mapping->module && python_runtime_distance(mapping->module)) {
			python.layout = mapping->module->python.layout;
			python.runtime = mapping->start - mapping->offset +
					 python_runtime_distance(mapping->module);
		}
	}
	if (!python.layout.minor)
		return;
	python_begin(&python, walk->memory);
	for (int i = 0; i < PYTHON_THREADS_MAX && python_seek_thread(&python, walk->memory); i++)
		;
	while (python.frame &&
	       walk->native.len + walk->python.len < (size_t)FRAMES_PER_DEPTH * walk->depth) {
		struct site *site = python_step(&python, walk->memory)
					    ? symbolizer_python(walk->symbolizer, &python.name)
					    : NULL;

		vec_push(&walk->python, (struct placed_site){ site, python.anchor });
	}
}

static bool is_evaluator(const struct site *site)
{
	const char *name;

	if (site->frame.kind != FRAME_NATIVE || !site->module->python.evaluator)
		return false;
	name = module_symbol(site->module, site->frame.offset);
	return name && after_prefix(name, "_PyEval_EvalFrameDefault");
}

/* Whether the run of Python frames with this anchor was called from native frame `index`. */
static bool runs_in(const placed_vec *native, size_t index, u64 anchor)
{
	if (anchor <= PYTHON_ANCHOR_UNKNOWN)
		return is_evaluator(native->at[index].site);
	return index + 1 < native->len && anchor >= native->at[index].sp &&
	       anchor < native->at[index + 1].sp;
}

static size_t end_of_run(const placed_vec *python, size_t first)
{
	while (first + 1 < python->len && !python->at[first].sp)
		first++;
	return first + 1;
}

static void add_sites(const placed_vec *python, size_t first, size_t end, site_vec *out)
{
	for (size_t i = first; i < end; i++)
		if (python->at[i].site)
			vec_push(out, python->at[i].site);
}

void interleave(const placed_vec *native, const placed_vec *python, site_vec *out)
{
	size_t base = out->len, next = 0;

	for (size_t i = 0; i < native->len; i++) {
		while (next < python->len) {
			size_t end = end_of_run(python, next);
			u64 anchor = python->at[end - 1].sp;

			if (!runs_in(native, i, anchor))
				break;
			add_sites(python, next, end, out);
			next = end;
			if (anchor <= PYTHON_ANCHOR_UNKNOWN)
				break;
		}
		vec_push(out, native->at[i].site);
	}
	/* What is left was called from beyond a cut. */
	add_sites(python, next, python->len, out);
	for (size_t last = out->len; base + 1 < last; base++, last--) {
		struct site *swapped = out->at[base];

		out->at[base] = out->at[last - 1];
		out->at[last - 1] = swapped;
	}
}

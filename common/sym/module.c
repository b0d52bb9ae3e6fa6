// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/module.h"

#include "common/sym/debug_file.h"
#include "common/sym/demangle.h"
#include "common/sym/eh_frame.h"
#include "common/sym/gopclntab.h"

#define ENTRY_SIZE_MAX 256

struct notes {
	struct module *module;
	u64 entry, entry_size;
};

static void note_symbol(void *context, const Elf64_Sym *symbol, const char *name)
{
	struct notes *notes = context;

	if (symbol->st_value == notes->entry && symbol->st_size &&
	    symbol->st_size <= ENTRY_SIZE_MAX)
		notes->entry_size = symbol->st_size;
	python_note_symbol(&notes->module->python, symbol, name);
}

static void load_symbols(struct module *module, const struct elf *elf, int root,
			 struct notes *notes)
{
	struct symtab *symbols = &module->symbols;

	module->has_all_symbols = elf_add_symbols(elf, SHT_SYMTAB, symbols, note_symbol, notes);
	if (module->has_all_symbols)
		return;
	elf_add_symbols(elf, SHT_DYNSYM, symbols, note_symbol, notes);
	module->has_all_symbols =
		debug_file_add(elf, module->build_id, module->path, root, symbols) ||
		elf_add_mini_debug_info(elf, symbols);
}

void module_load(struct module *module, const struct elf *elf, int root)
{
	struct notes notes = { .module = module, .entry = elf->header.e_entry };
	struct table_builder builder = { .segments = &elf->segments };

	module->state = MODULE_LOADED;
	vec_for_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD)
			vec_push(&module->segments, *segment);
	elf_build_id(elf, module->build_id);
	load_symbols(module, elf, root, &notes);
	python_identify(&module->python, elf);
	if (elf->header.e_machine == ELF_MACHINE && elf->is_64) {
		gopclntab_add(elf, &builder, module->has_all_symbols ? NULL : &module->symbols);
		eh_frame_add(elf, &builder);
		stubs_add(elf, notes.entry_size, &builder);
	}
	builder_finish(&builder, &module->table);
}

void module_free(struct module *module)
{
	vec_free(&module->segments);
	unwind_table_free(&module->table);
	symtab_free(&module->symbols);
}

size_t module_bytes(const struct module *module)
{
	return symtab_bytes(&module->symbols) + module->table.rows.len * sizeof(struct unwind_row) +
	       module->table.functions.len * sizeof(struct code_range);
}

/* The signal trampoline's FDE starts a byte early, for unwinders that look up pc - 1. */
static u64 function_start(const struct module *module, u64 offset)
{
	const struct code_range *function = unwind_table_function(&module->table, offset);

	if (!function)
		return offset;
	return MIN(offset, function->start + (unwind_table_rule(&module->table, offset)->kind ==
					      RULE_SIGNAL));
}

const char *module_symbol(struct module *module, u64 offset)
{
	const struct symbol *symbol;
	u64 address;

	if (!segments_address(&module->segments, offset, &address))
		return NULL;
	symbol = symtab_find(&module->symbols, address,
			     address - (offset - function_start(module, offset)));
	return symbol ? symbol_name(&module->symbols, symbol) : NULL;
}

bool module_name(struct module *module, u64 offset, struct buf *out)
{
	const char *symbol = module_symbol(module, offset);

	if (symbol && *symbol)
		demangle(out, symbol, &module->demangling_timeouts);
	else
		buf_printf(out, "%s+0x%llx", base_name(module->path),
			   function_start(module, offset));
	return symbol && *symbol;
}

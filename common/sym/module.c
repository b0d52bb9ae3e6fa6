// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/module.h"

#include "common/sym/debug_file.h"
#include "common/sym/demangle.h"
#include "common/sym/eh_frame.h"
#include "common/sym/gopclntab.h"
#include "common/sym/plt.h"
#include "common/sys/file.h"

#define ENTRY_SIZE_MAX 256
#define GO_ASSEMBLY ".abi0"
#define WANTED_SYMBOLS_MAX 4096

struct notes {
	struct module *module;
	u64 entry, entry_size;
	struct dict wanted; /* by the detector */
};

static void note_symbol(void *context, const Elf64_Sym *symbol, const char *name)
{
	struct notes *notes = context;
	const struct runtime_detector *detector = notes->module->detector;

	if (symbol->st_value == notes->entry && symbol->st_size &&
	    symbol->st_size <= ENTRY_SIZE_MAX)
		notes->entry_size = symbol->st_size;
	if (detector && detector->wants_symbol(name) &&
	    dict_len(&notes->wanted) < WANTED_SYMBOLS_MAX)
		*(u64 *)dict_put(&notes->wanted, name, strlen(name), sizeof(u64)) =
			symbol->st_value;
}

static void load_symbols(struct module *module, const struct elf *elf, int root,
			 struct notes *notes)
{
	struct symtab *symbols = &module->symbols;

	module->has_all_symbols = elffile_add_symbols(elf, SHT_SYMTAB, symbols, note_symbol, notes);
	if (module->has_all_symbols)
		return;
	elffile_add_symbols(elf, SHT_DYNSYM, symbols, note_symbol, notes);
	module->has_all_symbols =
		debug_file_add(elf, module->build_id, module->path, root, symbols) ||
		elffile_add_mini_debug_info(elf, symbols);
}

static void add_debug_frame(const struct module *module, const struct elf *elf, int root,
			    struct table_builder *builder)
{
	struct elf debug_file;
	int fd;

	if (elffile_section(elf, ".debug_frame")) {
		debug_frame_add(elf, builder);
		return;
	}
	fd = debug_file_open_dwarf(elf, module->build_id, module->path, root);
	if (elffile_open_fd(&debug_file, fd))
		debug_frame_add(&debug_file, builder);
	elffile_close(&debug_file);
	file_close_if_open(&fd);
}

static bool has_mangled_names(const struct symtab *table)
{
	vec_for_each(symbol, &table->symbols)
		if (after_prefix(symbol_name(table, symbol), "_Z") ||
		    after_prefix(symbol_name(table, symbol), "_RN"))
			return true;
	return false;
}

void module_load(struct module *module, const struct elf *elf, int root)
{
	struct notes notes = { .module = module, .entry = elf->header.e_entry };
	struct table_builder builder = { .segments = &elf->segments };

	module->state = MODULE_LOADED;
	vec_for_each(segment, &elf->segments)
		if (segment->p_type == PT_LOAD)
			vec_push(&module->segments, *segment);
	elffile_build_id(elf, module->build_id);
	load_symbols(module, elf, root, &notes);
	if (dict_len(&notes.wanted) && !module->runtime)
		module->runtime = module->detector->detect(elf, &notes.wanted);
	dict_free(&notes.wanted);
	module->has_mangled_names = has_mangled_names(&module->symbols);
	if (elf->header.e_machine == ELF_MACHINE && elf->is_64) {
		module->is_go = gopclntab_add(elf, &builder,
					      module->has_all_symbols ? NULL : &module->symbols);
		eh_frame_add(elf, &builder);
		/* Go's repeats its own table, and musl's does not end a thread's stack. */
		if (!module->is_go && !stubs_cover_musl(elf))
			add_debug_frame(module, elf, root, &builder);
		stubs_add(elf, notes.entry_size, &module->symbols, &builder);
		plt_add_names(elf, &module->symbols, &module->stubs);
	}
	unwind_builder_finish(&builder, &module->table);
}

void module_free(struct module *module)
{
	vec_free(&module->segments);
	unwind_table_free(&module->table);
	symtab_free(&module->symbols);
	symtab_free(&module->stubs);
}

size_t module_bytes(const struct module *module)
{
	return symtab_bytes(&module->symbols) + symtab_bytes(&module->stubs) +
	       module->table.rows.len * sizeof(struct unwind_row) +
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

static const struct symbol *symbol_at(struct module *module, u64 offset, u64 *address)
{
	if (!segments_address(&module->segments, offset, address))
		return NULL;
	return symtab_find(&module->symbols, *address,
			   *address - (offset - function_start(module, offset)));
}

u64 module_function(struct module *module, u64 offset)
{
	u64 address;
	const struct symbol *symbol = symbol_at(module, offset, &address);

	return symbol ? offset - (address - symbol->start) : function_start(module, offset);
}

const char *module_symbol(struct module *module, u64 offset)
{
	const struct symbol *symbol = symbol_at(module, offset, &(u64){ 0 });

	return symbol ? symbol_name(&module->symbols, symbol) : NULL;
}

static bool name_stub(struct module *module, u64 offset, struct buf *out)
{
	const struct symbol *stub;
	u64 address;

	if (!segments_address(&module->segments, offset, &address))
		return false;
	stub = symtab_find(&module->stubs, address, 0);
	if (!stub)
		return false;
	demangle_symbol(out, symbol_name(&module->stubs, stub), &module->demangling_timeouts);
	buf_puts(out, "@plt");
	return true;
}

bool module_name(struct module *module, u64 offset, struct buf *out)
{
	const char *symbol = module_symbol(module, offset);

	if (name_stub(module, offset, out))
		return true;
	/* Go's linker marks assembly in .symtab, but its own table and tools do not. */
	if (symbol && module->is_go && has_suffix(symbol, GO_ASSEMBLY) && *symbol != '.')
		buf_add(out, symbol, MIN(strlen(symbol) - strlen(GO_ASSEMBLY), SYMBOL_NAME_MAX));
	else if (symbol && *symbol)
		demangle_symbol(out, symbol, &module->demangling_timeouts);
	else
		buf_printf(out, "%s+0x%llx", base_name(module->path),
			   function_start(module, offset));
	return symbol && *symbol;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A binary's symbols. */
#include "common/sym/binary.h"

#include "bpf/abi/arch.h"
#include "common/base/error.h"
#include "common/sym/debug_file.h"
#include "common/sym/gopclntab.h"

#define SLOTS_MAX (1 << 20)
#define VERSIONS_MAX 4096

static void note_symbol(void *context, const Elf64_Sym *symbol, const char *name)
{
	struct binary *binary = context;

	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		dict_put(&binary->resolvers, &symbol->st_value, sizeof(u64), 0);
	if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && !symbol->st_size &&
	    dict_len(&binary->unsized) < SLOTS_MAX)
		dict_put(&binary->unsized, &symbol->st_value, sizeof(u64), 0);
}

static bool read_typed_section(const struct elf *elf, u32 type, struct buf *out,
			       struct buf *strings)
{
	vec_for_each(section, &elf->sections)
		if (section->sh_type == type && section->sh_link < elf->sections.len)
			return elffile_read_section(elf, section, out) &&
			       (!strings ||
				elffile_read_section(elf, &elf->sections.at[section->sh_link],
						     strings));
	return false;
}

/* Copies an item of a table, or leaves zeros past its end. */
static void read_item(const struct buf *table, u64 offset, void *item, size_t size)
{
	memset(item, 0, size);
	if (offset < table->len && size <= table->len - offset)
		memcpy(item, table->data + offset, size);
}

/* Any other relocation gives a variable its first value, which the program may change. */
static bool is_linkers_slot(u32 type)
{
	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
	       type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

static void note_relocation(struct binary *binary, const Elf64_Rela *relocation,
			    const struct buf *symbols)
{
	u32 type = ELF64_R_TYPE(relocation->r_info);
	struct dict *table = &binary->slots;
	u64 address = relocation->r_addend;
	Elf64_Sym symbol;

	read_item(symbols, ELF64_R_SYM(relocation->r_info) * sizeof(symbol), &symbol,
		  sizeof(symbol));
	if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
		dict_put(&binary->resolvers, &address, sizeof(address), 0);
	} else if (!is_linkers_slot(type)) {
		return;
	} else if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
		if (symbol.st_shndx != SHN_UNDEF && dict_len(&binary->variable_slots) < SLOTS_MAX)
			*(u64 *)dict_put(&binary->variable_slots, &symbol.st_value, sizeof(u64),
					 sizeof(u64)) = relocation->r_offset;
		return;
	} else if (symbol.st_shndx == SHN_UNDEF) {
		table = &binary->imports;
		address = symbol.st_name;
	} else {
		address = symbol.st_value;
	}
	*(u64 *)dict_put(table, &relocation->r_offset, sizeof(u64), sizeof(u64)) = address;
}

static void read_relocations(struct binary *binary)
{
	struct buf symbols = {}, table = {};
	Elf64_Rela relocation;

	read_typed_section(&binary->elf, SHT_DYNSYM, &symbols, &binary->import_names);
	buf_putc(&binary->import_names, 0);
	vec_for_each(section, &binary->elf.sections)
		if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC &&
		    table.len < ELF_READ_MAX)
			elffile_read_section(&binary->elf, section, &table);
	for (size_t at = 0;
	     at < table.len && dict_len(&binary->slots) + dict_len(&binary->imports) < SLOTS_MAX &&
	     dict_len(&binary->resolvers) < SLOTS_MAX;
	     at += sizeof(relocation)) {
		read_item(&table, at, &relocation, sizeof(relocation));
		note_relocation(binary, &relocation, &symbols);
	}
	buf_free(&symbols);
	buf_free(&table);
}

static void find_stubs(struct binary *binary)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf64_Shdr *section = elffile_section(&binary->elf, names[i]);

		if (section)
			vec_push(&binary->stubs,
				 (struct extent){ section->sh_addr, section->sh_size });
	}
}

int binary_open(struct binary *binary, struct elf elf, const char *path)
{
	u32 machine = elf.header.e_machine;

	*binary = (struct binary){ str_dup(path), elf, .no_dwarf = "its DWARF is not read" };
	if (!elf.sections.len && !elf.segments.len)
		return fail(ENOEXEC, "it is not an ELF file");
	if (!elf.is_64 || machine != ELF_MACHINE)
		return fail(ENOEXEC, "it is not 64-bit code for this machine");
	binary->decode = machine == EM_X86_64 ? x86_decode : arm64_decode;
	binary->is_go = elffile_section(&elf, ".go.buildinfo");
	elffile_add_symbols(&elf, SHT_DYNSYM, &binary->functions, note_symbol, binary);
	elffile_add_symbols(&elf, SHT_SYMTAB, &binary->functions, note_symbol, binary);
	read_relocations(binary);
	find_stubs(binary);
	return 0;
}

void binary_add_debug_names(struct binary *binary, int root)
{
	struct table_builder builder = { .segments = &binary->elf.segments };
	struct unwind_table unused = {};
	char build_id[BUILD_ID_SIZE];

	binary_open_dwarf(binary, root);
	binary->has_all_names = true;
	if (elffile_section(&binary->elf, ".symtab"))
		return;
	elffile_build_id(&binary->elf, build_id);
	if (debug_file_add(&binary->elf, build_id, binary->path, root, &binary->functions) ||
	    elffile_add_mini_debug_info(&binary->elf, &binary->functions))
		return;
	binary->has_all_names = binary->is_go;
	gopclntab_add(&binary->elf, &builder, &binary->functions);
	unwind_builder_finish(&builder, &unused);
	unwind_table_free(&unused);
}

void binary_close(struct binary *binary)
{
	free(binary->path);
	elffile_close(&binary->elf);
	binary_forget(binary);
}

void binary_forget(struct binary *binary)
{
	binary_close_dwarf(binary);
	dict_free(&binary->variable_slots);
	symtab_free(&binary->functions);
	dict_free(&binary->resolvers);
	dict_free(&binary->unsized);
	dict_free(&binary->slots);
	dict_free(&binary->imports);
	buf_free(&binary->import_names);
	vec_free(&binary->stubs);
	unwind_table_free(&binary->extents);
	vec_free(&binary->references);
}

const char *binary_import(const struct binary *binary, u64 slot)
{
	const u64 *name = dict_get(&binary->imports, &slot, sizeof(slot));

	return name && *name < binary->import_names.len ? binary->import_names.data + *name : NULL;
}

bool binary_is_stub(const struct binary *binary, u64 address)
{
	vec_for_each(section, &binary->stubs)
		if (address - section->start < section->size)
			return true;
	return false;
}

/* 0 if the file defines no such version. */
static u32 version_index(const struct elf *elf, const char *version)
{
	struct buf table = {}, strings = {};
	Elf64_Verdef definition = { .vd_next = 1 };
	Elf64_Verdaux name;
	u32 found = 0;

	read_typed_section(elf, SHT_GNU_verdef, &table, &strings);
	for (u64 i = 0, at = 0; !found && definition.vd_next && i < VERSIONS_MAX;
	     i++, at += definition.vd_next) {
		read_item(&table, at, &definition, sizeof(definition));
		read_item(&table, at + definition.vd_aux, &name, sizeof(name));
		if (name.vda_name < strings.len &&
		    streq(buf_str(&strings) + name.vda_name, version))
			found = definition.vd_ndx;
	}
	buf_free(&table);
	buf_free(&strings);
	return found;
}

bool binary_has_version(const struct binary *binary, const struct symbol *symbol,
			const char *version)
{
	u32 wanted = version_index(&binary->elf, version);
	struct buf symbols = {}, versions = {};
	bool has = false;

	read_typed_section(&binary->elf, SHT_DYNSYM, &symbols, NULL);
	read_typed_section(&binary->elf, SHT_GNU_versym, &versions, NULL);
	for (size_t i = 0; wanted && !has && i < symbols.len / sizeof(Elf64_Sym); i++) {
		Elf64_Sym each;
		u16 index;

		read_item(&symbols, i * sizeof(each), &each, sizeof(each));
		read_item(&versions, i * sizeof(index), &index, sizeof(index));
		has = each.st_value == symbol->start && (index & 0x7fffU) == wanted;
	}
	buf_free(&symbols);
	buf_free(&versions);
	return has;
}

struct search {
	const char *name;
	u64 address;
	bool ambiguous;
};

static void match_name(void *context, const Elf64_Sym *symbol, const char *name)
{
	struct search *search = context;

	if (!streq(name, search->name))
		return;
	search->ambiguous |= search->address && search->address != symbol->st_value;
	search->address = symbol->st_value;
}

u64 binary_find_symbol(const struct binary *binary, const char *name)
{
	struct search search = { name };
	struct symtab unused = {};

	elffile_add_symbols(&binary->elf, SHT_DYNSYM, &unused, match_name, &search);
	elffile_add_symbols(&binary->elf, SHT_SYMTAB, &unused, match_name, &search);
	symtab_free(&unused);
	return search.ambiguous ? 0 : search.address;
}

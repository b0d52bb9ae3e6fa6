// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A binary's symbols. */
#include "common/sym/binary.h"

#include "bpf/lib/shared/arch.h"
#include "common/base/error.h"
#include "common/sym/debug_file.h"
#include "common/sym/demangle.h"
#include "common/sym/gopclntab.h"

#define SLOTS_MAX (1 << 20)
#define VERSIONS_MAX 4096

static void note_resolver(void *resolvers, const Elf64_Sym *symbol, const char *name)
{
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		dict_put(resolvers, &symbol->st_value, sizeof(u64), 0);
}

static bool read_typed_section(const struct elf *elf, u32 type, struct buf *out,
			       struct buf *strings)
{
	vec_for_each(section, &elf->sections)
		if (section->sh_type == type && section->sh_link < elf->sections.len)
			return elf_read_section(elf, section, out) &&
			       (!strings ||
				elf_read_section(elf, &elf->sections.at[section->sh_link],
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

static void note_relocation(struct binary *binary, const Elf64_Rela *relocation,
			    const struct buf *symbols)
{
	u32 type = ELF64_R_TYPE(relocation->r_info);
	u64 address = relocation->r_addend;
	Elf64_Sym symbol;

	read_item(symbols, ELF64_R_SYM(relocation->r_info) * sizeof(symbol), &symbol,
		  sizeof(symbol));
	if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
		dict_put(&binary->resolvers, &address, sizeof(address), 0);
	else if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT)
		address = symbol.st_value;
	else
		return;
	*(u64 *)dict_put(&binary->slots, &relocation->r_offset, sizeof(u64), sizeof(u64)) = address;
}

static void read_relocations(struct binary *binary)
{
	struct buf symbols = {}, table = {};
	Elf64_Rela relocation;

	read_typed_section(&binary->elf, SHT_DYNSYM, &symbols, NULL);
	vec_for_each(section, &binary->elf.sections)
		if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC &&
		    table.len < ELF_READ_MAX)
			elf_read_section(&binary->elf, section, &table);
	for (size_t at = 0; at < table.len && dict_len(&binary->slots) < SLOTS_MAX &&
			    dict_len(&binary->resolvers) < SLOTS_MAX;
	     at += sizeof(relocation)) {
		read_item(&table, at, &relocation, sizeof(relocation));
		note_relocation(binary, &relocation, &symbols);
	}
	buf_free(&symbols);
	buf_free(&table);
}

int binary_open(struct binary *binary, struct elf elf, const char *path)
{
	u32 machine = elf.header.e_machine;

	*binary = (struct binary){ str_dup(path), elf };
	if (!elf.sections.len && !elf.segments.len)
		return fail(ENOEXEC, "it is not an ELF file");
	if (!elf.is_64 || machine != ELF_MACHINE)
		return fail(ENOEXEC, "it is not 64-bit code for this machine");
	binary->decode = machine == EM_X86_64 ? x86_decode : arm64_decode;
	binary->is_go = elf_section(&elf, ".go.buildinfo");
	elf_add_symbols(&elf, SHT_DYNSYM, &binary->functions, note_resolver, &binary->resolvers);
	elf_add_symbols(&elf, SHT_SYMTAB, &binary->functions, note_resolver, &binary->resolvers);
	read_relocations(binary);
	return 0;
}

void binary_add_debug_names(struct binary *binary, int root)
{
	struct table_builder builder = { .segments = &binary->elf.segments };
	struct unwind_table unused = {};
	char build_id[BUILD_ID_SIZE];

	if (elf_section(&binary->elf, ".symtab"))
		return;
	elf_build_id(&binary->elf, build_id);
	if (debug_file_add(&binary->elf, build_id, binary->path, root, &binary->functions) ||
	    elf_add_mini_debug_info(&binary->elf, &binary->functions))
		return;
	gopclntab_add(&binary->elf, &builder, &binary->functions);
	builder_finish(&builder, &unused);
	unwind_table_free(&unused);
}

void binary_close(struct binary *binary)
{
	free(binary->path);
	elf_close(&binary->elf);
	binary_forget(binary);
}

void binary_forget(struct binary *binary)
{
	symtab_free(&binary->functions);
	dict_free(&binary->resolvers);
	dict_free(&binary->slots);
	unwind_table_free(&binary->extents);
}

void binary_name(struct binary *binary, const struct symbol *symbol, struct buf *out)
{
	demangle(out, symbol_name(&binary->functions, symbol), &binary->demangling_timeouts);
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

	elf_add_symbols(&binary->elf, SHT_DYNSYM, &unused, match_name, &search);
	elf_add_symbols(&binary->elf, SHT_SYMTAB, &unused, match_name, &search);
	symtab_free(&unused);
	return search.ambiguous ? 0 : search.address;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/elf_symbols.h"

#if WITH_LZMA
#include <lzma.h>
#endif

#define MINI_DEBUG_INFO_MAX (128 << 20)
#define SYMBOLS_PER_READ 4096

static Elf64_Sym symbol_at(const struct elf *elf, const char *bytes)
{
	Elf64_Sym wide;
	Elf32_Sym narrow;

	if (elf->is_64) {
		memcpy(&wide, bytes, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, bytes, sizeof(narrow));
	return (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
			    narrow.st_shndx, narrow.st_value, narrow.st_size };
}

/*
 * Assembly often leaves out a function's type. On ARM, "$x" and the like
 * only mark kinds of code.
 */
static bool is_function(const struct elf *elf, const Elf64_Sym *symbol, const char *name)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && name[0] != '$' && symbol->st_shndx < elf->sections.len &&
		elf->sections.at[symbol->st_shndx].sh_flags & SHF_EXECINSTR);
}

static const Elf64_Shdr *section_of_type(const struct elf *elf, u32 type)
{
	vec_for_each(section, &elf->sections)
		if (section->sh_type == type && section->sh_link < elf->sections.len)
			return section;
	return NULL;
}

bool elffile_add_symbols(const struct elf *elf, u32 section_type, struct symtab *table,
			 elffile_symbol_fn *visit, void *context)
{
	const Elf64_Shdr *section = section_of_type(elf, section_type);
	size_t size = elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	size_t names = table->names.len, before = table->symbols.len;
	struct buf bytes = {};

	if (!section || section->sh_size > ELF_READ_MAX ||
	    !elffile_read_section(elf, &elf->sections.at[section->sh_link], &table->names))
		return false;
	buf_putc(&table->names, 0);
	for (u64 done = 0; done < section->sh_size; done += SYMBOLS_PER_READ * size) {
		bytes.len = 0;
		if (!elffile_read(elf, section->sh_offset + done,
				  MIN(section->sh_size - done, SYMBOLS_PER_READ * size), &bytes))
			break;
		for (size_t at = 0; at + size <= bytes.len; at += size) {
			Elf64_Sym symbol = symbol_at(elf, bytes.data + at);
			size_t name = names + symbol.st_name;

			if (symbol.st_shndx == SHN_UNDEF || name >= table->names.len ||
			    !table->names.data[name])
				continue;
			if (visit)
				visit(context, &symbol, table->names.data + name);
			if (is_function(elf, &symbol, table->names.data + name))
				symtab_add(table, symbol.st_value, symbol.st_size, name,
					   ELF64_ST_BIND(symbol.st_info) == STB_LOCAL);
		}
	}
	buf_free(&bytes);
	return table->symbols.len > before;
}

#if WITH_LZMA
static bool unpack_xz(const struct buf *packed, struct buf *out)
{
	lzma_stream stream = { .next_in = (const u8 *)packed->data, .avail_in = packed->len };
	lzma_ret result = lzma_stream_decoder(&stream, MINI_DEBUG_INFO_MAX, 0);

	while (result == LZMA_OK && out->len < MINI_DEBUG_INFO_MAX) {
		stream.avail_out = 64 << 10;
		stream.next_out = (u8 *)buf_reserve(out, stream.avail_out);
		result = lzma_code(&stream, LZMA_FINISH);
		out->len = stream.total_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}
#else
static bool unpack_xz(const struct buf *packed, struct buf *out)
{
	return false;
}
#endif

bool elffile_add_mini_debug_info(const struct elf *elf, struct symtab *table)
{
	struct buf packed = {}, unpacked = {};
	struct elf inner = {};
	bool added = elffile_read_section(elf, elffile_section(elf, ".gnu_debugdata"), &packed) &&
		     unpack_xz(&packed, &unpacked) &&
		     elffile_open_memory(&inner, unpacked.data, unpacked.len) &&
		     elffile_add_symbols(&inner, SHT_SYMTAB, table, NULL, NULL);

	elffile_close(&inner);
	buf_free(&packed);
	buf_free(&unpacked);
	return added;
}

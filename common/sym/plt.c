// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Linkers lay stubs out in several ways, so they are decoded: each jumps through a slot, and the
 * slot's relocation names the function.
 */
#include "common/sym/plt.h"

#include "common/base/dict.h"
#include "common/sym/code.h"

#define SECTION_MAX (4 << 20)
#define RELOCATIONS_PER_READ 1024
#define RELOCATION_READS_MAX 1024
#define NAME_BYTES_MAX (32 << 20)

struct stub {
	u64 start, end;
};

struct plt {
	const struct elf *elf;
	struct symtab *functions, *names;
	struct dict stubs; /* by slot */
	struct buf symbols, strings;
	u32 reads_left;
};

/* A stub begins after the jump before its own, and lasts until the next one begins. */
static void find_stubs(struct plt *plt, const Elf64_Shdr *section)
{
	decode_fn *decode = plt->elf->header.e_machine == EM_X86_64 ? x86_decode : arm64_decode;
	struct instruction instruction;
	struct stub *last = NULL;
	struct buf code = {};
	u64 start;

	if (!section || section->sh_size > SECTION_MAX ||
	    !elffile_read_section(plt->elf, section, &code))
		return;
	start = section->sh_addr;
	for (size_t at = 0; at < code.len && decode((const u8 *)code.data + at, code.len - at,
						    section->sh_addr + at, &instruction);) {
		at += instruction.size;
		if (instruction.kind == INSTRUCTION_JUMP_BY_SLOT) {
			if (last)
				last->end = start;
			last = dict_put(&plt->stubs, &instruction.target, sizeof(u64),
					sizeof(*last));
			last->start = start;
		}
		if (instruction.kind >= INSTRUCTION_JUMP &&
		    instruction.kind <= INSTRUCTION_JUMP_ANYWHERE)
			start = section->sh_addr + at;
		if (last)
			last->end = section->sh_addr + at;
	}
	buf_free(&code);
}

static const char *name_of_target(struct plt *plt, const Elf64_Rela *relocation)
{
	u64 type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
	const struct symbol *resolver;
	Elf64_Sym symbol;

	if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
		resolver = symtab_find(plt->functions, relocation->r_addend, relocation->r_addend);
		return resolver ? symbol_name(plt->functions, resolver) : "";
	}
	if (index >= plt->symbols.len / sizeof(symbol))
		return "";
	memcpy(&symbol, plt->symbols.data + index * sizeof(symbol), sizeof(symbol));
	return symbol.st_name < plt->strings.len ? buf_str(&plt->strings) + symbol.st_name : "";
}

static void name_stub(struct plt *plt, const Elf64_Rela *relocation)
{
	struct stub *stub = dict_get(&plt->stubs, &relocation->r_offset, sizeof(u64));
	const char *name = stub ? name_of_target(plt, relocation) : "";

	if (*name && plt->names->names.len < NAME_BYTES_MAX)
		symtab_add(plt->names, stub->start, stub->end - stub->start,
			   symtab_add_name(plt->names, name, strnlen(name, SYMBOL_NAME_MAX)),
			   false);
	if (stub)
		dict_remove(&plt->stubs, stub);
}

/* Most relocations are relative ones, which linkers put first, so read from the end up to those. */
static void read_relocations(struct plt *plt, const Elf64_Shdr *section)
{
	u64 left = section->sh_size / sizeof(Elf64_Rela);
	struct buf bytes = {};

	for (; left && plt->reads_left; plt->reads_left--) {
		u64 count = MIN(left, RELOCATIONS_PER_READ), type;
		const Elf64_Rela *relocations;

		left -= count;
		bytes.len = 0;
		if (!elffile_read(plt->elf, section->sh_offset + left * sizeof(Elf64_Rela),
				  count * sizeof(Elf64_Rela), &bytes))
			break;
		relocations = (const Elf64_Rela *)bytes.data;
		for (size_t i = 0; i < count; i++)
			name_stub(plt, &relocations[i]);
		type = ELF64_R_TYPE(relocations->r_info);
		if (type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE)
			break;
	}
	buf_free(&bytes);
}

void plt_add_names(const struct elf *elf, struct symtab *functions, struct symtab *stubs)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct plt plt = { elf, functions, stubs, .reads_left = RELOCATION_READS_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		find_stubs(&plt, elffile_section(elf, sections[i]));
	if (!dict_len(&plt.stubs))
		return;
	elffile_read_section(elf, elffile_section(elf, ".dynsym"), &plt.symbols);
	elffile_read_section(elf, elffile_section(elf, ".dynstr"), &plt.strings);
	vec_for_each(section, &elf->sections)
		if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC)
			read_relocations(&plt, section);
	dict_free(&plt.stubs);
	buf_free(&plt.symbols);
	buf_free(&plt.strings);
}

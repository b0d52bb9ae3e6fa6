// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds Go's table in a file. The addresses that it counts from are in the runtime's moduledata,
 * which a stripped file does not name, but which starts with the table's own address.
 */
#include "common/sym/gopclntab.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_SIZE 72

#define MODULE_TEXT 176
#define MODULE_FUNCDATA_1_18 304
#define MODULE_FUNCDATA_1_20 320

bool go_table_init(struct go_table *table, const void *data, size_t size)
{
	struct cursor header = cursor_over(data, size, 0);
	u64 magic = cursor_uint(&header, 4), layout = cursor_uint(&header, 4);

	/* The layout is the unit of code addresses, and the size of a pointer. */
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    layout != (8 << 24 | INSTRUCTION_ALIGNMENT << 16))
		return false;
	*table = (struct go_table){ data, size, magic == MAGIC_1_18, cursor_uint(&header, 8) };
	cursor_take(&header, 8);
	table->text = cursor_uint(&header, 8);
	table->names = cursor_uint(&header, 8);
	table->units = cursor_uint(&header, 8);
	table->files = cursor_uint(&header, 8);
	table->values = cursor_uint(&header, 8);
	table->functions = cursor_uint(&header, 8);
	return !header.failed && table->names >= HEADER_SIZE && table->names <= table->units &&
	       table->units <= size && table->count <= SYMBOLS_MAX;
}

struct go_values go_values_at(const struct go_table *table, u64 offset, u64 function)
{
	return (struct go_values){ cursor_over(offset ? table->data : NULL, table->size,
					       table->values + offset),
				   .end = function, .value = ~0U };
}

bool go_values_next(struct go_values *values)
{
	u32 change = cursor_uleb(&values->list);

	/* Only the first change can be 0. */
	if (!change && values->start)
		return false;
	values->value += change & 1 ? ~(change >> 1) : change >> 1;
	values->start = values->end;
	values->end += cursor_uleb(&values->list) * INSTRUCTION_ALIGNMENT;
	return !values->list.failed;
}

/* Returns its address, or 0. An external linker may have merged it into other data. */
static u64 find_table(struct go_table *table, const struct elf *elf, struct buf *data)
{
	const Elf64_Shdr *section = elffile_section(elf, ".gopclntab")
					    ?: elffile_section(elf, ".data.rel.ro.gopclntab");

	if (!section && elffile_section(elf, ".go.buildinfo"))
		section = elffile_section(elf, ".data.rel.ro");
	if (!elffile_read_section(elf, section, data))
		return 0;
	for (size_t at = 0; at < data->len; at += sizeof(u64))
		if (go_table_init(table, data->data + at, data->len - at))
			return section->sh_addr + at;
	return 0;
}

/* In a PIE, lld leaves pointers for the loader to write. */
static void relocate(const struct elf *elf, u64 address, struct buf *data)
{
	struct buf list = {};

	vec_for_each(section, &elf->sections)
		if (section->sh_type == SHT_RELA && section->sh_flags & SHF_ALLOC &&
		    list.len < ELF_READ_MAX)
			elffile_read_section(elf, section, &list);
	for (size_t i = 0; i < list.len / sizeof(Elf64_Rela); i++) {
		const Elf64_Rela *relocation = (const Elf64_Rela *)list.data + i;
		u64 type = ELF64_R_TYPE(relocation->r_info), at = relocation->r_offset - address;

		if ((type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE) && at < data->len &&
		    data->len - at >= sizeof(u64))
			memcpy(data->data + at, &relocation->r_addend, sizeof(u64));
	}
	buf_free(&list);
}

/* Its second word is the address of the table's names. */
static bool find_module(struct go_table *table, u64 address, const struct buf *data)
{
	const u64 start[] = { address, address + table->names };
	const char *module = memmem(data->data, data->len, start, sizeof(start));
	size_t funcdata = table->is_old ? MODULE_FUNCDATA_1_18 : MODULE_FUNCDATA_1_20;

	if (!module || (size_t)(data->data + data->len - module) < funcdata + sizeof(u64))
		return false;
	memcpy(&table->text, module + MODULE_TEXT, sizeof(u64));
	memcpy(&table->funcdata, module + funcdata, sizeof(u64));
	return true;
}

static void read_module(struct go_table *table, const struct elf *elf, u64 address)
{
	const Elf64_Shdr *section =
		elffile_section(elf, ".go.module") ?: elffile_section(elf, ".noptrdata");
	struct buf data = {};

	if (elffile_read_section(elf, section, &data) && !find_module(table, address, &data)) {
		relocate(elf, section->sh_addr, &data);
		find_module(table, address, &data);
	}
	buf_free(&data);
}

bool go_table_read(struct go_table *table, const struct elf *elf, bool with_funcdata,
		   struct buf *data)
{
	u64 address = find_table(table, elf, data);

	/* From Go 1.26 the header no longer says where the code starts. */
	if (address && (with_funcdata || !table->text))
		read_module(table, elf, address);
	return address && table->text;
}

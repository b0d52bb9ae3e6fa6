// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/eh_frame.h"

#include "common/sym/cfi.h"

/* Real ones are a few dozen bytes, and a file has a handful. */
#define CIE_SIZE_MAX 1024
#define CIES_MAX 65536
#define IS_CIE (~0ULL)

#define ENCODING_SIGNED 0x08
#define ENCODING_BASE 0x70
#define ENCODING_PC_RELATIVE 0x10

struct section {
	const u8 *data;
	size_t size;
	u64 address;
	bool is_debug;	  /* .debug_frame, which marks and refers to a CIE in its own way */
	struct dict cies; /* by offset */
};

static u64 read_encoded(struct cursor *cursor, u8 encoding)
{
	static const u8 sizes[8] = { [0] = 8, [2] = 2, [3] = 4, [4] = 8 };
	u8 size = sizes[encoding & 7];
	u64 value;

	if ((encoding & 7) == 1)
		return cursor_leb(cursor, encoding & ENCODING_SIGNED);
	if (!size) {
		cursor_fail(cursor);
		return 0;
	}
	value = cursor_uint(cursor, size);
	return encoding & ENCODING_SIGNED ? sign_extend(value, size * 8) : value;
}

static u64 read_address(const struct section *section, struct cursor *cursor, u8 encoding)
{
	u64 here = cursor->failed ? 0 : section->address + (cursor->at - section->data);

	if ((encoding & ENCODING_BASE) == ENCODING_PC_RELATIVE)
		return here + read_encoded(cursor, encoding);
	if (encoding & ENCODING_BASE)
		cursor_fail(cursor);
	return read_encoded(cursor, encoding);
}

/* Gives what follows an entry's id, and the offset of its CIE, or IS_CIE. */
static struct cursor take_entry(const struct section *section, struct cursor *cursor, u64 *cie)
{
	u64 length = cursor_uint(cursor, 4), here, id;
	bool is_wide = length == 0xffffffff;
	struct cursor entry = cursor_take(cursor, is_wide ? cursor_uint(cursor, 8) : length);
	u32 id_size = is_wide && section->is_debug ? 8 : 4;

	here = entry.failed ? 0 : entry.at - section->data;
	id = cursor_uint(&entry, id_size);
	if (section->is_debug)
		*cie = sign_extend(id, 8 * id_size);
	else
		*cie = id ? here - id : IS_CIE;
	return entry;
}

static bool parse_augmentation(struct cie *cie, struct cursor letters, struct cursor *entry)
{
	struct cursor data;

	if (!cursor_left(&letters))
		return true;
	/* In .debug_frame, a signal frame's letter stands alone. */
	if (cursor_left(&letters) == 1 && *letters.at == 'S')
		return cie->is_signal = true;
	cie->has_augmentation_data = cursor_uint(&letters, 1) == 'z';
	data = cursor_take(entry, cursor_uleb(entry));
	while (cursor_left(&letters)) {
		char letter = (char)cursor_uint(&letters, 1);

		if (letter == 'R')
			cie->address_encoding = cursor_uint(&data, 1);
		else if (letter == 'P')
			read_encoded(&data, cursor_uint(&data, 1));
		else if (letter == 'L')
			cursor_uint(&data, 1);
		else if (letter == 'S')
			cie->is_signal = true;
		else if (letter != 'B' &&
			 letter != 'G') /* arm64's signing key, and tagged stacks */
			return false;
	}
	return cie->has_augmentation_data && !data.failed;
}

static bool parse_cie(struct cie *cie, struct cursor entry)
{
	struct cursor letters;
	u64 version;

	if (cursor_left(&entry) > CIE_SIZE_MAX)
		return false;
	version = cursor_uint(&entry, 1);
	if (entry.failed || (version != 1 && version != 3 && version != 4))
		return false;
	letters = cursor_take(&entry, strnlen((const char *)entry.at, cursor_left(&entry)));
	cursor_uint(&entry, 1);
	/* The size of an address, and of a segment. */
	if (version == 4 && cursor_uint(&entry, 2) != sizeof(u64))
		return false;
	cie->code_alignment = cursor_uleb(&entry);
	cie->data_alignment = cursor_sleb(&entry);
	cie->ra_register = version == 1 ? cursor_uint(&entry, 1) : cursor_uleb(&entry);
	return parse_augmentation(cie, letters, &entry) && cfi_run_initial(cie, entry);
}

static const struct cie *cie_at(struct section *section, u64 offset)
{
	struct cie *cie = dict_get(&section->cies, &offset, sizeof(offset));

	if (!cie && dict_len(&section->cies) < CIES_MAX) {
		struct cursor cursor = cursor_over(section->data, section->size, offset);
		u64 id;

		cursor = take_entry(section, &cursor, &id);
		cie = dict_put(&section->cies, &offset, sizeof(offset), sizeof(*cie));
		cie->valid = id == IS_CIE && parse_cie(cie, cursor);
	}
	return cie && cie->valid ? cie : NULL;
}

static void parse_fde(const struct section *section, const struct cie *cie, struct cursor entry,
		      struct table_builder *builder)
{
	u64 start, size;

	if (!cie)
		return;
	start = read_address(section, &entry, cie->address_encoding);
	size = read_encoded(&entry, cie->address_encoding);
	if (cie->has_augmentation_data)
		cursor_take(&entry, cursor_uleb(&entry));
	if (!entry.failed && start && unwind_builder_begin(builder, start, size))
		cfi_run(cie, entry, start, builder);
}

static void parse_section(struct section section, struct table_builder *builder)
{
	struct cursor cursor = cursor_over(section.data, section.size, 0);

	/* An empty entry ends the list, but gold can leave one in the middle. */
	while (cursor_left(&cursor)) {
		u64 cie;
		struct cursor entry = take_entry(&section, &cursor, &cie);

		if (cursor_left(&entry) && cie != IS_CIE)
			parse_fde(&section, cie_at(&section, cie), entry, builder);
	}
	dict_free(&section.cies);
}

void eh_frame_parse(const void *data, size_t size, u64 address, struct table_builder *builder)
{
	parse_section((struct section){ data, size, address }, builder);
}

void debug_frame_parse(const void *data, size_t size, struct table_builder *builder)
{
	parse_section((struct section){ data, size, .is_debug = true }, builder);
}

void debug_frame_add(const struct elf *elf, struct table_builder *builder)
{
	struct buf data = {};

	if (elffile_unpack_section(elf, elffile_section(elf, ".debug_frame"), &data))
		debug_frame_parse(data.data, data.len, builder);
	buf_free(&data);
}

/* Without section headers, the loader's index still leads to it. */
static u64 address_from_index(const struct elf *elf)
{
	struct buf index = {};
	u64 address = 0;

	vec_for_each(segment, &elf->segments) {
		if (segment->p_type == PT_GNU_EH_FRAME && !index.len &&
		    elffile_read(elf, segment->p_offset, 12, &index)) {
			struct section section = { (const u8 *)index.data, index.len,
						   segment->p_vaddr };
			struct cursor cursor = cursor_over(index.data, index.len, 4);

			address = read_address(&section, &cursor, index.data[1]);
		}
	}
	buf_free(&index);
	return address;
}

void eh_frame_add(const struct elf *elf, struct table_builder *builder)
{
	const Elf64_Shdr *section = elffile_section(elf, ".eh_frame");
	u64 address = section ? section->sh_addr : address_from_index(elf);
	struct buf data = {};

	if (section ? elffile_read_section(elf, section, &data)
		    : address && elffile_read_address(elf, address, ELF_READ_MAX, &data))
		eh_frame_parse(data.data, data.len, address, builder);
	buf_free(&data);
}

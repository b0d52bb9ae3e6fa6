// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/elf.h"

#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/base/cursor.h"
#include "common/sys/file.h"

#define SEGMENTS_MAX 128
#define SECTION_NAMES_MAX (4 << 20)
#define NOTES_MAX (64 << 10)
#define ZLIB_RATIO_MAX 1032

bool elffile_read(const struct elf *elf, u64 offset, u64 size, struct buf *out)
{
	if (offset > elf->size || size > elf->size - offset || size > ELF_READ_MAX)
		return false;
	if (elf->memory)
		memcpy(buf_reserve(out, size), elf->memory + offset, size);
	else if (!file_read_at(elf->fd, buf_reserve(out, size), size, offset))
		return false;
	out->len += size;
	return true;
}

bool elffile_read_section(const struct elf *elf, const Elf64_Shdr *section, struct buf *out)
{
	return section && section->sh_type != SHT_NOBITS && !(section->sh_flags & SHF_COMPRESSED) &&
	       elffile_read(elf, section->sh_offset, section->sh_size, out);
}

bool elffile_unpack_section(const struct elf *elf, const Elf64_Shdr *section, struct buf *out)
{
	Elf64_Chdr header = {};
	struct buf packed = {};
	uLongf size;
	bool ok;

	if (!section || !(section->sh_flags & SHF_COMPRESSED))
		return elffile_read_section(elf, section, out);
	if (elf->is_64 && section->sh_size > sizeof(header) &&
	    elffile_read(elf, section->sh_offset, section->sh_size, &packed))
		memcpy(&header, packed.data, sizeof(header));
	size = header.ch_size;
	ok = header.ch_type == ELFCOMPRESS_ZLIB &&
	     size <= MIN(ELF_READ_MAX, packed.len * ZLIB_RATIO_MAX) &&
	     uncompress((u8 *)buf_reserve(out, header.ch_size), &size,
			(const u8 *)packed.data + sizeof(header),
			packed.len - sizeof(header)) == Z_OK;
	out->len += ok ? size : 0;
	buf_free(&packed);
	return ok;
}

static const Elf64_Phdr *segment_with(const segment_vec *segments, u64 place, bool is_offset)
{
	vec_for_each(segment, segments)
		if (segment->p_type == PT_LOAD &&
		    place - (is_offset ? segment->p_offset : segment->p_vaddr) < segment->p_filesz)
			return segment;
	return NULL;
}

bool segments_address(const segment_vec *segments, u64 offset, u64 *address)
{
	const Elf64_Phdr *segment = segment_with(segments, offset, true);

	*address = segment ? offset - segment->p_offset + segment->p_vaddr : 0;
	return segment;
}

u64 segments_start(const segment_vec *segments, u64 offset)
{
	const Elf64_Phdr *segment = segment_with(segments, offset, true);

	return segment ? segment->p_offset : 0;
}

bool segments_offset(const segment_vec *segments, u64 address, u64 *offset)
{
	const Elf64_Phdr *segment = segment_with(segments, address, false);

	*offset = segment ? address - segment->p_vaddr + segment->p_offset : 0;
	return segment;
}

bool elffile_read_address(const struct elf *elf, u64 address, u64 size, struct buf *out)
{
	const Elf64_Phdr *segment = segment_with(&elf->segments, address, false);
	u64 skipped = segment ? address - segment->p_vaddr : 0;

	return segment && elffile_read(elf, segment->p_offset + skipped,
				       MIN(size, segment->p_filesz - skipped), out);
}

/* The two classes differ in the size of a word, and in the place of one field. */
static u64 read_word(const struct elf *elf, struct cursor *cursor)
{
	return cursor_uint(cursor, elf->is_64 ? 8 : 4);
}

static bool read_header(struct elf *elf, struct buf *bytes)
{
	Elf64_Ehdr *header = &elf->header;
	struct cursor cursor;

	if (!elffile_read(elf, 0, sizeof(*header), bytes) ||
	    memcmp(bytes->data, ELFMAG, SELFMAG) != 0 || bytes->data[EI_DATA] != ELFDATA2LSB)
		return false;
	elf->is_64 = bytes->data[EI_CLASS] == ELFCLASS64;
	cursor = cursor_over(bytes->data, bytes->len, EI_NIDENT);
	header->e_type = cursor_uint(&cursor, 2);
	header->e_machine = cursor_uint(&cursor, 2);
	header->e_version = cursor_uint(&cursor, 4);
	header->e_entry = read_word(elf, &cursor);
	header->e_phoff = read_word(elf, &cursor);
	header->e_shoff = read_word(elf, &cursor);
	header->e_flags = cursor_uint(&cursor, 4);
	header->e_ehsize = cursor_uint(&cursor, 2);
	header->e_phentsize = cursor_uint(&cursor, 2);
	header->e_phnum = cursor_uint(&cursor, 2);
	header->e_shentsize = cursor_uint(&cursor, 2);
	header->e_shnum = cursor_uint(&cursor, 2);
	header->e_shstrndx = cursor_uint(&cursor, 2);
	return true;
}

static bool read_segments(struct elf *elf, struct buf *bytes)
{
	size_t size = elf->is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr),
	       count = elf->header.e_phnum;

	bytes->len = 0;
	if (count > SEGMENTS_MAX || !elffile_read(elf, elf->header.e_phoff, count * size, bytes))
		return false;
	for (size_t i = 0; i < count; i++) {
		struct cursor cursor = cursor_over(bytes->data, bytes->len, i * size);
		Elf64_Phdr segment = { .p_type = cursor_uint(&cursor, 4) };

		segment.p_flags = elf->is_64 ? cursor_uint(&cursor, 4) : 0;
		segment.p_offset = read_word(elf, &cursor);
		segment.p_vaddr = read_word(elf, &cursor);
		segment.p_paddr = read_word(elf, &cursor);
		segment.p_filesz = read_word(elf, &cursor);
		segment.p_memsz = read_word(elf, &cursor);
		if (!elf->is_64)
			segment.p_flags = cursor_uint(&cursor, 4);
		vec_push(&elf->segments, segment);
	}
	return true;
}

/* A program runs without its sections, so they may be missing or wrong. */
static void read_sections(struct elf *elf, struct buf *bytes)
{
	size_t size = elf->is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr),
	       count = elf->header.e_shnum;
	size_t names = elf->header.e_shstrndx;

	bytes->len = 0;
	if (!elffile_read(elf, elf->header.e_shoff, count * size, bytes))
		return;
	for (size_t i = 0; i < count; i++) {
		struct cursor cursor = cursor_over(bytes->data, bytes->len, i * size);
		Elf64_Shdr section = { .sh_name = cursor_uint(&cursor, 4) };

		section.sh_type = cursor_uint(&cursor, 4);
		section.sh_flags = read_word(elf, &cursor);
		section.sh_addr = read_word(elf, &cursor);
		section.sh_offset = read_word(elf, &cursor);
		section.sh_size = read_word(elf, &cursor);
		section.sh_link = cursor_uint(&cursor, 4);
		vec_push(&elf->sections, section);
	}
	if (names < elf->sections.len && elf->sections.at[names].sh_size <= SECTION_NAMES_MAX)
		elffile_read_section(elf, &elf->sections.at[names], &elf->section_names);
	buf_str(&elf->section_names);
}

static bool read_tables(struct elf *elf)
{
	struct buf bytes = {};
	bool ok = read_header(elf, &bytes) && read_segments(elf, &bytes);

	if (ok)
		read_sections(elf, &bytes);
	buf_free(&bytes);
	return ok;
}

bool elffile_open_fd(struct elf *elf, int fd)
{
	struct stat status;

	*elf = (struct elf){ .fd = fd };
	if (fd < 0 || fstat(fd, &status))
		return false;
	elf->size = status.st_size;
	return read_tables(elf);
}

bool elffile_open_memory(struct elf *elf, const void *memory, size_t size)
{
	*elf = (struct elf){ .fd = -1, .memory = memory, .size = size };
	return memory && read_tables(elf);
}

void elffile_close(struct elf *elf)
{
	vec_free(&elf->segments);
	vec_free(&elf->sections);
	buf_free(&elf->section_names);
}

const Elf64_Shdr *elffile_section(const struct elf *elf, const char *name)
{
	vec_for_each(section, &elf->sections)
		if (section->sh_name < elf->section_names.len && section->sh_type != SHT_NOBITS &&
		    streq(elf->section_names.data + section->sh_name, name))
			return section;
	return NULL;
}

u64 elffile_text(const struct elf *elf, u64 *offset)
{
	const Elf64_Shdr *section = elffile_section(elf, ".text");

	*offset = section ? section->sh_offset : 0;
	if (section)
		return section->sh_size;
	vec_for_each(segment, &elf->segments) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
			*offset = segment->p_offset;
			return segment->p_filesz;
		}
	}
	return 0;
}

static void find_build_id(const struct elf *elf, u64 offset, u64 size, char hex[BUILD_ID_SIZE])
{
	struct buf notes = {};
	struct cursor cursor;

	elffile_read(elf, offset, MIN(size, NOTES_MAX), &notes);
	cursor = cursor_over(notes.data, notes.len, 0);
	while (!hex[0] && cursor_left(&cursor)) {
		u64 name_size = cursor_uint(&cursor, 4), id_size = cursor_uint(&cursor, 4);
		u64 type = cursor_uint(&cursor, 4);
		struct cursor name = cursor_take(&cursor, (name_size + 3) & ~3ULL);
		struct cursor id = cursor_take(&cursor, (id_size + 3) & ~3ULL);

		if (id.failed || type != NT_GNU_BUILD_ID || name_size != 4 ||
		    memcmp(name.at, "GNU", 4) != 0 || id_size < 4 || id_size > BUILD_ID_SIZE / 2)
			continue;
		for (size_t i = 0; i < id_size; i++)
			snprintf(hex + 2 * i, 3, "%02x", id.at[i]);
	}
	buf_free(&notes);
}

void elffile_build_id(const struct elf *elf, char hex[BUILD_ID_SIZE])
{
	const Elf64_Shdr *section = elffile_section(elf, ".note.gnu.build-id");

	hex[0] = 0;
	/* A debug file's segments describe the program, not the debug file. */
	if (section)
		find_build_id(elf, section->sh_offset, section->sh_size, hex);
	vec_for_each(segment, &elf->segments)
		if (!hex[0] && segment->p_type == PT_NOTE)
			find_build_id(elf, segment->p_offset, segment->p_filesz, hex);
}

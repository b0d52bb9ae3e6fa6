/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads an untrusted little-endian ELF file. It copies what it needs and never maps the file,
 * which its owner could truncate under us.
 */
#pragma once

#include <elf.h>

#include "common/base/buf.h"
#include "common/base/vec.h"

#define ELF_READ_MAX (256 << 20)
#define BUILD_ID_SIZE 65 /* in hex, with a NUL */

typedef VEC(Elf64_Phdr) segment_vec;

struct elf {
	int fd; /* not owned; -1 when it is in memory */
	const char *memory;
	u64 size;
	bool is_64;
	Elf64_Ehdr header;
	segment_vec segments;
	VEC(Elf64_Shdr) sections;
	struct buf section_names;
};

/* Call elffile_close() even after a failure. */
bool elffile_open_fd(struct elf *elf, int fd);
bool elffile_open_memory(struct elf *elf, const void *memory, size_t size);
void elffile_close(struct elf *elf);

/* These append to `out`. */
bool elffile_read(const struct elf *elf, u64 offset, u64 size, struct buf *out);
bool elffile_read_section(const struct elf *elf, const Elf64_Shdr *section, struct buf *out);
/* The same, but a section that is compressed with zlib is unpacked. */
bool elffile_unpack_section(const struct elf *elf, const Elf64_Shdr *section, struct buf *out);
/* Reads what the loader would put at an address; fewer bytes where the segment ends. */
bool elffile_read_address(const struct elf *elf, u64 address, u64 size, struct buf *out);

/* NULL if there is none, or if it has no contents in this file. */
const Elf64_Shdr *elffile_section(const struct elf *elf, const char *name);
/* The size and file offset of .text, or without sections, of the first executable segment. */
u64 elffile_text(const struct elf *elf, u64 *offset);
/* Empty if there is none. */
void elffile_build_id(const struct elf *elf, char hex[BUILD_ID_SIZE]);

/* Translate through the loadable segment that holds the address. */
bool segments_address(const segment_vec *segments, u64 offset, u64 *address);
bool segments_offset(const segment_vec *segments, u64 address, u64 *offset);
/* The offset of the segment that has another, or 0. */
u64 segments_start(const segment_vec *segments, u64 offset);

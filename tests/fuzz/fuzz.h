/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Each file here is one libFuzzer target. tests/fuzz/found/TARGET/ keeps
 * inputs that once failed.
 */
#pragma once

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/sym/unwind_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)        \
	do {                      \
		if (!(condition)) \
			abort();  \
	} while (0)

/* The one file descriptor is rewritten for each input. */
static inline int file_holding(const void *data, size_t size)
{
	static int fd;

	fd = fd ? fd : memfd_create("input", 0);
	REQUIRE(!ftruncate(fd, 0) && pwrite(fd, data, size, 0) == (ssize_t)size);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

/* One segment that maps each address to the same offset. */
static inline const segment_vec *flat_segments(void)
{
	static Elf64_Phdr segment = { .p_type = PT_LOAD, .p_filesz = ~0ULL };
	static const segment_vec segments = { &segment, 1, 1 };

	return &segments;
}

/* What BPF's search relies on. */
static inline void require_sound_table(const struct unwind_table *table)
{
	vec_for_each(row, &table->rows) {
		REQUIRE(row->rule < table->rules.len);
		REQUIRE(row == table->rows.at ? !row->offset : row[-1].offset < row->offset);
	}
}

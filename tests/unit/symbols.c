// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/runtime/perf_map.h"
#include "common/sym/demangle.h"
#include "common/sym/kallsyms.h"
#include "common/sym/module.h"
#include "common/sys/file.h"

static void add(struct symtab *table, u64 start, u64 size, const char *name, bool is_local)
{
	symtab_add(table, start, size, symtab_add_name(table, name, strlen(name)), is_local);
}

static const char *find(struct symtab *table, u64 address, u64 function)
{
	const struct symbol *symbol = symtab_find(table, address, function);

	return symbol ? symbol_name(table, symbol) : "none";
}

TEST(a_symbol_names_only_what_it_covers)
{
	struct symtab table = {};

	add(&table, 300, 0, "sizeless", false);
	add(&table, 100, 50, "__GI___libc_read", true);
	add(&table, 100, 50, "read", false);
	add(&table, 100, 50, "__read", false);
	add(&table, 110, 5, "nested", true);
	assert_string_equal(find(&table, 99, 99), "none");
	assert_string_equal(find(&table, 112, 100), "nested");
	assert_string_equal(find(&table, 149, 100), "read");
	assert_string_equal(find(&table, 150, 150), "none");
	assert_string_equal(find(&table, 310, 300), "sizeless");
	assert_string_equal(find(&table, 310, 305), "none");
	symtab_free(&table);
}

static void append(int fd, const char *text)
{
	assert_int_equal(pwrite(fd, text, strlen(text), lseek(fd, 0, SEEK_END)), strlen(text));
}

static const char *read_and_find(struct perf_map *map, int fd, u64 address)
{
	assert_true(perf_map_read(map, fd, false));
	return perf_map_find(map, address) ?: "none";
}

TEST(the_newest_entry_of_a_growing_perf_map_wins_at_every_address)
{
	for (int round = 0; round < 200; round++) {
		int newest[300] = {}, fd = file_with("");
		struct perf_map map = {};

		for (int entry = 1; entry <= 40; entry++) {
			u64 start = 1 + (random_u64() >> 8) % 200, size = (random_u64() >> 8) % 90;
			char *lines =
				str_format("%llx %llx %d\nnot an entry\n", start, size, entry);

			append(fd, lines);
			free(lines);
			while (size--)
				newest[start + size] = entry;
			if (entry % (1 + round % 7) && entry < 40)
				continue;
			assert_true(perf_map_read(&map, fd, false));
			for (size_t address = 0; address < ARRAY_SIZE(newest); address++)
				assert_int_equal(
					strtol(perf_map_find(&map, address) ?: "0", NULL, 10),
					newest[address]);
		}
		close(fd);
		perf_map_free(&map);
	}
}

TEST(only_what_a_perf_map_has_gained_is_read)
{
	int fd = file_with("");
	struct perf_map map = {};
	off_t middle = 0;

	for (int i = 0; i < 4000; i++) {
		if (i == 2000)
			middle = lseek(fd, 0, SEEK_END);
		append(fd, i == 2000 ? "10 8 old\n" : "20 8 filler\n");
	}
	assert_string_equal(read_and_find(&map, fd, 0x10), "old");
	assert_int_equal(pwrite(fd, "10 8 new", 8, middle), 8);
	append(fd, "30 8 ha");
	assert_string_equal(read_and_find(&map, fd, 0x30), "none");
	append(fd, "lves\n40 8 last");
	assert_string_equal(read_and_find(&map, fd, 0x30), "halves");
	assert_string_equal(perf_map_find(&map, 0x10), "old");
	assert_true(perf_map_read(&map, fd, true));
	assert_string_equal(perf_map_find(&map, 0x40), "last");
	close(fd);
	perf_map_free(&map);
}

TEST(a_perf_map_that_is_rewritten_or_truncated_loses_its_old_names)
{
	int fd = file_with("10 8 first\n");
	struct perf_map map = {};

	assert_string_equal(read_and_find(&map, fd, 0x10), "first");
	assert_int_equal(pwrite(fd, "20 8 equal\n", 11, 0), 11);
	assert_string_equal(read_and_find(&map, fd, 0x10), "none");
	assert_int_equal(pwrite(fd, "30 8 a longer one\n", 18, 0), 18);
	assert_string_equal(read_and_find(&map, fd, 0x20), "none");
	assert_string_equal(perf_map_find(&map, 0x30), "a longer one");
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_string_equal(read_and_find(&map, fd, 0x30), "none");
	assert_int_equal(pwrite(fd, "40 8 past a hole\n", 17, 3000000), 17);
	assert_string_equal(read_and_find(&map, fd, 0x40), "past a hole");
	assert_int_equal(ftruncate(fd, PERF_MAP_SIZE_MAX + 1), 0);
	assert_false(perf_map_read(&map, fd, false));
	assert_null(perf_map_find(&map, 0x40));
	close(fd);
	perf_map_free(&map);
}

TEST(kallsyms_has_modules_bpf_and_an_end)
{
	int fd = file_with(
		"ffffffff81000000 T first\nffffffff81000100 T _etext\nffffffff81000200 D data\n"
		"ffffffffc0002000 t bpf_prog_12ab_sample\t[bpf]\nffffffffc0001000 t ext4_read\t[ext4]\n");
	struct kallsyms kallsyms = {};
	const char *module;

	kallsyms_parse(&kallsyms, fd);
	assert_string_equal(kallsyms_find(&kallsyms, 0xffffffff810000ff, &module), "first");
	assert_string_equal(module, "kernel");
	assert_null(kallsyms_find(&kallsyms, 0xffffffff81000210, &module));
	assert_string_equal(kallsyms_find(&kallsyms, 0xffffffffc0001010, &module), "ext4_read");
	assert_string_equal(module, "ext4");
	assert_string_equal(kallsyms_find(&kallsyms, 0xffffffffc0002010, &module),
			    "bpf_prog_12ab_sample");
	assert_null(kallsyms_find(&kallsyms, 0xffffffffd0000000, &module));
	symtab_free(&kallsyms.table);
	close(fd);
}

static void assert_demangles(const char *symbol, const char *expected)
{
	struct buf name = {};

	demangle_symbol(&name, symbol, &(u32){ 0 });
	assert_buf(&name, expected);
}

TEST(names_are_demangled_and_lose_their_version)
{
	assert_demangles("memcpy@@GLIBC_2.14", "memcpy");
	assert_demangles("_ZNSt6vectorIiSaIiEE9push_backERKi",
			 "std::vector<int, std::allocator<int> >::push_back");
	assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	assert_demangles("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
	assert_demangles("_Znonsense", "_Znonsense");
}

TEST(a_name_that_would_demangle_for_ever_stays_as_it_is)
{
	/* It declares 62^10 lifetimes, in a part that is not printed. */
	const char *endless = "_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE";
	struct buf name = {};
	u32 timeouts = 0;

	demangle_symbol(&name, endless, &timeouts);
	assert_buf(&name, endless);
	assert_int_equal(timeouts, 1);
}

TEST(a_file_cut_short_anywhere_loads_without_harm)
{
	int fd = open("/bin/true", O_RDONLY);
	struct buf file = {};
	size_t with_rules = 0;

	assert_int_equal(file_read_all(fd, &file, 64 << 20), 0);
	for (size_t cut = 0; cut < file.len; cut += 1 + file.len / 500) {
		struct module module = { .path = "/nonexistent/true" };
		void *copy = mem_dup(file.data, file.len - cut);
		struct elf elf;

		if (elffile_open_memory(&elf, copy, file.len - cut))
			module_load(&module, &elf, -1);
		with_rules += module.table.functions.len > 1;
		module_free(&module);
		elffile_close(&elf);
		free(copy);
	}
	/* The loader's index leads to .eh_frame even after the section headers have gone. */
	assert_true(with_rules > 1);
	buf_free(&file);
	close(fd);
}

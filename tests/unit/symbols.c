// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/sym/demangle.h"
#include "common/sym/kallsyms.h"
#include "common/sym/module.h"
#include "common/sym/perf_map.h"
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

TEST(the_newest_entry_of_a_perf_map_wins_at_every_address)
{
	for (int round = 0; round < 200; round++) {
		struct symtab table = {};
		struct buf text = {};
		int newest[300] = {}, fd;

		for (int entry = 1; entry <= 20; entry++) {
			u64 start = 1 + (random_u64() >> 8) % 200, size = (random_u64() >> 8) % 90;

			buf_printf(&text, "%llx %llx %d\nnot an entry\n", start, size, entry);
			while (size--)
				newest[start + size] = entry;
		}
		fd = file_with(buf_str(&text));
		assert_true(perf_map_parse(fd, &table));
		for (size_t address = 0; address < ARRAY_SIZE(newest); address++)
			assert_int_equal(strtol(find(&table, address, 0), NULL, 10),
					 newest[address]);
		close(fd);
		buf_free(&text);
		symtab_free(&table);
	}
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

	demangle(&name, symbol, &(u32){ 0 });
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

	demangle(&name, endless, &timeouts);
	assert_buf(&name, endless);
	assert_int_equal(timeouts, 1);
}

TEST(a_file_cut_short_anywhere_loads_without_harm)
{
	int fd = open("/bin/true", O_RDONLY);
	struct buf file = {};
	size_t with_rules = 0;

	assert_int_equal(read_all(fd, &file, 64 << 20), 0);
	for (size_t cut = 0; cut < file.len; cut += 1 + file.len / 500) {
		struct module module = { .path = "/nonexistent/true" };
		void *copy = mem_dup(file.data, file.len - cut);
		struct elf elf;

		if (elf_open_memory(&elf, copy, file.len - cut))
			module_load(&module, &elf, -1);
		with_rules += module.table.functions.len > 1;
		module_free(&module);
		elf_close(&elf);
		free(copy);
	}
	/* The loader's index leads to .eh_frame even after the section headers have gone. */
	assert_true(with_rules > 1);
	buf_free(&file);
	close(fd);
}

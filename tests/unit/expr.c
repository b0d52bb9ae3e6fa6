// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/base/nearest.h"
#include "common/base/parse.h"
#include "common/expr/program.h"
#include "tests/fuzz/small_btf.h"

static void check_spec(const char *text, enum probe_kind kind, const char *library,
		       const char *group, const char *pattern)
{
	struct probe_spec spec;

	assert_int_equal(spec_parse(&spec, text, spec_length(text), false), 0);
	assert_int_equal(spec.kind, kind);
	assert_string_equal(spec.library ?: "-", library);
	assert_string_equal(spec.group ?: "-", group);
	assert_string_equal(spec.pattern, pattern);
	assert_int_equal(spec.on_return, text[0] == 'r' && text[1] == ':');
	spec_free(&spec);
}

TEST(each_form_of_probe_is_told_apart)
{
	check_spec("vfs_* (arg1)", PROBE_KERNEL_FUNCTION, "-", "-", "vfs_*");
	check_spec("r::read\"x\"", PROBE_KERNEL_FUNCTION, "-", "-", "read");
	check_spec("c:read(int fd)", PROBE_USER_FUNCTION, "c", "-", "read");
	check_spec("r:./a.out:ns::f@@V2", PROBE_USER_FUNCTION, "./a.out", "-", "ns::f");
	check_spec(":main.(*T).f", PROBE_USER_FUNCTION, "", "-", "main.(*T).f");
	check_spec("r:::f", PROBE_USER_FUNCTION, "", "-", "f");
	check_spec("::vfs_read", PROBE_KERNEL_FUNCTION, "-", "-", "vfs_read");
	check_spec(":c:malloc", PROBE_USER_FUNCTION, "c", "-", "malloc");
	check_spec(":./a.out:ns::f", PROBE_USER_FUNCTION, "./a.out", "-", "ns::f");
	check_spec(":ns::f", PROBE_USER_FUNCTION, "", "-", "ns::f");
	check_spec(":f[abi:cxx11]", PROBE_USER_FUNCTION, "", "-", "f[abi:cxx11]");
	check_spec(":::f", PROBE_USER_FUNCTION, "", "-", "f");
	check_spec("p:vfs_read", PROBE_KERNEL_FUNCTION, "-", "-", "vfs_read");
	check_spec("t:sched:*", PROBE_TRACEPOINT, "-", "sched", "*");
	check_spec("u:python3:gc__start", PROBE_USDT, "python3", "*", "gc__start");
	check_spec("u::shop:sold", PROBE_USDT, "", "shop", "sold");
}

static struct expr_program compiled(const char *text)
{
	struct expr_point point = { "f", PROBE_KERNEL_FUNCTION, false, &small_btf,
				    SMALL_PROTOTYPE };
	struct expr_program program;

	assert_int_equal(program_compile(&program,
					 &(struct expr_request){ text, .string_size = 80 }, &point),
			 0);
	return program;
}

TEST(a_bit_field_is_read_by_its_place_and_sign)
{
	struct expr_program program = compiled("f (node->next->bits)");
	const struct expr_op *ops = program.ops.at;

	assert_true(ops[0].code == OP_ARGUMENT && ops[0].source.word == 1);
	assert_true(ops[1].code == OP_LOAD && ops[1].size == 8 && ops[1].value == 0);
	assert_true(ops[2].code == OP_LOAD && ops[2].size == 1 && ops[2].value == 20);
	assert_int_equal(ops[3].code, OP_FIELD);
	assert_int_equal(expr_field(0xdf, ops[3].value, ops[3].size, ops[3].flags & OP_SIGNED), -2);
	program_free(&program);
}

TEST(constants_are_computed_as_c_computes_them)
{
	for (int round = 0; round < 5000; round++) {
		s64 a = (s64)random_magnitude(20) - 1000, b = (s64)random_magnitude(20) - 1000,
		    c = b % 7 ?: 1;
		char *text = str_format(
			"f (%lld + %lld * %lld / %lld %% 11 - (%lld < %lld) ^ ~%lld >> 2 & 255)", a,
			b, a, c, a, b, b);
		struct expr_program program = compiled(text);

		assert_int_equal(program.ops.at[0].value,
				 (a + b * a / c % 11 - (a < b)) ^ ((~b >> 2) & 255));
		assert_int_equal(program.ops.at[1].code, OP_FILTER);
		program_free(&program);
		free(text);
	}
}

TEST(a_list_is_split_only_between_expressions)
{
	string_vec expressions = {};

	list_split("comm,str(arg1, 2),a == \",\\\")\",','", &expressions);
	assert_int_equal(expressions.len, 4);
	assert_string_equal(expressions.at[1], "str(arg1, 2)");
	assert_string_equal(expressions.at[3], "','");
	strings_free(&expressions);
}

TEST(the_nearest_names_come_first)
{
	static const char *const names[] = { "zebra", "vfs_write", "vfs_red.isra.0", "vfs_read",
					     "a",     "vfs_read",  "vfs_readv" };
	struct nearest nearest = { "vfs_red" };
	struct buf text = {};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		nearest_offer(&nearest, names[i]);
	nearest_write(&nearest, &text);
	assert_string_equal(buf_str(&text), "vfs_red.isra.0, vfs_read, vfs_readv, vfs_write");
	buf_free(&text);
}

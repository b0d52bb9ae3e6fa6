// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A byte for the kind of attach point; then lines: a probe, its keys, and a record's format or USDT
 * operands.
 */
#include "tests/fuzz/fuzz.h"

#include "common/base/parse.h"
#include "common/expr/message.h"
#include "tests/fuzz/small_btf.h"

static u64 find_symbol(const void *context, const char *name)
{
	return *name == 's' ? 0x1000 : 0;
}

static bool name_address(void *context, bool is_kernel, u64 address, struct buf *out)
{
	return false;
}

static void check_program(const struct expr_program *program)
{
	u8 *data = memset(mem_zalloc(program->data_size), 'a', program->data_size);
	struct buf message = {};

	REQUIRE(program->ops.len <= EXPR_OPS_MAX && program->items.len <= EXPR_ITEMS_MAX &&
		program->data_size <= EXPR_DATA_SIZE);
	for (size_t i = 0; i < program->ops.len; i++) {
		const struct expr_op *op = &program->ops.at[i];

		REQUIRE(op->at + 1 < EXPR_REGISTERS);
		REQUIRE((op->code != OP_JUMP_IF_ZERO && op->code != OP_JUMP_UNLESS_ZERO) ||
			i + 1 + op->value < program->ops.len);
	}
	vec_for_each(item, &program->items)
		if (item->style == ITEM_FUNCTION || !item->conversion)
			goto done;
	fetched_write_message(&(struct fetched){ program, data, 0, name_address }, &message);
done:
	buf_free(&message);
	free(data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = str_format("%.*s", (int)size, size ? (const char *)data : ""),
	     *rest = text + !!*text;
	struct expr_point point = { "f", PROBE_KERNEL_FUNCTION, .types = &small_btf,
				    .find_symbol = find_symbol };
	struct expr_request request = { strsep(&rest, "\n"), .string_size = 80 };
	const char *keys = strsep(&rest, "\n") ?: "";
	string_vec expressions = {};
	struct expr_program program;
	struct probe_spec spec;

	request.keys = *keys ? keys : NULL;
	request.measures[0] = *text & 4 ? keys : NULL;
	point.kind = (enum probe_kind[]){ PROBE_KERNEL_FUNCTION, PROBE_TRACEPOINT, PROBE_USDT,
					  PROBE_USER_FUNCTION }[*text & 3];
	point.is_arm64 = *text & 8;
	point.is_go = (*text & 48) == 16;
	point.is_go_assembly = (*text & 48) == 32;
	point.name = (*text & 48) == 48 ? "__ia32_sys_f" : point.name;
	point.prototype = point.kind == PROBE_KERNEL_FUNCTION ? SMALL_PROTOTYPE : 0;
	point.format = point.kind == PROBE_TRACEPOINT ? rest : NULL;
	point.operands = point.kind == PROBE_USDT ? rest : NULL;
	if (!spec_parse(&spec, request.text, spec_length(request.text), false))
		spec_matches(&spec, "name");
	point.on_return = spec.on_return;
	spec_free(&spec);
	list_split(keys, &expressions);
	if (!program_compile(&program, &request, &point))
		check_program(&program);
	program_free(&program);
	strings_free(&expressions);
	free(text);
	return 0;
}

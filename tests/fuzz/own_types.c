// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The compiler, with a reader of DWARF that says anything. The input's parts are a byte of flags
 * with a probe, the answer about its function, and those about each type. The last is any other's
 * too.
 */
#include "tests/fuzz/fuzz.h"

#include "common/expr/message.h"
#include "tests/fuzz/small_btf.h"

#define SEPARATOR "\xff\xfe"

typedef VEC(struct cursor) part_vec;

static const char *ask(void *context, const struct dwarf_question *question,
		       struct dwarf_answer *answer)
{
	const part_vec *parts = context;
	u64 index = question->topic <= ASK_AT_COPY ? 1
		    : question->topic == ASK_TYPE  ? 1ULL + question->number
						   : ~0ULL;
	const struct cursor *part = &parts->at[MIN(index, parts->len - 1)];

	answer->bytes.len = 0;
	buf_add(&answer->bytes, part->at, cursor_left(part));
	return dwarf_answer_parse(answer) ? NULL : "damaged";
}

static u64 find_symbol(const void *context, const char *name)
{
	return *name == 's' ? 0x1000 : 0;
}

static u64 find_slot(const void *context, u64 variable)
{
	return variable & 1;
}

static bool name_address(void *context, bool is_kernel, u64 address, struct buf *out)
{
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const u8 zeros[EXPR_DATA_SIZE];
	struct expr_request request = { .string_size = 80 };
	struct expr_program program;
	struct expr_point point;
	struct buf out = {};
	part_vec parts = {};
	char *text;

	if (!data || !size)
		return 0;
	for (const u8 *at = data + 1, *end = at; end; at = end ? end + strlen(SEPARATOR) : NULL) {
		end = memmem(at, data + size - at, SEPARATOR, strlen(SEPARATOR));
		vec_push(&parts, (struct cursor){ at, end ?: data + size });
	}
	point = (struct expr_point){ "main.f",
				     PROBE_USER_FUNCTION,
				     .on_return = *data & 1,
				     .types = &small_btf,
				     .find_symbol = find_symbol,
				     .context = &parts,
				     .is_arm64 = *data & 2,
				     .is_go = *data & 4,
				     .ask = ask,
				     .find_slot = find_slot,
				     .topic = *data & 8 ? ASK_AT_LINE : ASK_AT_ENTRY,
				     .is_inner = *data & 8,
				     .has_cfa = *data & 16 };
	request.tolerates_lack = *data & 32;
	request.text = text = str_format("%.*s", (int)cursor_left(parts.at), parts.at->at);
	if (!program_compile(&program, &request, &point)) {
		REQUIRE(program.ops.len <= EXPR_OPS_MAX && program.kept.count <= CALL_ARGUMENTS);
		vec_for_each(op, &program.ops)
			REQUIRE(op->at + 1 < EXPR_REGISTERS);
		fetched_write_message(&(struct fetched){ &program, zeros, 0, name_address }, &out);
	}
	expr_point_declare(&point, &out);
	program_free(&program);
	buf_free(&out);
	vec_free(&parts);
	free(text);
	return 0;
}

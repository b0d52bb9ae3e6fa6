// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/record/dwarf_facts.h"

#include <stdio.h>

#define HEAD_SIZE offsetof(struct dwarf_fact, name)

struct dwarf_question dwarf_question(u32 topic, u64 address, u32 number, const char *name)
{
	struct dwarf_question question = { topic, number, address };

	snprintf(question.name, sizeof(question.name), "%s", name ?: "");
	return question;
}

void dwarf_fact_write(struct buf *out, struct dwarf_fact fact)
{
	buf_add(out, &fact, HEAD_SIZE);
	buf_printf(out, "%.*s%c", DWARF_NAME_SIZE - 1, fact.name ?: "", 0);
}

bool dwarf_answer_parse(struct dwarf_answer *answer)
{
	struct cursor rest = cursor_over(buf_str(&answer->bytes), answer->bytes.len, 0);

	for (answer->facts.len = 0; cursor_left(&rest);) {
		struct cursor head = cursor_take(&rest, HEAD_SIZE);
		struct dwarf_fact fact = { .name = (const char *)rest.at };
		size_t length = strnlen(fact.name, cursor_left(&rest));

		cursor_take(&rest, length + 1);
		if (rest.failed || length >= DWARF_NAME_SIZE ||
		    answer->facts.len == DWARF_FACTS_MAX) {
			answer->facts.len = 0;
			return false;
		}
		memcpy(&fact, head.at, HEAD_SIZE);
		vec_push(&answer->facts, fact);
	}
	return true;
}

void dwarf_answer_free(struct dwarf_answer *answer)
{
	buf_free(&answer->bytes);
	vec_free(&answer->facts);
}

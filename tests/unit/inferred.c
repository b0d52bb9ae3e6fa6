// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#ifdef __x86_64__
#include <fcntl.h>
#include <unistd.h>

#include "common/sym/code.h"
#include "common/sym/eh_frame.h"
#include "common/sym/inferred.h"

/* With a frame pointer, the compiler's rule may still be by the stack pointer. */
static bool agree(const struct unwind_rule *stated, const struct unwind_rule *inferred)
{
	if (stated->cfa_reg != inferred->cfa_reg)
		return inferred->cfa_reg == DWARF_FP && stated->fp_offset == inferred->fp_offset;
	return stated->cfa_offset == inferred->cfa_offset;
}

/* At each call, since the bytes between functions and after a jump have no true rule. */
TEST(inferred_rules_are_those_that_the_compiler_wrote)
{
	int fd = open("/bin/sh", O_RDONLY);
	struct elf elf;
	struct table_builder by_compiler = { &elf.segments }, by_us = { &elf.segments };
	struct unwind_table stated = {}, inferred = {};
	u64 start, size, calls = 0, unknown = 0, wrong = 0;
	struct instruction instruction;
	struct buf code = {};

	assert_true(elffile_open_fd(&elf, fd));
	eh_frame_add(&elf, &by_compiler);
	unwind_builder_finish(&by_compiler, &stated);
	inferred_add(&elf, &(struct symtab){}, &by_us);
	unwind_builder_finish(&by_us, &inferred);
	size = elffile_text(&elf, &start);
	assert_true(elffile_read(&elf, start, size, &code));
	for (u64 at = 0; x86_decode((const u8 *)code.data + at, size - at, 0, &instruction);
	     at += instruction.size) {
		const struct unwind_rule *theirs = unwind_table_rule(&stated, start + at);
		const struct unwind_rule *ours = unwind_table_rule(&inferred, start + at);

		if (instruction.kind != INSTRUCTION_CALL || theirs->kind != RULE_CFA)
			continue;
		calls++;
		unknown += ours->kind == RULE_NONE;
		wrong += ours->kind != RULE_NONE && !agree(theirs, ours);
	}
	assert_true(calls > 500);
	assert_in_range(unknown, 0, calls / 25);
	assert_in_range(wrong, 0, calls / 200);
	buf_free(&code);
	unwind_table_free(&stated);
	unwind_table_free(&inferred);
	elffile_close(&elf);
	close(fd);
}
#endif

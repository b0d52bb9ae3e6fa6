/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One file's unwind rules by file offset, and the extent of its functions. */
#pragma once

#include "bpf/abi/unwind.h"
#include "common/base/dict.h"
#include "common/sym/elf.h"

#define UNWIND_ROWS_MAX (8 << 20)
#define UNWIND_RULES_MAX 32768

struct code_range {
	u32 start, end;
};

typedef VEC(struct code_range) code_range_vec;

/* If it has rows, the first is at offset 0. Rule 0 is RULE_NONE. */
struct unwind_table {
	VEC(struct unwind_row) rows;
	VEC(struct unwind_rule) rules;
	code_range_vec functions;
};

const struct unwind_rule *unwind_table_rule(const struct unwind_table *table, u64 offset);
const struct code_range *unwind_table_function(const struct unwind_table *table, u64 offset);
void unwind_table_free(struct unwind_table *table);

struct built_function {
	struct code_range range;
	u32 first_row, nr_rows;
};

/* Takes functions in any order, by address, and each one's rules in rising order. */
struct table_builder {
	const segment_vec *segments;
	VEC(struct built_function) functions;
	VEC(struct unwind_row) rows;
	struct dict rules;
	u64 address; /* of the function in hand */
};

/* False if the function is not in the file, or the table is full. */
bool unwind_builder_begin(struct table_builder *builder, u64 address, u64 size);
/* The same, for as much of the range's start as no function covers yet. */
bool unwind_builder_begin_in_gap(struct table_builder *builder, u64 address, u64 size);
/* How many bytes of code its functions cover. */
u64 unwind_builder_covered(const struct table_builder *builder);
/* Appends the parts of the file's code that no function covers yet. */
void unwind_builder_find_gaps(struct table_builder *builder, const struct elf *elf,
			      code_range_vec *gaps);
/* False once the address is past the function, or the table is full. */
bool unwind_builder_rule(struct table_builder *builder, u64 address,
			 const struct unwind_rule *rule);
/* Ends the function in hand there, if it reaches further and has no rule from there on. */
void unwind_builder_end(struct table_builder *builder, u64 address);
/* Frees the builder. Of functions that overlap, the one that starts first is kept. */
void unwind_builder_finish(struct table_builder *builder, struct unwind_table *table);

/* The rule where Go's tables give a frame this size. */
struct unwind_rule stubs_go_frame_rule(s32 size);

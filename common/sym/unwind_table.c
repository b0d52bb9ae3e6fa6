// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/unwind_table.h"

#include <stdint.h>

static const struct unwind_rule no_rule = { .kind = RULE_NONE };

/* How many items start at or before the offset. Each begins with its u32 start. */
static size_t count_up_to(const void *items, size_t count, size_t item_size, u64 offset)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const u32 *)((const char *)items + middle * item_size) <= offset)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

const struct unwind_rule *unwind_table_rule(const struct unwind_table *table, u64 offset)
{
	size_t count =
		count_up_to(table->rows.at, table->rows.len, sizeof(struct unwind_row), offset);

	return count ? &table->rules.at[table->rows.at[count - 1].rule] : &no_rule;
}

const struct code_range *unwind_table_function(const struct unwind_table *table, u64 offset)
{
	size_t count = count_up_to(table->functions.at, table->functions.len,
				   sizeof(struct code_range), offset);

	return count && offset < table->functions.at[count - 1].end
		       ? &table->functions.at[count - 1]
		       : NULL;
}

void unwind_table_free(struct unwind_table *table)
{
	vec_free(&table->rows);
	vec_free(&table->rules);
	vec_free(&table->functions);
}

bool unwind_builder_begin(struct table_builder *builder, u64 address, u64 size)
{
	u64 start;

	if (!size || !segments_offset(builder->segments, address, &start) || start > UINT32_MAX ||
	    size > UINT32_MAX - start ||
	    builder->rows.len + builder->functions.len >= UNWIND_ROWS_MAX)
		return false;
	builder->address = address;
	vec_push(&builder->functions,
		 (struct built_function){ { start, start + size }, builder->rows.len });
	return true;
}

bool unwind_builder_begin_in_gap(struct table_builder *builder, u64 address, u64 size)
{
	u64 start;

	if (!segments_offset(builder->segments, address, &start))
		return false;
	vec_for_each(function, &builder->functions)
		if (function->range.end > start)
			size = function->range.start > start
				       ? MIN(size, function->range.start - start)
				       : 0;
	return unwind_builder_begin(builder, address, size);
}

static u32 intern_rule(struct table_builder *builder, const struct unwind_rule *rule)
{
	static const struct unwind_rule unsupported = { .kind = RULE_UNSUPPORTED };
	void *entry = dict_get(&builder->rules, rule, sizeof(*rule));

	if (entry)
		return dict_index(entry);
	dict_put(&builder->rules, &no_rule, sizeof(no_rule), 0);
	if (dict_len(&builder->rules) >= UNWIND_RULES_MAX - 1)
		rule = &unsupported;
	return dict_index(dict_put(&builder->rules, rule, sizeof(*rule), 0));
}

bool unwind_builder_rule(struct table_builder *builder, u64 address, const struct unwind_rule *rule)
{
	struct built_function *function = vec_last(&builder->functions);
	struct unwind_row *last = function->nr_rows ? vec_last(&builder->rows) : NULL;
	u64 distance = address - builder->address;
	struct unwind_row row = { function->range.start + distance };

	if (distance >= function->range.end - function->range.start ||
	    (last && row.offset < last->offset))
		return false;
	if (builder->rows.len >= UNWIND_ROWS_MAX) {
		function->range.end = row.offset;
		return false;
	}
	row.rule = intern_rule(builder, rule);
	if (last && last->offset == row.offset) {
		*last = row;
	} else if (!last || last->rule != row.rule) {
		vec_push(&builder->rows, row);
		function->nr_rows++;
	}
	return true;
}

void unwind_builder_end(struct table_builder *builder, u64 address)
{
	struct built_function *function =
		builder->functions.len ? vec_last(&builder->functions) : NULL;
	u64 distance = address - builder->address;

	if (function && function->nr_rows &&
	    distance < function->range.end - function->range.start &&
	    function->range.start + distance > vec_last(&builder->rows)->offset)
		function->range.end = function->range.start + distance;
}

static int compare_functions(const void *left, const void *right)
{
	const struct built_function *a = left, *b = right;

	return a->range.start != b->range.start ? COMPARE(a->range.start, b->range.start)
						: COMPARE(a->first_row, b->first_row);
}

u64 unwind_builder_covered(const struct table_builder *builder)
{
	u64 bytes = 0;

	vec_for_each(function, &builder->functions)
		bytes += function->range.end - function->range.start;
	return bytes;
}

void unwind_builder_find_gaps(struct table_builder *builder, const struct elf *elf,
			      code_range_vec *gaps)
{
	u64 start, size = elffile_text(elf, &start), end;

	if (start > UINT32_MAX || size > UINT32_MAX - start)
		return;
	end = start + size;
	vec_sort(&builder->functions, compare_functions);
	vec_for_each(function, &builder->functions) {
		if (start < MIN(function->range.start, end))
			vec_push(gaps,
				 (struct code_range){ start, MIN(function->range.start, end) });
		start = MAX(start, function->range.end);
	}
	if (start < end)
		vec_push(gaps, (struct code_range){ start, end });
}

static void append_row(struct unwind_table *table, struct unwind_row row)
{
	if (table->rows.len && vec_last(&table->rows)->offset == row.offset)
		table->rows.len--;
	if (!table->rows.len || vec_last(&table->rows)->rule != row.rule)
		vec_push(&table->rows, row);
}

void unwind_builder_finish(struct table_builder *builder, struct unwind_table *table)
{
	u32 covered = 0;
	void *rule;

	vec_sort(&builder->functions, compare_functions);
	if (builder->rows.len) {
		vec_reserve(&table->rows, builder->rows.len + builder->functions.len + 1);
		append_row(table, (struct unwind_row){});
	}
	vec_for_each(function, &builder->functions) {
		if (function->range.start < covered || !function->nr_rows)
			continue;
		for (size_t i = function->first_row; i < function->first_row + function->nr_rows;
		     i++)
			append_row(table, builder->rows.at[i]);
		covered = function->range.end;
		append_row(table, (struct unwind_row){ covered, 0 });
		vec_push(&table->functions, function->range);
	}
	dict_for_each(rule, &builder->rules)
		vec_push(&table->rules, *(const struct unwind_rule *)dict_key(rule));
	vec_free(&builder->functions);
	vec_free(&builder->rows);
	dict_free(&builder->rules);
}

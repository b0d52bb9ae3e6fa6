// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* From trace's options to what BPF measures, and the columns that show it. */
#include "tools/probe/lib/aggregate.h"

#include <ctype.h>

#include "common/base/parse.h"

/* By the kind of measure. Each key is also the name of an option. */
static const struct column measure_columns[MEASURE_KINDS] = {
	COLUMN(struct aggregate_row, statistics[0], COL_CELL, "sum", NULL, 14, SUM),
	COLUMN(struct aggregate_row, statistics[0], COL_CELL, "min", NULL, 14, LEVEL),
	COLUMN(struct aggregate_row, statistics[0], COL_CELL, "max", NULL, 14, LEVEL),
	COLUMN(struct aggregate_row, statistics[0], COL_CELL, "mean", NULL, 14, LEVEL,
	       .decimals = 2),
	{ "hist" },
};

static bool is_taken(const struct trace_aggregate *aggregate, const char *key, bool is_key)
{
	static const char *const own[] = {
		"",	   "type", "time", "tool", "other", "count", "sum", "max",  "unit",
		"buckets", "lo",   "hi",   "le",   "p50",   "p90",   "p99", "p999", "total_count"
	};
	static const char *const of_stacks[] = { "user", "kernel", "complete", "cut_by" };

	for (size_t i = 0; is_key && i < ARRAY_SIZE(own); i++)
		if (streq(own[i], key))
			return true;
	for (size_t i = 0;
	     (aggregate->user_stack || aggregate->kernel_stack) && i < ARRAY_SIZE(of_stacks); i++)
		if (streq(of_stacks[i], key))
			return true;
	vec_for_each(name, &aggregate->names)
		if (streq(*name, key))
			return true;
	return false;
}

/* "args->id" is the key args_id, which is also a valid label for Prometheus. */
static struct column column_for(struct trace_aggregate *aggregate, const char *prefix,
				const char *expression, size_t offset)
{
	struct buf key = {};
	char *title;

	buf_puts(&key, prefix);
	for (const char *at = expression; *at; at++) {
		if (!isalnum((u8)*at) && *at != '_')
			continue;
		if (key.len ? at == expression || (!isalnum((u8)at[-1]) && at[-1] != '_')
			    : isdigit((u8)*at))
			buf_putc(&key, '_');
		buf_putc(&key, *at);
	}
	while (is_taken(aggregate, buf_str(&key), !*prefix))
		buf_putc(&key, '_');
	title = str_dup(buf_str(&key));
	for (char *at = title; *at; at++)
		*at = (char)toupper((u8)*at);
	vec_push(&aggregate->names, buf_str(&key));
	vec_push(&aggregate->names, title);
	return (struct column){ buf_str(&key), title, 0, COL_CELL, offset, sizeof(struct cell) };
}

static int take_measures(struct trace_aggregate *aggregate)
{
	struct trace_config *config = aggregate->config;

	for (u32 kind = 0; kind < MEASURE_KINDS; kind++) {
		if (!aggregate->lists[kind])
			continue;
		list_split(aggregate->lists[kind], &aggregate->measures);
		if (aggregate->measures.len == config->nr_measures)
			return fail(EUSAGE, "--%s needs an expression", measure_columns[kind].key);
		if (aggregate->measures.len > EXPR_MEASURES_MAX)
			return fail(
				EUSAGE,
				"there is room for %d sums, minima, maxima, means and histograms in all",
				EXPR_MEASURES_MAX);
		while (config->nr_measures < aggregate->measures.len)
			config->kinds[config->nr_measures++] = kind;
		if (kind != MEASURE_HIST)
			config->nr_statistics = config->nr_measures;
		config->has_extremes |= kind == MEASURE_MIN || kind == MEASURE_MAX;
	}
	return 0;
}

static void take_keys(struct trace_aggregate *aggregate)
{
	string_vec all = {}, expressions = {};

	list_split(aggregate->by_message ? "function,message" : aggregate->count_by ?: "", &all);
	vec_for_each(key, &all) {
		char *word = *key + strspn(*key, " \t");
		size_t length = strcspn(word, " \t");
		char *bare = str_format("%.*s", (int)length, word);
		bool is_alone = !word[length + strspn(word + length, " \t")];
		bool user = is_alone && (streq(bare, "ustack") || streq(bare, "ustack()"));
		bool kernel = is_alone && (streq(bare, "kstack") || streq(bare, "kstack()"));

		aggregate->user_stack |= user;
		aggregate->kernel_stack |= kernel;
		if (!user && !kernel)
			vec_push(&expressions, *key);
		free(bare);
	}
	aggregate->nr_keys = MIN(expressions.len, EXPR_ITEMS_MAX);
	for (size_t i = 0; i < aggregate->nr_keys; i++)
		aggregate->hist_columns[i] =
			column_for(aggregate, "", expressions.at[i],
				   offsetof(struct aggregate_row, keys) + i * sizeof(struct cell));
	vec_for_each(expression, &expressions)
		buf_join(&aggregate->keys, ",", *expression);
	/* A mistake is shown in the text as it was typed. */
	if (expressions.len == all.len) {
		aggregate->keys.len = 0;
		buf_puts(&aggregate->keys, aggregate->count_by ?: "");
	}
	vec_free(&expressions);
	strings_free(&all);
}

/* A statistic's column is named by its expression only if there are others of its kind. */
static void lay_out(struct trace_aggregate *aggregate)
{
	const struct trace_config *config = aggregate->config;
	struct column *column = aggregate->table_columns, *last_sum = NULL;

	*column++ = (struct column)COLUMN(struct aggregate_row, count, COL_UINT, "count", "COUNT",
					  10, SUM);
	for (u32 i = 0; i < config->nr_statistics; i++, column++) {
		u8 kind = config->kinds[i];
		bool has_peers = (i && config->kinds[i - 1] == kind) ||
				 (i + 1 < config->nr_measures && config->kinds[i + 1] == kind);

		*column = column_for(aggregate, measure_columns[kind].key,
				     has_peers ? aggregate->measures.at[i] : "",
				     offsetof(struct aggregate_row, statistics) +
					     i * sizeof(struct cell));
		column->width = MAX(measure_columns[kind].width, (int)strlen(column->title));
		column->role = measure_columns[kind].role;
		column->decimals = measure_columns[kind].decimals;
		if (kind == MEASURE_SUM && has_peers)
			last_sum = column;
	}
	for (u32 i = 0; i < aggregate->nr_keys; i++) {
		*column++ = aggregate->hist_columns[i];
		aggregate->hist_columns[i].title = aggregate->hist_columns[i].key;
	}
	/* Scripts that repeat --sum read the last one as `sum`. */
	if (last_sum) {
		*column = *last_sum;
		column->key = measure_columns[MEASURE_SUM].key;
		column->title = NULL;
	}
	if (config->nr_measures - config->nr_statistics > 1) {
		column = &aggregate->hist_columns[aggregate->nr_keys];
		*column = column_for(aggregate, "of", "", offsetof(struct aggregate_row, of));
		column->title = column->key;
	}
}

int trace_aggregate_prepare(struct trace_aggregate *aggregate, struct job *job)
{
	struct trace_config *config = aggregate->config;
	int err = take_measures(aggregate);
	bool has_hists = config->nr_measures > config->nr_statistics;

	config->summarises = config->nr_measures || aggregate->count_by || aggregate->by_message;
	config->has_table = config->summarises && (config->nr_statistics || !has_hists);
	if (err || !config->summarises)
		return err;
	take_keys(aggregate);
	lay_out(aggregate);
	job->view.columns = has_hists ? aggregate->hist_columns : aggregate->table_columns;
	job->view.kind = has_hists ? RECORD_HIST : RECORD_ROW;
	job->view.has_extra_table = has_hists && config->has_table;
	job->view.unit = UNIT_NONE;
	job->object.load_config.hist_scale = 1;
	if (job->view.has_extra_table && (aggregate->user_stack || aggregate->kernel_stack))
		return with_fix(
			fail(EUSAGE,
			     "stacks can be the keys of a table or of histograms, but not of both"),
			"a histogram has its count, sum and maximum already");
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A command's output as rows, in text, JSON or CSV. */
#pragma once

#include "common/cli/opt.h"
#include "common/out/output.h"

struct table {
	struct output_options options;
	struct output output;
	struct view view;
	struct summary summary;
};

#define TABLE_OF_ROWS(name, columns_)                                                  \
	{                                                                              \
		.options.format = FORMAT_UNSET,                                        \
		.view = { .tool = (name), .kind = RECORD_ROW, .columns = (columns_) }, \
	}

/* These fill a struct output_options. */
extern const struct opt table_opts[];

int table_open(struct table *table);
void table_add(struct table *table, const void *row);
/* Writes it out, and frees it even if table_open() failed with `err`. */
int table_close(struct table *table, int err);

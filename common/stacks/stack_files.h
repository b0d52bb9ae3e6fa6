/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The files that BPF has announced, and telling it what we learn of them. */
#pragma once

#include "common/loader/object.h"
#include "common/sym/symbolizer.h"

struct stack_files {
	struct symbolizer *symbolizer;
	struct dict by_id;
	int info_fd;
	int rows_fd, rules_fd; /* -1 unless BPF unwinds by table */
	u32 nr_rows, nr_rules, rows_max, rules_max;
	bool tables_full;
	/* Of the last time that idle files were looked for. */
	u64 swept_at;
	size_t bytes_at_sweep, files_since_sweep;
};

void stack_files_start(struct stack_files *files, struct symbolizer *symbolizer,
		       const struct shared_maps *shared);
void stack_files_add(struct stack_files *files, const struct file_record *record);
/* NULL for anonymous memory. */
struct module *stack_files_module(struct stack_files *files, u64 id);
/* Loads the file, and lets BPF unwind through it from now on. */
void stack_files_publish(struct stack_files *files, u64 id);
/* What has been loaded so far is no growth, and no reason to look for idle files. */
void stack_files_defer_sweep(struct stack_files *files);
/* Adds the address of each that BPF may still name. */
void stack_files_add_modules(const struct stack_files *files, struct dict *addresses);
void stack_files_free(struct stack_files *files);

/* Copies a table into the kernel, and says where in `info`. False if there is no room. */
bool unwind_maps_add(struct stack_files *files, const struct unwind_table *table,
		     struct code_info *info);

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Fills the in-kernel unwinder's tables. With KERNEL_UNWIND=0 there are none. */
#include "common/stacks/stack_files.h"

#if KERNEL_UNWIND
#include <sys/mman.h>
#include <unistd.h>

/* Maps only the pages in question, as all that is mapped counts as our resident memory. */
static bool write_items(int map_fd, size_t first, const void *items, size_t count, size_t item_size)
{
	size_t within = first * item_size % getpagesize(), size = within + count * item_size;
	char *window;

	if (!count)
		return true;
	window = mmap(NULL, size, PROT_WRITE, MAP_SHARED, map_fd,
		      (off_t)(first * item_size - within));
	if (window == MAP_FAILED)
		return false;
	memcpy(window + within, items, count * item_size);
	munmap(window, size);
	return true;
}

bool unwind_maps_add(struct stack_files *files, const struct unwind_table *table,
		     struct code_info *info)
{
	if (table->rows.len > files->rows_max - files->nr_rows ||
	    table->rules.len > files->rules_max - files->nr_rules ||
	    !write_items(files->rows_fd, files->nr_rows, table->rows.at, table->rows.len,
			 sizeof(struct unwind_row)) ||
	    !write_items(files->rules_fd, files->nr_rules, table->rules.at, table->rules.len,
			 sizeof(struct unwind_rule))) {
		files->tables_full = true;
		return false;
	}
	info->first_row = files->nr_rows;
	info->nr_rows = table->rows.len;
	info->first_rule = files->nr_rules;
	files->nr_rows += table->rows.len;
	files->nr_rules += table->rules.len;
	return true;
}
#else
bool unwind_maps_add(struct stack_files *files, const struct unwind_table *table,
		     struct code_info *info)
{
	return false;
}
#endif

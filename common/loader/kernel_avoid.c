// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* BPFLIGHT_AVOID. A misspelt name would let a test pass without its fallback having run. */
#include "common/loader/kernel.h"

#include "common/base/error.h"
#include "common/base/nearest.h"

#define SEPARATORS ", "

/* Any tracepoint of the running kernel is a name too. */
static const char *const features[] = {
	"cookies",
	"counter-times",
	"dwarf",
	"fentry",
	"fprobe",
	"kcore",
	"growing-maps",
	"kprobe",
	"large-store",
	"snprintf",
	"steal",
	"syscall-fentry",
	"task-storage",
	"tracefs",
	"typed-tasks",
	"uprobe-multi",
	"usercopy-check",
	"vma-tree",
	/* Tracepoints that only some kernels have. */
	"cap_capable",
	"contention_begin",
	"mm_filemap_get_pages",
	"sched_exit_tp",
	/* Members that kernel_has_field() is asked about. */
	"leaf_cfs_rq_list",
	"period_timer",
	"recursion_misses",
	"rethook",
	"throttled",
};

/* Calls `test` with each name in the list, and returns the first result that is not 0. */
static int first_of_avoided(int (*test)(const char *name, const void *context), const void *context)
{
	char *list = str_dup(getenv("BPFLIGHT_AVOID") ?: ""), *rest = list;
	int result = 0;

	for (const char *name; !result && (name = strsep(&rest, SEPARATORS));)
		result = *name ? test(name, context) : 0;
	free(list);
	return result;
}

static int is_named(const char *name, const void *feature)
{
	return streq(name, feature);
}

bool kernel_avoids(const char *feature)
{
	return first_of_avoided(is_named, feature);
}

static int check_name(const char *name, const void *context)
{
	const struct kernel *kernel = context;
	struct nearest nearest = { name };
	struct buf similar = {};

	if (dict_get(&kernel->tracepoints, name, strlen(name)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (streq(name, features[i]))
			return 0;
		nearest_offer(&nearest, features[i]);
	}
	error_set("BPFLIGHT_AVOID names '%s', which is no feature or tracepoint", name);
	nearest_write(&nearest, &similar);
	if (similar.len)
		error_set_fix("the nearest are: %s", buf_str(&similar));
	buf_free(&similar);
	return -EUSAGE;
}

int kernel_check_avoided(const struct kernel *kernel)
{
	return first_of_avoided(check_name, kernel);
}

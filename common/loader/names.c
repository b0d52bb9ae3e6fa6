// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* All policy that goes by names. Every row that matches a name applies to it. */
#include "common/loader/names.h"

static const struct row {
	const char *prefix, *suffix;
	struct map_name map;
	struct name_policy policy;
} rows[] = {
	{ .prefix = "shared_", .policy.traits = NAME_SHARED },
	{ .prefix = "recent_", .policy.traits = NAME_NEVER_SHRINKS },
	{ .suffix = "_reserve", .policy.traits = NAME_NEVER_SHRINKS },
	{ .suffix = "_fallback", .policy.traits = NAME_FALLBACK },
	{ .suffix = "_scratch", .policy.traits = NAME_SCRATCH },
	{ .suffix = "_required", .policy.traits = NAME_REQUIRED },
	{ .suffix = "_keyed", .policy.fewest_if_growing = 16384 },
	{ .prefix = "shared_tree_", .policy.traits = NAME_FOR_TREE },
	{ .map = MAP_shared_tree_fallback, .policy.traits = NAME_NEVER_SHRINKS },
	{ .map = MAP_shared_rows, .policy.fewest_entries = 1 << 20 },
	{ .map = MAP_calls_in_progress, .policy.fewest_entries = 8192 },
};

static bool matches(const struct row *row, const char *name)
{
	if (row->prefix)
		return after_prefix(name, row->prefix);
	return row->suffix ? has_suffix(name, row->suffix) : streq(name, row->map.text);
}

struct name_policy name_policy(const char *name)
{
	struct name_policy policy = {};

	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (!matches(row, name))
			continue;
		policy.traits |= row->policy.traits;
		policy.fewest_entries = MAX(policy.fewest_entries, row->policy.fewest_entries);
		policy.fewest_if_growing =
			MAX(policy.fewest_if_growing, row->policy.fewest_if_growing);
	}
	return policy;
}

bool name_has(const char *name, enum name_trait trait)
{
	return name_policy(name).traits & trait;
}

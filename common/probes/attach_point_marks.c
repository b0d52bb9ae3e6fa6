// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finds the branches that lead to an entry within a call, which must not count again there. */
#include "common/probes/attach_point_user.h"

#include "common/sym/clone.h"

#define FAMILY_MAX 256
#define MARKS_MAX 64
#define THUNK_SIZE_MAX 32

void probe_locations_add(probe_location_vec *locations, size_t first, struct binary *binary,
			 u64 address, u32 flags)
{
	u64 offset;

	if (!segments_offset(&binary->elf.segments, address, &offset))
		return;
	for (size_t i = first; i < locations->len; i++) {
		if (locations->at[i].binary == binary && locations->at[i].offset == offset) {
			locations->at[i].flags |= flags;
			return;
		}
	}
	vec_push(locations, (struct probe_location){ binary, offset, flags });
}

static size_t count_parts(const char *symbol)
{
	size_t count = 0;

	while ((symbol = strstr(symbol, ".part.")) && symbol++)
		count++;
	return count;
}

/*
 * The deleting destructor, D0, calls D1, which calls D2; so it is with the constructors C1 and
 * C2.
 */
static bool is_outer_variant(const char *outer, const char *inner)
{
	size_t at = 0;

	while (outer[at] && outer[at] == inner[at])
		at++;
	return after_prefix(outer, "_ZN") && at > 3 && strchr("CD", outer[at - 1]) &&
	       outer[at] >= '0' && outer[at] < inner[at] && inner[at] <= '2' &&
	       streq(outer + at + 1, inner + at + 1);
}

static bool is_thunk(struct binary *binary, u64 address)
{
	struct extent extent = binary_extent(binary, address);
	struct code_facts facts = {};
	bool only_jumps = extent.size <= THUNK_SIZE_MAX && binary_scan(binary, extent, &facts) &&
			  !facts.returns.len && facts.branches.len == 1;

	code_facts_free(&facts);
	return only_jumps;
}

/* Whether a branch from `head` to the entry goes on with the same call. Any other is recursion. */
static bool leads_into(struct binary *binary, const struct entry *head, const struct entry *entry)
{
	if (head->base != entry->base)
		return is_outer_variant(head->base, entry->base);
	return head != entry &&
	       (count_parts(head->symbol) < count_parts(entry->symbol) ||
		(!(head->flags & CLONE_FRAGMENT) && is_thunk(binary, head->address)));
}

static bool is_from_head(struct binary *binary, const struct branch *branch,
			 const struct entry *entry, struct family family)
{
	u64 from = binary_extent(binary, branch->address).start;

	if (branch->kind == INSTRUCTION_ADDRESS)
		return false;
	if (from == entry->address)
		return !branch_is_call(branch);
	for (size_t i = 0; i < MIN(family.count, FAMILY_MAX); i++)
		if (family.entries[i]->address == from)
			return leads_into(binary, family.entries[i], entry);
	return false;
}

bool attach_point_entry_is_inner(struct binary *binary, const struct entry *entry,
				 struct family family)
{
	const struct branch *branch, *end;

	if (!(entry->flags & CLONE_PART) ||
	    !binary_references(binary, entry->address, &branch, &end) || branch == end)
		return false;
	while (branch != end && is_from_head(binary, branch, entry, family))
		branch++;
	return branch == end;
}

/* False if some such branch cannot be probed. */
static bool mark_branches(struct attach_point *point, u64 from, bool with_calls)
{
	struct binary *binary = point->binary;
	struct extent extent = binary_extent(binary, from);
	struct code_facts facts = {};
	bool sound, all = true;

	extent = (struct extent){ from, extent.size - (from - extent.start) };
	sound = binary_scan(binary, extent, &facts);
	vec_for_each(branch, &facts.branches) {
		if (branch->target != point->address || (branch_is_call(branch) && !with_calls))
			continue;
		if (!sound || !branch->probeable ||
		    (branch->conditional && !branch->next_probeable) ||
		    point->marks.len >= MARKS_MAX) {
			all = false;
			continue;
		}
		probe_locations_add(&point->marks, 0, binary, branch->address,
				    HIT_SETS_MARK | HIT_NO_CALL);
		/* The branch was not taken. */
		if (branch->conditional)
			probe_locations_add(&point->marks, 0, binary,
					    branch->address + branch->size,
					    HIT_TAKES_MARK | HIT_NO_CALL);
	}
	code_facts_free(&facts);
	return all;
}

void attach_point_find_marks(struct attach_points *points, struct attach_point *point,
			     const struct entry *entry, struct family family)
{
	bool all = mark_branches(point, point->address, false);

	for (size_t i = 0; i < MIN(family.count, FAMILY_MAX); i++)
		if (leads_into(point->binary, family.entries[i], entry))
			all &= mark_branches(point, family.entries[i]->address, true);
	point->flags = point->marks.len ? HIT_TAKES_MARK : 0;
	if (!all)
		attach_points_caveat(
			points, CAVEAT_COUNTED_AGAIN,
			"a call of %s may count more than once: a branch back to its start, or on to its part, cannot be probed",
			point->name);
}

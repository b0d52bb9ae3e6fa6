// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds where the calls of a function in a file end. One that leaves by a tail call returns from
 * other code, so it is seen either there, or where its caller goes on. The second costs no other
 * call anything, and comes first when all the callers are known.
 */
#include "common/probes/attach_point_user.h"

#include <fnmatch.h>

#include "common/base/error.h"
#include "common/sym/clone.h"

#define LOCATIONS_MAX 1024
#define IMPORTS_MAX 64
#define POINTER_CALLS_MAX 32

struct follower {
	struct attach_points *points;
	struct attach_point *point;
	VEC(const char *) imports; /* the names that it may jump to */
	const char *too_busy;	   /* one that was not followed */
	bool has_unknown;
};

static void add_import(struct follower *follower, const char *name)
{
	vec_for_each(known, &follower->imports)
		if (streq(*known, name))
			return;
	if (follower->imports.len < IMPORTS_MAX)
		vec_push(&follower->imports, name);
	else
		follower->has_unknown = true;
}

static void take_exits(struct follower *follower, struct binary *binary, struct exits *exits)
{
	probe_location_vec *returns = &follower->point->returns;

	for (size_t i = 0; i < exits->returns.len && returns->len < LOCATIONS_MAX; i++)
		vec_push(returns, (struct probe_location){ binary, exits->returns.at[i] });
	vec_for_each(slot, &exits->imports)
		add_import(follower, binary_import(binary, *slot));
	follower->has_unknown |= exits->has_unknown || returns->len >= LOCATIONS_MAX;
}

/* Without --pid every process would pay for breakpoints in these, millions of times a second. */
bool attach_points_too_busy(const struct attach_points *points, const char *name)
{
	static const char *const globs[] = {
		"malloc",	"calloc", "realloc", "free",
		"_Z[nd][wal]*", "mem*",	  "str*",    "pthread_mutex_*"
	};
	const struct scope_config *scope = &points->scope->config;

	for (size_t i = 0; !scope->by_pid && !scope->by_tid && i < ARRAY_SIZE(globs); i++)
		if (!fnmatch(globs[i], name, 0))
			return true;
	return false;
}

/* Any file that exports the name may be the one that the loader chooses. */
static bool follow_into(struct follower *follower, struct binary *binary, const char *name)
{
	struct exits exits = {};
	u64_vec addresses = {};
	bool found = false;

	symtab_before(&binary->functions, 0); /* which sorts it */
	vec_for_each(symbol, &binary->functions.symbols) {
		if (symbol->is_local || !streq(symbol_name(&binary->functions, symbol), name))
			continue;
		if (attach_points_too_busy(follower->points, name))
			follower->too_busy = name;
		else if (addresses.len < IMPORTS_MAX)
			binary_implementations(binary, symbol->start, &addresses);
	}
	vec_for_each(address, &addresses) {
		found = true;
		follower->has_unknown |= binary_exits(binary, *address, &exits) < 0;
	}
	take_exits(follower, binary, &exits);
	binary_exits_free(&exits);
	vec_free(&addresses);
	return found;
}

static void follow_imports(struct follower *follower)
{
	for (size_t i = 0; i < follower->imports.len; i++) {
		bool found = false;

		vec_for_each(binary, attach_points_neighbours(follower->points))
			found |= follow_into(follower, *binary, follower->imports.at[i]);
		/* A late file may have come with libraries of its own, as in a container. */
		follower->has_unknown |= !found || follower->points->offered;
	}
}

/*
 * A call that may also go elsewhere is probed too. Otherwise its return could be taken for that of
 * an earlier one, which an exception had ended.
 */
static bool can_probe(const struct branch *call, u64 function)
{
	return call->next_probeable && (call->target == function || call->probeable);
}

static void add_calls(struct attach_point *point, size_t first, struct binary *binary,
		      const branch_vec *calls, u64 function)
{
	vec_for_each(call, calls) {
		if (!can_probe(call, function) || point->returns.len >= LOCATIONS_MAX)
			continue;
		probe_locations_add(&point->returns, first, binary, call->address + call->size,
				    HIT_AFTER_CALL);
		if (call->target != function)
			probe_locations_add(&point->returns, first, binary, call->address,
					    HIT_BEFORE_CALL);
	}
}

static bool find_all_callers(struct attach_point *point, branch_vec *calls)
{
	bool complete = binary_callers(point->binary, point->address, calls);

	vec_for_each(call, calls)
		complete &= can_probe(call, point->address);
	return complete;
}

/* In a file that has few, any of them may be a caller. */
static void add_pointer_calls(struct binary *binary, branch_vec *calls)
{
	const struct branch *branch, *end;
	size_t known = calls->len;

	for (binary_references(binary, 0, &branch, &end); branch != end; branch++)
		if (branch_is_call(branch))
			vec_push(calls, *branch);
	if (calls->len - known > POINTER_CALLS_MAX)
		calls->len = known;
}

static void add_importing_callers(struct follower *follower, size_t first, const char *name)
{
	const u64 *value;

	vec_for_each(binary, attach_points_neighbours(follower->points)) {
		dict_for_each(value, &(*binary)->imports) {
			u64 slot = *(const u64 *)dict_key(value);
			branch_vec calls = {};

			if (!streq(binary_import(*binary, slot) ?: "", name))
				continue;
			if (!binary_callers(*binary, slot, &calls))
				add_pointer_calls(*binary, &calls);
			add_calls(follower->point, first, *binary, &calls, slot);
			vec_free(&calls);
		}
	}
}

static void follow_tail_calls(struct follower *follower, const struct entry *entry)
{
	struct attach_point *point = follower->point;
	branch_vec calls = {};
	size_t first;

	if (find_all_callers(point, &calls)) {
		add_calls(point, point->returns.len, point->binary, &calls, point->address);
		follower->has_unknown = false;
	} else {
		follow_imports(follower);
	}
	first = point->returns.len;
	if (follower->has_unknown) {
		add_pointer_calls(point->binary, &calls);
		add_calls(point, first, point->binary, &calls, point->address);
		add_importing_callers(follower, first, entry->symbol);
	}
	vec_free(&calls);
}

static void tell_limits(const struct follower *follower)
{
	const struct attach_point *point = follower->point;

	if (follower->too_busy)
		attach_points_caveat(
			follower->points, CAVEAT_TAIL_CALL,
			"%s can leave by a jump to %s, which is too busy to probe in every process: without --pid, such a call is timed only if its caller is known, and else is lost",
			point->name, follower->too_busy);
	else if (follower->has_unknown)
		attach_points_caveat(
			follower->points, CAVEAT_TAIL_CALL,
			"%s can leave by a jump to unknown code: such a call is timed only if its caller is known, and else is lost",
			point->name);
}

/* A switch or an exception may lead to a cold block, which no jump then names. */
static void add_fragments(struct binary *binary, const struct entry *entry, struct family family,
			  struct exits *exits)
{
	for (size_t i = 0; i < family.count && i < LOCATIONS_MAX; i++) {
		const struct entry *other = family.entries[i];

		if (other->flags & CLONE_FRAGMENT && other->base == entry->base &&
		    (!(other->flags & CLONE_OWN_SIGNATURE) ==
			     !(entry->flags & CLONE_OWN_SIGNATURE) ||
		     other->flags & CLONE_PART))
			binary_exits(binary, other->address, exits);
	}
}

int attach_point_find_returns(struct attach_points *points, struct attach_point *point,
			      const struct entry *entry, struct family family, bool follows)
{
	struct follower follower = { points, point };
	struct exits exits = {};
	int err = binary_exits(point->binary, point->address, &exits);
	bool leaves;

	if (!err) {
		add_fragments(point->binary, entry, family, &exits);
		take_exits(&follower, point->binary, &exits);
	}
	leaves = follower.has_unknown || follower.imports.len;
	if (leaves && follows)
		follow_tail_calls(&follower, entry);
	if (!err && !point->returns.len && follower.too_busy)
		err = fail(ENOEXEC,
			   "it leaves by a jump to %s, which is too busy to probe without --pid",
			   follower.too_busy);
	else if (!err && !point->returns.len)
		err = fail(
			ENOEXEC, "%s",
			leaves ? "it leaves by a jump to unknown code, and no caller of it is known"
			       : "it never returns");
	else if (!err && follows)
		tell_limits(&follower);
	binary_exits_free(&exits);
	vec_free(&follower.imports);
	return err;
}

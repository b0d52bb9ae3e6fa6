// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A return ends the open call that has its function and frame, and shows that any inside that one
 * were missed. Nothing tells when those ended, so what seemed to be their callees may have come
 * after them. In a program, a return address within the caller's code proves that it was still
 * running. The rest move up to the next caller, which is a true ancestor either way.
 */
#include "tools/probe/lib/call_tree.h"

/* A return that ends nothing must not search a deep recursion each time. */
#define SEARCH_DEPTH_MAX 4096
/* Nor must each missed return search all the calls that move up. */
#define PROOFS_SOUGHT_MAX 128

static const struct graph_function *function_of(const struct call_tree *tree,
						const struct call *call)
{
	return &tree->functions[call->entry.id];
}

static struct call *open_call(const struct call_tree *tree, size_t level)
{
	return &tree->calls.at[tree->open.at[level]];
}

static u32 innermost(const struct call_tree *tree)
{
	return tree->open.len ? *vec_last(&tree->open) : NO_CALL;
}

/* Whether the parent's own code made the call. */
static bool is_made_by(const struct call_tree *tree, u32 parent_index, u32 index)
{
	const struct call *parent = parent_index == NO_CALL ? NULL : &tree->calls.at[parent_index];

	return parent && tree->calls.at[index].entry.return_address - parent->entry.value - 1 <
				 function_of(tree, parent)->size;
}

/* The parent keeps its unproven calls up to `end` in the list, which move no further. */
static void settle(struct call_tree *tree, u32 parent, size_t end)
{
	size_t kept = parent == NO_CALL ? 0 : tree->calls.at[parent].first_unproven;
	u32_vec *unproven = &tree->unproven;

	for (size_t i = kept; i < end; i++) {
		struct call *call = &tree->calls.at[unproven->at[i]];

		if (call->parent != parent)
			call->uncertain =
				tree->search_was_cut || !is_made_by(tree, parent, unproven->at[i]);
		call->parent = parent;
	}
	while (end < unproven->len)
		unproven->at[kept++] = unproven->at[end++];
	unproven->len = kept;
}

/* Its unproven calls follow its caller's in the list, and so become those. */
static void miss_innermost(struct call_tree *tree)
{
	struct call *missed = &tree->calls.at[tree->open.at[--tree->open.len]];
	u32 parent = innermost(tree);

	missed->ending = CALL_MISSED;
	for (size_t end = tree->unproven.len; end > missed->first_unproven; end--) {
		if (parent == NO_CALL || is_made_by(tree, parent, tree->unproven.at[end - 1])) {
			settle(tree, parent, end);
			return;
		}
		if (tree->unproven.len - end == PROOFS_SOUGHT_MAX) {
			tree->search_was_cut = true;
			return;
		}
	}
}

/* One has jumped to the other, so they return together. */
static bool share_frame(const struct graph_step *a, const struct graph_step *b)
{
	return a->return_address && a->return_address == b->return_address && a->frame == b->frame;
}

/* The kernel's frames are not compared, as each way of probing has them at another distance. */
static bool has_left(const struct call_tree *tree, const struct call *call,
		     const struct graph_step *entry)
{
	if (!tree->functions[entry->id].in_file)
		return false;
	if (!function_of(tree, call)->in_file)
		return true;
	if (share_frame(&call->entry, entry))
		return call->entry.id == entry->id;
	return call->entry.frame <= entry->frame;
}

static void enter(struct call_tree *tree, const struct graph_step *step)
{
	u32 index = tree->calls.len, parent;

	while (tree->open.len && has_left(tree, open_call(tree, tree->open.len - 1), step))
		miss_innermost(tree);
	parent = innermost(tree);
	vec_push(&tree->calls, (struct call){ *step, .parent = parent });
	if (parent == NO_CALL || is_made_by(tree, parent, index))
		settle(tree, parent, tree->unproven.len);
	else
		vec_push(&tree->unproven, index);
	tree->calls.at[index].first_unproven = tree->unproven.len;
	vec_push(&tree->open, index);
}

/* How many calls stay open if the step ends one; all of them if it does not. */
static size_t find_level(const struct call_tree *tree, const struct graph_step *step)
{
	size_t found = tree->open.len;

	for (size_t level = found; level-- && tree->open.len - level < SEARCH_DEPTH_MAX;) {
		const struct call *call = open_call(tree, level);

		/* Of functions that jump to each other, the first call ends them all. */
		if (found < tree->open.len && !share_frame(&call->entry, step))
			break;
		if (call->entry.id == step->id &&
		    (call->entry.frame == step->frame || function_of(tree, call)->pairs_by_order))
			found = level;
	}
	return found;
}

static void leave(struct call_tree *tree, const struct graph_step *step)
{
	size_t level = find_level(tree, step);
	bool returns = level < tree->open.len &&
		       open_call(tree, level)->entry.return_address == step->return_address;

	while (tree->open.len > level && (returns || step->kind == STEP_RETURN_OR_REUSE)) {
		struct call *call = open_call(tree, tree->open.len - 1);

		if (!returns || (tree->open.len > level + 1 && !share_frame(&call->entry, step))) {
			miss_innermost(tree);
			continue;
		}
		call->ending = CALL_RETURNED;
		call->duration_ns = step->time - MIN(step->time, call->entry.time);
		call->off_cpu_ns =
			MIN(step->off_cpu_ns - call->entry.off_cpu_ns, call->duration_ns);
		call->result = step->value;
		settle(tree, tree->open.at[--tree->open.len], tree->unproven.len);
	}
}

void call_tree_add(struct call_tree *tree, const struct graph_step *step)
{
	if (step->kind == STEP_ENTRY)
		enter(tree, step);
	else
		leave(tree, step);
}

void call_tree_finish(struct call_tree *tree, size_t kept)
{
	while (tree->open.len > kept)
		miss_innermost(tree);
	for (size_t level = tree->open.len; level--;)
		settle(tree, tree->open.at[level], tree->unproven.len);
	vec_for_each(call, &tree->calls) {
		u32 above = call->parent == NO_CALL ? NO_CALL : tree->calls.at[call->parent].depth;

		if (above != NO_CALL)
			call->depth = above + 1;
		else
			call->depth = function_of(tree, call)->is_root ? 0 : NO_CALL;
	}
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->calls);
	vec_free(&tree->open);
	vec_free(&tree->unproven);
}

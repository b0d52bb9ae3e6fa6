// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A tree of calls as rows: each call, and then its callees, the largest first. Those that are left
 * out are summed in one row below their caller.
 */
#include "common/out/share.h"

#include "common/out/hottest.h"

/* Beyond this, a line gives its depth as a number, so that output stays linear. */
#define INDENT_MAX 64
#define TEXT_SHARE_MIN 0.001

struct node {
	const struct function *function;
	u64 self[SIDES], total[SIDES];
	double share; /* the larger of its two */
	u32 parent, depth;
	u32 callees, next; /* the first that is shown, and the one after this; 0 for none */
	u32 nr_hidden;
	u64 hidden[SIDES];
};

/* Node 0 is above the roots. A caller comes before its callees. */
typedef VEC(struct node) node_vec;

static void build(node_vec *nodes, struct profile *profile)
{
	struct path **paths = profile_sorted(profile);
	u32 at = 0;

	vec_push(nodes, (struct node){});
	for (size_t i = 0; i < dict_len(&profile->paths); i++) {
		size_t level = profile_paths_shared(i ? paths[i - 1] : NULL, paths[i]);

		while (nodes->at[at].depth > level)
			at = nodes->at[at].parent;
		for (; level < path_depth(paths[i]); level++) {
			vec_push(nodes, (struct node){ path_function(profile, paths[i], level),
						       .parent = at, .depth = level + 1 });
			at = nodes->len - 1;
		}
		memcpy(nodes->at[at].self, paths[i]->values, sizeof(paths[i]->values));
	}
	free(paths);
	for (struct node *node = vec_last(nodes); node > nodes->at; node--) {
		for (int side = 0; side < SIDES; side++) {
			node->total[side] += node->self[side];
			nodes->at[node->parent].total[side] += node->total[side];
			node->share =
				MAX(node->share, (double)node->total[side] /
							 (double)MAX(profile->totals[side], 1));
		}
	}
}

static int compare_nodes(const void *left, const void *right, void *nodes)
{
	const struct node *a = (struct node *)nodes + *(const u32 *)left;
	const struct node *b = (struct node *)nodes + *(const u32 *)right;

	return COMPARE(b->share, a->share) ?: COMPARE(a, b);
}

/* No callee is larger than its caller, so the largest nodes form a tree. */
static void link_largest(node_vec *nodes, u32 count, double least)
{
	u32_vec order = {};

	vec_reserve(&order, nodes->len);
	for (u32 i = 1; i < nodes->len; i++)
		vec_push(&order, i);
	qsort_r(order.at, order.len, sizeof(u32), compare_nodes, nodes->at);
	for (size_t rank = order.len; rank--;) {
		struct node *node = &nodes->at[order.at[rank]], *parent = &nodes->at[node->parent];

		if (rank < count && node->share >= least) {
			node->next = parent->callees;
			parent->callees = order.at[rank];
			continue;
		}
		parent->nr_hidden++;
		for (int side = 0; side < SIDES; side++)
			parent->hidden[side] += node->total[side];
	}
	vec_free(&order);
}

struct writer {
	struct output *output;
	const struct view *view;
	const u64 *totals;
	struct buf text;
};

static void write_row(struct writer *writer, struct share_row row)
{
	writer->text.len = 0;
	buf_fill(&writer->text, ' ', 2 * MIN(row.depth, INDENT_MAX));
	if (row.depth > INDENT_MAX)
		buf_printf(&writer->text, "[%llu] ", row.depth);
	buf_puts(&writer->text, row.function);
	row.indented = buf_str(&writer->text);
	share_derive(&row, writer->totals, writer->view->unit);
	output_record(writer->output, writer->view, &(struct record){ .row = &row });
}

static void write_node(struct writer *writer, const struct node *node)
{
	write_row(writer,
		  (struct share_row){
			  node->function->name,
			  *node->function->module ? node->function->module : NULL,
			  .now = { node->self[SIDE_NOW], node->total[SIDE_NOW] },
			  .before = { node->self[SIDE_BASELINE], node->total[SIDE_BASELINE] },
			  .depth = node->depth - 1 });
}

static void write_hidden(struct writer *writer, const struct node *node)
{
	char *name = node->nr_hidden ? str_format("[%u more]", node->nr_hidden) : NULL;

	if (name)
		write_row(writer, (struct share_row){ name, .now.total = node->hidden[SIDE_NOW],
						      .before.total = node->hidden[SIDE_BASELINE],
						      .depth = node->depth });
	free(name);
}

void call_tree_write(struct profile *profile, struct output *output, const struct view *view)
{
	struct writer writer = { output, view, profile->totals };
	bool prunes = view->top == HOTTEST_ALL && output->format == FORMAT_TEXT;
	node_vec nodes = {};
	u32 at = 0;

	build(&nodes, profile);
	link_largest(&nodes, view->top, prunes ? TEXT_SHARE_MIN : 0);
	for (;;) {
		struct node *node = &nodes.at[at];

		if (node->callees) {
			at = node->callees;
			node->callees = nodes.at[at].next;
			write_node(&writer, &nodes.at[at]);
			continue;
		}
		write_hidden(&writer, node);
		if (!at)
			break;
		at = node->parent;
	}
	vec_free(&nodes);
	buf_free(&writer.text);
}

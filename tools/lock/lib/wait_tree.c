// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A root, its stack, and under each thread those that wait for it. */
#include "tools/lock/lib/wait_row.h"

#include "common/profile/flat.h"
#include "common/record/cell.h"

#define DEPTH_MAX 32
#define BRANCHES_MAX 20

/* A thread on the way from a reported waiter to the root. */
struct node {
	struct thread *thread;
	VEC(struct node *) below;
};

struct writer {
	struct describer *describer;
	struct look *look;
	struct dict nodes;
	struct buf indent, line;
};

static struct node *node_of(struct writer *writer, const struct thread *thread)
{
	return dict_put(&writer->nodes, &thread, sizeof(void *), sizeof(struct node));
}

static void add_path(struct writer *writer, struct thread *thread)
{
	for (struct node *node; !(node = node_of(writer, thread))->thread;
	     thread = thread->blocker) {
		node->thread = thread;
		vec_push(&node_of(writer, thread->blocker)->below, node);
	}
}

static void end_line(struct writer *writer)
{
	job_remark(writer->describer->job, buf_str(&writer->line));
	writer->line.len = 0;
}

static void write_thread(struct writer *writer, struct thread *thread, size_t alike)
{
	struct party party = party_of(writer->describer, writer->look, thread);
	struct buf *line = &writer->line;

	buf_printf(line, "%s %s", party_name(writer->describer, &party), party.description);
	if (thread->kind != WAIT_RUNNING) {
		buf_puts(line, ", for ");
		cell_write_amount(line, party.wait_ns, UNIT_NS);
	}
	if (alike)
		buf_printf(line, "; %zu more like it", alike);
	if (thread->blocker && thread->holders > 1)
		buf_printf(line, " (on one of %u processes)", thread->holders);
	if (thread->deadlocked)
		buf_puts(line, " [deadlock]");
	end_line(writer);
}

static int by_likeness(const struct node *a, const struct node *b)
{
	return COMPARE(b->below.len, a->below.len) ?: COMPARE(a->thread->kind, b->thread->kind) ?:
	       strcmp(a->thread->object ?: "", b->thread->object ?: "") ?:
	       strncmp(a->thread->seen->comm, b->thread->seen->comm, COMM_SIZE);
}

static int in_order(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return by_likeness(a, b) ?: COMPARE(a->thread->since, b->thread->since);
}

/* Leaves that differ only in their ids share the line of the one that has waited longest. */
static void write_below(struct writer *writer, struct node *node, int depth)
{
	size_t indent = writer->indent.len, count = node->below.len;

	vec_for_each(each, &node->below)
		thread_description(writer->describer, writer->look, (*each)->thread);
	vec_sort(&node->below, in_order);
	for (size_t at = 0, lines = 0, next; at < count; at = next, lines++) {
		struct node *first = node->below.at[at];

		buf_puts(&writer->line, buf_str(&writer->indent));
		if (lines == BRANCHES_MAX || depth == DEPTH_MAX) {
			buf_printf(&writer->line, "`- (%zu more, which --json has)", count - at);
			end_line(writer);
			return;
		}
		for (next = at + 1; next < count && !first->below.len; next++)
			if (by_likeness(first, node->below.at[next]))
				break;
		buf_puts(&writer->line, next < count ? "|- " : "`- ");
		write_thread(writer, first->thread, next - at - 1);
		buf_puts(&writer->indent, next < count ? "|  " : "   ");
		write_below(writer, first, depth + 1);
		writer->indent.len = indent;
	}
}

static void write_stack(struct writer *writer, const struct task_stack *stack, bool has_branches)
{
	struct flat flat = {};

	flat_add_frames(&flat, stack, "--");
	while (flat.len) {
		buf_printf(&writer->line, "%s     %s", has_branches ? "|" : " ",
			   flat.at[--flat.len].name);
		end_line(writer);
	}
	vec_free(&flat);
}

static void write_cycle(struct writer *writer, struct thread *root)
{
	struct thread *at = root;
	int length = 0;

	buf_puts(&writer->line, "DEADLOCK: ");
	do {
		buf_printf(&writer->line, "%.*s (%u) -> ", COMM_SIZE, at->seen->comm,
			   at->seen->tid);
		at = at->blocker;
	} while (at != root && ++length < DEPTH_MAX);
	buf_printf(&writer->line, "%s%.*s (%u)", at == root ? "" : "... -> ", COMM_SIZE,
		   root->seen->comm, root->seen->tid);
	end_line(writer);
}

void wait_tree_write(struct describer *describer, struct look *look, const struct wait_tree *tree,
		     const struct task_stack *stack)
{
	struct writer writer = { describer, look };
	struct node *top = node_of(&writer, tree->root), *node;

	top->thread = tree->root;
	vec_for_each(waiter, &tree->waiters)
		add_path(&writer, *waiter);
	if (tree->root->deadlocked) {
		add_path(&writer, tree->root->blocker);
		write_cycle(&writer, tree->root);
	}
	write_thread(&writer, tree->root, 0);
	if (stack)
		write_stack(&writer, stack, top->below.len);
	write_below(&writer, top, 0);
	end_line(&writer);
	dict_for_each(node, &writer.nodes)
		vec_free(&node->below);
	dict_free(&writer.nodes);
	buf_free(&writer.indent);
	buf_free(&writer.line);
}

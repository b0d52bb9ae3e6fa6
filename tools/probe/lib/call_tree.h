/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Pairs a thread's entries and returns into a tree of calls, of which some may lack a return. */
#pragma once

#include "bpf/abi/funcgraph.h"
#include "common/base/vec.h"

#define NO_CALL (~0U)

/* By attach point. */
struct graph_function {
	const char *name;
	u64 size; /* of its code in a file, from the probe at its entry */
	struct graph_result_type result;
	bool is_root, in_file;
	bool pairs_by_order; /* its returns do not tell their frame */
};

enum call_ending {
	CALL_OPEN,
	CALL_RETURNED,
	CALL_MISSED,
};

struct call {
	struct graph_step entry;
	u64 duration_ns, off_cpu_ns, result;
	u32 parent;
	u32 first_unproven; /* where its own start in the tree's list, while it is open */
	u32 depth; /* from call_tree_finish() on; NO_CALL if it may be outside every root */
	u8 ending;
	bool uncertain; /* it may be inside the earlier call whose return was missed */
};

/* Set `functions`, and zero the rest. */
struct call_tree {
	const struct graph_function *functions;
	VEC(struct call) calls; /* in the order of their entries */
	u32_vec open;
	u32_vec unproven; /* the calls since the last that each open one is known to have made */
	bool search_was_cut;
};

void call_tree_add(struct call_tree *tree, const struct graph_step *step);
/* Gives up on the returns of all open calls but the outermost `kept`, and sets each depth. */
void call_tree_finish(struct call_tree *tree, size_t kept);
void call_tree_free(struct call_tree *tree);

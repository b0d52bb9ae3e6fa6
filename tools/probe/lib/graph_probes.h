/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Chooses the functions that funcgraph probes besides its root. */
#pragma once

#include "tools/lib/probes.h"
#include "tools/probe/lib/call_tree.h"

struct graph_probes {
	/* From the command line. */
	const char *includes, *excludes;
	struct opt_number depth;
	u32 limit; /* of callees that are found from the code; 0 for the usual */

	VEC(struct graph_function) functions; /* by id, the roots first. It never moves */
	u32 roots;
	u32 root_ids; /* the ids below this are kept for roots, as --follow may add some */
};

/* When configuring, once the roots are the only attach points. It gives each its id. */
int graph_probes_add(struct graph_probes *graph, struct job *job);
/* The same for a late file, whose roots are the attach points from `first` on. */
int graph_probes_add_late(struct graph_probes *graph, struct job *job, size_t first);
/* Before the part attaches the rest. */
int graph_probes_attach_roots(const struct graph_probes *graph, struct attach_points *points);

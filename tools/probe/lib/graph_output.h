/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writes funcgraph's trees: call by call, or merged by the path from the root. */
#pragma once

#include "common/base/buf.h"
#include "common/run/tool.h"
#include "tools/probe/lib/call_tree.h"

struct graph_output {
	bool merges, with_clock;
	u32 depth;
	struct dict paths; /* of the merged tree */
	struct buf line;
	u64 missed, maybe_outside, omitted; /* calls, in the whole run */
};

extern const struct column graph_columns[];

/* When preparing. The tool's state must start with its struct graph_output. */
void graph_output_prepare(struct graph_output *output, struct job *job);
/* Takes a finished tree and its last chunk. Its open calls are still running. */
void graph_output_add(struct graph_output *output, struct job *job, const struct call_tree *tree,
		      const struct graph_chunk *last);
/* Writes the merged tree, and starts another. */
void graph_output_report(struct graph_output *output, struct job *job);
void graph_output_free(struct graph_output *output);

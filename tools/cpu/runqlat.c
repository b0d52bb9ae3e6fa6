// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/task_hist.h"

struct state {
	struct task_hist task_hist;
};

BPF_IMAGE(runqlat);

static const struct column columns[] = { TASK_HIST_COLUMNS(struct state, task_hist), {} };

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-mT 1 10", "ten of a second each, in milliseconds" },
	{ "-P --unit nginx", "one for each process of a service" },
	{ "--cgroups --duration 10", "which containers wait" },
	{},
};

const struct tool runqlat_tool = {
	.name = "runqlat",
	.summary = "how long runnable threads wait for a CPU",
	.cost = "runs at every wakeup and context switch, for a fraction of a microsecond.",
	.subject = "run-queue waits",
	.if_empty =
		"a thread waits only after it wakes or is preempted, and a wait that began before the trace is not seen",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &runqlat_image,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(task_hist, struct state, task_hist)),
	.describe = task_hist_describe,
	.key_size = sizeof(struct task_key),
	.row_size = sizeof(struct task_row),
};

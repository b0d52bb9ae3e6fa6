// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/task_hist.h"

BPF_IMAGE(runqlat);

static const struct opt opts[] = { TASK_HIST_OPTS, {} };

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
	.if_empty = "a thread waits only after it wakes or is preempted",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &runqlat_image,
	.opts = opts,
	.columns = task_hist_columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct task_hist),
	.stages = { .prepare = task_hist_prepare,
		    .configure = task_hist_configure,
		    .release = task_hist_release },
	.describe = task_hist_describe,
	.key_size = sizeof(struct task_key),
	.row_size = sizeof(struct task_row),
};

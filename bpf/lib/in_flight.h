/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An operation that hangs ends no measurement. So the runner asks each task about its own, just
 * before the window closes. The includer defines in_flight_since().
 */
#pragma once

#include "bpf/lib/scope.h"
#include "bpf/abi/in_flight.h"

/* When the operation of a task in the scope began; 0 if it has none that passes the filters. */
static __always_inline u64 in_flight_since(struct task_struct *task);

/* For a tool that has a minimum: `since`, or 0 if that is too recent. */
static __always_inline u64 if_older_than(u64 since, u64 min_ns)
{
	return since == SINCE_UNKNOWN || since + min_ns <= bpf_ktime_get_ns() ? since : 0;
}

SEC("iter/task")
int list_in_flight(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	struct task_in_flight found = {};

	/* What an exiting task left unfinished will never end. */
	if (!task || KREAD(task, flags) & PF_EXITING || !scope_has_task(task))
		return 0;
	found.since = in_flight_since(task);
	if (!found.since)
		return 0;
	task_comm(task, found.comm);
	bpf_seq_write(seq, &found, sizeof(found));
	return 0;
}

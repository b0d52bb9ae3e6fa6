// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdio.h>

#include "bpf/abi/futexctn.h"
#include "common/base/parse.h"
#include "common/run/stacks.h"
#include "tools/lib/syscalls.h"

struct state {
	struct futexctn_config config;
	const char *lock;
	bool summary;
};

struct row {
	struct futex_key key;
	const char *op, *result;
	char heading[64];
};

BPF_IMAGE(futexctn);

static const struct opt opts[] = {
	OPT_TEXT('l', "lock", "ADDRESS", struct state, lock, "only the futex at this hex address"),
	OPT_FLAG('s', "summary", struct state, summary, "take no stacks"),
	OPT_ALIAS('t', NULL, "tid"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.owner.pid, COL_UINT, "pid", NULL, 0),
	COLUMN(struct row, key.owner.tid, COL_UINT, "tid", NULL, 0),
	COLUMN(struct row, key.owner.comm, COL_CHARS, "comm", NULL, 0),
	COLUMN(struct row, key.lock, COL_HEX, "lock", NULL, 0),
	COLUMN(struct row, heading, COL_CHARS, NULL, "", 0),
	COLUMN(struct row, op, COL_STRING, "op", "op", 0),
	COLUMN(struct row, result, COL_STRING, "result", "result", 0),
	{},
};

static const struct example examples[] = {
	{ "-p 812", "where a process's threads wait for each other" },
	{ "-s -m --unit mysql 5", "every five seconds, by lock and thread alone" },
	{ "-p 812 -l 0x55d0c8a4e040", "one lock" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;
	const char *digits = state->lock ? after_prefix(state->lock, "0x") ?: state->lock : NULL;

	if (digits &&
	    (!scan_hex(&digits, &state->config.only_lock) || *digits || !state->config.only_lock))
		return fail(EUSAGE, "--lock needs an address in hex, not '%s'", state->lock);
	job->keyed = true;
	job_take_stacks(job, !state->summary, false);
	return 0;
}

static int configure(struct job *job)
{
	static const struct syscall_kind calls[] = {
		{ SYSCALL_FUTEX, "futex futex_time64" },
		{ SYSCALL_WAITV, "futex_waitv" },
		{ SYSCALL_WAIT, "futex_wait" },
		{ SYSCALL_RESTART, "restart_syscall" },
		{},
	};
	struct state *state = job->state;

	return object_select_syscalls(&job->object, calls)
		       ?: object_configure(&job->object, &state->config);
}

static void describe(struct job *job, const void *described, void *made)
{
	static const char *const ops[] = {
		[OP_WAIT] = "wait",
		[OP_WAIT_BITSET] = "wait_bitset",
		[OP_LOCK_PI] = "lock_pi",
		[OP_LOCK_PI2] = "lock_pi2",
		[OP_WAIT_REQUEUE_PI] = "wait_requeue_pi",
		[OP_FUTEX_WAITV] = "futex_waitv",
		[OP_FUTEX_WAIT] = "futex_wait",
	};
	static const char *const results[] = {
		[RESULT_WOKEN] = "woken", [RESULT_TIMEOUT] = "timeout", [RESULT_SIGNAL] = "signal"
	};
	const struct futex_key *key = described;
	struct row *row = made;

	*row = (struct row){ *key, ops[key->op], results[key->result] };
	snprintf(row->heading, sizeof(row->heading), "%.*s[%u] lock 0x%llx", COMM_SIZE,
		 key->owner.comm, key->owner.tid, key->lock);
}

const struct tool futexctn_tool = {
	.name = "futexctn",
	.summary = "how long threads wait on user-space locks, by lock and stack",
	.cost = "a test at every system call, and some microseconds for the stack of each wait.",
	.subject = "futex waits",
	.if_empty =
		"a wait that began before the trace is not seen; offcputime shows threads that are stuck",
	.examples = examples,
	.shape = &hist_shape,
	.takes_stacks = true,
	.bpf = &futexctn_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure },
	.describe = describe,
	.key_size = sizeof(struct futex_key),
	.row_size = sizeof(struct row),
};

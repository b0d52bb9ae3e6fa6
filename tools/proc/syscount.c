// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>
#include <sys/syscall.h>

#include "bpf/abi/syscount.h"
#include "common/base/parse.h"
#include "common/loader/generation.h"
#include "common/run/tool.h"
#include "common/syscall/syscalls.h"
#include "tools/proc/lib/syscall_options.h"

#define TEXT_ROWS 10

struct state {
	struct syscount_config config;
	struct syscall_filter filter;
	struct opt_number top, ppid;
	const char *children_or_cgroup;
	bool milliseconds, in_us, in_ms;
	struct dict sums; /* of struct syscall_counts, by struct row_key */
};

struct row_key {
	u32 pid;
	s32 error;
	char comm[COMM_SIZE], syscall[SYSCALL_NAME_SIZE];
};

struct row {
	struct row_key key;
	struct syscall_counts counts;
};

BPF_IMAGE(syscount);

_Static_assert(SYSCALL_LISTED == KIND_LISTED, "--syscall gives its syscalls this kind");

static const struct opt opts[] = {
	OPT_FLAG('L', "latency", struct state, config.timed, "add the total time, and rank by it"),
	OPT_FLAG('m', "milliseconds", struct state, milliseconds, "show that in milliseconds"),
	OPT_FLAG('P', "process", struct state, config.per_process,
		 "a row for each process, not for each syscall"),
	OPT_FLAG(0, "breakdown", struct state, config.per_error,
		 "a row for each process, syscall and errno"),
	OPT_FLAG('x', "failures", struct state, config.only_failed, "only syscalls that fail"),
	OPT_ERRNO(struct state, config.error),
	OPT_SYSCALLS(0, "syscall", struct state, filter, "only these syscalls"),
	OPT_NUMBER(0, "ppid", "PID", struct state, ppid, INT_MAX, "only children of this process"),
	OPT_TEXT('c', "ppid-or-cgroup", "PID|PATH", struct state, children_or_cgroup,
		 "--ppid if it is a number, else --cgroup"),
	OPT_NUMBER('T', "top", "N", struct state, top, UINT_MAX,
		   "keep the first N rows, or with 0 all (10 in text, else all)"),
	OPT_ALIAS('d', NULL, "duration"),
	OPT_ALIAS('t', NULL, "tid"),
	OPT_EXEC,
	OPT_REFUSED('l', "list", "the names are the kernel's own: see man 2 syscalls"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.pid, COL_UINT, "pid", "PID", -7,
	       SPLIT_IF(struct state, config.per_process)),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "COMM", -16,
	       SPLIT_IF(struct state, config.per_process)),
	COLUMN(struct row, key.syscall, COL_CHARS, "syscall", "SYSCALL", -22,
	       SPLIT_IF(struct state, config.per_syscall)),
	COLUMN(struct row, key.error, COL_INT, "errno", NULL, 0,
	       SPLIT_IF(struct state, config.per_error)),
	COLUMN(struct row, key.error, COL_ERROR, "error", "ERROR", -14,
	       SPLIT_IF(struct state, config.per_error)),
	COLUMN(struct row, counts.count, COL_UINT, "count", "COUNT", 8, SUM),
	COLUMN(struct row, counts.errors, COL_UINT, "errors", NULL, 0, SUM),
	COLUMN(struct row, counts.looping, COL_UINT, "looping", NULL, 0, SUM,
	       SPLIT_IF(struct state, config.per_error)),
	COLUMN(struct row, counts.time, COL_UINT, "total_ns", NULL, 0, SUM,
	       SPLIT_IF(struct state, config.timed)),
	COLUMN(struct row, counts.time, COL_UINT, NULL, "TIME (us)", 16, SUM, SCALED(NS_PER_US, 3),
	       SHOWN_IF(struct state, in_us)),
	COLUMN(struct row, counts.time, COL_UINT, NULL, "TIME (ms)", 16, SUM, SCALED(NS_PER_MS, 3),
	       SHOWN_IF(struct state, in_ms)),
	{},
};

static const struct example examples[] = {
	{ "", "the commonest syscalls, at Ctrl-C" },
	{ "-L -- make", "where a build's time in the kernel goes" },
	{ "-P -i 1", "the busiest processes, each second" },
	{ "-x --breakdown -d 10", "who fails, in which syscall, and how" },
	{},
};

static const struct {
	const char *name;
	u8 kind;
} roles[] = {
	{ "fork", SYSCALL_FORK },     { "vfork", SYSCALL_FORK },
	{ "clone", SYSCALL_FORK },    { "clone3", SYSCALL_FORK },
	{ "execve", SYSCALL_EXECVE }, { "execveat", SYSCALL_EXECVEAT },
	{ "exit", SYSCALL_EXIT },     { "exit_group", SYSCALL_EXIT },
	{ "bpf", SYSCALL_BPF },
};

static int prepare(struct job *job)
{
	struct state *state = job->state;
	struct syscount_config *config = &state->config;
	const char *either = state->children_or_cgroup;

	if (either && parse_u64(either, &state->ppid.value))
		state->ppid.given = true;
	else if (either)
		job_scope(job)->options.cgroup = either;
	config->by_ppid = state->ppid.given;
	config->ppid = MIN(state->ppid.value, INT_MAX);
	config->per_syscall = !config->per_process || config->per_error;
	config->per_process |= config->per_error;
	config->only_failed |= config->error != 0;
	config->execveat = SYS_execveat;
	config->rt_sigreturn = SYS_rt_sigreturn;
	state->in_ms = config->timed && state->milliseconds;
	state->in_us = config->timed && !state->milliseconds;
	job->view.timestamp = true;
	job_limit_rows(job, TEXT_ROWS, state->top);
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct syscall_filter *filter = &state->filter;

	state->config.by_name = syscall_filter_any(filter);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		syscall_filter_add(
			filter, roles[i].name,
			roles[i].kind |
				(syscall_filter_has(filter, roles[i].name) ? SYSCALL_LISTED : 0));
	object_enable(&job->object, PROG_entered, state->config.timed);
	object_enable(&job->object, PROG_list_in_flight, state->config.timed);
	object_enable(&job->object, PROG_exited, !state->config.only_failed);
	if (!state->config.timed)
		object_drop_task_state(&job->object, MAP_stopwatch_storage);
	if (state->config.per_process)
		object_drop_map(&job->object, MAP_totals_by_cpu);
	job_skip_self(job);
	return object_set_constants(&job->object, RODATA_syscalls, filter, sizeof(*filter))
		       ?: object_configure(&job->object, &state->config);
}

static u64 weight(const struct state *state, const struct syscall_counts *counts)
{
	return state->config.timed ? counts->time : counts->count;
}

/* Shards, and the ABIs' syscalls of one name, become one row. */
static void add_counts(struct state *state, const struct syscall_key *key,
		       const struct syscall_counts *counts)
{
	struct row_key row = { key->pid, key->error };
	struct syscall_counts *sum;

	memcpy(row.comm, key->comm, strnlen((const char *)key->comm, COMM_SIZE));
	syscall_label(row.syscall, key->abi, key->number);
	sum = dict_put(&state->sums, &row, sizeof(row), sizeof(*sum));
	sum->count += counts->count;
	sum->errors += counts->errors;
	sum->time += counts->time;
	sum->looping += counts->looping;
}

static void take_entry(void *context, const void *key, const void *value)
{
	struct job *job = context;

	if (key)
		add_counts(job->state, (const void *)((const u64 *)key + 1), value);
	else
		job_add_other_row(job,
				  &(struct row){ .counts = *(const struct syscall_counts *)value },
				  weight(job->state, value));
}

static int report(struct job *job)
{
	struct state *state = job->state;
	struct common_counts common = {};
	const struct syscall_counts *sum;
	int err = state->config.per_process
			  ? 0
			  : generation_take_totals(&job->object, job->generation, &common);

	err = err ?: generation_take(&job->object, MAP_table_keyed, job->generation, take_entry, job)
			  ?: generation_take(&job->object, MAP_table_reserve, job->generation, take_entry, job)
			  ?: generation_take_other(&job->object, job->generation, take_entry, job);

	for (u32 number = 0; number < COMMON_SYSCALLS; number++)
		if (common.calls[number].count)
			add_counts(state, &(struct syscall_key){ .number = number },
				   &common.calls[number]);
	dict_for_each(sum, &state->sums)
		job_add_row(job, &(struct row){ *(const struct row_key *)dict_key(sum), *sum },
			    weight(state, sum));
	dict_free(&state->sums);
	return err;
}

const struct tool syscount_tool = {
	.name = "syscount",
	.summary = "counts of system calls, their failures and their time",
	.cost = "runs at the end of every system call on the host, for under a tenth of a microsecond; with -L, at the start too.",
	.subject = "system calls",
	.if_empty = "a syscall is counted when it returns; syssnoop shows those that are blocked",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &syscount_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure, .report = report },
	.row_size = sizeof(struct row),
};

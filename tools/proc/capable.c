// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/capable.h"
#include "common/record/cell.h"
#include "common/run/stacks.h"
#include "common/sys/names.h"

struct state {
	struct capable_config config;
	bool user_stack, kernel_stack, extra, unique;
};

struct row {
	struct capable_event event;
	const char *name, *verdict;
	struct cell audit, in_setid;
	u64 shown_audit, shown_in_setid;
};

BPF_IMAGE(capable);

static const char *const unique_choices[] = {
	[UNIQUE_BY_PROCESS] = "pid", [UNIQUE_BY_CGROUP] = "cgroup", NULL
};

static const struct opt opts[] = {
	OPT_FLAG(0, "denied", struct state, config.only_denied, "only checks that fail"),
	OPT_FLAG('v', "verbose", struct state, config.unaudited,
		 "also the checks that the kernel does not audit, where it tells them apart"),
	OPT_FLAG(0, "unique", struct state, unique, "the same as -u pid"),
	OPT_CHOICE('u', "unique-by", "WHAT", struct state, config.unique_by, unique_choices,
		   "each capability and verdict once for each pid or cgroup"),
	OPT_FLAG('K', "kernel-stack", struct state, kernel_stack, "add the kernel stack"),
	OPT_FLAG('U', "user-stack", struct state, user_stack, "add the user stack"),
	OPT_FLAG('x', "extra", struct state, extra, "add the thread and INSETID"),
	OPT_ALIAS(0, "extra-fields", "extra"),
	OPT_BCC_CGROUP,
	OPTS_BCC_MAPS,
	{},
};

/* For BCC's other spelling, "--unique cgroup". */
static const struct positional positionals[] = { { "pid|cgroup", "unique-by" }, {} };

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.header),
	COLUMN(struct row, event.uid, COL_UINT, "uid", "UID", -5),
	COLUMN_PID(struct row, event.header),
	COLUMN(struct row, event.header.tid, COL_UINT, NULL, "TID", -7,
	       SHOWN_IF(struct state, extra)),
	COLUMN_COMM(struct row, event.header),
	COLUMN(struct row, event.capability, COL_UINT, "cap", "CAP", -3),
	COLUMN(struct row, name, COL_STRING, "cap_name", "NAME", -22, IN_NAME(" ")),
	COLUMN(struct row, shown_audit, COL_UINT, NULL, "AUDIT", -5),
	COLUMN(struct row, audit, COL_CELL, "audit", NULL, 0),
	COLUMN(struct row, verdict, COL_STRING, "verdict", "VERDICT", -7, IN_NAME(" ")),
	COLUMN(struct row, shown_in_setid, COL_UINT, NULL, "INSETID", 0,
	       SHOWN_IF(struct state, extra)),
	COLUMN(struct row, in_setid, COL_CELL, "insetid", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "--count-by cap_name,verdict -- ./server", "the capabilities that a program asks for" },
	{ "--denied -KU --container 3f2a", "what a container is refused, and where" },
	{ "--unique", "each process's checks, without repeats" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	if (state->unique && state->config.unique_by == NOT_UNIQUE)
		state->config.unique_by = UNIQUE_BY_PROCESS;
	job_take_stacks(job, state->user_stack, state->kernel_stack);
	return 0;
}

static int choose_programs(struct job *job, const struct capable_config *config)
{
	static const char *const function[] = { "cap_capable", NULL };

	if (kernel_has_tracepoint(job_kernel(job), "cap_capable")) {
		object_enable(&job->object, PROG_checked, true);
		object_drop_task_state(&job->object, MAP_checks_storage);
		if (!config->unaudited)
			job_note(
				job,
				"this kernel's tracepoint does not say which checks are audited, so all are shown, as with -v: a program can be denied some, such as CAP_SYS_ADMIN when it maps memory, and not need them");
		return 0;
	}
	/* The later probe runs first, and so sees the stack before the return probe alters it. */
	if (object_enable_kprobe(&job->object, PROG_returned, function) &&
	    object_enable_kprobe(&job->object, PROG_entered, function))
		return 0;
	return with_fix(
		fail(EOPNOTSUPP,
		     "capable needs the tracepoint cap_capable or a kprobe, and can have neither"),
		"use Linux 6.14 or later, or run as root on a kernel built with CONFIG_KPROBE_EVENTS=y");
}

static int configure(struct job *job)
{
	struct capable_config *config = &((struct state *)job->state)->config;

	if (config->unique_by == UNIQUE_BY_CGROUP) {
		const struct cgroup_mount *mount = scope_hierarchy(job_scope(job), "cpu");

		if (!mount)
			return fail(
				ENOENT,
				"-u cgroup needs cgroup v2, or v1's cpu hierarchy, to be mounted");
		config->hierarchy = scope_hierarchy_for_bpf(mount, job_kernel(job));
	} else if (config->unique_by == NOT_UNIQUE) {
		object_resize(&job->object, MAP_seen, 1);
	}
	return choose_programs(job, config) ?: object_configure(&job->object, config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct capable_event *event = data;
	struct row row = {
		.event = *event,
		.name = capability_name((int)event->capability),
		.verdict = event->allowed ? "allow" : "deny",
		.shown_audit = event->has_options ? event->audit : UNKNOWN,
		.shown_in_setid = event->has_options ? event->in_setid : UNKNOWN,
	};

	if (event->has_options) {
		row.audit = (struct cell){ CELL_BOOL, .uint = event->audit };
		row.in_setid = (struct cell){ CELL_BOOL, .uint = event->in_setid };
	}
	job_emit_with_stack(job, &row, &event->owner);
}

const struct tool capable_tool = {
	.name = "capable",
	.summary = "every check of a capability, and its verdict",
	.cost = "runs for each check, which includes most mappings of memory. Stacks cost microseconds each.",
	.subject = "capability checks",
	.if_empty = "the kernel checks a capability only where ordinary permissions do not suffice",
	.if_full = "some checks are shown more than once; raise --map-size",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &capable_image,
	.opts = opts,
	.positionals = positionals,
	.columns = columns,
	.takes_stacks = true,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .config.unique_by = NOT_UNIQUE },
	.stages = { .prepare = prepare, .configure = configure },
	.event = event,
};

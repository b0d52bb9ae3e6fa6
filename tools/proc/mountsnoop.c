// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/mountsnoop.h"
#include "common/run/tool.h"
#include "common/syscall/syscall_text.h"
#include "tools/proc/lib/syscall_plans.h"

struct state {
	bool clock, parent;
	struct syscall_text text;
};

struct row {
	struct mount_event event;
	const char *syscall, *line, *source, *target, *fstype, *options;
	struct words args;
	s32 error;
	bool truncated;
};

BPF_IMAGE(mountsnoop);

static const struct opt opts[] = {
	OPT_FLAG('t', "timestamp", struct state, clock, "add the time of day"),
	OPT_FLAG('P', "parent_process", struct state, parent, "add the parent's name and pid"),
	OPT_REFUSED('d', "detailed", "--json has each field apart"),
	OPTS_BCC_MAPS,
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.base.header, SHOWN_IF(struct state, clock)),
	COLUMN_COMM(struct row, event.base.header),
	COLUMN_PID(struct row, event.base.header),
	COLUMN(struct row, event.base.header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN(struct row, event.parent_comm, COL_CHARS, "pcomm", "PCOMM", -16,
	       SHOWN_IF(struct state, parent)),
	COLUMN(struct row, event.ppid, COL_UINT, "ppid", "PPID", -7,
	       SHOWN_IF(struct state, parent)),
	COLUMN(struct row, event.mount_namespace, COL_UINT, "mntns", "MNT_NS", -11),
	COLUMN(struct row, line, COL_STRING, NULL, "CALL", 0),
	COLUMN(struct row, syscall, COL_STRING, "syscall", NULL, 0, IN_NAME(" ")),
	COLUMN(struct row, args, COL_WORDS, "args", NULL, 0),
	COLUMN(struct row, source, COL_STRING, "source", NULL, 0),
	COLUMN(struct row, target, COL_STRING, "target", NULL, 0, IN_NAME(" ")),
	COLUMN(struct row, fstype, COL_STRING, "fstype", NULL, 0),
	COLUMN(struct row, options, COL_STRING, "options", NULL, 0),
	COLUMN(struct row, truncated, COL_BOOL, "truncated", NULL, 0),
	COLUMNS_ERROR(struct row, error),
	{},
};

static const struct example examples[] = {
	{ "", "every mount and unmount, in every namespace" },
	{ "-tP --unit containerd", "how containers are set up, and by whom" },
	{},
};

/* Which argument is what, counting from 1. */
static const struct mount_syscall {
	const char *name;
	u8 source, target, fstype, options;
} calls[] = {
	{ "mount", .source = 1, .target = 2, .fstype = 3, .options = 5 },
	{ "umount", .target = 1 },
	{ "umount2", .target = 1 },
	{ "pivot_root", .target = 1 },
	{ "fsopen", .fstype = 1 },
	{ "fspick", .target = 2 },
	{ "fsconfig" },
	{ "fsmount" },
	{ "open_tree", .source = 2 },
	{ "open_tree_attr", .source = 2 },
	{ "move_mount", .source = 2, .target = 4 },
	{ "mount_setattr", .target = 2 },
};

static int configure(struct job *job)
{
	struct syscall_filter wanted = {};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		syscall_filter_add(&wanted, calls[i].name, true);
	return object_plan_syscalls(&job->object, &wanted, NULL);
}

static const char *value_at(const struct syscall_text *text, u8 position)
{
	return position ? text->values[position - 1] : NULL;
}

static void event(struct job *job, const void *data, size_t size)
{
	struct syscall_text *text = &((struct state *)job->state)->text;
	const struct mount_event *event = data;
	struct row row = { .event = *event, .syscall = text->name };

	syscall_decode(text, &event->base.call, (const char *)(event + 1), size - sizeof(*event));
	for (const struct mount_syscall *call = calls; call < calls + ARRAY_SIZE(calls); call++) {
		if (streq(call->name, text->name)) {
			row.source = value_at(text, call->source);
			row.target = value_at(text, call->target);
			row.fstype = value_at(text, call->fstype);
			row.options = value_at(text, call->options);
		}
	}
	row.line = buf_str(&text->line);
	row.args = (struct words){ text->args.data, text->args.len };
	row.error = text->error;
	row.truncated = text->truncated;
	job_emit(job, &row);
}

static int release(struct job *job)
{
	syscall_text_free(&((struct state *)job->state)->text);
	return 0;
}

const struct tool mountsnoop_tool = {
	.name = "mountsnoop",
	.summary = "every syscall that mounts, unmounts or changes a mount",
	.cost = "runs briefly at the end of every system call on the host.",
	.subject = "mount calls",
	.if_empty = "mounts that come by propagation, or go with their namespace, take no syscall",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &mountsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .configure = configure, .release = release },
	.event = event,
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/timeline/lanes.h"

#include "common/run/stacks.h"
#include "tools/registry.h"

const char *const lane_tools[LANES + 1] = {
	[LANE_SAMPLES] = "profile",   [LANE_WAITS] = "offcputime",
	[LANE_SYSCALLS] = "syssnoop", [LANE_REQUESTS] = "reqslower",
	[LANE_DISK] = "biosnoop",     [LANE_EXECS] = "execsnoop",
	[LANE_EXITS] = "exitsnoop",   [LANE_SIGNALS] = "sigsnoop",
	[LANE_OOM_KILLS] = "oomkill", [LANE_RETRANSMITS] = "tcpretrans",
};

/* Instants seldom meet, so they share one track. */
static const char *const track_names[LANES] = {
	[LANE_WAITS] = "waits",
	[LANE_SYSCALLS] = "system calls",
	[LANE_REQUESTS] = "requests",
	[LANE_DISK] = "block I/O",
};

void lane_add(struct lane *lane, enum lane_id id, struct job *parent, const char *const *arguments,
	      const char *const *more)
{
	VEC(const char *) all = {};

	while (*arguments)
		vec_push(&all, *arguments++);
	while (more && *more)
		vec_push(&all, *more++);
	vec_push(&all, NULL);
	lane->job = job_add_child(parent, tool_named(lane_tools[id]), all.at);
	if (lane_runs(lane) && lane->job->view.kind == RECORD_STACK)
		job_time_stacks(lane->job);
	vec_free(&all);
}

/* A column without a key is only for text, and may repeat the arguments. */
static void hide_args(struct lane *lane)
{
	VEC(struct column) kept = {};

	column_for_each(column, &lane->view)
		if (column->key && !streq(column->key, "args"))
			vec_push(&kept, *column);
	vec_push(&kept, (struct column){});
	lane->view.columns = lane->own_columns = kept.at;
}

void lanes_configure(struct lane lanes[LANES], bool with_args)
{
	for (int id = 0; id < LANES; id++) {
		if (!lane_runs(&lanes[id]))
			continue;
		lanes[id].view = lanes[id].job->view;
		lanes[id].view.type = track_names[id] ?: "events";
		if (!with_args && (id == LANE_EXECS || id == LANE_SYSCALLS))
			hide_args(&lanes[id]);
	}
	/* An accepted socket is then its listener's. */
	if (lane_runs(&lanes[LANE_RETRANSMITS]))
		object_leave_out_tracepoint(&lanes[LANE_RETRANSMITS].job->object, "sys_exit");
	if (lane_runs(&lanes[LANE_REQUESTS]) && !lanes[LANE_SYSCALLS].job)
		object_leave_out_tracepoint(&lanes[LANE_REQUESTS].job->object, "sys_enter");
}

char *lane_failure(const struct lane *lane)
{
	if (!lane->job || !lane->job->failure)
		return NULL;
	return str_format("the trace has no %s, as %s could not run: %s", lane->job->tool->subject,
			  lane->job->view.tool, lane->job->failure);
}

void lanes_free(struct lane lanes[LANES])
{
	for (int id = 0; id < LANES; id++)
		free(lanes[id].own_columns);
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* lacked-name [options]: exitsnoop, using a name of another tool's in the way that $USE says. */
#include "common/loader/generation.h"
#include "common/run/run.h"
#include "tools/registry.h"

static const struct tool *exitsnoop;

static bool uses(const char *way)
{
	return streq(getenv("USE") ?: "", way);
}

static int configure(struct job *job)
{
	struct object *object = &job->object;

	if (uses("enable"))
		object_enable(object, PROG_visit_waiting, true);
	if (uses("enable_available"))
		object_enable_available(object, PROGS_vector, job_kernel(job));
	if (uses("resize"))
		object_resize(object, MAP_holds, 1);
	if (uses("resize_if_present"))
		object_resize_if_present(object, MAP_holds, 1);
	if (uses("drop_task_state"))
		object_drop_task_state(object, MAP_waits_storage);
	if (uses("set_constants"))
		return object_set_constants(object, RODATA_flows, "", 1);
	return exitsnoop->stages.configure(job);
}

static int attach(struct job *job)
{
	if (uses("run_program"))
		object_run_program(&job->object, PROG_find_directory, 0);
	return uses("visit") ? map_visit(&job->object, MAP_holds, NULL, NULL) : 0;
}

static int conclude(struct job *job)
{
	if (uses("delete_at_the_end"))
		map_delete(&job->object, MAP_holds, "");
	return 0;
}

int main(int argc, char **argv)
{
	struct tool tool;

	exitsnoop = tool_named("exitsnoop");
	tool = *exitsnoop;
	tool.stages.configure = configure;
	tool.stages.attach = attach;
	tool.stages.conclude = conclude;
	return run_tool(&tool, argc, argv);
}

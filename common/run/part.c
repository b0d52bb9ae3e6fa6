// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which parts a job has, where their state is, and the order of their stages. */
#include "common/run/container_labels.h"
#include "common/run/run.h"

void tool_list_parts(const struct tool *tool, struct part_use list[JOB_PARTS_MAX + 1])
{
	for (size_t i = 0; i < TOOL_PARTS_MAX && tool->parts[i].part; i++)
		*list++ = tool->parts[i];
	/* Labels add columns, which the shape may count by. */
	*list++ = (struct part_use)PART(container_labels, struct job, labelled_columns,
					.home = IN_JOB);
	*list++ = (struct part_use){ &tool->shape->part, .home = IN_SHAPE_STATE };
	if (tool->event)
		*list++ = (struct part_use)PART(ring, struct job, events, .home = IN_JOB);
	/* Last: the shape chooses the stacks, and has written them before the store is trimmed. */
	if (tool->takes_stacks)
		*list++ = (struct part_use)PART(stacks, struct job, stacks, .home = IN_JOB);
	*list = (struct part_use){};
}

void *job_part_state(struct job *job, const struct part *part)
{
	char *homes[] = { [IN_TOOL_STATE] = job->state,
			  [IN_SHAPE_STATE] = job->shape_state,
			  [IN_JOB] = (char *)job };

	for (const struct part_use *use = job->parts; use->part; use++)
		if (use->part == part)
			return homes[use->home] + use->offset;
	return NULL;
}

static bool is_on(const struct job *job, const struct part_use *use)
{
	return !use->switch_at || ((const bool *)job->state)[use->switch_at - 1];
}

static int call_stage(struct job *job, const struct stages *stages, size_t offset)
{
	int (*stage)(struct job *) = *(int (*const *)(struct job *))((const char *)stages + offset);

	return stage ? stage(job) : 0;
}

int job_stage_at(struct job *job, size_t offset)
{
	const struct part_use *use;
	int err = 0;

	for (use = job->parts; !err && use->part; use++)
		if (is_on(job, use))
			err = call_stage(job, &use->part->before, offset);
	err = err ?: call_stage(job, &job->tool->stages, offset);
	for (use = job->parts; !err && use->part; use++)
		if (is_on(job, use))
			err = call_stage(job, &use->part->after, offset);
	return err;
}

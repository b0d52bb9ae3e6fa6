// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* parts [options]: prepares a tool that has two parts, and prints what each stage sees. */
#include <stdio.h>

#include "common/run/run.h"

struct number {
	u32 value;
};

DECLARE_PART(always, struct number);
DECLARE_PART(optional, struct number);

struct state {
	bool with_optional, fails;
	struct number optional, always;
};

static int before_always(struct job *job)
{
	printf("before:%u ", PART_STATE(job, always)->value);
	return 0;
}

static int after_always(struct job *job)
{
	printf("after:%u ", ++PART_STATE(job, always)->value);
	return 0;
}

static int after_optional(struct job *job)
{
	printf("optional:%u ", PART_STATE(job, optional)->value);
	return 0;
}

static int prepare(struct job *job)
{
	struct state *state = job->state;

	printf("tool:%u ", ++state->always.value);
	return state->fails ? fail(EINVAL, "as asked") : 0;
}

static const struct opt number_opts[] = {
	OPT_UINT('n', "number", "N", struct number, value, 0, 100, "a part's own"),
	{},
};

static const struct opt opts[] = {
	OPT_FLAG(0, "optional", struct state, with_optional, "with the other part"),
	OPT_FLAG(0, "fail", struct state, fails, "the tool's stage fails"),
	{},
};

const struct part always_part = {
	.opts = number_opts,
	.before.prepare = before_always,
	.after.prepare = after_always,
};

const struct part optional_part = { .opts = number_opts, .after.prepare = after_optional };

static const struct tool tool = {
	.name = "parts",
	.summary = "two parts",
	.shape = &table_shape,
	.opts = opts,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .optional.value = 50 },
	.parts = PARTS(PART_IF(optional, struct state, optional, with_optional),
		       PART(always, struct state, always)),
	.stages.prepare = prepare,
};

int main(int argc, char **argv)
{
	struct run run;
	struct job *job;
	int err;

	run_init(&run);
	job = run_add(&run, &tool);
	err = run_parse(job, argc, argv) ?: job_stage(job, prepare);
	run_free(&run);
	return err < 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/lib/probes.h"

#include "common/probes/instance.h"
#include "common/probes/semaphore.h"
#include "common/probes/unfinished.h"

static int check_kind(const struct job *job, const struct probes *probes,
		      const struct probe_spec *spec)
{
	bool is_function = spec->kind == PROBE_KERNEL_FUNCTION || spec->kind == PROBE_USER_FUNCTION;

	if (probes->with_returns && !is_function)
		return with_fix(fail(EUSAGE, "%s times functions, and %s has no return",
				     job->view.tool, spec->text),
				"funccount, stackcount and trace take it");
	if (spec->on_return && !probes->with_returns && !probes->has_programs)
		return with_fix(
			fail(EUSAGE,
			     "%s counts calls as they start, so it takes no r:", job->view.tool),
			"to count returns: bpflight trace %s --count-by function", spec->text);
	return 0;
}

/* Of "add(int a, int b)": it may choose among the overloads of a C++ function. */
static char *signature_at(const char *text)
{
	size_t length = 0, depth = 0;

	while (text[length] && (depth || !length)) {
		depth += (text[length] == '(') - (depth && text[length] == ')');
		length++;
	}
	return *text == '(' && !depth ? str_format("%.*s", (int)length, text) : NULL;
}

static int prepare(struct job *job)
{
	struct probes *probes = PART_STATE(job, probes);
	int err = 0;

	templates_register();
	if (probes->finds_own_points)
		return 0;
	if (!job->operands.len)
		return with_fix(fail(EUSAGE, "%s needs something to probe", job->view.tool),
				"see bpflight help %s; bpflight tplist lists what there is",
				job->view.tool);
	for (size_t i = 0; !err && i < job->operands.len; i++) {
		const char *text = job->operands.at[i];
		size_t length = probes->has_programs ? spec_length(text) : strlen(text);

		vec_push(&probes->specs, (struct probe_spec){});
		err = spec_parse(vec_last(&probes->specs), text, length, probes->is_regex)
			      ?: check_kind(job, probes, vec_last(&probes->specs));
		vec_last(&probes->specs)->signature = signature_at(text + length);
	}
	return err;
}

size_t probes_capacity(const struct probes *probes)
{
	return probes->follow.wishes.len ? probes->points.limit : probes->points.list.len;
}

void probes_follow(struct job *job, const char *library,
		   void (*add)(void *job, struct binary *binary))
{
	vec_push(&PART_STATE(job, probes)->follow.wishes,
		 (struct late_wish){ library, .add = add, .context = job });
}

static int add_spec(struct job *job, struct probes *probes, u32 index)
{
	const struct probe_spec *spec = &probes->specs.at[index];
	struct late_wish wish = { spec->library, spec, index,
				  probes->with_returns || spec->on_return };
	int err = attach_points_add(&probes->points, spec, wish.with_return);

	if (!probes->follow.is_on || !spec->library)
		return err;
	wish.is_met = !err;
	vec_push(&probes->follow.wishes, wish);
	if (library_may_be_in_libc(spec->library)) {
		wish.library = "c";
		vec_push(&probes->follow.wishes, wish);
	}
	if (err != -ENOENT)
		return err;
	probes->awaits_match = true;
	job_note(job, "waiting for a file that has %s: so far, %s", spec->text, error_cause());
	return 0;
}

static int configure(struct job *job)
{
	struct probes *probes = PART_STATE(job, probes);
	bool any_returns = false;
	int err = 0;

	if (probes->finds_own_points)
		probes->points.limit = ATTACH_POINTS_MAX;
	attach_points_init(&probes->points, &job->object, job_kernel(job), job_scope(job),
			   job_command_path(job));
	job->stacks.points = &probes->points;
	probes->points.follows = probes->follow.is_on;
	/* Expressions may be compiled after the run has let go of the kernel's types. */
	if (probes->follow.is_on && probes->follow.adopt)
		kernel_types_keep(&probes->points.types);
	if (probes->finds_own_points)
		return 0;
	for (size_t i = 0; !err && i < probes->specs.len; i++) {
		const struct probe_spec *spec = &probes->specs.at[i];

		any_returns |= probes->with_returns || spec->on_return;
		if (spec->library)
			job_skip_self(job);
		err = add_spec(job, probes, i);
	}
	if (!err && probes->follow.is_on && !probes->follow.wishes.len)
		job_note(
			job,
			"--follow changes nothing here: it is for probes in programs and libraries");
	/* A call whose return the kernel skips is counted already, as unmatched or in flight. */
	if (probes->with_returns)
		job->object.miss_exempt = "on_return";
	if (!probes->has_programs)
		attach_points_drop_repeats(&probes->points);
	if (!any_returns)
		object_resize_if_present(&job->object, MAP_calls_in_progress, 1);
	return err;
}

/* By now the tool has added any attach points of its own. */
static int finish_configuring(struct job *job)
{
	const struct probes *probes = PART_STATE(job, probes);
	bool any_marks = probes->finds_own_points;

	vec_for_each(point, &probes->points.list)
		any_marks |= point->flags;
	if (!any_marks && !probes->follow.wishes.len)
		object_resize(&job->object, MAP_shared_marks, 1);
	return follow_configure(job);
}

static void note_caveats(struct job *job, struct attach_points *points)
{
	for (int i = 0; i < CAVEATS; i++) {
		u32 count = points->caveats[i].count;

		if (count == 1)
			job_note(job, "%s", points->caveats[i].first);
		else if (count)
			job_note(job, "%s (and %u more like it)", points->caveats[i].first,
				 count - 1);
		free(points->caveats[i].first);
	}
	memset(points->caveats, 0, sizeof(points->caveats));
}

void probes_note(struct job *job, struct attach_points *points)
{
	binary_end_reader();
	vec_for_each(note, &points->notes)
		job_note(job, "%s", *note);
	strings_free(&points->notes);
	note_caveats(job, points);
	if (points->left_out == 1)
		job_note(job, "one attach point is left out, %s", points->first_left_out);
	else if (points->left_out)
		job_note(job, "%u attach points are left out, such as %s", points->left_out,
			 points->first_left_out);
	free(points->first_left_out);
	points->first_left_out = NULL;
	points->left_out = 0;
}

static bool has_protected_pages(void *context, pid_t pid)
{
	struct probes *probes = PART_STATE(context, probes);
	bool had = probes->maps_page_twice;

	probes->maps_page_twice = semaphore_process_maps_page_twice(pid);
	return had && !probes->maps_page_twice;
}

static void attach_after_loader(void *context, bool held)
{
	struct job *job = context;
	struct attach_points *points = &PART_STATE(job, probes)->points;

	if (attach_points_attach_after_loader(points))
		job_note(job, "%s", error_cause());
	else if (!held)
		job_note(
			job,
			"the command could not be held until its loader had finished, so USDT probes that have a semaphore may not fire in it");
	probes_note(job, points);
}

int probes_attach(struct job *job)
{
	struct probes *probes = PART_STATE(job, probes);
	int err = attach_points_attach(&probes->points);

	vec_for_each(point, &probes->points.list)
		if (point->awaits_loader)
			job_hold_command(job, (struct hold){ has_protected_pages,
							     attach_after_loader, job });
	symtab_free(&probes->points.kallsyms.table);
	if (!err)
		probes_note(job, &probes->points);
	return err;
}

static int attach(struct job *job)
{
	return (PART_STATE(job, probes)->finds_own_points ? 0 : probes_attach(job))
		       ?: follow_attach(job);
}

static int tick(struct job *job)
{
	struct attach_points *points = &PART_STATE(job, probes)->points;
	int err;

	follow_tick(job);
	err = attach_points_keep_attached(points);
	probes_note(job, points);
	return err;
}

/* Accounts for the calls that have not returned. */
static int emit_unfinished(struct job *job)
{
	const struct probes *probes = PART_STATE(job, probes);
	struct unfinished_calls calls = {};
	int err;

	follow_finish(job);
	if (probes->counts_unfinished || (!probes->with_returns && !probes->has_programs))
		return 0;
	err = unfinished_calls_read(&job->object, &calls);
	vec_for_each(since, &calls.in_flight)
		job_in_flight(job, *since);
	vec_free(&calls.in_flight);
	job_lose(job, LOSS_UNMATCHED, calls.abandoned);
	if (calls.abandoned)
		job_note(
			job,
			"%llu call%s had not returned when its thread ended, or left unseen, as by an exception",
			calls.abandoned, plural(calls.abandoned));
	return err;
}

/* Blames inlining for an empty result, if that can be the cause. */
static int conclude(struct job *job)
{
	const struct probes *probes = PART_STATE(job, probes);
	const struct attach_points *points = &probes->points;
	const struct attach_point *suspect = NULL;
	char *hint;

	if (job->records || job->in_flight.count || job->lost || probes->finds_own_points ||
	    probes->explains_empty)
		return 0;
	vec_for_each(point, &points->list)
		if (!suspect && point->attached && point->may_be_inlined)
			suspect = point;
	hint = suspect ? scope_hint_empty(points->scope) : NULL;
	if (suspect && !hint)
		job_note(
			job,
			"a compiler may have inlined %s where it is used, and such calls are not seen",
			suspect->name);
	free(hint);
	return 0;
}

static int release(struct job *job)
{
	struct probes *probes = PART_STATE(job, probes);

	follow_free(&probes->follow);
	attach_points_free(&probes->points);
	vec_for_each(spec, &probes->specs) {
		free(spec->signature);
		spec_free(spec);
	}
	vec_free(&probes->specs);
	return 0;
}

void bpflight_trial(void)
{
}

const struct part probes_part = {
	.before = { .configure = configure },
	.after = { .prepare = prepare,
		   .configure = finish_configuring,
		   .attach = attach,
		   .begin = follow_begin,
		   .tick = tick,
		   .emit_unfinished = emit_unfinished,
		   .conclude = conclude,
		   .release = release },
};

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Chooses the best route that works for each attach point, and which of them share a link. */
#include "common/probes/route.h"

#include "common/base/error.h"
#include "common/probes/link.h"
#include "common/scope/scope_list.h"
#include "common/sys/perf_event.h"
#include "common/sys/proc.h"

/* fentry is the cheapest to run, but takes a program and a grace period for each function. */
#define FENTRY_FIRST_MAX 16
#define FILTERED_PIDS_MAX 32

typedef VEC(struct attach_point *) attach_point_vec;

/* One location that the kernel refuses fails a whole link, so halve until it is alone. */
static void attach_together(struct attacher *attacher, route_fn *route,
			    struct attach_point *const *points, size_t count)
{
	if (!count || attacher->verifier_error || !attach_by(attacher, route, points, count) ||
	    count == 1)
		return;
	attach_together(attacher, route, points, count / 2);
	attach_together(attacher, route, points + count / 2, count - count / 2);
}

static bool can_share_link(const struct attach_point *a, const struct attach_point *b)
{
	return a->kind == b->kind && a->binary == b->binary && a->is_go == b->is_go &&
	       a->with_return == b->with_return && a->pairs_by_order == b->pairs_by_order &&
	       is_kernel_head(a) == is_kernel_head(b);
}

static bool suits_multi_kprobe(const struct attacher *attacher, const struct attach_point *point)
{
	return point->kind == PROBE_KERNEL_FUNCTION && attacher->multi_kprobes &&
	       (!point->with_return || point->pairs_by_order ||
		attacher->points->has_exact_fprobes);
}

static void attach_groups(struct attacher *attacher, const attach_point_vec *waiting)
{
	bool *grouped = mem_zalloc(waiting->len);
	attach_point_vec group = {};

	for (size_t first = 0; first < waiting->len; first++, group.len = 0) {
		const struct attach_point *point = waiting->at[first];

		for (size_t i = first; i < waiting->len && (i > first || !grouped[first]); i++) {
			if (can_share_link(point, waiting->at[i])) {
				grouped[i] = true;
				vec_push(&group, waiting->at[i]);
			}
		}
		if (point->binary && attacher->multi_uprobes)
			attach_together(attacher, route_by_uprobes, group.at, group.len);
		else if (suits_multi_kprobe(attacher, point) && group.len > FENTRY_FIRST_MAX)
			attach_together(attacher, route_by_multi_kprobe, group.at, group.len);
	}
	vec_free(&group);
	free(grouped);
}

static int attach_kernel_function(struct attacher *attacher, struct attach_point *point)
{
	int err = attach_by(attacher, route_by_fentry, &point, 1);

	if (err && suits_multi_kprobe(attacher, point))
		err = attach_by(attacher, route_by_multi_kprobe, &point, 1);
	if (err && !attacher->kprobes)
		return with_fix(
			fail(EOPNOTSUPP, "this kernel has no kprobes, and %s",
			     point->function_id ? "refuses fentry"
						: "fentry needs a function that its BTF describes"),
			"tracepoints and user functions work without either: see bpflight tplist");
	return err ? attach_by(attacher, route_by_kprobe, &point, 1) : 0;
}

static int attach_alone(struct attacher *attacher, struct attach_point *point)
{
	int err = point->kind == PROBE_KERNEL_FUNCTION
			  ? attach_kernel_function(attacher, point)
			  : attach_by(attacher,
				      point->binary ? route_by_uprobes : route_by_tracepoint,
				      &point, 1);

	if (!err || (point->kind == PROBE_KERNEL_FUNCTION && !attacher->kprobes))
		return err;
	if (err == -EACCES || err == -EPERM)
		return with_fix(fail(-err, "the kernel refuses this kind of probe to this process"),
				"run it with sudo, or grant CAP_SYS_ADMIN");
	if (err == -EOPNOTSUPP && point->binary)
		return with_fix(fail(-err, "this kernel has no uprobes"),
				"use one that is built with CONFIG_UPROBE_EVENTS=y");
	return fail(-err, "the kernel refuses a probe there (%s)", errno_name(-err));
}

/* The kernel knows a process's memory by its main thread. */
static bool has_lost_main_thread(const u32_vec *pids)
{
	vec_for_each(pid, pids)
		if (proc_live_thread(*pid) != *pid)
			return true;
	return false;
}

bool attach_points_link_many(const struct attach_points *points, enum probe_kind kind)
{
	if (!points->has_cookies)
		return false;
	if (kind != PROBE_KERNEL_FUNCTION)
		return !kernel_avoids("uprobe-multi") && links_have_multi_uprobes(false);
	return !kernel_avoids("kprobe") && !kernel_avoids("fprobe") && perf_has_kprobes() &&
	       links_have_multi_kprobes();
}

/* Breakpoints for given processes cost others nothing, but would not follow a fork. */
static void choose_routes(struct attacher *attacher, const attach_point_vec *waiting)
{
	const struct scope *scope = attacher->points->scope;
	bool in_files = false, in_kernel = false, cookies = attacher->points->has_cookies;

	vec_for_each(point, waiting) {
		in_files |= (*point)->binary != NULL;
		in_kernel |= (*point)->kind == PROBE_KERNEL_FUNCTION;
	}
	if (in_files && (scope->config.by_pid || scope->config.by_tid))
		scope_list(
			&(struct scope){ .options = { scope->options.pids, scope->options.tids } },
			&attacher->pids);
	if (!attacher->pids.len || attacher->pids.len > FILTERED_PIDS_MAX ||
	    has_lost_main_thread(&attacher->pids)) {
		attacher->pids.len = 0;
		vec_push(&attacher->pids, 0);
	}
	attacher->multi_uprobes = in_files && cookies && !kernel_avoids("uprobe-multi") &&
				  links_have_multi_uprobes(attacher->pids.at[0]);
	attacher->kprobes = in_kernel && !kernel_avoids("kprobe") && perf_has_kprobes();
	attacher->multi_kprobes =
		in_kernel && attach_points_link_many(attacher->points, PROBE_KERNEL_FUNCTION);
}

static bool has_attached(const struct attach_points *points, u32 spec_index)
{
	vec_for_each(point, &points->list)
		if (point->spec_index == spec_index && point->attached)
			return true;
	return false;
}

static int attach_rest(struct attacher *attacher, const attach_point_vec *waiting)
{
	struct attach_points *points = attacher->points;

	for (size_t i = 0; i < waiting->len; i++) {
		struct attach_point *point = waiting->at[i];
		bool is_last = i + 1 == waiting->len ||
			       waiting->at[i + 1]->spec_index != point->spec_index;
		int err = point->attached ? 0 : attach_alone(attacher, point);

		if (attacher->verifier_error)
			return with_fix(fail(EINVAL, "the kernel rejected the program for %s: %s",
					     point->name, strerror(-attacher->verifier_error)),
					"run it with --debug for the verifier's log");
		if (err && is_last && !has_attached(points, point->spec_index)) {
			char *fix = str_dup(error_fix());

			err = with_fix(fail(-err, "cannot probe %s: %s",
					    point->spec_index < points->spec_texts.len
						    ? points->spec_texts.at[point->spec_index]
						    : point->name,
					    error_cause()),
				       "%s", fix);
			free(fix);
			return err;
		}
		if (err)
			attach_points_leave_out(points, point->clone ?: point->name);
	}
	return 0;
}

/* Frees the list. */
static int attach_all(struct attach_points *points, attach_point_vec *waiting)
{
	struct attacher attacher = { points };
	int err;

	choose_routes(&attacher, waiting);
	attach_groups(&attacher, waiting);
	err = attach_rest(&attacher, waiting);
	vec_free(waiting);
	if (attacher.pids.at[0] && !attacher.multi_uprobes && !points->watched_pids.len)
		vec_for_each(pid, &attacher.pids)
			vec_push(&points->watched_pids, *pid);
	vec_free(&attacher.pids);
	return err;
}

int attach_points_attach(struct attach_points *points)
{
	attach_point_vec waiting = {};

	for (; points->nr_tried < points->list.len; points->nr_tried++)
		if (!points->list.at[points->nr_tried].awaits_loader &&
		    !points->list.at[points->nr_tried].is_retired)
			vec_push(&waiting, &points->list.at[points->nr_tried]);
	return attach_all(points, &waiting);
}

int attach_points_attach_after_loader(struct attach_points *points)
{
	attach_point_vec waiting = {};

	vec_for_each(point, &points->list) {
		if (point->awaits_loader)
			vec_push(&waiting, point);
		point->awaits_loader = false;
	}
	return attach_all(points, &waiting);
}

int attach_points_keep_attached(struct attach_points *points)
{
	if (!has_lost_main_thread(&points->watched_pids))
		return 0;
	vec_free(&points->watched_pids);
	object_close_fds(points->object, 0);
	vec_for_each(point, &points->list)
		point->attached = false;
	points->nr_tried = 0;
	vec_push(
		&points->notes,
		str_dup("a process's main thread has exited, and its breakpoints with it: they are back now, for all processes, but calls in between were missed"));
	return attach_points_attach(points);
}

size_t attach_points_retire(struct attach_points *points, const struct binary *binary)
{
	struct object *object = points->object;
	size_t count = object->fds.len, kept = 0;

	for (size_t i = 0; i < count; i++) {
		int link = object->fds.at[i];
		const void **file = dict_get(&points->link_files, &link, sizeof(link));

		if (!file || *file != binary) {
			object->fds.at[i] = object->fds.at[kept];
			object->fds.at[kept++] = link;
		}
	}
	object_close_fds(object, kept);
	vec_for_each(point, &points->list) {
		if (point->binary != binary)
			continue;
		attach_point_free(point);
		point->binary = NULL;
		point->attached = point->awaits_loader = false;
		point->is_retired = true;
	}
	return count - kept;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/probe/lib/graph_probes.h"

#include "common/base/parse.h"
#include "common/probes/callees.h"
#include "tools/probe/lib/programs.h"

/* How many callees are found by default, where probes attach at once and where each takes 0.1 s. */
#define CALLEES_AT_ONCE 250
#define CALLEES_ONE_BY_ONE 32
#define KERNEL_DEPTH 4
#define IMPORTS_SHOWN 5
#define LATE_ROOTS 128

/* Told once the probes are attached, so that a refusal stands alone. */
#define NOTE(points, ...) vec_push(&(points)->notes, str_format(__VA_ARGS__))

/* "LIBRARY:GLOB" or "::GLOB", and not C++'s "ns::f". */
static bool names_its_place(const char *include)
{
	const char *colon = strchr(include, ':');

	return colon && (colon == include || colon[1] != ':');
}

static int add_include(struct attach_points *points, const struct probe_spec *root,
		       const char *include)
{
	char *text = names_its_place(include) || !root->library
			     ? str_dup(include)
			     : str_format("p:%s:%s%s", root->library, *root->library ? "" : ":",
					  include);
	struct probe_spec spec;
	int err = spec_parse(&spec, text, strlen(text), false);

	if (!err &&
	    (spec.on_return || (spec.kind != root->kind && spec.kind != PROBE_KERNEL_FUNCTION)))
		err = fail(EUSAGE, "--include %s is not a function that %s can call", include,
			   root->text);
	free(spec.text);
	spec.text = str_dup(include);
	err = err ?: attach_points_add(points, &spec, true);
	spec_free(&spec);
	free(text);
	return err;
}

static void note_imports(struct attach_points *points, const struct callees *callees)
{
	struct buf names = {};
	const void *import;
	u32 count = 0;

	dict_for_each(import, &callees->imports) {
		const char *name = dict_key(import);

		if (!dict_get(&points->names, name, strlen(name)) &&
		    !callees_exclude(callees, name) && count++ <= IMPORTS_SHOWN)
			buf_join(&names, ", ", count <= IMPORTS_SHOWN ? name : "and more");
	}
	if (names.len)
		NOTE(points,
		     "calls into other files (%s) are left out: add them with --include LIBRARY:FUNCTION",
		     buf_str(&names));
	buf_free(&names);
}

static void note_search(struct attach_points *points, const struct callees *callees)
{
	if (callees->code_is_unreadable)
		NOTE(points,
		     "/proc/kcore or the kernel's addresses cannot be read, so callees are guessed from the root's name: choose them with --include");
	else if (callees->cut_at)
		NOTE(points,
		     "only the nearest %u callees are probed, so some at depth %u and below are left out: raise --max-probes, or use --include or --exclude",
		     callees->limit, callees->cut_at);
	if (callees->unnamed)
		NOTE(points,
		     "%u function%s that may be called had no symbol, and cannot be shown: install debug symbols",
		     callees->unnamed, plural(callees->unnamed));
	if (callees->calls_by_pointer)
		NOTE(points,
		     "calls through pointers are not followed: add their functions with --include");
	note_imports(points, callees);
}

/* One that cannot be probed is left out with a note, and is no reason to stop. */
static void add_callees(struct graph_probes *graph, struct job *job, struct callees *callees)
{
	struct probes *probes = PART_STATE(job, probes);
	struct attach_points *points = &probes->points;
	const struct probe_spec *root = probes->specs.at;
	struct probe_spec spec = { root->kind, .library = root->library, .pattern = "callees",
				   .names = &callees->names, .text = (char *)"its callees" };

	callees->depth = graph->depth.given ? graph->depth.value
			 : root->library    ? ~0U
					    : KERNEL_DEPTH;
	callees->limit = graph->limit
				 ?: attach_points_link_many(points, root->kind)
				    ? CALLEES_AT_ONCE
				    : CALLEES_ONE_BY_ONE;
	callees_find(callees, points);
	points->limit = ATTACH_POINTS_MAX;
	if (dict_len(&callees->names))
		attach_points_add(points, &spec, true);
	/* They stand with the root, so that failing to attach them all is no error either. */
	vec_for_each(point, &points->list)
		point->spec_index = 0;
}

/* A goroutine's calls are kept apart from its thread's, so neither can be under the other. */
static void drop_unwanted(struct attach_points *points, u32 roots, const struct callees *callees)
{
	size_t kept = roots;

	attach_points_drop_repeats(points);
	for (size_t i = roots; i < points->list.len; i++) {
		struct attach_point *point = &points->list.at[i];

		if (point->is_go != points->list.at[0].is_go) {
			error_set("a tree has either Go's functions, or none of them");
			attach_points_leave_out(points, point->name);
		} else if (!callees_exclude(callees, point->name)) {
			points->list.at[kept++] = *point;
			continue;
		}
		attach_point_free(point);
	}
	points->list.len = kept;
}

static struct graph_result_type result_type_of(struct job *job, const struct attach_point *point)
{
	struct expr_point expr_point = programs_expr_point(point);
	struct call_result result = call_result_of(&expr_point);
	struct graph_result_type type = { RESULT_UNSIGNED, result.size };

	if (point->binary && !point->is_go && result.no_dwarf)
		job_note(job, "results in %s are a register, whatever the function returns, as %s",
			 point->binary->path, result.no_dwarf);
	if (!result.size)
		type.kind = RESULT_NONE;
	else if (result.is_untyped)
		type.kind = RESULT_UNTYPED;
	else if (result.is_pointer)
		type.kind = RESULT_POINTER;
	else if (result.is_signed)
		type.kind = RESULT_SIGNED;
	return type;
}

static u64 size_after_probe(const struct attach_point *point)
{
	struct extent extent = binary_extent(point->binary, point->address);
	u64 probed;

	return segments_address(&point->binary->elf.segments, point->offset, &probed) &&
			       probed - extent.start < extent.size
		       ? extent.start + extent.size - probed
		       : 0;
}

/*
 * The returns of one kprobe.multi link share a small pool. So the root stays out of it, and so do
 * the functions in which every sleeper on the host would hold a place.
 */
static void describe_functions(struct graph_probes *graph, struct job *job,
			       struct attach_points *points, size_t roots)
{
	bool has_multi = attach_points_link_many(points, PROBE_KERNEL_FUNCTION);

	vec_for_each(point, &points->list) {
		bool is_root = point < points->list.at + roots;

		point->id = is_root ? graph->roots++ : graph->functions.len++;
		point->pairs_by_order = has_multi && !point->binary && !is_root &&
					!after_prefix(point->name, "schedule");
		graph->functions.at[point->id] =
			(struct graph_function){ point->name,
						 point->binary ? size_after_probe(point) : 0,
						 result_type_of(job, point),
						 is_root,
						 point->binary != NULL,
						 point->pairs_by_order &&
							 !points->has_exact_fprobes };
	}
}

/* A late file has only the includes that name no other. */
static int add_includes(struct probes *probes, const string_vec *includes)
{
	struct attach_points *points = &probes->points;

	vec_for_each(include, includes) {
		bool is_neighbour = !names_its_place(*include);
		int err = points->offered && !is_neighbour
				  ? 0
				  : add_include(points, probes->specs.at, *include);

		if (err &&
		    !(err == -ENOENT && is_neighbour && probes->awaits_match && !points->offered))
			return err;
	}
	return 0;
}

/* The attach points are roots, and get their callees. */
static int add_tree(struct graph_probes *graph, struct job *job)
{
	struct probes *probes = PART_STATE(job, probes);
	string_vec includes = {}, excludes = {};
	struct callees callees = { .excluded = &excludes };
	size_t roots = probes->points.list.len;
	bool searches = roots;
	int err;

	list_split(graph->includes ?: "", &includes);
	list_split(graph->excludes ?: "", &excludes);
	/* Functions of other files add to those that are found in the root's own. */
	vec_for_each(include, &includes)
		searches &= probes->specs.at->library && names_its_place(*include);
	if (searches)
		add_callees(graph, job, &callees);
	err = add_includes(probes, &includes);
	drop_unwanted(&probes->points, roots, &callees);
	if (graph->roots + roots > graph->root_ids ||
	    graph->functions.len + probes->points.list.len - roots > ATTACH_POINTS_MAX)
		err = fail(E2BIG, "there is no room for more functions");
	if (!err)
		describe_functions(graph, job, &probes->points, roots);
	note_search(&probes->points, &callees);
	callees_free(&callees);
	strings_free(&includes);
	strings_free(&excludes);
	return err;
}

int graph_probes_add(struct graph_probes *graph, struct job *job)
{
	const struct probes *probes = PART_STATE(job, probes);

	graph->root_ids = probes->points.list.len + (probes->follow.wishes.len ? LATE_ROOTS : 0);
	vec_reserve(&graph->functions, MAX(graph->root_ids, ATTACH_POINTS_MAX));
	while (graph->functions.len < graph->root_ids)
		vec_push(&graph->functions, (struct graph_function){});
	return add_tree(graph, job);
}

int graph_probes_add_late(struct graph_probes *graph, struct job *job, size_t first)
{
	struct probes *probes = PART_STATE(job, probes);
	struct attach_points *points = &probes->points;
	typeof(points->list) all = points->list, added = {};
	int err;

	for (size_t i = first; i < all.len; i++)
		vec_push(&added, all.at[i]);
	all.len = first;
	points->list = added;
	points->offered = all.at[first].binary;
	points->offered_name = probes->specs.at->library;
	err = first && all.at->is_go != all.at[first].is_go
		      ? fail(ENOEXEC, "a run has either Go's functions, or none of them")
		      : add_tree(graph, job);
	points->offered = NULL;
	/* Roots last, so that no tree starts before its callees are attached. */
	while (points->list.len) {
		vec_last(&points->list)->spec_index = 0;
		vec_push(&all, points->list.at[--points->list.len]);
	}
	vec_free(&points->list);
	points->list = all;
	return err;
}

/* On their own, as a root that fails must not pass for a callee that is left out. */
int graph_probes_attach_roots(const struct graph_probes *graph, struct attach_points *points)
{
	size_t all = points->list.len;
	int err;

	points->list.len = graph->roots;
	err = attach_points_attach(points);
	points->list.len = all;
	if (err == -EOPNOTSUPP && !points->list.at[0].binary)
		error_set_fix(
			"profile and offcputime show where the kernel's time goes without either, and funcgraph still follows user functions");
	return err;
}

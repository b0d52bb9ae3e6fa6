// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What adding a probe of any kind has in common. */
#include "common/probes/attach_point.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/sys/file.h"

#define DEFAULT_LIMIT 1000
#define CAVEAT_SIZE 1024

_Static_assert(ATTACH_POINTS_MAX <= TAG_MASK + 1, "a tag has room for any id");

void attach_points_init(struct attach_points *points, struct object *object,
			const struct kernel *kernel, const struct scope *scope, const char *command)
{
	*points = (struct attach_points){ object,
					  kernel,
					  scope,
					  command,
					  points->limit ?: DEFAULT_LIMIT,
					  points->avoids_fentry || kernel_avoids("fentry") };
	kernel_types_init(&points->types, kernel->btf);
	points->has_cookies =
		kernel_enum_value(kernel, "bpf_func_id", "BPF_FUNC_get_attach_cookie") >= 0 &&
		!kernel_avoids("cookies");
}

bool matching_offer(struct matching *matching, const char *name)
{
	if (matching->nearest)
		nearest_offer(matching->nearest, name);
	return !matching->nearest && spec_matches(matching->spec, name);
}

bool matching_admit(struct matching *matching)
{
	matching->count++;
	return matching->points->list.len < matching->points->limit;
}

void matching_add(struct matching *matching, struct attach_point point)
{
	struct attach_points *points = matching->points;
	const void *name = dict_put(&points->names, point.name, strlen(point.name), 0);

	/* Each other number takes a copy of the program where there are no cookies. */
	if (!matching->is_raw && (matching->with_return || point.flags))
		point.number = points->list.len;
	if (point.symbol)
		point.symbol = dict_intern(&points->texts, point.symbol);
	if (point.clone)
		point.clone = dict_intern(&points->texts, point.clone);
	point.kind = matching->spec->kind;
	point.name = dict_key(name);
	point.id = dict_index(name);
	point.group = dict_intern(&points->texts, point.group ?: "");
	point.spec_index = points->spec_texts.len;
	point.with_return = matching->with_return;
	point.types = point.types ?: &points->types;
	vec_push(&points->list, point);
}

void attach_points_leave_out(struct attach_points *points, const char *name)
{
	if (!points->left_out++)
		points->first_left_out = str_format("%s: %s", name, error_cause());
}

void attach_points_caveat(struct attach_points *points, enum caveat caveat, const char *format, ...)
{
	char text[CAVEAT_SIZE];
	va_list arguments;

	if (points->caveats[caveat].count++)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	points->caveats[caveat].first = str_dup(text);
}

void attach_points_note_part(struct attach_points *points, const struct attach_point *part)
{
	if (!points->only_listed && !streq(part->name, part->symbol))
		attach_points_caveat(
			points, CAVEAT_INLINED_HEAD,
			"the compiler split %s: a caller that has inlined its head is seen only from where it enters %s, and not if it returns sooner",
			part->name, part->symbol);
}

void attach_point_free(struct attach_point *point)
{
	vec_free(&point->returns);
	vec_free(&point->marks);
}

static int match(struct matching *matching)
{
	if (matching->spec->kind == PROBE_KERNEL_FUNCTION)
		return match_kernel_functions(matching);
	return matching->spec->kind == PROBE_TRACEPOINT ? match_tracepoints(matching)
							: match_in_binaries(matching);
}

static int refuse_unmatched(struct matching *matching)
{
	static const char *const nouns[] = { "kernel function", "tracepoint", "function",
					     "USDT probe" };
	const struct probe_spec *spec = matching->spec;
	struct nearest nearest = { spec->pattern };
	struct buf names = {};
	int err;

	if (spec->line)
		return with_fix(
			fail(ENOENT, "no source file matches %s", spec->text), "%s",
			matching->no_dwarf
				?: "give the end of its path as it was compiled, such as server.c or src/server.c");
	matching->nearest = &nearest;
	match(matching);
	matching->nearest = NULL;
	nearest_write(&nearest, &names);
	err = fail(ENOENT, "no %s matches %s", nouns[spec->kind], spec->text);
	if (spec->kind == PROBE_USER_FUNCTION && !matching->has_stripped)
		error_set_fix("the nearest are: %s%s%s", names.len ? buf_str(&names) : "none",
			      matching->no_dwarf
				      ? ". One that is inlined in all its callers takes DWARF, and "
				      : "",
			      matching->no_dwarf ?: "");
	else if (spec->kind == PROBE_USER_FUNCTION || spec->kind == PROBE_KERNEL_FUNCTION)
		error_set_fix("the nearest are: %s. One that is %s cannot be probed",
			      names.len ? buf_str(&names) : "none",
			      matching->has_stripped ? "inlined, or stripped without a debug file,"
						     : "inlined in all its callers");
	else
		error_set_fix("the nearest are: %s. bpflight tplist shows them all",
			      names.len ? buf_str(&names) : "none");
	buf_free(&names);
	return err;
}

/* A map that grows would fire such a probe, whose new entry would make it grow again. */
static void guard_allocators(struct attach_points *points, size_t first)
{
	for (size_t i = first; i < points->list.len && !points->only_listed; i++)
		if (!points->list.at[i].binary && strstr(points->list.at[i].name, "alloc"))
			object_preallocate(points->object);
}

int attach_points_add(struct attach_points *points, const struct probe_spec *spec, bool with_return)
{
	struct matching matching = { points, spec, with_return };
	size_t before = points->list.len;
	int err = match(&matching);

	vec_push(&points->spec_texts, str_dup(spec->text));
	guard_allocators(points, before);
	if (err || (!matching.count && points->only_listed))
		return err;
	if (!matching.count)
		return refuse_unmatched(&matching);
	if (before + matching.count > points->limit)
		return with_fix(
			fail(E2BIG, "%s matches %zu attach points, and %u can be probed at once",
			     spec->text, matching.count, points->limit),
			"narrow it down with bpflight tplist, or raise --max-probes as far as %d",
			ATTACH_POINTS_MAX);
	if (points->list.len == before)
		return fail(ENOEXEC, "cannot probe %s: %s", spec->text, error_cause());
	return 0;
}

void attach_points_drop_repeats(struct attach_points *points)
{
	struct dict seen = {};
	size_t kept = 0;

	vec_for_each(point, &points->list) {
		u64 key[] = { (u64)point->binary,
			      point->address ?: (u64)(point->event ?: point->name) };

		if (!point->is_retired && dict_get(&seen, key, sizeof(key)))
			attach_point_free(point);
		else
			points->list.at[kept++] = *point;
		dict_put(&seen, key, sizeof(key), 0);
	}
	points->list.len = kept;
	dict_free(&seen);
}

void attach_points_free(struct attach_points *points)
{
	struct binary *binary;

	if (!points->object)
		return;
	vec_for_each(point, &points->list)
		attach_point_free(point);
	vec_free(&points->list);
	vec_free(&points->neighbours);
	vec_free(&points->watched_pids);
	dict_for_each(binary, &points->binaries) {
		file_close_if_open(&binary->elf.fd);
		binary_close(binary);
	}
	dict_free(&points->binaries);
	dict_free(&points->link_files);
	dict_free(&points->names);
	dict_free(&points->texts);
	kernel_types_free(&points->types);
	symtab_free(&points->kallsyms.table);
	if (points->tracefs > 0)
		close(points->tracefs);
	strings_free(&points->spec_texts);
	strings_free(&points->notes);
	free(points->first_left_out);
	for (int i = 0; i < CAVEATS; i++)
		free(points->caveats[i].first);
}

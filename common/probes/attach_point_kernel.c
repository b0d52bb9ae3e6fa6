// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finds kernel functions and tracepoints. */
#include "common/probes/attach_point.h"

#include <fnmatch.h>

#include "common/base/error.h"
#include "common/expr/record.h"
#include "common/sym/clone.h"
#include "common/sys/tracefs.h"

static bool matches_any(const char *name, const char *const *globs)
{
	while (*globs && fnmatch(*globs, name, 0))
		globs++;
	return *globs;
}

static bool is_function(const char *name, const char *module)
{
	static const char *const labels[] = { "__SCT__*", "__cfi_*", "$*", NULL };

	return !streq(module, "bpf") && !after_prefix(module, "__builtin_") &&
	       !matches_any(name, labels);
}

/*
 * A program's own maps and ring buffers take these locks, and a return probe cannot cross a switch.
 */
static bool is_dangerous(const char *name)
{
	static const char *const globs[] = { "*queued_spin_lock_slowpath", "_raw_spin_*",
					     "__switch_to*", NULL };

	return matches_any(name, globs);
}

static void describe_function(struct attach_point *point, u32 id)
{
	const struct expr_btf_source *source = &point->types->source;
	const struct btf_param *parameters;
	u32 count;

	point->prototype = kernel_types_prototype(point->types, id);
	parameters = expr_btf_parameters(source, point->prototype, &count);
	for (u32 i = 0; i < count; i++)
		point->words += expr_btf_words(source, parameters[i].type);
	point->function_id = *point->group ? 0 : id;
}

/* The BTF has only one of an address's names, and a renamed function under its first. */
static u32 find_function_id(const struct attach_points *points, const struct attach_point *point,
			    const struct symbol *aliases, size_t count)
{
	const struct expr_btf_source *source = &point->types->source;
	u32 id = source->find(source->context, point->symbol, BTF_KIND_FUNC);

	for (size_t i = 0; !id && i < count; i++)
		id = source->find(source->context,
				  symbol_name(&points->kallsyms.table, aliases + i), BTF_KIND_FUNC);
	return id || point->clone ? id : source->find(source->context, point->name, BTF_KIND_FUNC);
}

static void add_function(struct matching *matching, const struct symbol *aliases, size_t count,
			 const char *symbol, const char *name)
{
	struct attach_points *points = matching->points;
	struct attach_point point = { .name = name,
				      .symbol = symbol,
				      .may_be_inlined = fnmatch("__*_sys_*", name, 0) ||
							after_prefix(name, "__do_") ||
							after_prefix(name, "__se_"),
				      .address = aliases ? aliases->start : 0,
				      .group = aliases ? symbol + strlen(symbol) + 1 : "" };
	u32 flags;
	bool is_renamed = symbol[clone_parse(symbol, &flags)];

	if (flags & CLONE_FRAGMENT || !is_function(name, point.group) || !matching_admit(matching))
		return;
	if (is_dangerous(name) && !points->only_listed) {
		error_set("a probe there could hang the kernel");
		attach_points_leave_out(points, name);
		return;
	}
	point.clone = flags & CLONE_OWN_SIGNATURE ? symbol : NULL;
	point.flags = flags & CLONE_PART ? HIT_TAKES_MARK : 0;
	point.types = kernel_types_of_module(&points->types, point.group);
	describe_function(&point, find_function_id(points, &point, aliases, count));
	/* fentry would go by the name. */
	if (is_renamed)
		point.function_id = 0;
	if (flags & CLONE_PART)
		attach_points_note_part(points, &point);
	matching_add(matching, point);
}

/* A clone goes by its function's name, unless only its own is wanted. */
static const char *wanted_name(struct matching *matching, const char *symbol)
{
	struct attach_points *points = matching->points;
	size_t length = strlen(symbol);
	const char *name = NULL;
	char *base;
	u32 flags;

	if (strchr(symbol, '.') && !points->only_listed)
		length = clone_parse(symbol, &flags);
	if (!symbol[length])
		return matching_offer(matching, symbol) ? symbol : NULL;
	base = str_format("%.*s", (int)length, symbol);
	if (matching_offer(matching, base))
		name = dict_intern(&points->texts, base);
	else if (!matching->nearest && matching_offer(matching, symbol))
		name = symbol;
	free(base);
	return name;
}

static void match_kallsyms(struct matching *matching, struct symtab *table)
{
	symtab_before(table, 0); /* which sorts it */
	for (size_t first = 0, end = 0; first < table->symbols.len; first = end) {
		const char *chosen = NULL, *chosen_name = NULL;

		for (; end < table->symbols.len &&
		       table->symbols.at[end].start == table->symbols.at[first].start;
		     end++) {
			const char *symbol = symbol_name(table, &table->symbols.at[end]);
			const char *name = wanted_name(matching, symbol);

			/* Of a system call's names, __x64_sys_ comes last. */
			if (name && (!chosen || strcmp(symbol, chosen) > 0)) {
				chosen = symbol;
				chosen_name = name;
			}
		}
		if (chosen)
			add_function(matching, &table->symbols.at[first], end - first, chosen,
				     chosen_name);
	}
}

/* Static functions can share a name, and fentry would take the first for each of them. */
static void forget_ambiguous_ids(struct attach_points *points, size_t first)
{
	u32 *uses = mem_zalloc(dict_len(&points->names) * sizeof(*uses));

	for (size_t i = first; i < points->list.len; i++)
		uses[points->list.at[i].id] +=
			streq(points->list.at[i].name, points->list.at[i].symbol);
	for (size_t i = first; i < points->list.len; i++)
		if (uses[points->list.at[i].id] > 1)
			points->list.at[i].function_id = 0;
	free(uses);
}

/* The kernel's code is not read, so a head marks its task from its entry to its return. */
static void join_parts(struct attach_points *points, size_t first)
{
	for (size_t i = first; i < points->list.len && !points->only_listed; i++) {
		const struct attach_point *part = &points->list.at[i];

		for (size_t k = first; part->flags == HIT_TAKES_MARK && k < points->list.len; k++) {
			struct attach_point *other = &points->list.at[k];

			if (other->name != part->name || other->group != part->group)
				continue;
			other->number = part->number;
			other->flags = other->flags ?: HIT_SETS_MARK;
		}
	}
}

int match_kernel_functions(struct matching *matching)
{
	struct attach_points *points = matching->points;
	size_t first = points->list.len;
	const void *id;

	if (!points->kallsyms.table.symbols.len && !points->kallsyms.hidden) {
		kallsyms_read(&points->kallsyms);
		/* Before that count was kept, a program could call itself without end. */
		points->has_safe_fentry =
			kernel_has_field(points->kernel, "bpf_prog_info", "recursion_misses");
		/* Those that are built on the graph tracer give a return another stack pointer. */
		points->has_exact_fprobes = kernel_has_field(points->kernel, "fprobe", "rethook");
	}
	match_kallsyms(matching, &points->kallsyms.table);
	if (points->kallsyms.hidden)
		dict_for_each(id, kernel_types_functions(&points->types))
			if (matching_offer(matching, dict_key(id)))
				add_function(matching, NULL, 0, dict_key(id), dict_key(id));
	if (points->kallsyms.hidden && points->list.len > first && !points->only_listed)
		attach_points_caveat(
			points, CAVEAT_HIDDEN_CLONES,
			"/proc/kallsyms hides its addresses, so calls that go to a function's clones are missed: grant CAP_SYSLOG");
	forget_ambiguous_ids(points, first);
	join_parts(points, first);
	return 0;
}

static int tracefs_of(struct attach_points *points)
{
	if (!points->tracefs)
		points->tracefs = kernel_avoids("tracefs") ? -1 : tracefs_open();
	return points->tracefs;
}

struct category_search {
	const char *event;
	char *format;
	int tracefs;
};

static void read_format_of(void *context, const char *category, const char *event)
{
	struct category_search *search = context;

	if (!search->format && streq(event, search->event))
		search->format = tracefs_format(search->tracefs, category, event);
}

char *attach_point_record_format(struct attach_points *points, struct attach_point *point)
{
	struct category_search search = { point->event, .tracefs = tracefs_of(points) };

	if (search.tracefs < 0)
		return NULL;
	read_format_of(&search, point->group, point->event);
	if (!search.format)
		tracefs_visit_events(search.tracefs, read_format_of, &search);
	return search.format;
}

static void add_tracepoint(struct matching *matching, const char *category, const char *event)
{
	struct attach_points *points = matching->points;
	struct attach_point point = { .group = category,
				      .event = dict_intern(&points->texts, event) };
	char *name, *format = NULL;

	if (!matching_admit(matching))
		return;
	if (!kernel_has_tracepoint(points->kernel, event) && !points->only_listed)
		format = attach_point_record_format(points, &point);
	point.record_id = format ? record_id(format) : 0;
	point.name = name = str_format("%s%s%s", category, *category ? ":" : "", event);
	matching_add(matching, point);
	free(name);
	free(format);
}

static void match_event(void *context, const char *category, const char *event)
{
	struct matching *matching = context;

	if ((matching->nearest || spec_matches_group(matching->spec, category)) &&
	    matching_offer(matching, event))
		add_tracepoint(matching, category, event);
}

/* The BTF has no categories, but most events start with theirs. */
static int match_without_categories(struct matching *matching, const char *category)
{
	struct attach_points *points = matching->points;
	const char *prefix = strspn(matching->spec->pattern, ".*?[") ? category : "";
	const void *id;

	if (streq(category, "syscalls"))
		return with_fix(
			fail(EPERM,
			     "only tracefs has the syscalls category, and this process can neither read nor mount it"),
			"run it with sudo, or use t:raw_syscalls:sys_enter with a condition on args->id");
	if (*prefix && !matching->nearest)
		vec_push(
			&points->notes,
			str_format(
				"only tracefs knows the categories, so %s stands for the tracepoints that start with %s",
				matching->spec->text, prefix));
	dict_for_each(id, &points->kernel->tracepoints)
		if (after_prefix(dict_key(id), prefix) && matching_offer(matching, dict_key(id)))
			add_tracepoint(matching, category, dict_key(id));
	return 0;
}

int match_tracepoints(struct matching *matching)
{
	const struct probe_spec *spec = matching->spec;
	const char *category = strpbrk(spec->group, "*?[") ? "" : spec->group;

	if (!spec_has_wildcards(spec) &&
	    kernel_has_tracepoint(matching->points->kernel, spec->pattern))
		add_tracepoint(matching, category, spec->pattern);
	else if (tracefs_of(matching->points) >= 0)
		tracefs_visit_events(matching->points->tracefs, match_event, matching);
	else
		return match_without_categories(matching, category);
	return 0;
}

// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finds kernel functions and tracepoints. */
#include "common/trace/target.h"

#include <fnmatch.h>

#include "common/base/error.h"
#include "common/expr/record.h"
#include "common/sys/tracefs.h"

static bool matches_any(const char *name, const char *const *globs)
{
	while (*globs && fnmatch(*globs, name, 0))
		globs++;
	return *globs;
}

static bool is_function(const char *name, const char *module)
{
	static const char *const labels[] = { "*.cold*", "__SCT__*", "__cfi_*", "$*", NULL };

	return !streq(module, "bpf") && !after_prefix(module, "__builtin_") &&
	       !matches_any(name, labels);
}

/* A program's own maps and rings take these locks, and a return probe cannot cross a switch. */
static bool is_dangerous(const char *name)
{
	static const char *const globs[] = { "*queued_spin_lock_slowpath", "_raw_spin_*",
					     "__switch_to*", NULL };

	return matches_any(name, globs);
}

static void describe_function(struct target *target, u32 id)
{
	const struct btf_source *source = &target->types->source;
	const struct btf_param *parameters;
	u32 count;

	target->prototype = kernel_types_prototype(target->types, id);
	parameters = btf_parameters(source, target->prototype, &count);
	for (u32 i = 0; i < count; i++)
		target->words += btf_words(source, parameters[i].type);
	target->function_id = *target->group ? 0 : id;
}

/* The BTF has only one of an address's names. */
static void add_function(struct matching *matching, const struct symbol *aliases, size_t count,
			 const char *name)
{
	struct targets *targets = matching->targets;
	struct target target = { .name = name,
				 .address = aliases ? aliases->start : 0,
				 .group = aliases ? name + strlen(name) + 1 : "" };
	const struct btf_source *source;
	u32 id;

	if (!is_function(name, target.group) || !matching_admit(matching))
		return;
	if (is_dangerous(name) && !targets->only_listed) {
		error_set("a probe there could hang the kernel");
		targets_leave_out(targets, name);
		return;
	}
	target.types = kernel_types_of_module(&targets->types, target.group);
	source = &target.types->source;
	id = source->find(source->context, name, BTF_KIND_FUNC);
	for (size_t i = 0; !id && i < count; i++)
		id = source->find(source->context,
				  symbol_name(&targets->kallsyms.table, aliases + i),
				  BTF_KIND_FUNC);
	describe_function(&target, id);
	matching_add(matching, target);
}

static void match_kallsyms(struct matching *matching, struct symtab *table)
{
	symtab_before(table, 0); /* which sorts it */
	for (size_t first = 0, end = 0; first < table->symbols.len; first = end) {
		const char *chosen = NULL;

		for (; end < table->symbols.len &&
		       table->symbols.at[end].start == table->symbols.at[first].start;
		     end++) {
			const char *name = symbol_name(table, &table->symbols.at[end]);

			/* Of a system call's names, __x64_sys_ comes last. */
			if (matching_offer(matching, name) && (!chosen || strcmp(name, chosen) > 0))
				chosen = name;
		}
		if (chosen)
			add_function(matching, &table->symbols.at[first], end - first, chosen);
	}
}

/* Static functions can share a name, and fentry would take the first for each of them. */
static void forget_ambiguous_ids(struct targets *targets, size_t first)
{
	u32 *uses = mem_zalloc(dict_len(&targets->names) * sizeof(*uses));

	for (size_t i = first; i < targets->list.len; i++)
		uses[targets->list.at[i].id]++;
	for (size_t i = first; i < targets->list.len; i++)
		if (uses[targets->list.at[i].id] > 1)
			targets->list.at[i].function_id = 0;
	free(uses);
}

int match_kernel_functions(struct matching *matching)
{
	struct targets *targets = matching->targets;
	size_t first = targets->list.len;
	const void *id;

	if (!targets->kallsyms.table.symbols.len && !targets->kallsyms.hidden) {
		kallsyms_read(&targets->kallsyms);
		/* Before that count was kept, a program could call itself without end. */
		targets->has_safe_fentry =
			kernel_has_field(targets->kernel, "bpf_prog_info", "recursion_misses");
		/* Those that are built on the graph tracer give a return another stack pointer. */
		targets->has_exact_fprobes = kernel_has_field(targets->kernel, "fprobe", "rethook");
	}
	match_kallsyms(matching, &targets->kallsyms.table);
	if (targets->kallsyms.hidden)
		dict_for_each(id, kernel_types_functions(&targets->types))
			if (matching_offer(matching, dict_key(id)))
				add_function(matching, NULL, 0, dict_key(id));
	forget_ambiguous_ids(targets, first);
	return 0;
}

static int tracefs_of(struct targets *targets)
{
	if (!targets->tracefs)
		targets->tracefs = kernel_avoids("tracefs") ? -1 : tracefs_open();
	return targets->tracefs;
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

char *target_record_format(struct targets *targets, struct target *target)
{
	struct category_search search = { target->event, .tracefs = tracefs_of(targets) };

	if (search.tracefs < 0)
		return NULL;
	read_format_of(&search, target->group, target->event);
	if (!search.format)
		tracefs_visit_events(search.tracefs, read_format_of, &search);
	return search.format;
}

static void add_tracepoint(struct matching *matching, const char *category, const char *event)
{
	struct targets *targets = matching->targets;
	struct target target = { .group = category, .event = dict_intern(&targets->texts, event) };
	char *name, *format = NULL;

	if (!matching_admit(matching))
		return;
	if (!kernel_has_tracepoint(targets->kernel, event) && !targets->only_listed)
		format = target_record_format(targets, &target);
	target.record_id = format ? record_id(format) : 0;
	target.name = name = str_format("%s%s%s", category, *category ? ":" : "", event);
	matching_add(matching, target);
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
	struct targets *targets = matching->targets;
	const char *prefix = strspn(matching->spec->pattern, ".*?[") ? category : "";
	const void *id;

	if (streq(category, "syscalls"))
		return with_fix(
			fail(EPERM,
			     "only tracefs has the syscalls category, and this process can neither read nor mount it"),
			"run it with sudo, or use t:raw_syscalls:sys_enter with a condition on args->id");
	if (*prefix && !matching->nearest)
		vec_push(
			&targets->notes,
			str_format(
				"only tracefs knows the categories, so %s stands for the tracepoints that start with %s",
				matching->spec->text, prefix));
	dict_for_each(id, &targets->kernel->tracepoints)
		if (after_prefix(dict_key(id), prefix) && matching_offer(matching, dict_key(id)))
			add_tracepoint(matching, category, dict_key(id));
	return 0;
}

int match_tracepoints(struct matching *matching)
{
	const struct probe_spec *spec = matching->spec;
	const char *category = strpbrk(spec->group, "*?[") ? "" : spec->group;

	if (!spec_has_wildcards(spec) &&
	    kernel_has_tracepoint(matching->targets->kernel, spec->pattern))
		add_tracepoint(matching, category, spec->pattern);
	else if (tracefs_of(matching->targets) >= 0)
		tracefs_visit_events(matching->targets->tracefs, match_event, matching);
	else
		return match_without_categories(matching, category);
	return 0;
}

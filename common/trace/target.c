// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What adding a probe of any kind has in common. */
#include "common/trace/target.h"

#include <unistd.h>

#include "common/base/error.h"
#include "common/sys/file.h"
#include "common/trace/instance.h"

#define DEFAULT_LIMIT 1000

void targets_init(struct targets *targets, struct probe *probe, const struct kernel *kernel,
		  const struct scope *scope, const char *command)
{
	*targets = (struct targets){ probe,
				     kernel,
				     scope,
				     command,
				     targets->limit ?: DEFAULT_LIMIT,
				     targets->avoids_fentry || kernel_avoids("fentry") };
	kernel_types_init(&targets->types, kernel->btf);
	targets->has_cookies =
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
	return matching->targets->list.len < matching->targets->limit;
}

void matching_add(struct matching *matching, struct target target)
{
	struct targets *targets = matching->targets;
	const void *name = dict_put(&targets->names, target.name, strlen(target.name), 0);

	target.kind = matching->spec->kind;
	target.name = dict_key(name);
	target.id = dict_index(name);
	target.group = dict_intern(&targets->texts, target.group ?: "");
	target.origin = targets->origins.len;
	target.with_return = matching->with_return;
	target.types = target.types ?: &targets->types;
	vec_push(&targets->list, target);
}

void targets_leave_out(struct targets *targets, const char *name)
{
	if (!targets->left_out++)
		targets->first_left_out = str_format("%s: %s", name, error_cause());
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

	matching->nearest = &nearest;
	match(matching);
	matching->nearest = NULL;
	nearest_write(&nearest, &names);
	err = fail(ENOENT, "no %s matches %s", nouns[spec->kind], spec->text);
	if (spec->kind == PROBE_USER_FUNCTION || spec->kind == PROBE_KERNEL_FUNCTION)
		error_set_fix(
			"the nearest are: %s. One that is inlined, or stripped without a debug file, cannot be probed",
			names.len ? buf_str(&names) : "none");
	else
		error_set_fix("the nearest are: %s. bpflight tplist shows them all",
			      names.len ? buf_str(&names) : "none");
	buf_free(&names);
	return err;
}

/* A map that grows would fire such a probe, whose new entry would make it grow again. */
static void guard_allocators(struct targets *targets, size_t first)
{
	for (size_t i = first; i < targets->list.len && !targets->only_listed; i++)
		if (!targets->list.at[i].binary && strstr(targets->list.at[i].name, "alloc"))
			probe_preallocate(targets->probe);
}

int targets_add(struct targets *targets, const struct probe_spec *spec, bool with_return)
{
	struct matching matching = { targets, spec, with_return };
	size_t before = targets->list.len;
	int err = match(&matching);

	vec_push(&targets->origins, str_dup(spec->text));
	guard_allocators(targets, before);
	if (err || (!matching.count && targets->only_listed))
		return err;
	if (!matching.count)
		return refuse_unmatched(&matching);
	if (before + matching.count > targets->limit)
		return with_fix(
			fail(E2BIG, "%s matches %zu places, and %u can be probed at once",
			     spec->text, matching.count, targets->limit),
			"narrow it down with bpflight tplist, or raise --max-probes as far as %d",
			TARGETS_MAX);
	if (targets->list.len == before)
		return fail(ENOEXEC, "cannot probe %s: %s", spec->text, error_cause());
	return 0;
}

void targets_drop_repeats(struct targets *targets)
{
	struct dict seen = {};
	size_t kept = 0;

	vec_for_each(target, &targets->list) {
		u64 place[] = { (u64)target->binary,
				target->address ?: (u64)(target->event ?: target->name) };

		if (dict_get(&seen, place, sizeof(place)))
			vec_free(&target->returns);
		else
			targets->list.at[kept++] = *target;
		dict_put(&seen, place, sizeof(place), 0);
	}
	targets->list.len = kept;
	dict_free(&seen);
}

void targets_free(struct targets *targets)
{
	struct binary *binary;

	if (!targets->probe)
		return;
	templates_free(targets->probe);
	vec_for_each(target, &targets->list)
		vec_free(&target->returns);
	vec_free(&targets->list);
	dict_for_each(binary, &targets->binaries) {
		close_if_open(&binary->elf.fd);
		binary_close(binary);
	}
	dict_free(&targets->binaries);
	dict_free(&targets->names);
	dict_free(&targets->texts);
	kernel_types_free(&targets->types);
	symtab_free(&targets->kallsyms.table);
	if (targets->tracefs > 0)
		close(targets->tracefs);
	strings_free(&targets->origins);
	strings_free(&targets->notes);
	free(targets->first_left_out);
}

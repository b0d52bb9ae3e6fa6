// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/probes/kernel_types.h"

#include <bpf/btf.h>

/*
 * Up to this many functions are searched for one by one, which is quicker
 * than indexing them all.
 */
#define SEARCHES_MAX 8

static const struct btf_type *type_by_id(void *context, u32 id)
{
	return btf__type_by_id(((struct kernel_types *)context)->btf, id);
}

static const char *text_at(void *context, u32 offset)
{
	return btf__name_by_offset(((struct kernel_types *)context)->btf, offset);
}

static u32 find(void *context, const char *name, u32 kind)
{
	struct kernel_types *types = context;
	char *key = str_format("%u %s", kind, name);
	const u32 *id = dict_get(&types->found, key, strlen(key));

	if (!id && kind == BTF_KIND_FUNC && dict_len(&types->found) > SEARCHES_MAX) {
		id = dict_get(kernel_types_functions(types), name, strlen(name));
	} else if (!id && types->btf) {
		s32 found = btf__find_by_name_kind(types->btf, name, kind);
		u32 *kept = dict_put(&types->found, key, strlen(key), sizeof(*kept));

		*kept = MAX(found, 0);
		id = kept;
	}
	free(key);
	return id ? *id : 0;
}

void kernel_types_init(struct kernel_types *types, struct btf *btf)
{
	*types = (struct kernel_types){ { types, type_by_id, text_at, find }, btf };
}

void kernel_types_keep(struct kernel_types *types)
{
	u32 size = 0;
	const void *data = btf__raw_data(types->btf, &size);
	struct btf *copy = data ? btf__new(data, size) : NULL;

	/* As with any other failure to allocate. */
	if (!copy)
		abort();
	types->btf = types->own_btf = copy;
}

struct kernel_types *kernel_types_of_module(struct kernel_types *types, const char *name)
{
	struct kernel_types *module =
		dict_put(&types->modules, name, strlen(name), sizeof(*module));

	if (!module->source.context && *name) {
		char *path = str_format("/sys/kernel/btf/%s", name);

		kernel_types_init(module, btf__parse_raw_split(path, types->btf));
		free(path);
	}
	return module->btf ? module : types;
}

const struct dict *kernel_types_functions(struct kernel_types *types)
{
	const struct btf *base = btf__base_btf(types->btf);

	if (dict_len(&types->functions))
		return &types->functions;
	for (u32 id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(types->btf); id++) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);
		const char *name = btf_is_func(type) ? text_at(types, type->name_off) : NULL;

		if (name)
			*(u32 *)dict_put(&types->functions, name, strlen(name), sizeof(id)) = id;
	}
	return &types->functions;
}

u32 kernel_types_prototype(const struct kernel_types *types, u32 function)
{
	return function ? btf__type_by_id(types->btf, function)->type : 0;
}

/* The tracepoint's own type has no names, but functions that the kernel makes for it do. */
u32 kernel_types_of_tracepoint(struct kernel_types *types, const struct kernel *kernel,
			       const char *name)
{
	static const char *const prefixes[] = { "__probestub_", "__traceiter_", "__bpf_trace_" };
	const u32 *own = dict_get(&kernel->tracepoints, name, strlen(name));
	u32 id = 0;

	for (size_t i = 0; own && !id && i < ARRAY_SIZE(prefixes); i++) {
		char *function = str_format("%s%s", prefixes[i], name);

		id = kernel_types_prototype(types, find(types, function, BTF_KIND_FUNC));
		free(function);
	}
	return id || !own
		       ? id
		       : btf__type_by_id(types->btf, btf__type_by_id(types->btf, *own)->type)->type;
}

void kernel_types_free(struct kernel_types *types)
{
	struct kernel_types *module;

	dict_for_each(module, &types->modules) {
		kernel_types_free(module);
		btf__free(module->btf);
	}
	dict_free(&types->modules);
	dict_free(&types->functions);
	dict_free(&types->found);
	btf__free(types->own_btf);
}

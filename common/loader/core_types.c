// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * CO-RE matches types by name, and then compares members. So this copies each struct, union and
 * enum of the kernel whose name is in the object's BTF, with what it holds by value, and makes
 * every pointer a void pointer: following them would bring in most of the kernel.
 */
#include "common/loader/core_types.h"

#include <unistd.h>

#include "common/base/dict.h"
#include "common/base/error.h"

struct copier {
	const struct btf *kernel;
	struct btf *small;
	u32 *new_ids; /* by the kernel's id; 0 until it is copied */
	int err;
};

static bool is_relocated(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type));
}

static struct btf_type *copied(const struct copier *copier, u32 id)
{
	return (struct btf_type *)btf__type_by_id(copier->small, copier->new_ids[id]);
}

/* Copies a type with all that it holds by value. CO-RE takes any two pointers for the same. */
static u32 copy_type(struct copier *copier, u32 id)
{
	const struct btf_type *type = btf__type_by_id(copier->kernel, id);
	u32 inner;
	int new_id;

	if (!id || copier->new_ids[id] || copier->err)
		return copier->new_ids[id];
	new_id = btf__add_type(copier->small, copier->kernel, type);
	if (new_id < 0) {
		copier->err = new_id;
		return 0;
	}
	copier->new_ids[id] = new_id;
	/* Each addition moves the copy, so it is looked up again after each. */
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			inner = copy_type(copier, btf_members(type)[i].type);
			btf_members(copied(copier, id))[i].type = inner;
		}
	} else if (btf_is_array(type)) {
		inner = copy_type(copier, btf_array(type)->type);
		btf_array(copied(copier, id))->type = inner;
		inner = copy_type(copier, btf_array(type)->index_type);
		btf_array(copied(copier, id))->index_type = inner;
	} else if (btf_is_ptr(type) || btf_is_typedef(type) || btf_is_mod(type)) {
		inner = btf_is_ptr(type) ? 0 : copy_type(copier, type->type);
		copied(copier, id)->type = inner;
	}
	return new_id;
}

/* A flavour, name___flavour, stands for the kernel's `name`. */
static void collect_names(const struct btf *object, struct dict *names)
{
	for (u32 id = 1; id < btf__type_cnt(object); id++) {
		const struct btf_type *type = btf__type_by_id(object, id);
		const char *name = btf__name_by_offset(object, type->name_off),
			   *flavour = strstr(name, "___");

		if (is_relocated(type))
			dict_put(names, name, flavour ? (size_t)(flavour - name) : strlen(name), 0);
	}
}

int core_types_write(int fd, const struct btf *kernel, const struct btf *object)
{
	u32 count = btf__type_cnt(kernel), size = 0;
	struct copier copier = { kernel, btf__new_empty(), mem_zalloc(count * sizeof(u32)) };
	struct dict names = {};
	const void *data;

	collect_names(object, &names);
	for (u32 id = 1; copier.small && id < count; id++) {
		const struct btf_type *type = btf__type_by_id(kernel, id);
		const char *name =
			is_relocated(type) ? btf__name_by_offset(kernel, type->name_off) : NULL;

		if (name && dict_get(&names, name, strlen(name)))
			copy_type(&copier, id);
	}
	data = copier.small && !copier.err ? btf__raw_data(copier.small, &size) : NULL;
	if (!data || write(fd, data, size) != size)
		copier.err = fail_errno("cannot extract the kernel's types");
	dict_free(&names);
	btf__free(copier.small);
	free(copier.new_ids);
	return copier.err;
}

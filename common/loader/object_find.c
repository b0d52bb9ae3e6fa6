// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds an object's maps and programs. Many callers have no result in which to fail, so the
 * object remembers the first name that it lacked until object_check_names() makes it a failure.
 */
#include "common/loader/object_find.h"

#include <bpf/libbpf.h>

#include "common/base/error.h"

void object_lacks(const struct object *object, const char *kind, const char *name)
{
	/* Readers hold the object as const. None is defined so. */
	struct lacked_name *lacked = (struct lacked_name *)&object->lacked;

	if (!lacked->name)
		*lacked = (struct lacked_name){ kind, name };
}

int object_check_names(const struct object *object)
{
	struct lacked_name lacked = object->lacked;

	if (!lacked.name)
		return 0;
	((struct object *)object)->lacked.name = NULL;
	return with_fix(fail(ENOENT, LACKED_NAME_FORMAT, bpf_object__name(object->handle),
			     lacked.kind, lacked.name),
			"this is a bug in bpflight");
}

struct bpf_map *object_map_if_present(const struct object *object, struct map_name name)
{
	return object->handle ? bpf_object__find_map_by_name(object->handle, name.text) : NULL;
}

struct bpf_map *object_map(const struct object *object, struct map_name name)
{
	struct bpf_map *map = object_map_if_present(object, name);

	if (!map)
		object_lacks(object, "map", name.text);
	return map;
}

struct bpf_program *object_program_if_present(const struct object *object, struct program_name name)
{
	return object->handle ? bpf_object__find_program_by_name(object->handle, name.text) : NULL;
}

struct bpf_program *object_program(const struct object *object, struct program_name name)
{
	struct bpf_program *program = object_program_if_present(object, name);

	if (!program)
		object_lacks(object, "program", name.text);
	return program;
}

bool object_has_map(const struct object *object, struct map_name name)
{
	return object_map_if_present(object, name);
}

bool object_has_enabled(const struct object *object, struct program_name name)
{
	const struct bpf_program *program = object_program_if_present(object, name);

	return program && bpf_program__autoload(program);
}

u32 object_capacity(const struct object *object, struct map_name name)
{
	const struct bpf_map *map = object_map(object, name);

	return map ? bpf_map__max_entries(map) : 0;
}

int object_map_fd(const struct object *object, struct map_name name)
{
	const struct bpf_map *map = object_map(object, name);

	return map ? bpf_map__fd(map) : -ENOENT;
}

int object_program_fd(const struct object *object, struct program_name name)
{
	const struct bpf_program *program = object_program(object, name);

	return program ? bpf_program__fd(program) : -ENOENT;
}

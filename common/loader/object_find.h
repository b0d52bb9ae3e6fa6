/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* libbpf's maps and programs by name. They belong to the object, and last until it is closed. */
#pragma once

#include "common/loader/object.h"

#define LACKED_NAME_FORMAT "the BPF object of %s has no %s %s"

/* NULL if the object lacks it, which it then remembers. */
struct bpf_map *object_map(const struct object *object, struct map_name name);
struct bpf_program *object_program(const struct object *object, struct program_name name);
struct bpf_map *object_map_if_present(const struct object *object, struct map_name name);
struct bpf_program *object_program_if_present(const struct object *object,
					      struct program_name name);

/* Both strings are kept. */
void object_lacks(const struct object *object, const char *kind, const char *name);
/* Fails if a name was lacking since the last check. The caller must pass that on. */
int object_check_names(const struct object *object);
